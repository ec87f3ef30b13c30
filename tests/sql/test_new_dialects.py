"""A dialect that the package does not know is one small class, and every query then works in it."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import reference
import sqlglot
from helpers import make_loans
from sklearn.metrics import roc_auc_score
from sqlglot import exp

import sqlscore
from sqlscore.card.table import to_csv
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import call, case, op
from sqlscore.sql.dialects import DIALECTS
from sqlscore.sql.dialects.base import Dialect, trimmed
from sqlscore.sql.statements import QUERY_NAMES


def values_with_names(generator, values):
    alias = values.args["alias"]
    names = ", ".join(f"column{n} AS {generator.sql(name)}" for n, name in enumerate(alias.columns, 1))
    rows = ", ".join(map(generator.sql, values.expressions))
    return f"(SELECT {names} FROM (VALUES {rows})) AS {generator.sql(alias.this)}"


class SQLite(Dialect):
    name = "sqlite"
    overrides = {exp.Values: values_with_names}

    def is_nan(self, value):
        return nodes.node(False)  # NaN is stored as NULL

    def fold(self, value, categories):
        return nodes.lower(trimmed(value))

    def start_of(self, period, date):
        moves = {"day": [], "week": ["-6 days", "weekday 1"], "year": ["start of year"], "month": ["start of month"]}
        months = op(op(call("STRFTIME", "%m", date), "-", 1), "%", 3)
        return call("DATE", date, *moves.get(period, ["start of month", nodes.concat(["-", months, " months"])]))

    def days_between(self, later, earlier):
        return op(call("JULIANDAY", later), "-", call("JULIANDAY", earlier))

    def date_before(self, date, length, unit):
        moved = call("DATE", date, f"-{length * 7} days" if unit == "week" else f"-{length} {unit}")
        month_end = call("DATE", date, "start of month", f"-{length} {unit}", "+1 month", "-1 day")
        return nodes.least(moved, month_end) if unit in ("month", "year") else moved

    def has_zone(self, value):
        return nodes.node(False)

    def wall_time(self, instant, zone):
        return instant

    def zero_unless(self, fault, message):
        return case([(fault, call("JSON_EXTRACT", "{}", message))], 0)  # the error quotes the faulty path


class BigQuery(Dialect):
    name = "bigquery"

    def start_of(self, period, date):
        return call("DATE_TRUNC", date, exp.var("ISOWEEK" if period == "week" else period.upper()))

    def has_zone(self, value):
        return op(self.type_of(value), "=", "TIMESTAMP")

    def wall_time(self, instant, zone):
        return call("DATETIME", instant, zone)

    def zero_unless(self, fault, message):
        return case([(fault, call("ERROR", message))], 0)


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    for dialect in (SQLite(), BigQuery()):
        monkeypatch.setitem(DIALECTS, dialect.name, dialect)


@pytest.fixture
def card(card):
    return card.with_policy(cutoff=540)


@pytest.fixture
def rows():
    rows = make_loans(1500, seed=3, first_month="2025-01", months=5)
    rows.loc[:29, "housing"] = [" RENT\xa0", "houseboat", None] * 10
    return rows.assign(w=np.random.default_rng(0).uniform(0.5, 2, len(rows)))


def on_sqlite(card, rows, **options):
    with closing(sqlite3.connect(":memory:")) as connection:
        rows.astype({"applied_on": str}).to_sql("loans", connection, index=False)
        cursor = connection.execute(sqlscore.to_sql(card, "loans", "sqlite", **options))
        return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def decided(card, rows):
    """Return the rows with the reference's scores and decisions."""
    bins = reference.lines_of(to_csv(card), rows).values()
    referred = np.any([[bin["seen"] != "true" for bin in of_feature] for of_feature in bins], axis=0)
    score = np.array(reference.scores(to_csv(card), rows))
    decision = np.where(referred, "refer", np.where(score >= card.cutoff, "approve", "decline"))
    return rows.assign(score=score, decision=decision, month=[str(day)[:7] for day in rows.applied_on])


