"""Vintages and roll rates as SQL that users keep, for a view or a dbt model."""

from collections.abc import Sequence
from typing import Literal

from sqlglot import exp

from sqlscore.errors import SqlscoreError
from sqlscore.sql.core.relation import NamedTable, qualified
from sqlscore.sql.dialects import dialect_named
from sqlscore.sql.panels.panel import PanelRoles
from sqlscore.sql.panels.roll_rates import States, cures_query, roll_counts, transitions_query
from sqlscore.sql.panels.vintages import vintage_counts, vintage_query


def vintage_sql(
    table: str,
    dialect: str = "duckdb",
    *,
    key: str,
    date: str,
    bad_when: str,
    opened: str | None = None,
    period: Literal["month", "quarter", "year"] = "month",
    amount: str | None = None,
    by: str | None = None,
    where: str | None = None,
    time_zone: str | None = None,
    view: str | None = None,
    exact_names: bool = False,
) -> str:
    """Return `vintage` over a table as SQL, or with `view` the statement that creates that view. Nothing is run.

    Example:
        print(sqlscore.vintage_sql("performance", "postgres", key="loan_id", date="month", bad_when="dpd >= 90"))
    """
    relation = _named(table, dialect, exact_names, time_zone, where)
    counts = vintage_counts(relation, PanelRoles(key, date, amount, by), bad_when, opened, period)
    return _statement(vintage_query(counts), relation, view)


def roll_rates_sql(
    table: str,
    dialect: str = "duckdb",
    *,
    key: str,
    date: str,
    state: str | None = None,
    days_past_due: str | None = None,
    buckets: Sequence[int] | None = None,
    bad_when: str | None = None,
    cured_when: str | None = None,
    horizon: int | None = None,
    amount: str | None = None,
    by: str | None = None,
    cures: bool = False,
    where: str | None = None,
    time_zone: str | None = None,
    view: str | None = None,
    exact_names: bool = False,
) -> str:
    """Return the transitions of `roll_rates` over a table as SQL, or with `cures` how arrears end. Nothing is run.

    Example:
        print(sqlscore.roll_rates_sql("performance", "postgres", key="loan_id", date="month", days_past_due="dpd"))
    """
    states = States(state, days_past_due, buckets, bad_when, cured_when, horizon)
    if cures and not states.has_fates:
        raise SqlscoreError("With --state, --cures needs --bad-when and --cured-when.")
    relation = _named(table, dialect, exact_names, time_zone, where)
    counts = roll_counts(relation, PanelRoles(key, date, amount, by), states)
    return _statement(cures_query(counts) if cures else transitions_query(counts), relation, view)


def _named(table: str, dialect: str, exact_names: bool, time_zone: str | None, where: str | None) -> NamedTable:
    return NamedTable(dialect_named(dialect), table, exact_names).in_zone(time_zone or "UTC").filtered(where)


def _statement(query: exp.Select, relation: NamedTable, view: str | None) -> str:
    dialect = relation.dialect
    sql = dialect.render(query, pretty=True)
    if view:
        sql = dialect.create_view(qualified(view, dialect, relation.exact_names), sql, row_level=False)
    return f"-- sqlscore. Generated: change the command, not this statement.\n{sql};\n"
