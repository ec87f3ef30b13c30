"""PMML 4.x Scorecard models, in and out."""

EXTENDER = "sqlscore"
"""Marks the extensions that hold what PMML has no place for. Other readers ignore them, and score the same."""