def psi(before, now):
    before, now = (np.maximum(np.array(each) / sum(each), 0.0001) for each in (before, now))
    return sum((now - before) * np.log(now / before))


def test_sqlite_scores_as_the_reference_does(card, rows):
    found, wanted = on_sqlite(card, rows, reasons=2), decided(card, rows)
    assert set(wanted.decision) == {"approve", "decline", "refer"}
    assert found[["score", "decision"]].to_numpy().tolist() == wanted[["score", "decision"]].to_numpy().tolist()
    reasons = found[["reason_1", "reason_2"]].astype(object)
    assert reasons.where(reasons.notna(), None).to_numpy().tolist() == reference.reasons(to_csv(card), rows, 2)


def test_sqlite_monitors_as_the_reference_does(card, rows):
    months = [month for _, month in decided(card, rows).groupby("month")]
    lowers = [band.lower for band in card.bands[1:]]
    bands = [np.bincount(np.searchsorted(lowers, m.score, "right"), minlength=len(card.bands)) for m in months]
    assert on_sqlite(card, rows, query="bands").rows.tolist() == np.concatenate(bands).tolist()
    assert on_sqlite(card, rows, query="psi").psi.tolist() == pytest.approx(
        [psi(card.reference.bands, n) for n in bands]
    )

    performance = on_sqlite(card, rows, query="performance")
    assert performance.auc.tolist() == pytest.approx([roc_auc_score(m.bad, -m.score) for m in months])
    assert performance.approval_rate.tolist() == pytest.approx([(m.decision == "approve").mean() for m in months])
    assert performance.refer_rate.tolist() == pytest.approx([(m.decision == "refer").mean() for m in months])

    points = [reference.lines_of(to_csv(card), month) for month in months]
    shifts = [
        np.mean([float(bin["points"]) for bin in of_month[feature.name]])
        - np.average([bin.points for bin in feature.bins], weights=[bin.rows for bin in feature.bins])
        for of_month in points
        for feature in card.features
    ]
    assert on_sqlite(card, rows, query="drift").points_shift.tolist() == pytest.approx(shifts)


@pytest.mark.parametrize("query", QUERY_NAMES[1:])
@pytest.mark.parametrize(
    "options",
    [
        {"period": "week", "weight": "w", "outcome_window": "45 days"},
        {"period": "quarter", "outcome_window": "3 months", "as_of": "2025-05-31"},
    ],
)
def test_sqlite_gives_every_figure_that_duckdb_does(card, rows, duck, query, options):
    duck.load("loans", rows)
    found = on_sqlite(card, rows, query=query, **options)
    wanted = duck.run(sqlscore.to_sql(card, "loans", query=query, **options))
    assert found.pop("period").tolist() == [str(day) for day in wanted.pop("period")]
    figures = [name for name in wanted if name != "feature"]
    np.testing.assert_allclose(found[figures].astype(float), wanted[figures].astype(float), rtol=1e-9, atol=1e-9)


def test_a_guard_stops_sqlite(card, rows):
    with pytest.raises(sqlite3.OperationalError, match="The weight column w has a missing, negative"):
        on_sqlite(card, rows.assign(w=-rows.w), query="psi", weight="w")


@pytest.mark.parametrize("query", QUERY_NAMES)
def test_bigquery_renders_with_its_own_functions_only(card, query):
    options = {"reasons": 2} if query == "scores" else {"weight": "w", "outcome_window": "3 months", "outcomes": "o"}
    sql = sqlscore.to_sql(card, "risk.loans", "bigquery", query=query, **options)
    tree = sqlglot.parse_one(sql, dialect="bigquery")
    assert {call.name for call in tree.find_all(exp.Anonymous)} <= {"ERROR"}
    assert "IS_NAN(" in sql
    assert not [foreign for foreign in ("'NaN'", " % ", "(VALUES", "DOUBLE") if foreign in sql]
