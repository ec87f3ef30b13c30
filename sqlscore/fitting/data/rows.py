"""Fetching each row's fine classes, which is all that leaves the engine row by row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from sqlscore.card.development import RegressionSample
from sqlscore.errors import SqlscoreError
from sqlscore.fitting.data.drawing import drawn_query
from sqlscore.fitting.data.population import Population
from sqlscore.fitting.fine_classes import FineClasses
from sqlscore.fitting.training_data import Rows
from sqlscore.sources.local import LocalSource
from sqlscore.sql.core import nodes
from sqlscore.sql.core.ctes import CteChain
from sqlscore.sql.core.nodes import Node, cast, op, total
from sqlscore.sql.scoring.bins import bind
from sqlscore.values import as_number

_WORD_BITS = 31
_MONTH_BITS = 17
_BATCH_ROWS = 2**15


def read_rows(
    population: Population, columns: Sequence[FineClasses], date: str | None, shares: tuple[float, float] | None = None
) -> Rows:
    """With `shares` of the goods and of the bads, the engine draws a weighted sample."""
    source, ctes = population.source, CteChain(population.source)
    matchers = bind([each.finest for each in columns], ctes)
    bad, *weight = (ctes.add(name, value) for name, value in population.outcome_columns.items())
    month = [ctes.add("month", _month(source.date(date).sql))] if date else []
    ctes.close("inputs")

    # In this process the numbers cost nothing to hand over, and NumPy finds their ranges five times as fast as a CASE.
    in_process = isinstance(source, LocalSource) and shares is None
    handed = [(c, matcher) for c, matcher in zip(columns, matchers, strict=True) if in_process and c.cuts is not None]
    coded = [(c, matcher) for c, matcher in zip(columns, matchers, strict=True) if not in_process or c.cuts is None]
    widths = [1, *[_MONTH_BITS] * len(month), *((len(each.goods) - 1).bit_length() for each, _ in coded)]
    fields = _pack(widths)
    terms: list[list[Node]] = [[] for _ in range(fields[-1][0] + 1)]
    for value, (word, shift, _) in zip([bad, *month, *(m.fine_class() for _, m in coded)], fields, strict=True):
        terms[word].append(op(value, "*", 1 << shift))
    words = [ctes.add(f"word_{index}", cast(total(parts), "INT")) for index, parts in enumerate(terms)]
    ctes.close("codes")

    if shares is None:
        numbers = [nodes.coalesce(cast(matcher.value, "DOUBLE"), source.dialect.nan()) for _, matcher in handed]
        arrays = _fetched(population, ctes.select([*words, *weight, *numbers]), [each for each, _ in handed])
        weights, chance = arrays[len(words)].astype(float) if weight else None, None
    else:
        arrays = source.engine.arrays(drawn_query(ctes, words, weight, *shares))
        chance = arrays[-1].astype(float)
        weights = arrays[-2].astype(float) / chance
    packed = [array.astype(np.int32, copy=False) for array in arrays[: len(words)]]
    values = [_unpacked(packed[word], shift, bits) for word, shift, bits in fields]
    found = zip([*coded, *handed], [*values[1 + len(month) :], *arrays[len(arrays) - len(handed) :]], strict=True)
    classes = {each.name: array for (each, _), array in found}
    draw = RegressionSample(len(values[0]), *shares) if shares else None
    return Rows(classes, values[0], weights, values[1] if month else None, chance, draw)


def _month(date: Node) -> Node:
    return nodes.coalesce(cast(op(op(exp.Year(this=date), "*", 12), "+", exp.Month(this=date)), "INT"), 0)


def _fetched(population: Population, query: exp.Select, last: Sequence[FineClasses]) -> list[NDArray[Any]]:
    """Return a query's columns. The last ones hold numbers, and come back as the fine classes of those."""
    engine, parts = population.source.engine, []
    is_large = population.records > _BATCH_ROWS
    for batch in engine.array_batches(query, _BATCH_ROWS) if is_large else [engine.arrays(query)]:
        first = len(batch) - len(last)
        parts.append([*batch[:first], *map(_classes_of, batch[first:], last)])
    arrays = [np.concatenate(each) for each in zip(*parts, strict=True)]
    if not arrays or len(arrays[0]) != population.records:
        raise SqlscoreError(f"{population.source.description} changed during the fit. Fit on a stable copy.")
    return arrays


def _classes_of(numbers: NDArray[Any], classes: FineClasses) -> NDArray[Any]:
    """`BinMatcher.fine_class` does the same in SQL."""
    reached = numbers >= np.array(classes.cuts, dtype=float)[:, None]
    found = reached.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(classes.goods)))
    for index, value in enumerate(classes.values, classes.ranges):
        found[numbers == as_number(value)] = index
    found[np.isnan(numbers)] = len(classes.goods) - 1
    return np.asarray(found)


def _pack(widths: Sequence[int]) -> list[tuple[int, int, int]]:
    """Return the word, shift and width of each field."""
    fields, word, shift = [], 0, 0
    for width in widths:
        if shift + width > _WORD_BITS:
            word, shift = word + 1, 0
        fields.append((word, shift, width))
        shift += width
    return fields


def _unpacked(words: NDArray[np.int32], shift: int, bits: int) -> NDArray[Any]:
    type = np.int32 if bits > 16 else np.min_scalar_type(2**bits - 1)
    return np.asarray((words >> shift) & (2**bits - 1), dtype=type)
