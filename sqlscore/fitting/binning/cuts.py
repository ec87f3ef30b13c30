"""Where a numeric feature may be cut, and the short number that stands for each cut."""

import math
from fractions import Fraction

import numpy as np

from sqlscore.fitting.counts import NumberCounts
from sqlscore.stats.distribution import Ints
from sqlscore.values import plain_number

MOST_CANDIDATES = 64
_FEWEST_CANDIDATES = 24


def candidate_count(events: float) -> int:
    """With few rows of the rarer class, a wider choice of cuts would only fit their noise."""
    return min(max(round(1.25 * math.sqrt(events)), _FEWEST_CANDIDATES), MOST_CANDIDATES)


def candidate_starts(counts: NumberCounts, number: int) -> Ints:
    """Return the groups at which a bin may start: about evenly spaced by rows, and at round numbers if possible."""
    starts = counts.gaps
    if len(starts) < number:
        return starts
    share = counts.rows / counts.rows.sum()
    position = np.cumsum(share)[starts - 1] * number
    window = np.round(position.round(9))
    order = np.lexsort((np.abs(position - window).round(9), -_roundness(counts, starts), window))
    roundest = starts[order[np.unique(window[order], return_index=True)[1]]]
    heavy = share >= 1 / number
    return np.union1d(roundest, starts[heavy[starts] | heavy[starts - 1]])


def equal_width_cuts(counts: NumberCounts, bins: int) -> dict[int, float]:
    """Return evenly spaced cuts of three digits or so, by the group above each. None lies among a group's values."""
    if not len(gaps := counts.gaps):
        return {}
    low, high = float(counts.low[gaps[0] - 1]), float(counts.high[gaps[-1]])
    width = high / bins - low / bins
    cuts: dict[int, float] = {}
    for step in range(1, bins):
        cut = round(low + step * width, 2 - math.floor(math.log10(width)))
        start = int(np.searchsorted(counts.low, cut).clip(gaps[0], gaps[-1]))
        if cut - counts.low[start - 1] < counts.high[start - 1] - cut and start > gaps[0]:
            start -= 1  # the nearer end of the group that it falls into
        below, above = float(counts.high[start - 1]), float(counts.low[start])
        is_clear = min(cut - below, above - cut) > abs(cut) / 2**22 or (below < cut <= above and cut == int(cut))
        cuts.setdefault(start, cut if is_clear else short_cut(below, above))
    return cuts


def _roundness(counts: NumberCounts, starts: Ints) -> Ints:
    """Return the greatest power of ten that has a multiple in each gap."""
    below, above = counts.high[starts - 1], counts.low[starts]
    size = np.floor(np.log10(np.maximum(np.abs(below), np.abs(above))) + 1e-7).clip(-290, 290)
    powers = size - np.arange(-1, 15)[:, None]
    steps = 10.0**powers
    crossed = np.floor(above / steps + 1e-4) > np.floor(below / steps + 1e-4)
    return np.asarray(np.where(crossed, powers, -400).max(axis=0), dtype=np.int64)


def short_cut(below: float, above: float) -> int | float:
    """Return the shortest number in the gap between two observed values, which the upper one reaches.

    Only a whole number may equal the upper value. Any other cut keeps clear of both values, by the error of a
    4-byte float where there is room, so that the same rows split alike in every storage type.
    """
    if below < 0 <= above:
        return 0
    low, high = Fraction(below), Fraction(above)
    size = max(abs(below), abs(above))
    margin = Fraction(size) / 2**23
    margin = margin if high - low > 4 * margin else Fraction(0)
    top = math.floor(math.log10(size)) + 1
    for power in range(top, top - 18, -1):
        unit = 10.0 ** max(min(power, 300), -300)
        if abs(power) < 300 and top - power < 9 and math.floor(below / unit - 1e-4) == math.floor(above / unit + 1e-4):
            continue  # plainly no multiple in the gap, which spares the exact arithmetic
        step = Fraction(10) ** power
        first, last = math.floor((low + margin) / step) + 1, math.ceil((high - margin) / step) - 1
        if power >= 0:
            first, last = math.floor(low / step) + 1, math.floor(high / step)
        if first <= last:
            middle = min(max(round((low + high) / 2 / step), first), last)
            fives = [multiple for multiple in (5 * round(middle / 5),) if first <= multiple <= last]
            cut = float((fives or [middle])[0] * step)
            if below < cut < above or (cut == above and power >= 0):
                return plain_number(cut)
    return plain_number(above)
