"""Files, frames and tables as rows that a query can read."""
