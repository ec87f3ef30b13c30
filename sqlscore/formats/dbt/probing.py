"""The probes of `verify` as rows of a card's input columns, with the results that they must get."""

import datetime
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from typing import Any

from sqlglot import exp

from sqlscore.card.features import Feature, Formula, LineFeature
from sqlscore.card.model import Card
from sqlscore.engines.duck import Duck
from sqlscore.scoring.probes import Probe, probes_of
from sqlscore.scoring.verify import inline_rows
from sqlscore.sql.core import nodes
from sqlscore.sql.core.formulas import compile_formula
from sqlscore.sql.core.nodes import Node
from sqlscore.sql.core.parsing import parse_condition
from sqlscore.sql.core.relation import INPUT_STORAGES, Relation
from sqlscore.sql.dialects import POSTGRES
from sqlscore.sql.scoring.scores import OutputColumns, compile_scores
from sqlscore.values import InputType

Row = dict[str, Any]

_ROWS_PER_BATCH = 200
"""Rows are joined with UNION ALL, whose depth engines limit."""
_FIRST_DAY = datetime.date(2024, 1, 1)
_PLAIN_VALUES: dict[InputType, list[Any]] = {
    "number": [1, 0],
    "text": ["a", "a"],
    "boolean": [True, False],
    "date": [_FIRST_DAY, _FIRST_DAY],
}


@dataclass(frozen=True)
class Batch:
    relation: Relation
    """Its first column numbers the rows, and the others are the card's inputs."""
    results: list[Row]
    """For each row in turn, the added columns under their names without a prefix."""

    @property
    def table(self) -> Node:
        """The rows, one to a line, in the spelling of Postgres, which the other engines accept.

        They are a union, since Snowflake does not say which functions it allows in VALUES.
        """
        table = self.relation.table.copy()
        (values,) = table.find_all(exp.Values)
        first, *others = (row.expressions for row in values.expressions)
        rows = [[*map(nodes.aliased, first, values.alias_column_names)], *others]
        lines = "\nUNION ALL ".join(POSTGRES.render(exp.Select(expressions=row)) for row in rows)
        values.replace(nodes.subquery(exp.Var(this=lines), values.alias))
        return table


def probe_batches(card: Card, added: OutputColumns) -> list[Batch]:
    """Score the probes in DuckDB, which `verify` holds to the printed table. It knows the value of a formula too."""
    types = card.scorecard.input_types
    types |= {feature.name: "text" for feature in card.features if feature.words}
    batches = []
    with closing(Duck()) as duck:
        rows = _rows(card, duck)
        for start in range(0, len(rows), _ROWS_PER_BATCH):
            relation = _relation(duck, types, rows[start : start + _ROWS_PER_BATCH])
            scores = compile_scores(card, relation, relation.columns[:1], added)
            names = [column.name for column in scores.added.values()]
            found = sorted(duck.rows(scores.query()))
            batches.append(Batch(relation, [dict(zip(names, values, strict=True)) for _, *values in found]))
    return batches


def _rows(card: Card, duck: Duck) -> list[Row]:
    """The plain features take their probes side by side. Then each derived feature has rows of its own."""
    in_formulas = {name for feature in card.features if feature.formula for name in feature.inputs}
    values = {
        feature.name: [each for each in _values(feature) if feature.name not in in_formulas or _is_moderate(each)]
        for feature in card.features
        if not feature.formula
    }

    def row(number: int) -> Row:
        rest = {name: _PLAIN_VALUES[type][0] for name, type in card.scorecard.input_types.items()}
        return rest | {name: each[(number + index) % len(each)] for index, (name, each) in enumerate(values.items())}

    rows = [row(number) for number in range(max(map(len, values.values()), default=0))]
    for feature in card.features:
        rows += (
            [row(len(rows)) | inputs for inputs in _solved(feature, feature.formula, duck)] if feature.formula else []
        )
    return rows


def _values(feature: Feature) -> list[Any]:
    """dbt compares exactly, and engines may differ in the last digit of a logarithm."""

    def has_exact_points(probe: Probe) -> bool:
        return feature.fixed_points(probe.bin) is not None or not 1e-12 < float(probe.value or 0) < 1 - 1e-12

    probes = probes_of(feature, "text")
    if isinstance(feature, LineFeature) and feature.line.input == "probability":
        return [0.5, *(probe.value for probe in probes if has_exact_points(probe))]
    return [probe.value for probe in probes]


def _is_moderate(value: Any) -> bool:
    """Postgres raises an error where arithmetic overflows or underflows."""
    return not isinstance(value, float) or math.isnan(value) or value == 0 or 1e-30 < abs(value) < 1e30


def _solved(feature: Feature, formula: Formula, duck: Duck) -> list[Row]:
    """Find inputs for which a formula gives its probes, by varying one input while the others are 1 or 0.

    That solves ratios, sums, products and days between dates. For the rest, the formula's own literals
    are tried too, and any distinct results are kept.
    """
    wanted = [value for value in _values(feature) if _is_moderate(value)]
    trials = list(_trials(formula, wanted))
    relation = _relation(duck, formula.inputs, trials)
    query = nodes.select([relation.columns[0].sql, compile_formula(formula, relation).sql], relation.table)
    reached = {value: trials[number] for number, value in sorted(duck.rows(query), reverse=True)}
    hits = [trial for value, trial in reached.items() if value in wanted]
    others = [] if feature.points_rule else [trial for value, trial in reached.items() if value not in wanted]
    return hits + others[: len(wanted) - len(hits)]


def _trials(formula: Formula, wanted: Sequence[Any]) -> Iterator[Row]:
    literals = parse_condition(formula.sql, "duckdb").find_all(exp.Literal)
    wanted = [*wanted, *filter(_is_moderate, (each.name if each.is_string else float(each.name) for each in literals))]
    numbers = [float(value) for value in wanted if isinstance(value, int | float) and not math.isnan(value)]
    days = sorted({round(number) + step for number in numbers if abs(number) < 100_000 for step in (-1, 0, 1)})
    tried: dict[InputType, Sequence[Any]] = {
        "number": [*numbers, 1.0, 0.0, -1.0],
        "text": [value for value in wanted if isinstance(value, str)],
        "boolean": [True, False],
        "date": [_FIRST_DAY + datetime.timedelta(count) for count in days],
    }
    for way, (name, type) in product((0, 1), formula.inputs.items()):
        rest = {other: _PLAIN_VALUES[other_type][way] for other, other_type in formula.inputs.items()}
        yield from (rest | {name: value} for value in (None, *tried[type]))


def _relation(duck: Duck, types: dict[str, InputType], rows: Sequence[Row]) -> Relation:
    storages = {name: INPUT_STORAGES[type] for name, type in types.items()}
    return inline_rows(duck, storages, [[row[name] for name in types] for row in rows])
