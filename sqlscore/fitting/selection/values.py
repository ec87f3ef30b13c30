"""Columns that must not become features, told by their values."""

import re
from collections.abc import Callable

import numpy as np

from sqlscore import limits
from sqlscore.card.development import Dropped
from sqlscore.fitting.counts import CategoryCounts, Counts, NumberCounts, Totals
from sqlscore.fitting.fine_classes import Candidate
from sqlscore.fitting.selection.names import is_named_identifier, words
from sqlscore.values import DATE_FORM

_DATE_NAME = r"\b(date|datetime|timestamp)\b|\b(on|at|dt|ts)$|^month$"
_DAY_COUNTS = ((30_000, 55_000), (5e8, 3e9), (5e11, 3e12))
MOST_CODES = 100


def may_be_identifier(candidate: Candidate) -> bool:
    return candidate.categorical and not (candidate.named or candidate.formula) and is_named_identifier(candidate.name)


def as_identifier(candidate: Candidate) -> Dropped:
    return Dropped(candidate.name, "identifier", "is an identifier, by its name and its many values")


def drop_by_values(
    candidate: Candidate, counts: Counts, totals: Totals, never_repeats: Callable[[NumberCounts], bool]
) -> Dropped | None:
    """`never_repeats` tells whether a number that may be an identifier is different in every row."""
    single = len(counts) == 1 and (isinstance(counts, CategoryCounts) or counts.low[0] == counts.high[0])
    if not len(counts) or (single and not counts.missing.rows):
        return Dropped(candidate.name, "constant", "is constant" if single else "is missing in every row")
    if counts.rows.sum() * totals.ess_ratio <= limits.FEW_ROWS and counts.missing.rows:
        return Dropped(candidate.name, "constant", "is missing in all but a few rows")
    if not candidate.named and not candidate.formula and (_are_dates(counts) or _are_day_counts(candidate, counts)):
        return Dropped(candidate.name, "date", "holds dates")
    if isinstance(counts, NumberCounts):
        if not candidate.named and never_repeats(counts):
            return Dropped(candidate.name, "identifier", "is an identifier: a different whole number in every row")
        return None
    mostly_distinct = len(counts) > max(10, counts.records.sum() / 2)
    if may_be_identifier(candidate) and (len(counts) > MOST_CODES or mostly_distinct):
        return as_identifier(candidate)
    advice = _numbers_advice(counts)
    if counts.overflows:
        return Dropped(candidate.name, "identifier", f"has more than {limits.CATEGORIES:,} categories{advice}")
    if mostly_distinct and not candidate.named:
        return Dropped(candidate.name, "identifier", f"is an identifier or free text: most values differ{advice}")
    if not all(isinstance(value, str) or np.isfinite(float(value)) for value in counts.values):
        return Dropped(candidate.name, "type", "has an infinite value, which cannot be a category")
    return None


def _numbers_advice(counts: CategoryCounts) -> str:
    numbers = sum(isinstance(value, str) and bool(re.fullmatch(r"-?[\d.,]+%?", value)) for value in counts.values)
    return " (if these texts are quantities, name it in --numeric)" if numbers > len(counts) / 2 else ""


def _are_dates(counts: Counts) -> bool:
    if isinstance(counts, CategoryCounts):
        dates = [isinstance(value, str) and bool(re.fullmatch(DATE_FORM, value)) for value in counts.values[:200]]
        return bool(counts.rows[:200] @ dates > 0.9 * counts.rows[:200].sum())
    if counts.low[0] < 190001 or counts.high[-1] > 21001231 or not counts.is_whole:
        return False
    ends = np.concatenate([counts.low, counts.high])
    months, days = (ends // 100, ends % 100) if ends[0] > 10**7 else (ends, np.ones(1))
    checks = [(months // 100, 1900, 2100), (months % 100, 1, 12), (days, 1, 31)]
    return all(((least <= part) & (part <= most)).all() for part, least, most in checks)


def _are_day_counts(candidate: Candidate, counts: Counts) -> bool:
    """A spreadsheet's dates and Unix times look like any numbers, so the name must agree."""
    if not isinstance(counts, NumberCounts) or not re.search(_DATE_NAME, words(candidate.name)):
        return False
    return any(least <= counts.low[0] and counts.high[-1] <= most for least, most in _DAY_COUNTS)


def may_be_serial(counts: NumberCounts, rows: int, is_weighted: bool) -> bool:
    """Whether these whole numbers could all differ, although so many in so narrow a range would repeat by chance."""
    if counts.missing.rows or rows < 10 or not counts.is_whole or (counts.high - counts.low + 1).sum() < rows:
        return False
    first, last = np.searchsorted(np.cumsum(counts.rows) / counts.rows.sum(), [0.25, 0.75])
    expected_repeats = (rows / 2) ** 2 / 2 / (counts.high[last] - counts.low[first] + 1)
    if expected_repeats < 8 and counts.high[-1] - counts.low[0] >= 1.25 * rows:
        return False
    return is_weighted or not (counts.rows > counts.high - counts.low + 1).any()
