"""A DuckDB database file."""

from sqlscore.engines.catalog import Catalog, Stored, refuse_to_lose
from sqlscore.engines.duck import Duck
from sqlscore.sql.core.relation import Column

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

    def refill_statements(self, table: Stored, query: str) -> list[str]:
        return [f"DELETE FROM {self.name_of(table)}", f"INSERT INTO {self.name_of(table)} {query}"]

    def table_statements(self, table: Stored, query: str) -> list[str]:
        attached = self.engine.rows(f"""
            SELECT DISTINCT what FROM (
                SELECT database_name, schema_name, table_name, 'index ' || index_name AS what FROM duckdb_indexes()
                UNION ALL SELECT database_name, schema_name, table_name, constraint_text FROM duckdb_constraints())
            WHERE database_name = current_database() AND schema_name = {self.literal(table.schema)}
                AND table_name = {self.literal(table.name)} ORDER BY 1""")
        refuse_to_lose(table, [what for (what,) in attached])
        return [f"CREATE OR REPLACE TABLE {self.name_of(table)} AS {query}", *self.commented(table)]
