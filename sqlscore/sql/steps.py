"""A query as a chain of named steps, each of which adds columns to the one before."""

import hashlib
from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqlscore.sql import nodes
from sqlscore.sql.nodes import Node, Operand
from sqlscore.sql.relation import Relation


def shortened(name: str, most_bytes: int) -> str:
    """Postgres would cut a long name silently, so that two could collide."""
    encoded = name.encode()
    if len(encoded) <= most_bytes:
        return name
    return f"{encoded[: most_bytes - 7].decode(errors='ignore')}_{hashlib.sha256(encoded).hexdigest()[:6]}"


class Steps:
    """Call `add` for each column of a step, then `close`. What `add` returns is usable in all later steps."""

    def __init__(self, relation: Relation) -> None:
        self.relation = relation
        self.dialect = relation.dialect
        self._steps: list[tuple[str, exp.Query]] = []
        self._open: dict[str, Node] = {}
        self._taken: set[str] = set()
        self._passed: dict[str, Node] = {}
        self._computed_once = False

    def add(self, hint: str, value: Node, once: bool = False) -> Node:
        """`once` marks a costly column that later steps refer to repeatedly."""
        is_plain = not self._steps and isinstance(value, exp.Column)
        if is_plain and value.name in self._passed:
            return self._passed[value.name]
        alias = self._free(self.relation.spelled(hint))
        if once and not self._computed_once:
            # One guard covers its whole step.
            value, self._computed_once = self.dialect.once(value), True
        self._open[alias] = value
        if is_plain:
            self._passed[value.name] = nodes.column(alias)
        return nodes.column(alias)

    def close(self, title: str, where: Node | None = None) -> None:
        if self._steps:
            query = nodes.select(self._open, self.last, where)
            query.set("expressions", [exp.Star(), *query.expressions])
        else:
            conditions = [each for each in (self.relation.where, where) if each]
            query = nodes.select(self._open, self.relation.table, nodes.all_of(conditions) if conditions else None)
        self.define(title, query)
        self._open, self._computed_once = {}, False

    def define(self, title: str, query: exp.Query) -> Node:
        """Add any query as a step, and return the table by which to read it."""
        self._steps.append((self._free(self.relation.spelled(f"sqlscore_{title}")), query))
        return self.last

    @property
    def last(self) -> Node:
        return nodes.table(self._steps[-1][0])

    def select(
        self, columns: Mapping[str, Operand] | Sequence[Operand], where: Node | None = None, group: Sequence[Node] = ()
    ) -> exp.Select:
        return self.finish(nodes.select(columns, self.last, where, group))

    def finish(self, query: exp.Select) -> exp.Select:
        tables = [exp.CTE(this=step, alias=exp.TableAlias(this=nodes.name(title))) for title, step in self._steps]
        query.set("with_", exp.With(expressions=tables))
        return query

    def _free(self, hint: str) -> str:
        alias, number = shortened(hint, self.dialect.name_bytes), 1
        while alias.lower() in self._taken:
            number += 1
            alias = shortened(f"{hint}_{number}", self.dialect.name_bytes)
        self._taken.add(alias.lower())
        return alias
