"""The first steps of every monitoring query: each row's period, weight and outcome, and the counts by score."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlscore.card.model import Card
from sqlscore.sql import nodes
from sqlscore.sql.nodes import Node, call, cast, op
from sqlscore.sql.outcomes import close_with_outcome, plain_name
from sqlscore.sql.relation import Need, Relation
from sqlscore.sql.roles import Watch
from sqlscore.sql.rules import bind
from sqlscore.sql.scores import add_score
from sqlscore.sql.steps import Steps
from sqlscore.sql.weights import is_faulty, weight_of, weighted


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
            fault = f"The weight column {plain_name(watch.weight)} has a missing, negative or infinite value"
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
        self.bad = close_with_outcome(self.steps, self.watch)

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
