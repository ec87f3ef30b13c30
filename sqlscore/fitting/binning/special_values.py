"""Special values such as -9 or 99999999, which are not quantities and get bins of their own."""

import re

import numpy as np
from numpy.typing import NDArray

from sqlscore.fitting.counts import NumberCounts
from sqlscore.stats.distribution import Floats
from sqlscore.values import printed

_CODE = re.compile(r"-\d|-?9+\d|-?9{2,}\.9+|-?(8{4,}|7{4,}|1{5,})|-?9{4,}\d\d")
_NINES = re.compile(r"-?9{3,}")
_USUAL_IN_COUNTS = re.compile(r"9+[5-9]|7{2,}|8{2,}")
_MOST_AT_AN_END = 10
_NEIGHBOURS = 10
_STRAYS = 0.002
_FAR = 8
"""A gap is far if it is this many times the usual gap between the neighbouring values."""


def find_special_values(counts: NumberCounts, ess_ratio: float) -> NDArray[np.bool_]:
    """Mark the groups that are special values. `ess_ratio` turns a sum of weights into a number of rows."""
    special = np.zeros(len(counts), dtype=bool)
    finite = np.flatnonzero(np.isfinite(counts.low))
    rows = counts.rows
    frequent = (rows >= 0.01 * rows.sum()) & (rows * ess_ratio >= 20) & (counts.low == counts.high)
    repeated = (rows * ess_ratio >= 3) & (counts.low == counts.high)
    for inward, near, far in ((finite, counts.low, counts.high), (finite[::-1], counts.high, counts.low)):
        inward = inward[~special[inward]]
        gaps = np.abs(near[inward[1:]] / 2 - far[inward[:-1]] / 2)
        strides = np.abs(np.diff(near[inward] / 2))
        run, codes = 0, list[bool]()
        for length, index in enumerate(inward[: min(_MOST_AT_AN_END, max(len(inward) - 2, 0))], 1):
            is_code = repeated[index] and bool(_CODE.fullmatch(printed(float(near[index]))))
            if not (is_code or frequent[index]):
                if rows[inward[:length]][~np.array([*codes, False])].sum() > _STRAYS * rows.sum():
                    break
                codes.append(False)  # a few stray rows beyond a code do not make it a quantity
                continue
            codes.append(True)
            rest = inward[length:]
            ratio = gaps[length - 1] / max(float(np.median(strides[length : length + _NEIGHBOURS])), 1e-300)
            # A negative code below a quantity that is never negative stands apart, however near it is.
            below_zero = near[index] < 0 <= near[rest[0]] and len(rest) > 2 * _NEIGHBOURS
            is_dense = frequent[rest[:_NEIGHBOURS]].any() or len(rest) > _NEIGHBOURS
            if (ratio >= _FAR and is_dense) or (is_code and (below_zero or (ratio > 2 and frequent[index]))):
                run = length
        special[inward[:run]] = codes[:run]
    for index in np.flatnonzero(frequent):
        around = np.delete(rows, index)[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS]
        if _NINES.fullmatch(printed(float(counts.low[index]))) and len(around) >= _NEIGHBOURS:
            special[index] |= rows[index] > 10 * np.median(around)
    return special | _beyond_a_count(counts, rows * ess_ratio)


def _beyond_a_count(counts: NumberCounts, rows: Floats) -> NDArray[np.bool_]:
    """Mark values such as 96 and 98, however rare, where a count ends far below them."""
    special = np.zeros(len(counts), dtype=bool)
    for first in range(len(counts) - 1, max(len(counts) - _MOST_AT_AN_END, 1), -1) if counts.is_whole else ():
        value, end = float(counts.low[first]), counts.high[first - 1]
        # A tail thins out, so many rows at one far value are not part of it.
        is_spike = rows[first] >= 10 * max(np.median(rows[:first][-3:]), 1)
        if value < counts.high[first] or not (is_spike or _USUAL_IN_COUNTS.fullmatch(printed(value))):
            break
        # A count takes most values up to its end. A long tail has left gaps well before its greatest value.
        if value >= 3 * end > 0 and first >= 0.7 * end:
            special[first:] = True
    return special
