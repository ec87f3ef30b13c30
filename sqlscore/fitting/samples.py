"""Which rows are for training and which are held out, by date or by a hash that is the same in every engine."""

import datetime
from collections.abc import Collection
from copy import copy

from sqlglot import exp

from sqlscore.card.settings import Settings
from sqlscore.engines.base import Source
from sqlscore.engines.duck import Duck
from sqlscore.errors import SqlscoreError, plural
from sqlscore.sql import nodes
from sqlscore.sql.nodes import Node, call, case, cast, op
from sqlscore.sql.relation import NUMBERS, TEXTS, Column, name_key

VALIDATION, OUT_OF_TIME = "validation", "out-of-time"
_HEX_DIGITS = 8
_MOST_ARGUMENTS = 90  # Postgres takes 100


def split(
    source: Source, settings: Settings, outcomes: Collection[str]
) -> tuple[Source, dict[str, Source], dict[str, int]]:
    """Return the training rows, the held-out ones by sample, and the number of rows that fit no sample."""
    left_out, held_out = {}, {}
    if settings.holdout:
        source, drawn = _stored(source, _is_drawn(source, settings, outcomes))
    starts = {OUT_OF_TIME: settings.out_of_time_from, VALIDATION: settings.validation_from}
    if settings.date and any(starts.values()):
        date = source.date(settings.date).sql
        if undated := count_rows(source.narrowed(nodes.is_null(date))):
            left_out["no date"] = undated
        for name, start in starts.items():
            if start:
                held_out[name], source = source.narrowed(since(date, start)), source.narrowed(before(date, start))
    if settings.holdout:
        held_out[VALIDATION], source = source.narrowed(drawn), source.narrowed(nodes.negated(drawn))
    return source, dict(reversed(held_out.items())), left_out


def since(date: Node, day: datetime.date) -> Node:
    return op(date, ">=", cast(str(day), "DATE"))


def before(date: Node, day: datetime.date) -> Node:
    return op(date, "<", cast(str(day), "DATE"))


def is_hashed(source: Source) -> bool:
    """Whether every scan of these rows must compute a hash."""
    return source.where is not None and any(each.name == "MD5" for each in source.where.find_all(exp.Anonymous))


def count_rows(source: Source) -> int:
    return int(source.engine.rows(nodes.select([nodes.count()], source.table, source.where))[0][0])


def _is_drawn(source: Source, settings: Settings, outcomes: Collection[str]) -> Node:
    if settings.key is not None:
        columns = [source.column(settings.key)]
        spelled = _spelled(columns[0])
        if spelled is None:
            raise SqlscoreError(f"The key {settings.key!r} has the type {columns[0].type_name}, which has no hash.")
        if keyless := count_rows(source.narrowed(op(call("COALESCE", spelled, ""), "=", ""))):
            raise SqlscoreError(
                f"The key {settings.key!r} is missing in {plural(keyless, 'row')}, and the holdout is drawn by it. "
                "Fill it in, or leave those rows out with --where."
            )
    else:
        # With the outcome in the hash, the goods of one kind of applicant could be held out and their bads not.
        skipped = {name_key(name) for name in (*outcomes, settings.weight or "")}
        columns = sorted((c for c in source.columns if name_key(c.name) not in skipped), key=lambda c: name_key(c.name))
    parts = [call("COALESCE", text, "") for column in columns if (text := _spelled(column))]
    runs = (call("CONCAT_WS", "|", *parts[at : at + _MOST_ARGUMENTS]) for at in range(0, len(parts), _MOST_ARGUMENTS))
    content = call("CONCAT_WS", "|", str(settings.seed), *runs)
    threshold = f"{round(settings.holdout * 16**_HEX_DIGITS):0{_HEX_DIGITS}x}"
    return op(call("SUBSTR", call("MD5", content), 1, _HEX_DIGITS), "<", threshold)


def _spelled(column: Column) -> Node | None:
    """Return text that is the same for 7, 7.0, '7' and '7.0', and owes nothing to how an engine prints a double."""
    value = column.sql
    if column.storage in TEXTS:
        text = cast(value, "TEXT")
        whole = call("SUBSTR", text, 1, op(call("LENGTH", text), "-", 2))
        return case([(op(call("RIGHT", text, 2), "=", ".0"), whole)], text)
    if column.storage == "integer":
        return cast(value, "TEXT")
    if column.storage in NUMBERS:
        value = value if column.storage == "decimal" else column.double
        # The odd offset keeps short decimals, even as 4-byte floats, clear of the edge between two results.
        thousandths = call("FLOOR", op(op(value, "*", 1000), "+", 0.3719))
        digits = cast(case([(op(value, "=", call("FLOOR", value)), value)], thousandths), "BIGINT")
        return case([(op(call("ABS", value), "<", 9e18), cast(digits, "TEXT"))])
    if column.storage == "boolean":
        return case([(value, "1"), (nodes.negated(value), "0")])
    return cast(cast(value, "DATE"), "TEXT") if column.storage == "date" else None


def _stored(source: Source, drawn: Node) -> tuple[Source, Node]:
    """Each column is counted by a scan of its own, so DuckDB hashes the rows once, into a temporary table."""
    if not isinstance(source.engine, Duck):
        return source, drawn
    stored, mark = copy(source), "sqlscore_held_out"
    stored.table, stored.where = nodes.table(f"sampled_{id(stored)}"), None
    query = nodes.select([exp.Star(), nodes.aliased(drawn, mark)], source.table, source.where)
    source.engine.rows(f"CREATE OR REPLACE TEMP TABLE {source.engine.sql(stored.table)} AS {source.engine.sql(query)}")
    return stored, nodes.column(mark)
