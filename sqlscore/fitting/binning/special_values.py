"""Special codes such as -9 or 99999999, which are not quantities and get bins of their own."""

import re

import numpy as np
from numpy.typing import NDArray

from sqlscore.fitting.counts import NumberCounts
from sqlscore.values import printed

_CODE = re.compile(r"-\d|-?9+\d|-?9{2,}\.9+|-?(8{4,}|7{4,}|1{5,})|-?9{4,}\d\d")
_NINES = re.compile(r"-?9{3,}")
_MOST_AT_AN_END = 10
_NEIGHBOURS = 10
_STRAYS = 0.002
_FAR = 8
"""A gap is far if it is this many times the usual gap between the neighbouring values."""


def find_special_values(counts: NumberCounts, ess_ratio: float) -> NDArray[np.bool_]:
    """Mark the groups that are special codes. `worth` turns a sum of weights into a number of rows."""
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
        for length, place in enumerate(inward[: min(_MOST_AT_AN_END, max(len(inward) - 2, 0))], 1):
            is_code = repeated[place] and bool(_CODE.fullmatch(printed(float(near[place]))))
            if not (is_code or frequent[place]):
                if rows[inward[:length]][~np.array([*codes, False])].sum() > _STRAYS * rows.sum():
                    break
                codes.append(False)  # a few stray rows beyond a code do not make it a quantity
                continue
            codes.append(True)
            rest = inward[length:]
            ratio = gaps[length - 1] / max(float(np.median(strides[length : length + _NEIGHBOURS])), 1e-300)
            # A negative code below a quantity that is never negative stands apart, however near it is.
            below_zero = near[place] < 0 <= near[rest[0]] and len(rest) > 2 * _NEIGHBOURS
            is_dense = frequent[rest[:_NEIGHBOURS]].any() or len(rest) > _NEIGHBOURS
            if (ratio >= _FAR and is_dense) or (is_code and (below_zero or (ratio > 2 and frequent[place]))):
                run = length
        special[inward[:run]] = codes[:run]
    for place in np.flatnonzero(frequent):
        around = np.delete(rows, place)[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]
        if _NINES.fullmatch(printed(float(counts.low[place]))) and len(around) >= _NEIGHBOURS:
            special[place] |= rows[place] > 10 * np.median(around)
    return special
