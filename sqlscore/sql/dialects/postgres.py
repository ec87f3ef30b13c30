"""PostgreSQL."""

from collections.abc import Sequence

from sqlglot import exp

from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, Operand, call, cast, op
from sqlscore.sql.dialects.base import Dialect, failing_cast
from sqlscore.values import BLANKS, NO_BREAK_SPACE


class Postgres(Dialect):
    name = "postgres"
    nan_equals_itself = True
    tests_row_by_row = True
    name_bytes = 63

    def double(self, number: float) -> Node:
        """A literal keeps all its digits, and is rounded correctly to the double that it is compared with."""
        return nodes.node(number)

    def is_nan(self, value: Node) -> Node:
        return op(value, "=", self.nan())

    def range_of(self, value: Node, cuts: Sequence[Node]) -> Node:
        doubles = exp.Cast(this=nodes.array(cuts), to=exp.DataType.build("ARRAY<DOUBLE>"))
        return call("WIDTH_BUCKET", cast(value, "DOUBLE"), doubles)

    def in_code_order(self, text: Node) -> Node:
        return exp.Collate(this=text, expression=nodes.name("C"))

    def fold(self, value: Node, categories: Sequence[str]) -> Node:
        # CHR(160) would be half a character in a database with the encoding SQL_ASCII.
        trimmed = nodes.trim(nodes.replace(value, NO_BREAK_SPACE, " "), BLANKS)
        return nodes.lower(exp.Collate(this=trimmed, expression=nodes.name("C")))

    def folds_cheaply(self, categories: Sequence[str]) -> bool:
        return False

    def position_of(self, value: Node, texts: Sequence[str]) -> Node:
        return call("ARRAY_POSITION", nodes.array(texts), cast(value, "TEXT"))

    def days_between(self, later: Node, earlier: Node) -> Node:
        return op(later, "-", earlier)

    def wall_time(self, instant: Node, zone: str) -> Node:
        return call("TIMEZONE", zone, instant)

    def has_zone(self, value: Node) -> Node:
        return op(_base_type(value), "=", call("PG_TYPEOF", cast(None, "TIMESTAMPTZ")))

    def type_of(self, value: Node) -> Node:
        return nodes.upper(cast(_base_type(value), "TEXT"))

    def zero_unless(self, fault: Node, message: Operand) -> Node:
        return failing_cast(fault, message)

    def once(self, value: Node) -> Node:
        """A set-returning function stops inlining but, unlike OFFSET 0, lets a filter through to an index."""
        return call("UNNEST", nodes.array([value]))

    def comparable(self, values: Sequence[Node]) -> list[Node]:
        """Some types have no equality, and a join in which NULL equals NULL cannot be hashed."""
        return [call("TO_JSONB", call("ROW", *values))]

    def same(self, left: Node, right: Node) -> Node:
        return op(left, "=", right)

    def hashable(self, value: Node) -> Node:
        return call("RECORD_SEND", call("ROW", value))

    def unquoted(self, name: str) -> str:
        return name.lower()

    def create_view(self, view: Node, query: str, row_level: bool) -> str:
        # Otherwise the view would read with its owner's rights, past the reader's row security.
        options = " WITH (security_invoker = true)" if row_level else ""
        return f"CREATE OR REPLACE VIEW {self.render(view)}{options} AS\n{query}"


def _base_type(value: Node) -> Node:
    """COALESCE gives the type beneath a domain."""
    return call("PG_TYPEOF", nodes.coalesce(value, None))
