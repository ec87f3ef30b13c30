"""Telling whether a table of decisions already holds a row, in the same way under any session's settings."""

from collections.abc import Sequence

from sqlglot import exp

from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, call, cast, op
from sqlscore.sql.core.relation import Column
from sqlscore.sql.dialects import Dialect


def is_compared(added: Column) -> bool:
    """The card and the score settle the other added columns, whose last digit may differ between servers."""
    return added.name not in ("probability", "scored_at") and not added.name.startswith("woe_")


def comparable(values: Sequence[Node], dialect: Dialect) -> list[Node]:
    """Postgres has no equality for some types, and cannot hash a join in which NULL equals NULL."""
    return [call("TO_JSONB", call("ROW", *values))] if dialect.name == "postgres" else list(values)


def all_equal(ours: Sequence[Node], theirs: Sequence[Node], dialect: Dialect) -> Node:
    """Compare two results of `comparable`."""
    equal = exp.EQ if dialect.name == "postgres" else exp.NullSafeEQ
    return nodes.all_of(equal(this=left, expression=right) for left, right in zip(ours, theirs, strict=True))


def is_latest(time: Node, key: Node) -> Node:
    return op(time, "=", nodes.over(call("MAX", time), [key]))


def row_digest(values: Sequence[Node], dialect: Dialect) -> Node:
    """Hash each value as it is stored, since its text follows the session's time zone and formats."""
    parts = [
        call(
            "MD5", call("RECORD_SEND", call("ROW", v)) if dialect.name == "postgres" else cast(call("HASH", v), "TEXT")
        )
        for v in values
    ]
    while len(parts) > 50:  # Postgres limits the number of arguments
        parts = [call("CONCAT", *parts[start : start + 50]) for start in range(0, len(parts), 50)]
    return call("MD5", call("CONCAT", *parts))
