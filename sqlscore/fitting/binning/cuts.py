"""Where a numeric feature may be cut, and the short number that stands for each cut."""

import math
from fractions import Fraction
from functools import cache

import numpy as np
from numpy.typing import NDArray

from sqlscore.fitting.counts import NumberCounts
from sqlscore.stats.distribution import Floats, Ints
from sqlscore.values import plain_number

MOST_CANDIDATES = 64
_FEWEST_CANDIDATES = 24
_CLIFF_CHI_SQUARE = 8
_TAIL_CUTS = 3
"""Each tail gets so many more cuts, each with a quarter of the rows of the one before."""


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

    It may equal the upper value if that is safe. Otherwise it keeps clear of both values, by the error of a 4-byte
    float where there is room, so that the same rows split alike in every storage type.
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
        elif first > last and is_safe(end := float((last + 1) * step)) and below < end <= above:
            return end
        if first <= last:
            middle = min(max(round((low + high) / 2 / step), first), last)
            fives = [multiple for multiple in (5 * round(middle / 5),) if first <= multiple <= last]
            cut = float((fives or [middle])[0] * step)
            if below < cut < above or (cut == above and power >= 0):
                return plain_number(cut)
    return plain_number(above)


def is_safe(cut: float | Floats) -> NDArray[np.bool_]:
    """Whether a value equal to the cut reaches it even as a 4-byte float. 0.7 does not: it becomes 0.699999988."""
    return np.asarray(np.clip(cut, -1e38, 1e38).astype(np.float32).astype(float) >= cut)


def round_cuts(counts: NumberCounts, number: int, ess_ratio: float) -> list[float]:
    """Return about `number` cuts, evenly spaced and closer in the tails, with three digits at most if possible."""
    starts = counts.gaps
    if not len(starts):
        return []
    below, above = counts.high[starts - 1], counts.low[starts]
    cuts, roundness = _roundest(below, above)
    if len(starts) >= number:
        share = np.minimum(counts.rows / counts.rows.sum(), 3 / number)  # a heavy value leaves its cuts to the rest
        position = (np.cumsum(share)[starts - 1] / share.sum() * number).round(9)
        outward = np.log(np.maximum(2 * np.minimum(position, number - position), 4.0**-_TAIL_CUTS)) / math.log(4)
        position = np.where(
            outward < 0, np.where(2 * position < number, outward + 0.5, number - 0.5 - outward), position
        )
        window = np.round(position.round(9))
        order = np.lexsort((np.abs(position - window).round(9), -roundness, window))
        best = order[np.unique(window[order], return_index=True)[1]]
        # A long cut is no loss beside short ones, unless it parts a heavy value from its neighbours.
        best = best[np.isfinite(roundness[best])] if np.isfinite(roundness[best]).mean() > 0.5 else best
        heavy = (counts.rows >= counts.rows.sum() / number) & (counts.low == counts.high)
        chosen = np.union1d(best, np.flatnonzero(heavy[starts] | heavy[starts - 1]))
        # Evenly spaced cuts may miss a cliff, such as an age limit of 21.
        splits = _chi_squares(counts) * ess_ratio * (np.isfinite(roundness) | np.isinf(roundness[chosen]).any())
        if splits.max() > 1.01 * splits[chosen].max() + _CLIFF_CHI_SQUARE:
            chosen = np.union1d(chosen, splits.round(6).argmax())
        below, above, cuts = below[chosen], above[chosen], cuts[chosen]
    gaps = zip(below.tolist(), above.tolist(), cuts.tolist(), strict=True)
    return [short_cut(low, high) if math.isnan(cut) else plain_number(cut) for low, high, cut in gaps]


def _chi_squares(counts: NumberCounts) -> Floats:
    """Return Pearson's statistic for a split at each gap. It is held down in the outermost 1% of the rows."""
    rows, bads = counts.rows.sum(), counts.bads.sum()
    share = np.cumsum(counts.rows)[counts.gaps - 1] / rows
    excess = np.cumsum(counts.bads)[counts.gaps - 1] - share * bads
    return np.asarray(excess**2 / np.maximum(share * (1 - share), 0.01) / max(bads * (1 - bads / rows), 1e-9))


def _roundest(below: Floats, above: Floats) -> tuple[Floats, Floats]:
    """Return the roundest safe number of three digits in each gap, or NaN, and the power of ten that it is round to."""
    sizes = np.abs(np.r_[below, above])
    low, high = (math.floor(math.log10(end(sizes[sizes > 0]))) for end in (np.min, np.max))
    signs = (1, -1) if below[0] < 0 else (1,)
    decades = [_decade(power, sign) for power in range(max(low - 1, -20), min(high, 20) + 1) for sign in signs]
    numbers, powers = np.hstack([[[0], [99]], *decades])
    gap = np.searchsorted(above, numbers).clip(0, len(above) - 1)
    inside = np.flatnonzero((below[gap] < numbers) & (numbers <= above[gap]))
    off_centre = np.abs(numbers[inside] * 2 - below[gap[inside]] - above[gap[inside]]) / (above - below)[gap[inside]]
    ranked = inside[np.lexsort((numbers[inside], off_centre.round(2), -powers[inside], gap[inside]))]
    gaps, first = np.unique(gap[ranked], return_index=True)
    cuts, roundness = np.full(len(below), np.nan), np.full(len(below), -np.inf)
    cuts[gaps], roundness[gaps] = numbers[ranked[first]], powers[ranked[first]]
    return cuts, roundness


@cache
def _decade(power: int, sign: int) -> Floats:
    """Return a decade's safe numbers of three digits, and how round each is. A 5 at the end counts half a digit."""
    digits = np.arange(100, 1000)
    steps = [digits == 100, *(digits % step == 0 for step in (500, 100, 50, 10, 5))]
    roundness = power + np.select(steps, [3, 2.5, 2, 1.5, 1, 0.5])
    numbers = sign * digits * 10.0 ** max(power - 2, 0) / 10.0 ** max(2 - power, 0)
    return np.asarray(np.array([numbers, roundness])[:, is_safe(numbers)])
