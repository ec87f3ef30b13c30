"""Whole numbers that are no quantities: codes, which many rows share, and identifiers, which they do not."""

import re
from collections.abc import Callable

import numpy as np

from sqlscore.fitting.counts import NumberCounts, Totals
from sqlscore.fitting.selection import names

Distinct = Callable[[float, float], tuple[int, int]]
"""Counts a column's rows and its distinct values between two bounds."""
_MOST_RANKS = 30


def without_placeholders(counts: NumberCounts) -> NumberCounts:
    """Leave out a 0, -1 or 99999999 at either end, which stands for no date or no number."""
    kept = np.ones(len(counts), dtype=bool)
    for end in (0, -1) if len(counts) > 2 else ():
        is_placeholder = re.fullmatch(r"0|-1|-9+|9{5,}|99991231|19000101", f"{counts.low[end]:.0f}")
        kept[end] = not (is_placeholder and counts.low[end] == counts.high[end])
    return counts[kept]


def are_codes(name: str, counts: NumberCounts, totals: Totals) -> bool:
    if len(counts) < 3 or not counts.is_whole:
        return False
    filled, counts = counts.rows.sum(), without_placeholders(counts)
    if counts.low[0] < 0:
        return False
    span = counts.high[-1] - counts.low[0] + 1
    if names.is_named_code(name) or names.is_named_group(name):
        return not (names.is_named_rank(name) and (span <= _MOST_RANKS or names.is_named_quantity(name)))
    # Years and scores fill their range. Amounts are round, differ in length or are mostly zero.
    if names.is_named_quantity(name) or _digits(counts) < 3 or not 8 <= len(counts) < span / 2:
        return False
    return bool(counts.rows @ (counts.low % 50 != 0) > filled / 2) and _is_unordered(counts, totals)


def _digits(counts: NumberCounts) -> int:
    """Return the number of digits that nearly all values have, or else 0."""
    rows = np.bincount(np.log10(np.maximum(counts.low, 1)).astype(int) + 1, counts.rows)
    return int(rows.argmax()) if rows.max() >= 0.85 * rows.sum() else 0


def _is_unordered(counts: NumberCounts, totals: Totals) -> bool:
    """Whether bad rates differ beyond chance between neighbouring values, and about as much as between any."""
    counts = counts[counts.rows > 0]
    rows, rates = counts.rows * totals.ess_ratio, counts.bads / counts.rows
    variance = totals.bad_rate * (1 - totals.bad_rate)
    # Each term is a chi-square of one degree of freedom, less its mean, if the rates are all the same.
    neighbours = np.diff(rates) ** 2 / (variance * (1 / rows[:-1] + 1 / rows[1:])) - 1
    overall = (rates - np.average(rates, weights=rows)) ** 2 * rows / variance - 1
    return bool(neighbours.sum() > 5 * np.sqrt(3 * len(rows)) and neighbours.sum() > overall.sum() / 4)


def are_identifiers(name: str, counts: NumberCounts, records_per_weight: float, distinct: Distinct) -> bool:
    """The counts rule out most columns, which spares them the query for distinct values."""
    all_rows, counts = counts.rows.sum() + counts.missing.rows, without_placeholders(counts)
    rows = counts.rows.sum() * records_per_weight
    # The few values of a sparse column may all differ by chance.
    if rows < (9 if counts.rows.sum() > 0.8 * all_rows else 50) or not counts.is_whole:
        return False
    is_long = (6 if names.is_named_number(name) else 9) <= _digits(counts) <= 20 and not names.is_named_quantity(name)
    if not is_long and not _may_be_serial(counts, rows, records_per_weight):
        return False
    filled, values = distinct(float(counts.low[0]), float(counts.high[-1]))
    return values > filled / 2 if is_long else values == filled


def _may_be_serial(counts: NumberCounts, rows: float, records_per_weight: float) -> bool:
    """Whether these whole numbers could all differ, although so many in so narrow a range would repeat by chance."""
    room = counts.high - counts.low + 1
    if room.sum() < 0.9 * rows or (records_per_weight == 1 and (counts.rows > room).any()):
        return False
    first, last = np.searchsorted(np.cumsum(counts.rows) / counts.rows.sum(), [0.25, 0.75])
    expected_repeats = (rows / 2) ** 2 / 2 / (counts.high[last] - counts.low[first] + 1)
    return bool(expected_repeats >= 8 or counts.high[-1] - counts.low[0] < 1.25 * rows)
