"""Roll rates in SQL: each account's state in consecutive calendar months, and how its arrears end."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from sqlglot import exp

from sqlscore.errors import SqlscoreError
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, case, cast, op
from sqlscore.sql.core.relation import NUMBERS, CardInput, Relation
from sqlscore.sql.panels.panel import BACKWARDS, ROW_CHECKS, Panel, PanelRoles, as_label, condition

BUCKETS = (1, 30, 60, 90)
CURRENT, DEFAULT, MISSING = "current", "default", "(missing)"
FATES = ("cured", "defaulted", "left", "in_arrears")
_DEFAULT_DAYS = 90
_USUAL_HORIZON = 12


@dataclass(frozen=True)
class States:
    """How a row's state is read, and which rows are up to date or in default."""

    state: str | None = None
    days_past_due: str | None = None
    buckets: Sequence[int] | None = None
    bad_when: str | None = None
    cured_when: str | None = None
    horizon: int | None = None

    def __post_init__(self) -> None:
        if bool(self.state) == bool(self.days_past_due):
            raise SqlscoreError("Give one of --state and --days-past-due, the column that holds an account's arrears.")
        if self.state and self.buckets is not None:
            raise SqlscoreError("--buckets goes with --days-past-due, not with --state.")
        if self.state and (bool(self.bad_when) != bool(self.cured_when) or (self.horizon and not self.bad_when)):
            raise SqlscoreError("To follow arrears to their end by --state, give both --bad-when and --cured-when.")
        if not self.edges or any(lower >= upper for lower, upper in pairwise([0, *self.edges])):
            raise SqlscoreError("--buckets takes the rising days on which each bucket starts, such as 1,30,60,90.")
        if self.horizon is not None and self.horizon < 1:
            raise SqlscoreError(f"--horizon is at least 1 month, not {self.horizon}.")

    @property
    def edges(self) -> list[int]:
        return [int(edge) for edge in (BUCKETS if self.buckets is None else self.buckets)]

    @property
    def labels(self) -> list[str]:
        """A spreadsheet would take a bare `1-29` for a date."""
        ranges = [f"{lower}-{upper - 1} days" for lower, upper in pairwise(self.edges)]
        return [CURRENT, *ranges, f"{self.edges[-1]}+ days"]

    @property
    def has_fates(self) -> bool:
        return bool(self.days_past_due or self.bad_when)


