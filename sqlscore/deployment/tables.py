"""Scores as a table in the source's own database, with the card and the time as a record of each decision."""

from collections.abc import Sequence
from dataclasses import replace as changed

from sqlglot import exp

from sqlscore.card.model import Card
from sqlscore.deployment.column_types import alters
from sqlscore.engines.catalog import Stored
from sqlscore.errors import SqlscoreError, listing, plural, warn
from sqlscore.sources.base import Source
from sqlscore.sources.tables import TableSource
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, case, op
from sqlscore.sql.core.relation import Column, name_key
from sqlscore.sql.scoring.logs import all_equal, is_compared, is_latest
from sqlscore.sql.scoring.scores import Scores

Pairs = Sequence[tuple[Column, Column]]
"""Each column of the scored rows, with the table's column that receives it."""


def destination(rows: TableSource, into: str, replace: bool, append: bool) -> Stored:
    """Return the table to write, refusing one whose rows could be lost."""
    catalog = rows.catalog
    table = catalog.resolve(into)
    if table in rows.reads():
        raise SqlscoreError(f"{table} is the source, or holds its rows. Choose another table for --into.")
    if table.kind not in (None, "table"):
        raise SqlscoreError(f"{table} exists and is not a table. Choose another name for --into.")
    if table.kind and not (replace or append):
        raise SqlscoreError(f"The table {table} exists. Add --replace to overwrite it, or --append to add to it.")
    return table


def write_scores(
    card: Card, rows: TableSource, kept: Sequence[Column], scores: Scores, count: int, table: Stored, append: bool
) -> None:
    catalog, engine = rows.catalog, rows.engine
    if table.kind is None:
        statements = [f"CREATE TABLE {catalog.name_of(table)} AS {engine.sql(scores.query())}"]
    else:
        catalog.take_turn(table)
        writer = _Writer(TableSource(catalog, table, catalog.columns(table)), scores, kept)
        statements = writer.appending(card, rows) if append else writer.replacing(count)
    for statement in statements:
        engine.rows(statement)


