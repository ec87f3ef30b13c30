"""Running the compiler's trees: DuckDB through its own driver, other engines through SQLAlchemy, and files."""