def roll_counts(relation: Relation, roles: PanelRoles, states: States) -> Panel:
    """A segment and an amount are those of the earlier month."""
    stated = {"bad_when": states.bad_when, "cured_when": states.cured_when}
    values = {name: condition(text, relation) for name, text in stated.items() if text}
    panel = Panel(relation, roles, {"reading": _reading(relation, states), **values})
    reading = panel.column("reading")
    is_bad = is_cured = nodes.node(False)
    state = reading
    if states.days_past_due:
        is_bad, is_cured = op(reading, ">=", _DEFAULT_DAYS), op(reading, "<", states.edges[0])
    is_bad = panel.column("bad_when") if states.bad_when else is_bad
    if states.days_past_due:
        # A write-off often resets the days, which must not read as a cure.
        reset = [(nodes.all_of([is_bad, nodes.coalesce(is_cured, True)]), DEFAULT)] if states.bad_when else []
        below = zip((op(reading, "<", edge) for edge in states.edges), states.labels, strict=False)
        state = case([*reset, *below, (nodes.not_null(reading), states.labels[-1])])
    panel.write(
        "states",
        """SELECT *, COALESCE(:state, :missing) AS state, :bad AS is_bad, (:bad) IS NULL AS is_unknown,
            (:cured) AND NOT COALESCE(:bad, FALSE) AS is_cured
        FROM previous""",
        state=state,
        missing=nodes.text(MISSING),
        bad=is_bad,
        cured=panel.column("cured_when") if states.cured_when else is_cured,
    )
    ahead = f"OVER ({BACKWARDS} ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)"
    panel.link(
        f"LAG(state) OVER ({BACKWARDS}) AS next_state",
        f"LEAD(segment) OVER ({BACKWARDS}) AS prior_segment",
        f"MIN(CASE WHEN is_cured THEN month_number END) {ahead} - month_number AS to_cure",
        f"MIN(CASE WHEN is_bad THEN month_number END) {ahead} - month_number AS to_default",
        f"MAX(month_number) {ahead} - month_number AS to_end",
    )
    half = "FLOOR((last_month - first_month + 1) * 0.5)"
    horizon = int(states.horizon) if states.horizon else f"CAST(GREATEST(1, LEAST({_USUAL_HORIZON}, {half})) AS INT)"
    panel.write("horizon", f"SELECT *, {horizon} AS horizon FROM previous")
    panel.write(
        "fates",
        """SELECT *, CASE WHEN next_month = month_number + 1 THEN next_state END AS to_state,
            CASE
                WHEN is_cured OR NOT :followed OR month_number + horizon > last_month THEN NULL
                WHEN to_cure <= horizon AND (COALESCE(to_default, 0) = 0 OR to_cure < to_default) THEN 'cured'
                WHEN to_default <= horizon THEN 'defaulted'
                WHEN to_end < horizon THEN 'left'
                ELSE 'in_arrears'
            END AS fate
        FROM previous""",
        followed=exp.Paren(this=op(panel.column("state"), "<>", MISSING)) if states.has_fates else nodes.node(False),
    )
    panel.write(
        "cells",
        f"""SELECT segment, month_number, state, to_state, fate, horizon, first_month, last_month,
            SUM(weight) AS amount, SUM(faulty) AS faulty, COUNT(CASE WHEN prior_month IS NULL THEN 1 END) AS firsts,
            COUNT(CASE WHEN prior_segment = segment THEN NULL ELSE 1 END) AS members, {ROW_CHECKS}
        FROM previous GROUP BY segment, month_number, state, to_state, fate, horizon, first_month, last_month""",
        place=panel.place,
    )
    panel.check()
    return panel


def _reading(relation: Relation, states: States) -> Node:
    """Return the days past due as a number, or the state as text that every engine spells alike."""
    if states.days_past_due:
        return relation.dialect.without_nan(relation.read([CardInput(states.days_past_due, "number")])[0].double)
    (column,) = relation.naturally([states.state or ""])
    if column.storage not in NUMBERS:
        return as_label(column.sql, relation)
    number = relation.dialect.without_nan(column.double)
    is_whole = nodes.all_of([op(number, "=", nodes.floor(number)), op(nodes.abs_(number), "<", 10**15)])
    return case([(is_whole, cast(cast(number, "BIGINT"), "TEXT"))], cast(number, "TEXT"))


def transitions_query(panel: Panel) -> exp.Select:
    """The data's last month starts no transition, since its next month is unknown."""
    return _shares(panel, {"from_state": "state", "to_state": "to_state"}, "month_number < last_month")


def cures_query(panel: Panel) -> exp.Select:
    return _shares(panel, {"state": "state", "fate": "fate"}, "fate IS NOT NULL")


def _shares(panel: Panel, names: dict[str, str], kept: str) -> exp.Select:
    (first, second), keys = names, ", ".join(names.values())
    panel.write(
        "moves",
        f"""SELECT shown_segment AS segment, {", ".join(f"{value} AS {name}" for name, value in names.items())},
            CAST(SUM(records) AS BIGINT) AS accounts, CAST(SUM(amount) AS DOUBLE) AS amount
        FROM previous WHERE {kept} GROUP BY shown_segment, {keys}""",
    )
    return panel.view(
        f"""SELECT segment, {first}, {second}, accounts, amount,
            amount / NULLIF(SUM(amount) OVER (PARTITION BY segment, {first}), 0) AS rate
        FROM previous ORDER BY segment, {first}, {second}"""
    )
