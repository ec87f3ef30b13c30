"""Each engine behind one small interface, so that one suite runs on all of them."""

import io

import duckdb
import pandas as pd
import psycopg
import pyarrow as pa
import pyarrow.csv


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def layout(table, types):
    """Return column definitions for an Arrow table. `types` overrides the type of some columns."""
    usual = {"double": "DOUBLE PRECISION", "float": "REAL", "bool": "BOOLEAN", "date32[day]": "DATE"}
    usual |= {"int64": "BIGINT", "int32": "INT", "int8": "SMALLINT"}
    return ", ".join(f"{quoted(f.name)} {types.get(f.name) or usual.get(str(f.type), 'TEXT')}" for f in table.schema)


def as_table(rows):
    return rows if isinstance(rows, pa.Table) else pa.Table.from_pandas(rows, preserve_index=False)


class DuckWarehouse:
    dialect = "duckdb"

    def __init__(self, path):
        self.db = str(path)
        duckdb.connect(self.db).close()

    def load(self, name, rows, **types):
        table = as_table(rows)
        with duckdb.connect(self.db) as connection:
            connection.register("arriving", table)
            connection.execute(
                f"CREATE OR REPLACE TABLE {name} ({layout(table, types)}); INSERT INTO {name} FROM arriving"
            )

    def run(self, sql):
        with duckdb.connect(self.db) as connection:
            return frame_of(connection.execute(sql))


class PostgresWarehouse:
    dialect = "postgres"

    def __init__(self, url):
        self.db = url

    def load(self, name, rows, **types):
        table, text = as_table(rows), io.BytesIO()
        pyarrow.csv.write_csv(table, text)
        with psycopg.connect(self.db) as connection:
            connection.execute(f"DROP TABLE IF EXISTS {name} CASCADE; CREATE TABLE {name} ({layout(table, types)})")
            with connection.cursor().copy(f"COPY {name} FROM STDIN CSV HEADER") as copy:
                copy.write(text.getvalue())
            connection.execute(f"ANALYZE {name}")

    def run(self, sql):
        with psycopg.connect(self.db, autocommit=True, options="-c jit=off") as connection:
            return frame_of(connection.execute(sql))


def frame_of(cursor):
    if cursor.description:
        return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])
    return None
