"""Connections and catalogs, in one file for each engine."""
