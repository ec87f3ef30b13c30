"""Each row's outcome, from its account's monthly performance."""

from dataclasses import dataclass, replace

from sqlglot import exp

from sqlscore.config.dataset import Outcome
from sqlscore.sql.core import nodes
from sqlscore.sql.core.formulas import columns_of
from sqlscore.sql.core.nodes import Node, case, cast, column, op
from sqlscore.sql.core.relation import Column, Relation
from sqlscore.sql.dataset.inputs import condition_of, read_inputs, types_by_use, types_of
from sqlscore.sql.dataset.joining import KEY, Join, within
from sqlscore.sql.panels.panel import month_number
from sqlscore.values import InputType, parse_window

OUTCOMES = ("immature", "unobserved", "indeterminate", "good", "bad")
PANEL_FAULTS = ("never_seen", "vanished", "gaps")


@dataclass(frozen=True)
class Outcomes:
    query: exp.Select
    """One row for each key that has performance."""
    columns: list[Column]
    """`outcome` and `bad`, where that query is left-joined to the rows."""
    faults: dict[str, Node]
    """For each of `PANEL_FAULTS`, whether a row has it."""
    types: dict[str, InputType]


def compile_outcome(outcome: Outcome, join: Join, alias: str) -> Outcomes:
    table, (months, _) = join.table, parse_window(outcome.window)
    texts = {"bad": outcome.bad_when, "indeterminate": outcome.indeterminate_when, "closed": outcome.closed_when}
    stated = {name: text for name, text in texts.items() if text is not None}
    types: dict[str, InputType] = {outcome.date: "date", **outcome.types}
    names = [name for text in stated.values() for name in columns_of(text)]
    inputs = read_inputs(table, names, types, types_by_use([], list(stated.values()), types))
    typed = Relation(table.dialect, table.table, inputs, table.description)
    flags = {f"is_{name}": condition_of(text, typed) for name, text in stated.items()}

    month, opened = month_number(table.date(outcome.date).sql), month_number(join.rows.date(join.roles.date).sql)
    age, elapsed = column("age"), op(column("month"), "-", column("opened"))
    outputs = {"age": elapsed} | {name: column(name) for name in flags}
    pairs = join.paired(
        outputs, {"opened": opened}, {"month": month, **flags}, op(column("month"), ">=", column("opened"))
    )
    inside = op(age, "<=", months)
    summary = {KEY: column(KEY), "first_age": nodes.min_(age), "last_age": nodes.max_(age)}
    summary["months_seen"] = nodes.count(case([(inside, 1)]))
    summary |= {name: nodes.max_(case([(nodes.all_of([inside, column(name)]), 1)], 0)) for name in flags}
    query = nodes.select(summary, nodes.subquery(pairs, "pairs"), group=[column(KEY)])

    def ever(name: str) -> Node:
        return op(nodes.coalesce(column(f"is_{name}", alias), 0), "=", 1) if name in stated else nodes.node(False)

    first, last, seen = (column(name, alias) for name in ("first_age", "last_age", "months_seen"))
    last_month = exp.Subquery(
        this=nodes.select({"last_month": month_number(nodes.max_(table.date(outcome.date).sql))}, table.table)
    )
    is_immature = op(op(within("rows", opened), "+", months), ">", nodes.coalesce(last_month, 0))
    is_lost = nodes.all_of([nodes.negated(ever("closed")), op(nodes.coalesce(last, -1), "<", months)])
    tests = [(is_immature, "immature"), (ever("bad"), "bad"), (is_lost, "unobserved")]
    tests += [(ever("indeterminate"), "indeterminate")] if "indeterminate" in stated else []
    label = Column("outcome", cast(case(tests, "good"), "TEXT"), "text", "TEXT")
    bad = case([(test, 1 if name == "bad" else None) for test, name in tests], 0)
    faults = [
        nodes.is_null(last),
        nodes.all_of([nodes.not_null(last), is_lost]),
        op(seen, "<=", op(nodes.least(last, months), "-", first)),
    ]
    columns = [label, replace(label, name="bad", sql=bad, storage="integer", type_name="INTEGER")]
    return Outcomes(query, columns, dict(zip(PANEL_FAULTS, faults, strict=True)), types_of(inputs, table))
