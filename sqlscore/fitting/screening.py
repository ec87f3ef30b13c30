"""Columns that must not become features, told by their names, types and values."""

import re

import numpy as np

from sqlscore import limits
from sqlscore.analysis.target import natural_type
from sqlscore.card.development import Dropped
from sqlscore.config.settings import FeatureSettings
from sqlscore.errors import SqlscoreError
from sqlscore.fitting.counting import Candidate
from sqlscore.fitting.counts import CategoryCounts, Counts, NumberCounts
from sqlscore.fitting.population import Population
from sqlscore.sources.parsing.cells import DATE_FORM
from sqlscore.sql.core import nodes
from sqlscore.sql.core.relation import Column

_PROTECTED = {
    "sex": r"sex|gender|(is)?(fe)?male|sexo|sexe|geschlecht|.*性别.*",
    "race": r"race|racial|ethnic(ity)?|hispanic|caste|.*(种族|民族).*",
    "religion": r"religion|religious|.*宗教.*",
    "nationality": r"nationality|citizen(ship)?|national origin|foreign (worker|national)|country of birth|.*国籍.*",
    "marital status": r"marital(status)?|marriage|married|divorced|widowed|(civil|family) status|.*婚姻.*",
}
_IDENTIFIER = (
    r"(.* )?(id|uuid|guid|ssn|iban)|id .*|(account|acct|loan|customer|application|contract|row) (no|nr|number)"
)
_ROW_NUMBER = r"unnamed \d+|column ?0+|index level \d+|index|rownames?"
_DATE_NAME = r"\b(date|datetime|timestamp)\b|\b(on|at|dt|ts)$|^month$"
_DAY_COUNTS = ((30_000, 55_000), (5e8, 3e9), (5e11, 3e12))
_MOST_CODES = 100


def words(name: str) -> str:
    """Split `applicantSex_1` into `applicant sex 1`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\D)(?=\d)", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced)).lower()


def drop_by_name(column: Column) -> Dropped | None:
    spoken = words(column.name)
    if column.unnamed or re.fullmatch(_ROW_NUMBER, spoken):
        return Dropped(column.name, "identifier", "has no name of its own, like a column of row numbers")
    for trait, pattern in _PROTECTED.items():
        if re.search(rf"\b({pattern})\b", spoken):
            return Dropped(column.name, "protected", f"is named for {trait}, a protected trait")
    return None


def is_named_identifier(column: Column) -> bool:
    return bool(re.fullmatch(_IDENTIFIER, words(column.name)))


def candidate_or_drop(column: Column, settings: FeatureSettings, named: bool) -> Candidate | Dropped:
    type = natural_type(column)
    if column.storage == "date":
        return Dropped(column.name, "date", "is a date")
    if column.storage == "null":
        return Dropped(column.name, "constant", "is missing in every row")
    if type is None:
        return Dropped(column.name, "type", f"has the type {column.type_name}, which cannot be binned")
    # An identifier with few values, such as a branch's, is a set of codes and not a quantity.
    are_codes = (column.categorical or (is_named_identifier(column) and not named)) and not settings.for_numbers
    are_codes |= settings.groups is not None
    categorical = type != "number" or (settings.type == "categorical" if settings.type else are_codes)
    if categorical and settings.for_numbers:
        raise SqlscoreError(f"{column.name!r} holds no numbers, so {settings.for_numbers} cannot be set for it.")
    return Candidate(column, type, settings, categorical, named)


def drop_at_a_glance(candidate: Candidate, population: Population) -> Dropped | None:
    """The first rows of an identifier already have too many values, which saves counting millions of them."""
    if not _is_suspect(candidate):
        return None
    return (
        _identifier(candidate) if _distinct_values(candidate, population, 50 * _MOST_CODES) > 2 * _MOST_CODES else None
    )


def _is_suspect(candidate: Candidate) -> bool:
    return (
        candidate.categorical and not (candidate.named or candidate.formula) and is_named_identifier(candidate.column)
    )


def _identifier(candidate: Candidate) -> Dropped:
    return Dropped(candidate.name, "identifier", "is an identifier, by its name and its many values")


def _distinct_values(candidate: Candidate, population: Population, first_rows: int | None = None) -> int:
    source = population.source
    rows = nodes.select({"x": candidate.column.sql}, source.table, source.where)
    distinct = nodes.select([nodes.column("x")], rows.limit(first_rows) if first_rows else rows).distinct()
    return int(source.engine.rows(nodes.select([nodes.count()], distinct))[0][0])


def drop_by_values(candidate: Candidate, counts: Counts, population: Population) -> Dropped | None:
    single = len(counts) == 1 and (isinstance(counts, CategoryCounts) or counts.low[0] == counts.high[0])
    if not len(counts) or (single and not counts.missing.rows):
        return Dropped(candidate.name, "constant", "is constant" if single else "is missing in every row")
    if counts.rows.sum() * population.totals.ess_ratio <= limits.FEW_ROWS and counts.missing.rows:
        return Dropped(candidate.name, "constant", "is missing in all but a few rows")
    if not candidate.named and not candidate.formula and (_are_dates(counts) or _are_day_counts(candidate, counts)):
        return Dropped(candidate.name, "date", "holds dates")
    if isinstance(counts, NumberCounts):
        if not candidate.named and _is_serial(candidate, counts, population):
            return Dropped(candidate.name, "identifier", "is an identifier: a different whole number in every row")
        return None
    mostly_distinct = len(counts) > max(10, counts.records.sum() / 2)
    if _is_suspect(candidate) and (len(counts) > _MOST_CODES or mostly_distinct):
        return _identifier(candidate)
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


def _is_serial(candidate: Candidate, counts: NumberCounts, population: Population) -> bool:
    """Whole numbers that never repeat, although so many in so narrow a range would by chance."""
    rows = population.records
    if counts.missing.rows or rows < 10 or not counts.is_whole or (counts.high - counts.low + 1).sum() < rows:
        return False
    first, last = np.searchsorted(np.cumsum(counts.rows) / counts.rows.sum(), [0.25, 0.75])
    expected_repeats = (rows / 2) ** 2 / 2 / (counts.high[last] - counts.low[first] + 1)
    if expected_repeats < 8 and counts.high[-1] - counts.low[0] >= 1.25 * rows:
        return False
    if population.weight is None and (counts.rows > counts.high - counts.low + 1).any():
        return False
    return _distinct_values(candidate, population) == rows
