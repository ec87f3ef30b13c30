"""The SQL that splits rows into samples: by date, or by a hash that is the same in every engine."""

import datetime
from collections.abc import Collection, Sequence

from sqlglot import exp

from sqlscore.config.settings import Settings
from sqlscore.sources.base import Source
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, case, cast, op
from sqlscore.sql.core.relation import NUMBERS, TEXTS, Column, name_key
from sqlscore.sql.dialects.base import Dialect

_HEX_DIGITS = 8
_MOST_ARGUMENTS = 90  # Postgres takes 100
LARGE_GROUP = 20
"""Fewer equal rows may be copies of one loan, and stay together. So many are different borrowers who look alike."""


def since(date: Node, day: datetime.date) -> Node:
    return op(date, ">=", cast(str(day), "DATE"))


def before(date: Node, day: datetime.date) -> Node:
    return op(date, "<", cast(str(day), "DATE"))


def hashed_and_ordered(
    columns: Sequence[Column], outcomes: Collection[str], settings: Settings
) -> tuple[list[Column], list[Column]]:
    """For a draw without a key, return the columns to hash, and those that order the rows of a large group."""
    # With the outcome in the hash, the goods of one kind of applicant could be held out and their bads not.
    skipped = {name_key(name) for name in (*outcomes, settings.weight or "")}
    readable = (column for column in columns if column.storage not in ("other", "null"))
    ordered = sorted(readable, key=lambda c: (name_key(c.name) not in skipped, name_key(c.name)))
    return [column for column in ordered if name_key(column.name) not in skipped], ordered


def row_hash(source: Source, columns: Sequence[Column], settings: Settings) -> Node:
    parts = [nodes.coalesce(text, "") for column in columns if (text := spelled_alike(column, source))]
    runs = (nodes.concat_ws("|", *parts[at : at + _MOST_ARGUMENTS]) for at in range(0, len(parts), _MOST_ARGUMENTS))
    return nodes.md5(nodes.concat_ws("|", str(settings.seed), *runs))


def is_drawn(hash: Node, settings: Settings) -> Node:
    threshold = f"{round(settings.holdout * 16**_HEX_DIGITS):0{_HEX_DIGITS}x}"
    return op(nodes.substring(hash, 1, _HEX_DIGITS), "<", threshold)


def held_part(hash: Node, size: Node, turns: Sequence[Node], dialect: Dialect, settings: Settings) -> Node:
    """Return how much of a row's size is held out. A large group is dealt to the samples in the order of `turns`."""
    order = [exp.Ordered(this=each, nulls_first=False) for each in turns]
    so_far = exp.Window(
        this=nodes.sum_(size),
        partition_by=[hash],
        order=exp.Order(expressions=order),
        spec=exp.WindowSpec(kind="ROWS", start="UNBOUNDED", start_side="PRECEDING"),
        over="OVER",
    )
    share = dialect.double(settings.holdout)
    after, earlier = (
        nodes.floor(op(op(cast(each, "DOUBLE"), "*", share), "+", 0.5)) for each in (so_far, op(so_far, "-", size))
    )
    is_large = op(nodes.over(nodes.sum_(size), [hash]), ">=", LARGE_GROUP)
    return case([(is_large, nodes.least(op(after, "-", earlier), size)), (is_drawn(hash, settings), size)], 0)


def spelled_alike(column: Column, source: Source) -> Node | None:
    """Return text that is the same for 7, 7.0, '7' and '7.0', and owes nothing to how an engine prints a double."""
    value = column.sql
    if column.storage in TEXTS:
        text = cast(value, "TEXT")
        whole = nodes.substring(text, 1, op(nodes.length(text), "-", 2))
        return case([(op(nodes.right(text, 2), "=", ".0"), whole)], text)
    if column.storage == "integer":
        return cast(value, "TEXT")
    if column.storage in NUMBERS:
        value = value if column.storage == "decimal" else column.double
        # The odd offset keeps short decimals, even as 4-byte floats, clear of the edge between two results.
        thousandths = nodes.floor(op(op(value, "*", 1000), "+", 0.3719))
        digits = cast(case([(op(value, "=", nodes.floor(value)), value)], thousandths), "BIGINT")
        return case([(op(nodes.abs_(value), "<", 9e18), cast(digits, "TEXT"))])
    if column.storage == "boolean":
        return case([(value, "1"), (nodes.negated(value), "0")])
    return cast(source.date(column.name).sql, "TEXT") if column.storage == "date" else None
