"""Scores as a table in the source's own database, with the card and the time as a record of each decision."""

from collections.abc import Sequence

from sqlglot import exp

from sqlscore.card.model import Card
from sqlscore.engines.base import Source
from sqlscore.engines.databases.catalog import Stored, TableSource
from sqlscore.errors import SqlscoreError, listing
from sqlscore.scoring.tally import ScoreSummary, count_unseen
from sqlscore.sql.relation import NUMBERS, TEXTS, Column, Storage
from sqlscore.sql.scores import Added, compile_scores, record_columns


def score_into(
    card: Card, rows: Source, kept: Sequence[Column], added: Added, into: str, replace: bool, append: bool
) -> ScoreSummary:
    assert isinstance(rows, TableSource)
    catalog, engine = rows.catalog, rows.engine
    table = catalog.place(into)
    if table in catalog.reads(rows.stored):
        raise SqlscoreError(f"{table} is the source, or holds its rows. Choose another table for --into.")
    if table.kind not in (None, "table"):
        raise SqlscoreError(f"{table} exists and is not a table. Choose another name for --into.")
    if table.kind and not (replace or append):
        raise SqlscoreError(f"The table {table} exists. Add --replace to overwrite it, or --append to add to it.")

    scores = compile_scores(card, rows, kept, added, record_columns(card))
    query = scores.query()
    if table.kind and append:
        columns = ", ".join(
            engine.sql(each.sql) for each in _receiving(rows, table, query, [*kept, *scores.added.values()])
        )
        statements = [f"INSERT INTO {catalog.name_of(table)} ({columns}) {engine.sql(query)}"]
    else:
        statements = catalog.table_statements(table, engine.sql(query))
    summary = count_unseen(scores, rows.engine)
    for statement in statements:
        engine.rows(statement)
    return summary


def _receiving(rows: TableSource, table: Stored, query: exp.Select, sent: Sequence[Column]) -> list[Column]:
    """Match columns by name, and refuse any that would round a value on its way in."""
    existing = TableSource(rows.catalog, table, rows.catalog.columns(table))
    if absent := [name for name in query.named_selects if not existing.has(name)]:
        raise SqlscoreError(f"{table} has no column {listing(map(repr, absent))}. Add it there, or choose with --keep.")
    columns = [existing.column(name) for name in query.named_selects]
    for ours, theirs in zip(sent, columns, strict=True):
        if not _holds(theirs, ours):
            raise SqlscoreError(
                f"The column {theirs.name!r} of {table} has the type {theirs.type_name}, "
                "and would round or alter the new rows."
            )
    return columns


def _holds(theirs: Column, ours: Column) -> bool:
    if theirs.type_name == ours.type_name or theirs.storage in TEXTS:
        return True
    if theirs.storage == "decimal" and "(" in theirs.type_name:
        return ours.storage == "integer"
    wider: dict[Storage, tuple[Storage, ...]] = {
        "integer": NUMBERS,
        "real": ("double", "decimal"),
        "double": ("decimal",),
    }
    is_day = theirs.type_name.lower() == "date"
    return theirs.storage in (ours.storage, *wider.get(ours.storage, ())) and not is_day
