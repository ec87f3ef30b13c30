"""pandas and Polars frames, Arrow tables and DuckDB relations as sources, and scores in the same form."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from sqlscore.engines.duck import Duck, enum_labels
from sqlscore.engines.errors import duckdb_error
from sqlscore.errors import SqlscoreError
from sqlscore.sources.base import check_width
from sqlscore.sources.local import LocalSource
from sqlscore.sources.options import DecimalMark, SourceOptions
from sqlscore.sources.parsing.cells import spelled_cell
from sqlscore.sql.core import nodes
from sqlscore.sql.core.relation import Column
from sqlscore.values import Value


class FrameSource(LocalSource):
    def __init__(self, frame: Any, duck: Duck, options: SourceOptions) -> None:
        self.library = type(frame).__module__.partition(".")[0].lstrip("_")
        mixed: set[int] = set()
        if hasattr(frame, "iloc") and frame.ndim == 2:
            self.library, self.frame = "pandas", frame
            names = [str(name) for name in frame.columns]
            check_width(len(names), "The frame")
            arrays = [
                _from_pandas(series, index, mixed, options.get("decimal"))
                for index, (_, series) in enumerate(frame.items())
            ]
        elif hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "dtype"):
            table = _from_polars(frame) if self.library == "polars" else _from_stream(frame)
            self.frame = frame if self.library == "polars" else table
            names, arrays = table.column_names, table.columns
        else:
            raise SqlscoreError(
                f"A {type(frame).__name__} is not a source. "
                "Pass a path, a pandas or Polars DataFrame, an Arrow table or a DuckDB relation."
            )
        # Positions serve as names, since DuckDB would merge names that differ only in case.
        numbered = {f"c{index}": _scannable(array) for index, array in enumerate(arrays)}
        name = duck.fresh_name("frame")
        duck.connection.register(name, pa.table({**numbered, "row": np.arange(len(self.frame))}))
        *described, self.row_number = duck.describe(nodes.table(name))
        columns = [
            replace(
                column,
                name=title,
                storage="cell" if index in mixed else column.storage,
                categorical=pa.types.is_dictionary(array.type),
                order=enum_labels(str(frame.types[index])) if self.library == "duckdb" else _order(array),
            )
            for index, (column, title, array) in enumerate(zip(described, names, arrays, strict=True))
        ]
        super().__init__(duck, nodes.table(name), columns, "The frame", options)

    def extended(self, keep: Sequence[Column], rows: pa.ChunkedArray, added: pa.Table) -> Any:
        """Return the kept columns untouched, on their own index, followed by the added ones."""
        indexes = [int(column.sql.name[1:]) for column in keep]
        chosen = rows.to_numpy() if self.where else slice(None)
        if self.library == "pandas":
            import pandas as pd

            kept = self.frame.iloc[chosen, indexes]
            return pd.concat([kept, added.to_pandas().set_axis(kept.index)], axis=1)
        if self.library == "polars":
            import polars as pl

            return self.frame[chosen, indexes].hstack(pl.DataFrame(added)) if indexes else pl.DataFrame(added)
        kept = self.frame.select(indexes).take(rows) if self.where else self.frame.select(indexes)
        return pa.table([*kept.columns, *added.columns], names=[*kept.column_names, *added.column_names])


def _from_pandas(series: Any, index: int, mixed: set[int], mark: DecimalMark | None) -> pa.Array:
    if series.dtype.name == "category" and series.cat.categories.dtype.kind == "O":
        series = series.cat.rename_categories(str)  # such as the intervals of `pd.cut`
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        # Numbers among text, as `read_csv` and `read_excel` leave them, are read like the cells of a file.
        mixed.add(index)
        return pa.array(
            [spelled_cell(each, mark) for each in series.tolist()], pa.string(), mask=series.isna().to_numpy()
        )


def _from_stream(frame: Any) -> pa.Table:
    """A lazy frame is computed here, and its engine's error may quote a row."""
    try:
        return pa.table(frame)
    except (duckdb.Error, pa.ArrowException, OSError, UnicodeError) as error:
        raise SqlscoreError(f"Cannot read the frame. {duckdb_error(error)}") from None


def _from_polars(frame: Any) -> pa.Table:
    """Arrow has no integers of 128 bits."""
    return frame.cast({name: str for name, type in frame.schema.items() if "Int128" in str(type)}).to_arrow()


def _order(array: pa.Array | pa.ChunkedArray) -> list[Value]:
    if not (pa.types.is_dictionary(array.type) and array.type.ordered):
        return []
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    return list(dict.fromkeys(value for chunk in chunks for value in chunk.dictionary.to_pylist()))


def _scannable(array: pa.Array) -> pa.Array:
    if pa.types.is_float16(array.type):
        return array.cast(pa.float32())
    return array.cast(pa.string()) if pa.types.is_decimal256(array.type) else array
