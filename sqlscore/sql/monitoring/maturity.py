"""Whether a row has had the time to go bad, in SQL."""

import datetime

from sqlglot import exp

from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, case, cast, node, op
from sqlscore.sql.core.relation import Relation
from sqlscore.sql.dialects.base import Dialect
from sqlscore.values import parse_window

_STRAYS = {31: 100, 366: 10, 3660: 2}
"""After a gap of more than so many days, the later dates are strays if they have at most one row in so many."""


def is_mature(date: Node, window: str, as_of: datetime.date | Node | None, dialect: Dialect) -> Node:
    """Return whether a row's outcome window had passed on a day. With no day, no row's had."""
    length, unit = parse_window(window)
    day = as_of if isinstance(as_of, Node) else cast(str(as_of) if as_of else None, "DATE")
    return op(date, "<=", dialect.date_before(day, length, unit))


def latest_date(relation: Relation, date: Node, name: str = "as_of") -> exp.Select:
    """Return one row with the latest date, strays aside. A filter does not change when the outcomes were read."""
    day, rows, before = map(nodes.column, ("d", "n", "previous"))
    days = nodes.select({"d": date, "n": nodes.count()}, relation.table, group=[node(1)])
    spaced = {
        "d": day,
        "previous": nodes.over(nodes.lag(day), order=day),
        "earlier": op(nodes.over(nodes.sum_(rows), order=day), "-", rows),
        "dated": nodes.over(nodes.sum_(rows)),
    }
    gap, later = relation.dialect.days_between(day, before), op(nodes.column("dated"), "-", nodes.column("earlier"))
    is_stray = nodes.any_of(
        nodes.all_of([op(gap, ">", length), op(op(later, "*", share), "<=", nodes.column("dated"))])
        for length, share in _STRAYS.items()
    )
    latest = nodes.coalesce(nodes.min_(case([(is_stray, before)])), nodes.max_(day))
    # Postgres cannot subtract its date `infinity`.
    return nodes.select({name: latest}, nodes.select(spaced, days, op(day, "<", cast("9999-01-01", "DATE"))))
