"""A remote query's rows as a local DuckDB table, from which any file or frame can be written."""

from collections.abc import Sequence

import pyarrow as pa
from sqlglot import exp

from sqlscore.engines.base import Engine
from sqlscore.engines.duck import Duck
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node
from sqlscore.sql.core.relation import Column

_LOCAL_TYPES = {"integer": "BIGINT", "double": "DOUBLE", "real": "FLOAT", "boolean": "BOOLEAN"}


def _local_type(column: Column) -> str | None:
    """Return None for a value that travels as text, so that no digit is lost."""
    name = column.type_name.lower()
    if column.storage == "date":
        return "DATE" if name == "date" else "TIMESTAMP"
    return None if name.startswith("number") else _LOCAL_TYPES.get(column.storage)


def download(engine: Engine, query: exp.Select, columns: Sequence[Column], duck: Duck) -> tuple[Node, list[Node]]:
    """Fetch a query whose outputs are `columns`. Returns the local table, and each column's value in it."""
    types = [_local_type(column) for column in columns]
    outputs = [each.unalias() for each in query.selects]
    # Zoned timestamps travel as UTC, since some drivers would hand them over in the process's own zone.
    zoned = [index for index, column in enumerate(columns) if engine.dialect.is_zoned(column.type_name)]
    for index in zoned:
        outputs[index] = engine.dialect.wall_time(outputs[index], "UTC")
    sent = [value if type else nodes.cast(value, "TEXT") for value, type in zip(outputs, types, strict=True)]
    query.set("expressions", [nodes.aliased(value, f"c{index}") for index, value in enumerate(sent)])
    names = query.named_selects
    layout = ", ".join(f"{name} {type or 'VARCHAR'}" for name, type in zip(names, types, strict=True))
    duck.rows(f"CREATE TEMP TABLE downloaded ({layout})")
    for batch in engine.batches(query):
        duck.connection.register("batch", pa.table([pa.array(each) for each in zip(*batch, strict=True)], names))
        duck.rows("INSERT INTO downloaded FROM batch")
    values = [
        _as_number(duck, name) if type is None and column.storage in ("integer", "decimal") else nodes.column(name)
        for name, type, column in zip(names, types, columns, strict=True)
    ]
    for index in zoned:
        values[index] = exp.AtTimeZone(this=values[index], zone=nodes.text("UTC"))
    return nodes.table("downloaded"), values


def _as_number(duck: Duck, name: str) -> Node:
    """Turn text back into decimals if a type holds all of them exactly."""
    ((is_plain, whole, fraction),) = duck.rows(f"""
        SELECT bool_and(regexp_full_match({name}, '-?\\d+(\\.\\d+)?')),
            max(length(ltrim(split_part({name}, '.', 1), '-'))), max(length(split_part({name}, '.', 2)))
        FROM downloaded""")
    if not is_plain or whole + fraction > 38:
        return nodes.column(name)
    type = "BIGINT" if not fraction and whole < 19 else f"DECIMAL(38, {fraction})"
    return exp.Cast(this=nodes.column(name), to=exp.DataType.build(type))
