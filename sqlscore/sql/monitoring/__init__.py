"""Counting scores and bins by period, with their outcomes, and the queries that become views."""
