"""Whether a row is bad, good or neither, in SQL."""

import datetime
from collections.abc import Sequence
from functools import partial

from sqlglot import exp

from sqlscore.card.features import Bin, Feature
from sqlscore.card.model import Conditions, Target
from sqlscore.card.values import parse_window
from sqlscore.errors import SqlscoreError
from sqlscore.sql import nodes
from sqlscore.sql.formulas import compile_formula
from sqlscore.sql.nodes import Node, call, case, cast, node, op
from sqlscore.sql.relation import NUMBERS, Column, Need, Relation
from sqlscore.sql.roles import Watch
from sqlscore.sql.rules import Rules
from sqlscore.sql.steps import Steps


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


def close_with_outcome(steps: Steps, watch: Watch) -> Node | None:
    """Close the step of inputs, and return each row's outcome if there is one."""
    if watch.outcome is None:
        steps.close("inputs")
        return None
    relation = steps.relation
    mature = None
    if watch.window and watch.date:
        mature = steps.add("mature", is_mature(relation.date(watch.date).sql, watch.window, watch.as_of))
    if watch.outcomes and watch.key:
        bad = _joined(steps, watch.outcome, watch.outcomes, watch.key)
    else:
        bad = steps.add("bad", outcome(watch.outcome, relation))
        steps.close("inputs")
    return case([(mature, bad)]) if mature else bad


def _joined(steps: Steps, target: Target | Conditions, outcomes: Relation, key: str) -> Node:
    ours, theirs = _comparable(steps.relation.column(key), outcomes.column(key))
    ours = steps.add("key", ours)
    steps.close("inputs")
    rows = nodes.select({"k": theirs, "b": outcome(target, outcomes)}, outcomes.table, nodes.not_null(theirs))
    fault = f"The outcomes have a duplicate key in {plain_name(key)}, and each row may have only one outcome"
    bad = steps.dialect.guarded(call("MAX", nodes.column("b")), op(nodes.count(), ">", 1), fault)
    key_name, bad_name = steps.reserve("outcome_key"), steps.reserve("bad")
    unique = nodes.select({key_name: nodes.column("k"), bad_name: bad}, rows, group=[nodes.column("k")])
    steps.close("joined", join=(steps.aside("outcomes", unique), op(ours, "=", nodes.column(key_name)), "LEFT"))
    return nodes.column(bad_name)


def _comparable(*keys: Column) -> Sequence[Node]:
    storages = {key.storage for key in keys}
    if len(storages) == 1 or storages <= {*NUMBERS}:
        return [key.sql for key in keys]
    return [cast(cast(key.sql, "BIGINT") if key.storage in ("double", "real") else key.sql, "TEXT") for key in keys]


def plain_name(name: str | None) -> str:
    """Engines quote the text of a failed cast, so it must hold no quotes of its own."""
    return "".join(char for char in name or "" if char.isalnum() or char in "_ ")
