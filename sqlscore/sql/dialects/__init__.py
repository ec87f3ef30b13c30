"""What differs between engines: a base of standard SQL, and one file for each dialect."""

from sqlscore.errors import SqlscoreError, listing, suggestion
from sqlscore.sql.dialects.base import FAULT_PREFIX, Dialect
from sqlscore.sql.dialects.duckdb import DuckDB
from sqlscore.sql.dialects.postgres import Postgres
from sqlscore.sql.dialects.snowflake import Snowflake
from sqlscore.sql.dialects.spark import Spark

__all__ = ["DIALECTS", "DUCKDB", "FAULT_PREFIX", "POSTGRES", "SNOWFLAKE", "SPARK", "Dialect", "dialect_named"]

DUCKDB, POSTGRES, SNOWFLAKE, SPARK = DuckDB(), Postgres(), Snowflake(), Spark()
DIALECTS: dict[str, Dialect] = {dialect.name: dialect for dialect in (DUCKDB, POSTGRES, SNOWFLAKE, SPARK)}


def dialect_named(dialect: str) -> Dialect:
    if dialect not in DIALECTS:
        raise SqlscoreError(f"The dialect {dialect!r} is none of {listing(DIALECTS)}.{suggestion(dialect, DIALECTS)}")
    return DIALECTS[dialect]
