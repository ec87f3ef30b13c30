"""Vintages in SQL: accounts by cohort and by the month on book in which they first were bad."""

from sqlglot import exp

from sqlscore.errors import SqlscoreError, listing
from sqlscore.sql.core.relation import Relation
from sqlscore.sql.panels.panel import ROW_CHECKS, Panel, PanelRoles, condition, month_number

COHORT_PERIODS = ("month", "quarter", "year")
MOST_MONTHS = 1000
"""The months on book that three digits can count."""


def vintage_counts(relation: Relation, roles: PanelRoles, bad_when: str, opened: str | None, period: str) -> Panel:
    """An account's segment and amount are those of its first row."""
    if period not in COHORT_PERIODS:
        raise SqlscoreError(f"--period is one of {listing(COHORT_PERIODS)}, not {period!r}.")
    values = {"is_bad": condition(bad_when, relation)} | ({"opened": relation.date(opened).sql} if opened else {})
    panel = Panel(relation, roles, values)
    panel.link("is_bad IS NULL AS is_unknown", *([] if opened else ["day AS opened"]))
    panel.write(
        "accounts",
        f"""SELECT account, first_month, last_month, MIN(opened) AS opened_on, MAX(opened) AS last_opened_on,
            MIN(month_number) AS first_seen, MAX(month_number) AS last_seen,
            MIN(CASE WHEN is_bad THEN month_number END) AS first_bad,
            MAX(CASE WHEN prior_month IS NULL THEN segment END) AS first_segment,
            MAX(CASE WHEN prior_month IS NULL THEN weight END) AS first_weight,
            MAX(CASE WHEN prior_month IS NULL THEN faulty END) AS first_faulty, {ROW_CHECKS}
        FROM previous GROUP BY account, first_month, last_month""",
        place=panel.place,
    )
    opened_on = panel.column("opened_on")
    panel.write(
        "aged",
        "SELECT *, :cohort AS cohort, :opened AS opened_month, :last_opened AS last_opened_month FROM previous",
        cohort=panel.dialect.start_of(period, opened_on),
        opened=month_number(opened_on),
        last_opened=month_number(panel.column("last_opened_on" if opened else "opened_on")),
    )
    panel.write(
        "cells",
        """SELECT first_segment AS segment, cohort, opened_month, first_bad - opened_month AS bad_at, last_seen,
            first_month, last_month, COUNT(*) AS members, SUM(first_weight) AS amount, SUM(first_faulty) AS faulty,
            SUM(records) AS records, SUM(unplaced) AS unplaced, SUM(repeated) AS repeated, SUM(gaps) AS gaps,
            SUM(unknown) AS unknown, MIN(first_repeated) AS first_repeated, MIN(stray) AS stray,
            COUNT(CASE WHEN first_seen > opened_month + 1 THEN 1 END) AS late_starts,
            MIN(CASE WHEN opened_month IS NULL THEN :account END) AS unopened,
            MIN(CASE WHEN last_opened_month > opened_month THEN :account END) AS reopened,
            MIN(CASE WHEN first_seen < opened_month THEN :account END) AS early
        FROM previous
        GROUP BY first_segment, cohort, opened_month, first_bad - opened_month, last_seen, first_month, last_month""",
        account=panel.account,
    )
    panel.check(
        unopened="has no opening date: correct it, or leave it out with --where",
        reopened="has another month of opening than its other rows: give each loan a key of its own",
        early="is dated before the month in which it was opened: correct it, or leave it out with --where",
    )
    return panel


def vintage_query(panel: Panel) -> exp.Select:
    """One row for each cohort and month on book that all of the cohort's accounts have reached."""
    cells = panel.last
    panel.write(
        "cohorts",
        """SELECT shown_segment, cohort, bad_at, SUM(members) AS members, SUM(amount) AS amount,
            MIN(MIN(last_month - opened_month)) OVER (PARTITION BY shown_segment, cohort) AS reach,
            MAX(MAX(first_month - opened_month)) OVER (PARTITION BY shown_segment, cohort) AS unrecorded
        FROM cells GROUP BY shown_segment, cohort, bad_at""",
        cells=cells,
    )
    places = {
        name: panel.listed(name, [[digit * size] for digit in range(10)], [name])
        for name, size in (("ones", 1), ("tens", 10), ("hundreds", 100))
    }
    cohorts = panel.last
    panel.write(
        "ages", "SELECT ones + tens + hundreds AS month_on_book FROM ones CROSS JOIN tens CROSS JOIN hundreds", **places
    )
    panel.write(
        "curves",
        """SELECT shown_segment AS segment, cohort, month_on_book, SUM(members) AS accounts, SUM(amount) AS amount,
            SUM(CASE WHEN bad_at <= month_on_book THEN members ELSE 0 END) AS bads,
            SUM(CASE WHEN bad_at <= month_on_book THEN amount ELSE 0 END) AS bad_amount
        FROM cohorts JOIN previous ON month_on_book <= reach AND (unrecorded <= 1 OR month_on_book >= unrecorded)
        GROUP BY shown_segment, cohort, month_on_book""",
        cohorts=cohorts,
    )
    return panel.view(
        """SELECT segment, cohort, month_on_book, CAST(accounts AS BIGINT) AS accounts, CAST(bads AS BIGINT) AS bads,
            amount, bad_amount, CAST(bad_amount AS DOUBLE) / NULLIF(CAST(amount AS DOUBLE), 0) AS bad_rate
        FROM previous ORDER BY segment, cohort, month_on_book"""
    )