class _Writer:
    """Plans the statements that put scored rows into a table that exists."""

    def __init__(self, table: TableSource, scores: Scores, kept: Sequence[Column]) -> None:
        self.table, self.engine, self.scores, self.kept = table, table.engine, scores, kept
        self.query = scores.query()
        self.names = self.query.named_selects
        self.sent = [
            changed(column, sql=nodes.column(name))
            for column, name in zip([*kept, *scores.added.values()], self.names, strict=True)
        ]

    def replacing(self, rows: int) -> list[str]:
        table, catalog = self.table, self.table.catalog
        names = [name_key(column.name) for column in table.columns]
        prefixes = [name.removesuffix("card_fingerprint") for name in names if name.endswith("card_fingerprint")]
        if not any(f"{each}scored_at" in names and f"{each}row_digest" not in names for each in prefixes):
            raise SqlscoreError(
                f"{table.description} is not a table that `score --into` wrote, so --replace leaves it alone. "
                "Choose another name, or drop it yourself."
            )
        if not rows and self.engine.rows(nodes.select([1], table.table).limit(1)):
            raise SqlscoreError(
                f"There is no row to score, and --replace would empty {table.description}. Check the source and "
                "--where. Nothing was changed."
            )
        pairs = list(zip(self.sent, table.columns, strict=False))
        is_alike = names == [*map(name_key, self.names)] and all(a.storage == b.storage for a, b in pairs)
        write = catalog.refill_statements if is_alike and not self._altering(pairs) else catalog.table_statements
        return write(table.stored, self.engine.sql(self.query))

    def appending(self, card: Card, source: Source) -> list[str]:
        table, engine = self.table, self.engine
        if absent := [name for name in self.names if not table.has(name)]:
            raise SqlscoreError(
                f"{table.description} has no column {listing(map(repr, absent))}. Add it there, or choose with --keep."
            )
        pairs = list(zip(self.sent, map(table.column, self.names), strict=True))
        if column := self._altering(pairs):
            raise SqlscoreError(
                f"The column {column.name!r} of {table.description} has the type {column.type_name}, "
                "and would round or alter the new rows. Nothing was changed."
            )
        key = next(
            (n for n, each in enumerate(self.kept) if name_key(each.name) == name_key(card.roles.key or "")), None
        )
        matched = self._matched(pairs, key)
        copy, held = nodes.column("copy"), nodes.column("held")
        counts = [nodes.count(case([(each, 1)])) for each in (op(copy, ">", held), op(copy, "<=", held))]
        ((new, old, copies),) = engine.rows(nodes.select([*counts, nodes.max_(copy)], matched))
        if new and old and copies > 1 and key is None and len(self.kept) < len(source.columns):
            raise SqlscoreError(
                f"The kept columns do not tell one row from another, so {plural(old, 'row')} may or may not be in "
                f"{table.description} already. Add the column that identifies a row to --keep. Nothing was changed."
            )
        if old:
            message = (
                f"{table.description} already holds {old:,} of the {plural(old + new, 'row')}, so it gains {new:,}."
            )
            warn(message)
        fresh = nodes.select([nodes.column(f"c{n}") for n in range(len(pairs))], matched, op(copy, ">", held))
        columns = ", ".join(engine.sql(nodes.name(theirs.name)) for _, theirs in pairs)
        insert = f"INSERT INTO {engine.sql(table.table)} ({columns}) {engine.sql(fresh if old else self.query)}"
        return [insert] if new else []

    def _altering(self, pairs: Pairs) -> Column | None:
        """Return a column of the table that would not store the rows as they are."""
        verdicts = [(theirs, alters(theirs, ours, self.engine.dialect.name)) for ours, theirs in pairs]
        if certain := [column for column, verdict in verdicts if verdict is True]:
            return certain[0]
        doubts = [(verdict, n) for n, (_, verdict) in enumerate(verdicts) if isinstance(verdict, Node)]
        first = self.engine.rows(nodes.select([nodes.min_(case(doubts))], self.query))[0][0] if doubts else None
        return None if first is None else verdicts[first][0]

    def _matched(self, pairs: Pairs, key: int | None) -> exp.Select:
        """Return the scored rows as c0, c1 …, each with which `copy` of its values it is and how many are `held`.

        A key that occurs once is held only by its latest row, so that a return to an earlier value is recorded.
        """
        dialect, kept = self.engine.dialect, len(self.kept)
        compared = [n for n, (ours, _) in enumerate(pairs) if n < kept or is_compared(ours)]
        typed = {f"c{n}": self._converted(*pair) for n, pair in enumerate(pairs)}
        ours = dialect.comparable([nodes.column(f"c{n}") for n in compared])
        theirs = {f"v{n}": each for n, each in enumerate(dialect.comparable([pairs[n][1].sql for n in compared]))}

        copy = nodes.over(nodes.row_number(), ours, nodes.column(f"c{len(pairs) - 1}"))
        is_single = False if key is None else op(nodes.over(nodes.count(), [nodes.column(f"c{key}")]), "=", 1)
        latest = False if key is None else is_latest(pairs[-1][1].sql, pairs[key][1].sql)
        columns = {name: nodes.column(name) for name in typed}
        numbered = nodes.select(columns | {"copy": copy, "is_single": is_single}, nodes.select(typed, self.query))

        values = {name: nodes.column(name) for name in theirs}
        counts = {"ever": nodes.count(), "lately": nodes.count(case([(nodes.column("is_latest"), 1)]))}
        stored = nodes.select(theirs | {"is_latest": latest}, self.table.table)
        counted = nodes.subquery(nodes.select(values | counts, stored, group=list(values.values())), "stored")
        held = nodes.coalesce(case([(nodes.column("is_single"), nodes.column("lately"))], nodes.column("ever")), 0)
        query = nodes.select(columns | {"copy": nodes.column("copy"), "held": held}, numbered)
        return nodes.joined(query, counted, all_equal(ours, list(values.values()), dialect), "LEFT")

    def _converted(self, ours: Column, theirs: Column) -> Node:
        if ours.storage == theirs.storage and ours.storage != "date":
            return ours.sql
        return exp.Var(this=f"CAST({self.engine.sql(ours.sql)} AS {theirs.type_name.split(' COLLATE ')[0]})")
