"""A DuckDB database file."""

from sqlscore.engines.databases.catalog import Catalog, Stored
from sqlscore.engines.duck import Duck
from sqlscore.sql.relation import Column

_OBJECTS = """
    SELECT * FROM (
        SELECT database_name, schema_name, table_name AS name, 'table' AS kind, comment, sql FROM duckdb_tables()
        UNION ALL
        SELECT database_name, schema_name, view_name, 'view', comment, sql FROM duckdb_views() WHERE NOT internal)
    WHERE database_name = current_database() AND lower(schema_name) = lower({})"""


class DuckCatalog(Catalog):
    """Names leave out the database, which is the file's own name and changes with it."""

    engine: Duck

    def search_path(self) -> list[tuple[str, str]]:
        return [("", "main")]

    def objects(self, database: str, schema: str, name: str | None = None) -> list[Stored]:
        found = self.engine.rows(_OBJECTS.format(self.literal(schema)))
        return [Stored("", schema, name, kind, comment or "") for _, schema, name, kind, comment, _ in found]

    def columns(self, stored: Stored) -> list[Column]:
        return self.engine.describe(stored.table)

    def definition(self, view: Stored) -> str:
        return str(
            next(row[-1] for row in self.engine.rows(_OBJECTS.format(self.literal(view.schema))) if row[2] == view.name)
        )
