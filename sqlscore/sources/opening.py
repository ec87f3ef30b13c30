"""The one way in: whatever a user calls a source becomes rows on an engine."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from sqlscore.engines.base import is_spark
from sqlscore.engines.duck import Duck
from sqlscore.errors import SqlscoreError
from sqlscore.sources.base import Source
from sqlscore.sources.local import LocalSource
from sqlscore.sources.options import SourceOptions, check_options
from sqlscore.sources.tables import open_table
from sqlscore.sql.core.zones import checked_zone


@contextmanager
def open_source(source: Any, options: SourceOptions, write: bool = False) -> Iterator[Source]:
    check_options(options)
    zone = checked_zone(options.get("time_zone") or "UTC")
    if is_spark(source):
        from sqlscore.sources.spark_frames import SparkFrame

        yield SparkFrame(source).in_zone(zone).filtered(options.get("where"))
        return
    if options.get("db") is None:
        with closing(local_duck(options)) as duck:
            yield _local(source, duck, options).in_zone(zone).filtered(options.get("where"))
        return
    from sqlscore.engines.connecting import connect

    with connect(options["db"], options, write) as catalog:
        catalog.engine.use_zone(zone)
        yield open_table(catalog, _table_name(source)).in_zone(zone).filtered(options.get("where"))


def open_beside(first: Source, source: Any) -> Source:
    """Open a second source on the engine of the first, so that one query can read both."""
    return _beside(first, source).in_zone(first.time_zone)


def _beside(first: Source, source: Any) -> Source:
    if isinstance(first, LocalSource):
        return _local(source, first.engine, {**first.options, "sheet": None})
    if is_spark(source):
        from sqlscore.sources.spark_frames import SparkFrame

        return SparkFrame(source)
    from sqlscore.sources.tables import TableSource

    if not isinstance(first, TableSource):
        raise SqlscoreError("Beside a Spark frame, the second source must be a Spark frame too.")
    return open_table(first.catalog, _table_name(source))


def local_duck(options: SourceOptions) -> Duck:
    duck = Duck(threads=options.get("threads"), memory_limit=options.get("memory_limit"))
    duck.use_zone(options.get("time_zone") or "UTC")
    return duck


def _table_name(source: Any) -> str:
    if not isinstance(source, str):
        raise SqlscoreError(
            f"With a database, the source is the name of a table or view, not a {type(source).__name__}."
        )
    return source


def _local(source: Any, duck: Duck, options: SourceOptions) -> Source:
    if isinstance(source, str | os.PathLike):
        from sqlscore.sources.files.reading import open_files

        return open_files(source, duck, options)
    from sqlscore.sources.frames import FrameSource

    return FrameSource(source, duck, options)
