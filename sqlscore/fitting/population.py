"""The rows that a fit learns from: those that are good or bad, with their weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlscore.analysis.distribution import steady
from sqlscore.card.model import Target
from sqlscore.card.settings import Settings
from sqlscore.engines.base import Source
from sqlscore.errors import SqlscoreError, plural
from sqlscore.fitting.target import find_target
from sqlscore.sql import nodes
from sqlscore.sql.nodes import Node, call, cast, op
from sqlscore.sql.outcomes import is_mature, outcome
from sqlscore.sql.weights import faulty_weights, weight_of, weighted


@dataclass(frozen=True)
class Totals:
    """Sums of weights, and how many independent rows a unit of weight is worth: overall and in each class."""

    goods: float
    bads: float
    worth: float = 1
    good_worth: float = 1
    bad_worth: float = 1

    @property
    def rows(self) -> float:
        return self.goods + self.bads

    @property
    def events(self) -> float:
        """The effective number of rows in the rarer class."""
        return min(self.goods * self.good_worth, self.bads * self.bad_worth)

    @property
    def bad_rate(self) -> float:
        return self.bads / self.rows


@dataclass(frozen=True)
class Population:
    source: Source
    target: Target
    bad: Node
    weight: Node | None
    totals: Totals
    good_records: int
    bad_records: int
    left_out: dict[str, int]

    @property
    def records(self) -> int:
        return self.good_records + self.bad_records

    @property
    def outcome_columns(self) -> dict[str, Node]:
        return {"bad": self.bad} | ({"weight": self.weight} if self.weight else {})

    def counts(
        self, values: Mapping[str, Node], outputs: Sequence[Node], group: Sequence[Node], where: Node | None = None
    ) -> exp.Select:
        """Return a query of `outputs`, goods and bads by `group`, all of which refer to `values` by name."""
        rows = nodes.select({**values, **self.outcome_columns}, self.source.table, self.source.where)
        columns = [*outputs, *goods_and_bads(nodes.column("bad"), self.weight and nodes.column("weight"))]
        return nodes.select({f"c{place}": column for place, column in enumerate(columns)}, rows, where, group)


def goods_and_bads(bad: Node, weight: Node | None) -> list[Node]:
    bads = weighted(weight, bad)
    return [weighted(weight, op(1, "-", bad)) if weight else op(weighted(None), "-", bads), bads]


def _mature_rows(source: Source, settings: Settings) -> tuple[Source, dict[str, int]]:
    """A young loan usually holds 0, which would count as good before it has had the time to go bad."""
    if settings.outcome_window is None:
        return source, {}
    if settings.date is None:
        raise SqlscoreError("--outcome-window needs --date, the column from which a row's age is counted.")
    mature = is_mature(source.date(settings.date).sql, str(settings.outcome_window), settings.as_of)
    query = nodes.select([nodes.count(), call("COUNT", nodes.case([(mature, 1)]))], source.table, source.where)
    ((rows, old),) = source.engine.rows(query)
    if rows and not old:
        raise SqlscoreError(
            f"No row is older than the outcome window of {settings.outcome_window} on {settings.as_of}."
        )
    return source.narrowed(mature), {"younger than the outcome window, or undated": rows - old} if old < rows else {}


def find_population(source: Source, settings: Settings) -> Population:
    assert settings.target is not None
    source, young = _mature_rows(source, settings)
    target, left_out = find_target(source, settings.target, settings.bad, settings.good)
    is_flag = target.type != "text" and (target.good, target.bad) == ((0,), (1,))
    bad = cast(source.column(target.column).sql, "INT") if is_flag and not left_out else outcome(target, source)
    if left_out:
        source = source.narrowed(nodes.not_null(bad))
    left_out |= young
    weight = weight_of(settings.weight, source)

    sums = [weighted(weight), weighted(weight, weight)]
    checks = [faulty_weights(weight), call("COUNT", nodes.case([(op(weight, "=", 0), 1)]))] if weight else [0, 0]
    query = nodes.select([bad, nodes.count(), *sums, *checks], source.table, source.where, [nodes.node(1)])
    _, records, weights, squares, faulty, zeros = zip(*sorted(source.engine.rows(query)), strict=True)
    if sum(faulty):
        raise SqlscoreError(
            f"The weight {settings.weight!r} is missing, negative or infinite in {plural(sum(faulty), 'row')}. "
            "Correct them, or leave them out with --where."
        )
    if not all(weights):
        raise SqlscoreError(f"The weight {settings.weight!r} is 0 in every {'bad' if weights[0] else 'good'} row.")
    if weight and sum(zeros):
        source, left_out = source.narrowed(op(weight, ">", 0)), left_out | {"weight is 0": sum(zeros)}
    worths = [sum(weights) / sum(squares), weights[0] / squares[0], weights[1] / squares[1]]
    totals = Totals(*steady(weights).tolist(), *([] if settings.frequency_weights else steady(worths).tolist()))
    return Population(source, target, bad, weight, totals, records[0] - zeros[0], records[1] - zeros[1], left_out)
