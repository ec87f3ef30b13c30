"""The first steps of every monitoring query: each row's period, weight and outcome, and the counts by score."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from sqlscore.card.model import Card, Conditions, Target
from sqlscore.card.values import parse_window
from sqlscore.errors import SqlscoreError, listing
from sqlscore.sql import nodes
from sqlscore.sql.nodes import Node, call, case, cast, op
from sqlscore.sql.outcomes import is_mature, outcome
from sqlscore.sql.relation import NUMBERS, Column, Need, Relation
from sqlscore.sql.rules import bind
from sqlscore.sql.scores import add_score
from sqlscore.sql.steps import Steps
from sqlscore.sql.weights import is_faulty, weight_of, weighted

Period = Literal["day", "week", "month", "quarter", "year"]
PERIODS: tuple[str, ...] = get_args(Period)


@dataclass(frozen=True)
class Watch:
    """Which columns hold each row's outcome, weight and date."""

    outcome: Target | Conditions | None = None
    weight: str | None = None
    frequency_weights: bool = False
    date: str | None = None
    period: Period = "month"
    window: str | None = None
    as_of: datetime.date | None = None
    outcomes: Relation | None = None
    """A second relation that holds the outcome, joined on `key`."""
    key: str | None = None

    def __post_init__(self) -> None:
        if self.period not in PERIODS:
            raise SqlscoreError(f"--period is one of {listing(PERIODS)}, not {self.period!r}.")
        if self.window and parse_window(self.window) and self.outcome and not self.date:
            raise SqlscoreError("The outcome window needs --date, the column from which a row's age is counted.")
        if self.outcomes and not self.key:
            raise SqlscoreError("--outcomes needs --key, the column that it shares with the source.")


@dataclass(frozen=True)
class ScoreColumn:
    """Another model's output. A risky one is negated, so that higher is always safer."""

    name: str
    higher_is_riskier: bool = False


Scorer = Card | ScoreColumn


class Observed:
    """Add what else a query needs to the open step, then call `close`."""

    def __init__(self, relation: Relation, watch: Watch, group: Node | None) -> None:
        self.steps, self.watch = Steps(relation), watch
        self.group = self.steps.add("group", group or cast(None, "DATE"))
        self.bad: Node | None = None
        self.weight = weight = weight_of(watch.weight, relation)
        if weight:
            fault = f"The weight column {_plain(watch.weight)} has a missing, negative or infinite value"
            self.weight = self.steps.add(
                "weight", relation.dialect.guarded(weight, is_faulty(weight), fault), once=True
            )

    def scorer(self, scorer: Scorer) -> Callable[[], Node]:
        """Add a scorer's inputs. After `close`, the result adds the steps for its score."""
        if isinstance(scorer, Card):
            rules = bind(scorer.features, self.steps)
            return lambda: add_score(scorer, rules, self.steps)[1]
        (column,) = self.steps.relation.read([Need(scorer.name, "number")])
        score = call("NULLIF", column.double, cast("NaN", "DOUBLE"))
        added = self.steps.add("score", op(0, "-", score) if scorer.higher_is_riskier else score)
        return lambda: added

    def close(self) -> None:
        steps, watch = self.steps, self.watch
        if watch.outcome is None:
            return steps.close("inputs")
        relation = steps.relation
        mature = None
        if watch.window and watch.date:
            mature = steps.add("mature", is_mature(relation.date(watch.date).sql, watch.window, watch.as_of))
        if watch.outcomes and watch.key:
            bad = self._joined(watch.outcome, watch.outcomes, watch.key)
        else:
            bad = steps.add("bad", outcome(watch.outcome, relation))
            steps.close("inputs")
        self.bad = case([(mature, bad)]) if mature else bad
        return None

    def _joined(self, target: Target | Conditions, outcomes: Relation, key: str) -> Node:
        steps = self.steps
        ours, theirs = _comparable(steps.relation.column(key), outcomes.column(key))
        ours = steps.add("key", ours)
        steps.close("inputs")
        rows = nodes.select({"k": theirs, "b": outcome(target, outcomes)}, outcomes.table, nodes.not_null(theirs))
        fault = f"The outcomes have a duplicate key in {_plain(key)}, and each row may have only one outcome"
        bad = steps.dialect.guarded(call("MAX", nodes.column("b")), op(nodes.count(), ">", 1), fault)
        key_name, bad_name = steps.reserve("outcome_key"), steps.reserve("bad")
        unique = nodes.select({key_name: nodes.column("k"), bad_name: bad}, rows, group=[nodes.column("k")])
        steps.close("joined", join=(steps.aside("outcomes", unique), op(ours, "=", nodes.column(key_name)), "LEFT"))
        return nodes.column(bad_name)

    def sums(self, squares: bool = False) -> dict[str, Node]:
        """Return the sums of weights of all rows, goods and bads, and if asked those of their squares."""
        factors = {"rows": None, "goods": self.bad and op(1, "-", self.bad), "bads": self.bad}
        weights = {"": self.weight} | (
            {"_squared": self.weight and op(self.weight, "*", self.weight)} if squares else {}
        )
        return {
            name + suffix: call("COALESCE", weighted(weight, factor), 0)
            if factor or name == "rows"
            else cast(0, "DOUBLE")
            for suffix, weight in weights.items()
            for name, factor in factors.items()
        }

    def count(self, title: str, keys: dict[str, Node], sums: dict[str, Node]) -> Node:
        """Add the step that groups the rows. Later steps know its columns by these plain names."""
        columns = {self.steps.relation.spelled(name): value for name, value in (keys | sums).items()}
        return self.steps.define(title, nodes.select(columns, self.steps.last, group=list(keys.values())))


def period_of(relation: Relation, watch: Watch, date: str | None = None) -> Node | None:
    """Return the first day of each row's period."""
    if not (date := date or watch.date):
        return None
    return relation.dialect.start_of(watch.period, relation.date(date).sql)


def score_counts(scorer: Scorer, relation: Relation, watch: Watch, group: Node | None, squares: bool = False) -> Steps:
    """End with a step of `segment`, `score`, `rows`, `goods` and `bads`, made in one scan."""
    observed = Observed(relation, watch, group)
    add = observed.scorer(scorer)
    observed.close()
    observed.count("counts", {"segment": observed.group, "score": add()}, observed.sums(squares))
    return observed.steps


def _comparable(*keys: Column) -> Sequence[Node]:
    storages = {key.storage for key in keys}
    if len(storages) == 1 or storages <= {*NUMBERS}:
        return [key.sql for key in keys]
    return [cast(cast(key.sql, "BIGINT") if key.storage in ("double", "real") else key.sql, "TEXT") for key in keys]


def _plain(name: str | None) -> str:
    """Engines quote the text of a failed cast, so it must hold no quotes of its own."""
    return "".join(char for char in name or "" if char.isalnum() or char in "_ ")
