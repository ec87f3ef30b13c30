"""Scores with too many values to fetch. These queries follow `score_counts` and finish the work in the engine."""

from collections.abc import Sequence

from sqlglot import exp

from sqlscore.sql import nodes
from sqlscore.sql.monitoring import add_ranking
from sqlscore.sql.nodes import Node, case, op, total
from sqlscore.sql.scores import at_least
from sqlscore.sql.steps import Steps

Form = tuple[float, float, float, float]
"""Coefficients of the approved rows, goods and bads, and a constant."""


def runs_query(steps: Steps, runs: int, edges: Sequence[float], probability: Node, sums: Sequence[str]) -> exp.Select:
    """Merge neighbouring scores into runs of about equal weight that all segments share, and that span no edge."""
    score = nodes.column(steps.relation.spelled("score"))
    sides = [case([(at_least(score, edge, steps.dialect), 1)], 0) for edge in edges]
    steps.write(
        "runs",
        """SELECT *, :probability AS probability, CASE WHEN score IS NULL THEN -1 ELSE :side + CEIL(
            :runs * SUM(CASE WHEN score IS NULL THEN 0 ELSE "rows" END) OVER (ORDER BY score)
            / NULLIF(SUM("rows") OVER (), 0)) END AS run
        FROM previous""",
        probability=probability,
        side=exp.Paren(this=total([0, *sides])),
        runs=nodes.node(runs),
    )
    summed = ", ".join(f'SUM("{name}")' for name in sums)
    return steps.result(
        f"""SELECT segment, MIN(MIN(score)) OVER (PARTITION BY run) AS score, unseen, {summed},
            COALESCE(SUM(probability * (goods + bads)) / NULLIF(SUM(goods + bads), 0),
                SUM(probability * "rows") / NULLIF(SUM("rows"), 0)) AS probability
        FROM previous GROUP BY segment, run, unseen"""
    )


def ranking_query(steps: Steps) -> exp.Select:
    add_ranking(steps, {})
    return steps.result("SELECT is_overall, segment, auc, ks FROM previous")


def best_cutoff_query(steps: Steps, limit: Form, merit: Form, on_outcomes: bool) -> exp.Select:
    """Find the lowest score with the greatest merit among those that keep the limit at or above zero.

    No cutoff approves a referred row.
    """
    steps.write(
        "approved",
        f"""SELECT score, {"goods + bads" if on_outcomes else '"rows"'} AS evidence,
            SUM("rows") OVER (ORDER BY score DESC) AS "rows",
            SUM(goods) OVER (ORDER BY score DESC) AS goods, SUM(bads) OVER (ORDER BY score DESC) AS bads
        FROM previous WHERE score IS NOT NULL AND unseen IS NULL""",
    )

    def value(form: Form) -> Node:
        columns = [*(nodes.column(steps.relation.spelled(name)) for name in ("rows", "goods", "bads")), nodes.node(1)]
        return total(op(column, "*", steps.dialect.double(each)) for column, each in zip(columns, form, strict=True))

    return steps.result(
        "SELECT score FROM previous WHERE evidence > 0 AND :kept >= 0 ORDER BY :merit DESC, score LIMIT 1",
        kept=value(limit),
        merit=value(merit),
    )
