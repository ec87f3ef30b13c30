"""Spark SQL, and so Databricks, through a session that the user already has."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from py4j.protocol import Py4JJavaError  # type: ignore[import-not-found, unused-ignore]
from pyspark.errors import PySparkException

from sqlscore.engines.base import Engine, stated_fault
from sqlscore.engines.catalog import Catalog, Stored, clauses_in, refuse_to_lose
from sqlscore.engines.errors import spark_error
from sqlscore.errors import SqlscoreError
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node
from sqlscore.sql.core.relation import Column, Storage, storage_of
from sqlscore.sql.dialects import SPARK

_STORAGES: dict[str, Storage] = {
    "(tiny|small|big)?int": "integer",
    "double": "double",
    "float": "real",
    "decimal.*": "decimal",
    "boolean": "boolean",
    "string|varchar.*": "text",
    "char.*": "label",
    "date|timestamp.*": "date",
    "void": "null",
}
_BATCH_ROWS = 50_000


class Spark(Engine):
    dialect = SPARK

    def __init__(self, session: Any) -> None:
        self.session = session

    def frame(self, statement: Node | str) -> Any:
        with _errors(), self.running(statement) as sql:
            return self.session.sql(sql)

    def rows(self, statement: Node | str) -> list[tuple[Any, ...]]:
        with _errors(), self.running(statement) as sql:
            return [tuple(row) for row in self.session.sql(sql).collect()]

    def arrays(self, query: Node) -> list[NDArray[np.generic]]:
        with _errors(), self.running(query) as sql:
            return [column.to_numpy() for column in self.session.sql(sql).toArrow().columns]

    def batches(self, query: Node) -> Iterator[Sequence[Sequence[Any]]]:
        with _errors(), self.running(query) as sql:
            rows = self.session.sql(sql).toLocalIterator()
            yield from iter(lambda: list(islice(rows, _BATCH_ROWS)), [])

    def commit(self) -> None:
        """Spark commits each statement."""

    def close(self) -> None:
        """The session is the user's."""


class SparkCatalog(Catalog):
    engine: Spark
    spans_databases = True

    def search_path(self) -> list[tuple[str, str]]:
        return [
            (database, schema) for database, schema in self.engine.rows("SELECT current_catalog(), current_schema()")
        ]

    def objects(self, database: str, schema: str, name: str | None = None) -> list[Stored]:
        qualified = ".".join(self.engine.sql(nodes.name(part)) for part in (database, schema))
        views = {view for _, view, *_ in self.engine.rows(f"SHOW VIEWS IN {qualified}")}
        return [
            Stored(database, schema, table, "view" if table in views else "table")
            for _, table, is_temporary in self.engine.rows(f"SHOW TABLES IN {qualified}")
            if not is_temporary
        ]

    def columns(self, stored: Stored) -> list[Column]:
        return frame_columns(self.engine.frame(f"SELECT * FROM {self.name_of(stored)}"))

    def definition(self, view: Stored) -> str:
        details = self.engine.rows(f"DESCRIBE EXTENDED {self.name_of(view)}")
        return next(str(text) for label, text, _ in reversed(details) if label == "View Text")

    def view_statements(self, view: Stored, query: str, comment: str, row_level: bool) -> list[str]:
        # ALTER keeps a view's grants, which CREATE OR REPLACE would drop.
        return [f"{'ALTER' if view.kind else 'CREATE'} VIEW {self.name_of(view)} AS\n{query}"]

    def refill_statements(self, table: Stored, query: str) -> list[str]:
        return [f"INSERT OVERWRITE {self.name_of(table)} {query}"]

    def table_statements(self, table: Stored, query: str) -> list[str]:
        ((created,),) = self.engine.rows(f"SHOW CREATE TABLE {self.name_of(table)}")
        refuse_to_lose(
            table, clauses_in(created, "ROW FILTER|MASK|CONSTRAINTS?|NOT NULL|(PARTITIONED|CLUSTER(ED)?) BY")
        )
        return [f"CREATE OR REPLACE TABLE {self.name_of(table)} AS {query}"]


def frame_columns(frame: Any) -> list[Column]:
    return [Column(name, nodes.column(name), storage_of(type, _STORAGES), type) for name, type in frame.dtypes]


@contextmanager
def _errors() -> Iterator[None]:
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        text = str(error).strip()
        raise SqlscoreError(stated_fault(text) or f"Spark refused: {spark_error(error)}") from None
