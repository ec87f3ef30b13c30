"""Whether a row is bad, good or neither, in SQL."""

import datetime
from functools import partial

from sqlglot import exp

from sqlscore.card.features import Bin, Feature
from sqlscore.card.model import Conditions, Target
from sqlscore.card.values import parse_window
from sqlscore.errors import SqlscoreError
from sqlscore.sql.formulas import compile_formula
from sqlscore.sql.nodes import Node, case, cast, node, op
from sqlscore.sql.relation import Need, Relation
from sqlscore.sql.rules import Rules


def outcome(target: Target | Conditions, relation: Relation) -> Node:
    """Return 1 for a bad row, 0 for a good one and NULL for any other."""
    if isinstance(target, Conditions):
        tests = [compile_formula(formula, relation) for formula in (target.bad, target.good)]
        for formula, test in zip((target.bad, target.good), tests, strict=True):
            if test.storage != "boolean":
                raise SqlscoreError(f"{formula.sql!r} is not a condition, such as days_past_due >= 90.")
        return case([(tests[0].sql, 1), (tests[1].sql, 0)])
    line = partial(Bin, points=0, rows=0, goods=0, bads=0, woe=0)
    good, bad = line(kind="value", values=target.good), line(kind="value", values=target.bad)
    feature = Feature(name=target.column, type=target.type, bins=(good, bad, line(kind="missing"), line(kind="unseen")))
    (column,) = relation.read([Need(target.column, target.type, feature.values)])
    return Rules(feature, column, relation.dialect).lookup(lambda bin: int(bin is bad) if bin.values else None)


def is_mature(date: Node, window: str, as_of: datetime.date | None) -> Node:
    """Return whether a row's outcome window had passed on a day, by default the day on which the query runs."""
    length, unit = parse_window(window)
    today = cast(str(as_of), "DATE") if as_of else exp.CurrentDate()
    interval = exp.Interval(this=node(str(length)), unit=exp.Var(this=unit.upper()))
    return op(date, "<=", cast(op(today, "-", interval), "DATE"))
