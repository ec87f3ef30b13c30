"""What a column holds, in figures that identify no borrower."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from sqlscore import limits
from sqlscore.fitting.counts import NumberCounts
from sqlscore.sources.base import Source
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, case, op
from sqlscore.sql.core.relation import TEXTS, Column
from sqlscore.values import BLANKS, NULL_WORDS, Value, as_number, plain_number

PERCENTILES = (1, 5, 25, 50, 75, 95, 99)
_COLUMNS_PER_QUERY = 50


class Contents(NamedTuple):
    rows: int
    missing: int
    distinct: int | None
    special: dict[Value, int]


def count_contents(
    source: Source, columns: Sequence[Column], special: Mapping[str, Sequence[Value]]
) -> Iterator[tuple[str, Contents]]:
    """One scan counts many columns. A distinct count holds its values in memory, which limits how many."""
    for start in range(0, len(columns), _COLUMNS_PER_QUERY):
        batch = columns[start : start + _COLUMNS_PER_QUERY]
        values = {f"c{index}": _value(column, source) for index, column in enumerate(batch)}
        counts = [nodes.count()]
        for column, value in zip(batch, map(nodes.column, values), strict=True):
            codes = (source.dialect.double(as_number(each)) for each in special.get(column.name, ()))
            counts += [nodes.count(value), exp.Count(this=exp.Distinct(expressions=[value.copy()]))]
            counts += [nodes.count(case([(op(value, "=", code), 1)])) for code in codes]
        query = nodes.select(counts, nodes.select(values, source.table, source.where))
        found = map(int, source.engine.rows(query)[0])
        rows = next(found)
        for column in batch:
            present, distinct = next(found), next(found)
            of_codes = {each: next(found) for each in special.get(column.name, ())}
            yield column.name, Contents(rows, rows - present, None if column.storage == "other" else distinct, of_codes)


def _value(column: Column, source: Source) -> Node:
    """Return NULL for whatever a card takes as missing."""
    if column.storage in TEXTS:
        text = nodes.trim(source.dialect.as_text(column.sql), BLANKS)
        return case([(nodes.is_in(nodes.lower(text), ["", *NULL_WORDS]), None)], nodes.nullif(text, "None"))
    if column.storage in ("double", "real"):
        return source.dialect.without_nan(column.double)
    if column.storage == "boolean":
        return case([(column.sql, 1), (nodes.negated(column.sql), 0)])
    return case([(nodes.not_null(column.sql), 1)]) if column.storage in ("other", "null") else column.sql


def percentiles(counts: NumberCounts, special: Sequence[Value], ess_ratio: float) -> list[float | None]:
    """Of the ordinary values. One that few rows hold is rounded, and one with few rows beyond it is withheld."""
    counts = counts[~np.isin(counts.low, [*map(as_number, special)])]
    below, total = np.cumsum(counts.rows), float(counts.rows.sum())

    def at(share: float) -> float | None:
        if min(share, 1 - share) * total * ess_ratio <= limits.FEW_ROWS:
            return None
        index = int(np.searchsorted(below, share * total * (1 - 1e-12)))
        low, high = float(counts.low[index]), float(counts.high[index])
        if not math.isfinite(low + high):
            return None
        is_common = low == high and counts.rows[index] * ess_ratio > limits.FEW_ROWS
        return plain_number(low if is_common else float(f"{(low + high) / 2:.3g}"))

    return [at(each / 100) for each in PERCENTILES]
