"""Snowflake's catalog, through SHOW and DESCRIBE, which any role with a privilege on an object may use."""

import re
from dataclasses import replace
from typing import Any

from sqlscore.engines.databases.alchemy import Alchemy
from sqlscore.engines.databases.catalog import Catalog, Stored
from sqlscore.errors import SqlscoreError
from sqlscore.sql import nodes
from sqlscore.sql.relation import Column, Storage, storage_of

_STORAGES: dict[str, Storage] = {
    r"NUMBER\(\d+, ?0\)|INTEGER": "integer",
    r"NUMBER.*|DECFLOAT.*": "decimal",
    "FLOAT": "double",
    "BOOLEAN": "boolean",
    r"VARCHAR.*": "text",
    r"DATE|TIMESTAMP.*": "date",
}


class SnowflakeCatalog(Catalog):
    engine: Alchemy
    spans_databases = True

    def search_path(self) -> list[tuple[str, str]]:
        ((database, schema),) = self.engine.rows("SELECT CURRENT_DATABASE(), CURRENT_SCHEMA()")
        return [(database or "", schema or "")]

    def _show(self, what: str, database: str, schema: str, name: str | None) -> list[dict[str, Any]]:
        if not database:
            raise SqlscoreError("The connection has no current database. Put one in the URL, or in the table's name.")
        # SHOW returns at most 10,000 rows. In its pattern, _ stands for any character.
        like = f" LIKE '{re.sub('[^A-Za-z0-9]', '_', name)}'" if name else ""
        place = ".".join(self.engine.sql(nodes.name(part)) for part in (database, schema))
        return self.engine.records(f"SHOW {what}{like} IN SCHEMA {place}")

    def objects(self, database: str, schema: str, name: str | None = None) -> list[Stored]:
        return [
            Stored(database, schema, row["name"], "view" if row["kind"] == "VIEW" else "table", row["comment"] or "")
            for row in self._show("OBJECTS", database, schema, name)
        ]

    def columns(self, stored: Stored) -> list[Column]:
        found = self.engine.rows(f"DESCRIBE {str(stored.kind).upper()} {self.name_of(stored)}")
        columns = [Column(name, nodes.column(name), storage_of(type, _STORAGES), type) for name, type, *_ in found]
        return [replace(c, sql=self.dialect.as_text(c.sql)) if "COLLATE" in c.type_name else c for c in columns]

    def definition(self, view: Stored) -> str:
        views = self._show("VIEWS", view.database, view.schema, view.name)
        return next((str(row["text"] or "") for row in views if row["name"] == view.name), "")

    def view_statements(self, view: Stored, query: str, comment: str, row_level: bool) -> list[str]:
        create, *rest = super().view_statements(view, query, comment, row_level)
        # On a new view, COPY GRANTS would keep it from the schema's future grants.
        return [create if view.kind else create.replace(f"{self.dialect.view_options} AS\n", " AS\n", 1), *rest]

    def table_statements(self, table: Stored, query: str) -> list[str]:
        # On a new table, COPY GRANTS would take the grants of the source.
        create = "CREATE TABLE {} AS {}" if table.kind is None else "CREATE OR REPLACE TABLE {} COPY GRANTS AS {}"
        return [create.format(self.name_of(table), query)]
