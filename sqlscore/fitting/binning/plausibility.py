"""The range in which a feature's numbers are plausible. It is wide: ordinary rows should all but never leave it."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from sqlscore.fitting.counts import NumberCounts
from sqlscore.stats.distribution import Floats
from sqlscore.values import plain_number

_RARITY = 1e-5
"""The share of ordinary rows that may lie beyond one end."""
_STRAY_ROWS = 2
_STRAY_SHARE = 1e-4
"""So many of the outermost training rows may be mistakes themselves, and widen no range."""
_TAIL_DEPTH = 15
"""A tail's shape is measured between a row near its end and one that is this many times as far in."""
_NEAR_ZERO = 0.02
"""A tail that ends within this share of the median from zero runs to zero."""
_BELL = 0.4
"""It may even cross zero if few rows lie within this share, as in a bell curve that happens to be positive."""


def plausible_range(counts: NumberCounts, ess_ratio: float) -> tuple[float | None, float | None] | None:
    """Return the least and the greatest plausible number, where None stands for no limit."""
    rows, is_whole = counts.rows * ess_ratio, counts.is_whole
    if len(counts) == 2 and (counts.low == counts.high).all() and is_whole and rows.min() ** 2 > 20 * rows.sum():
        # A flag. A count with so many ones would have shown about ten twos.
        return plain_number(counts.low[0]), plain_number(counts.low[1])
    low, high = -_tail_end(-counts.low, rows, is_whole), _tail_end(counts.high[::-1], rows[::-1], is_whole)
    if counts.low[0] < 0 < counts.high[-1] and not is_whole:
        # A ratio whose divisor comes near zero flies off to either side, whichever training happened to see.
        median = float(counts.low[np.searchsorted(np.cumsum(rows).round(6), rows.sum() / 2)])
        low, high = min(low, 2 * median - high), max(high, 2 * median - low)
    ends = _rounded(low, ROUND_FLOOR, is_whole), _rounded(high, ROUND_CEILING, is_whole)
    return None if ends == (None, None) else ends


def _tail_end(values: Floats, rows: Floats, is_whole: bool) -> float:
    """Extend the tail with which these falling values start, as far as its own shape suggests."""
    above, total = np.cumsum(rows).round(6), float(rows.sum())
    rank = max(_STRAY_ROWS + 1, _STRAY_SHARE * total)
    median = float(values[np.searchsorted(above, total / 2)])
    depth = np.clip(0.8 * rows[values > median].sum() / rank, 1, _TAIL_DEPTH)
    ranks = np.minimum([rank, rank * depth], above[-1])
    outer, inner = values[np.searchsorted(above, ranks)].tolist()
    if not math.isfinite(outer - median):
        return math.inf
    # The tail grew from `inner` to `outer` in one step of rarity, and has this many steps to go.
    steps = math.log(rank / total / _RARITY, _TAIL_DEPTH)
    if outer > 0:
        growth = min((outer - median) / (inner - median), _TAIL_DEPTH**2) if inner > median else 1
        return float(median + (outer - median or outer / 2) * max(2, max(growth, 1) ** steps))
    end = outer and outer * min(1 / 2, min(outer / inner, 1) ** steps)
    if end <= _NEAR_ZERO * median or not outer:
        return float(end)
    is_bell = inner < _BELL * median and not is_whole
    return max(outer + (outer - inner) * steps, 0) if is_bell else 0


def _rounded(end: float, direction: str, is_whole: bool) -> float | None:
    if not abs(end) < 1e300:
        return None
    # Six digits first, so that the storage type cannot tip the rounding.
    short = Context(2, direction).create_decimal(f"{end:.6g}")
    return plain_number(float(short.to_integral_value(direction) if is_whole else short))
