"""Queries over monthly performance: one row for each account and month."""
