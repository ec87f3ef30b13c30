"""Drawing a share of the rows by a hash that is the same in every engine."""

from collections.abc import Collection, Sequence
from copy import copy

from sqlglot import exp

from sqlscore.config.settings import Settings
from sqlscore.engines.duck import Duck
from sqlscore.errors import SqlscoreError, plural
from sqlscore.sources.base import Source
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, case, cast, op
from sqlscore.sql.core.relation import NUMBERS, TEXTS, Column, name_key
from sqlscore.sql.core.weights import weight_of

_HEX_DIGITS = 8
_MOST_ARGUMENTS = 90  # Postgres takes 100
_LARGE_GROUP = 20
"""Fewer equal rows may be copies of one loan, and stay together. So many are different borrowers who look alike."""
_HASH, _HELD, _SIDE = "sqlscore_hash", "sqlscore_held", "sqlscore_side"


def with_holdout(source: Source, settings: Settings, outcomes: Collection[str]) -> tuple[Source, Node]:
    """Return the rows, and the condition for one to be held out."""
    if settings.key is not None:
        _check_key(source, settings.key)
        return _stored(source, _is_drawn(_hash(source, [source.column(settings.key)], settings), settings), _HELD)
    # With the outcome in the hash, the goods of one kind of applicant could be held out and their bads not.
    skipped = {name_key(name) for name in (*outcomes, settings.weight or "")}
    columns = sorted(source.columns, key=lambda c: (name_key(c.name) not in skipped, name_key(c.name)))
    content = [column for column in columns if name_key(column.name) not in skipped]
    source, hash = _stored(source, _hash(source, content, settings), _HASH)
    size = weight_of(settings.weight if settings.frequency_weights else None, source) or nodes.node(1)
    large = nodes.select([hash], source.table, source.where, [nodes.node(1)])
    large.set("having", exp.Having(this=op(nodes.sum_(size), ">=", _LARGE_GROUP)))
    if not source.engine.rows(large.limit(1, copy=False)):
        return source, _is_drawn(hash, settings)
    return _stored(
        _shared_out(source, hash, size, columns, settings), op(nodes.column(_SIDE), "=", 1), "sqlscore_drawn"
    )


def _check_key(source: Source, key: str) -> None:
    column = source.column(key)
    if (spelled := _spelled(column, source)) is None:
        raise SqlscoreError(f"The key {key!r} has the type {column.type_name}, which has no hash.")
    keyless = source.narrowed(op(nodes.coalesce(spelled, ""), "=", ""))
    if rows := source.engine.rows(nodes.select([nodes.count()], keyless.table, keyless.where))[0][0]:
        raise SqlscoreError(
            f"The key {key!r} is missing in {plural(rows, 'row')}, and the holdout is drawn by it. "
            "Fill it in, or leave those rows out with --where."
        )


def _hash(source: Source, columns: Sequence[Column], settings: Settings) -> Node:
    parts = [nodes.coalesce(text, "") for column in columns if (text := _spelled(column, source))]
    runs = (nodes.concat_ws("|", *parts[at : at + _MOST_ARGUMENTS]) for at in range(0, len(parts), _MOST_ARGUMENTS))
    return nodes.md5(nodes.concat_ws("|", str(settings.seed), *runs))


def _is_drawn(hash: Node, settings: Settings) -> Node:
    threshold = f"{round(settings.holdout * 16**_HEX_DIGITS):0{_HEX_DIGITS}x}"
    return op(nodes.substring(hash, 1, _HEX_DIGITS), "<", threshold)


def _shared_out(source: Source, hash: Node, size: Node, columns: Sequence[Column], settings: Settings) -> Source:
    """Deal each large group's rows to the samples in turn. A row that stands for many appears on both sides."""
    order = [exp.Ordered(this=c.sql, nulls_first=False) for c in columns if c.storage not in ("other", "null")]
    so_far = exp.Window(
        this=nodes.sum_(size),
        partition_by=[hash],
        order=exp.Order(expressions=order),
        spec=exp.WindowSpec(kind="ROWS", start="UNBOUNDED", start_side="PRECEDING"),
        over="OVER",
    )
    share = source.dialect.double(settings.holdout)
    after, before = (
        nodes.floor(op(op(cast(each, "DOUBLE"), "*", share), "+", 0.5)) for each in (so_far, op(so_far, "-", size))
    )
    is_large = op(nodes.over(nodes.sum_(size), [hash]), ">=", _LARGE_GROUP)
    held = case([(is_large, nodes.least(op(after, "-", before), size)), (_is_drawn(hash, settings), size)], 0)
    rows = nodes.select([exp.Star(), nodes.aliased(held, _HELD)], source.table, source.where)
    part = case([(op(nodes.column(_SIDE), "=", 1), nodes.column(_HELD))], op(size, "-", nodes.column(_HELD)))
    stored = {each.name: each for column in source.columns for each in column.sql.find_all(exp.Column)}
    weight = {each.name: part for each in size.find_all(exp.Column)}
    sides = nodes.select({**stored, **weight, _SIDE: nodes.column(_SIDE)}, rows, op(part, ">", 0))
    shared = copy(source)
    shared.table = nodes.subquery(nodes.joined(sides, nodes.values([[0], [1]], "sides", [_SIDE])), "shared")
    shared.where = None
    return shared


def _spelled(column: Column, source: Source) -> Node | None:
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


def _stored(source: Source, value: Node, name: str) -> tuple[Source, Node]:
    """Each column is counted by a scan of its own, so DuckDB computes a costly value once, into a temporary table."""
    if not isinstance(source.engine, Duck):
        return source, value
    stored = copy(source)
    stored.table, stored.where = nodes.table(f"{name}_{id(stored)}"), None
    query = nodes.select([exp.Star(), nodes.aliased(value, name)], source.table, source.where)
    source.engine.rows(f"CREATE OR REPLACE TEMP TABLE {source.engine.sql(stored.table)} AS {source.engine.sql(query)}")
    return stored, nodes.column(name)
