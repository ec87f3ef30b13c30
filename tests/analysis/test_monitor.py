import datetime
import json

import numpy as np
import pandas as pd
import pytest
import reference
from helpers import make_loans, rules, run, with_fields
from msgspec.structs import asdict

import sqlscore
from sqlscore import SqlscoreError, SqlscoreWarning, Thresholds
from sqlscore.card.development import HeldOut
from sqlscore.card.table import to_csv


def book(rows=12_000, seed=11):
    """Six months of the training population."""
    loans = make_loans(rows, seed=seed, first_month="2025-01", months=6)
    loans = loans.assign(month=[day.month for day in loans.applied_on])
    return loans[loans.month <= 6].copy()


def raised(result, level="alerts"):
    return {(each.period[:7], each.kind) for each in getattr(result, level)}


def held_out(card):
    figures = {name: value for name, value in asdict(card.training).items() if name in HeldOut.__struct_fields__}
    return with_fields(card, held_out=(HeldOut(**figures, name="validation", psi=0),))


def direct_psi(before, now):
    before, now = (np.maximum(np.array(each) / sum(each), 0.0001) for each in (before, now))
    return sum((now - before) * np.log(now / before))


@pytest.mark.parametrize(("rows", "period"), [(12_000, "month"), (6000, "week"), (900, "month"), (3000, "day")])
@pytest.mark.parametrize("seed", [21, 22, 23])
def test_stable_data_stays_quiet(card, rows, period, seed):
    result = sqlscore.monitor(held_out(card), book(rows, seed), period=period)
    assert (result.alerts, result.warnings) == ([], [])


def test_a_planted_shift_is_found_in_its_months_and_named(card, folder):
    rows = book()
    rows.loc[rows.month >= 5, "utilisation"] **= 0.25
    rows["bad"] = (np.random.default_rng(0).random(len(rows)) < sqlscore.score(card, rows).probability).astype(int)
    rows.to_parquet("book.parquet")
    periods = json.loads(run("monitor", "card.json", "book.parquet", "--format", "json", status=1).stdout)["periods"]
    assert [bool(period["alerts"]) for period in periods] == [False] * 4 + [True] * 2
    assert {(alert["kind"], *alert["features"]) for alert in periods[4]["alerts"]} == {
        ("score_psi", "utilisation"),
        ("feature_psi", "utilisation"),
    }
    may = sqlscore.score(card, rows[rows.month == 5], points=True)
    bands = np.bincount(np.digitize(may.score, [band.lower for band in card.bands[1:]]), minlength=10)
    assert periods[4]["psi"] == pytest.approx(direct_psi([band.rows for band in card.bands], bands))
    lines = reference.lines_of(to_csv(card), may)
    for feature, drift in zip(card.features, periods[4]["features"], strict=True):
        counts = np.bincount([int(line["group"]) - 1 for line in lines[feature.name]], minlength=len(feature.bins))
        assert drift["psi"] == pytest.approx(direct_psi([bin.rows for bin in feature.bins], counts))
        assert drift["points_shift"] == pytest.approx(may[f"points_{feature.name}"].mean() - feature.mean_points)
    assert "0 alerts" in run("monitor", "card.json", "book.parquet", "--psi-alert", "50").stdout
    assert raised(sqlscore.monitor(card, rows, reference="2025-05..2025-06")) >= {("2025-01", "score_psi")}
    assert not sqlscore.monitor(sqlscore.baseline(card, rows[rows.month == 5]), rows[rows.month == 6]).alerts


def test_jumps_in_missing_and_unseen_values(card):
    rows = book()
    rows.loc[(rows.month == 2) & (rows.loan_id % 8 == 0), "income"] = None
    rows.loc[(rows.month == 3) & (rows.loan_id % 30 == 0), "housing"] = "boat"
    jumps = {
        (each.period, each.kind, *each.features)
        for each in sqlscore.monitor(card, rows).alerts
        if "psi" not in each.kind
    }
    assert jumps == {("2025-02-01", "missing", "income"), ("2025-03-01", "unseen", "housing")}


def test_a_drop_alerts_against_held_out_reference_and_training_figures(card):
    rows = book()
    rows.loc[rows.month >= 2, "bad"] = np.random.default_rng(0).permutation(rows.bad[rows.month >= 2])
    drops = {(f"2025-0{month}", kind) for month in range(2, 7) for kind in ("auc", "ks")}
    assert raised(sqlscore.monitor(held_out(card), rows)) == drops
    assert raised(sqlscore.monitor(card, rows, reference="2025-01")) == drops
    against_training = sqlscore.monitor(card, rows)
    assert (raised(against_training), raised(against_training, "warnings")) == (drops, {("2025-01", "ks_gap")})


def test_one_periods_ks_far_below_the_rest(card):
    rows = book()
    rows.loc[rows.month == 4, "bad"] = np.random.default_rng(0).permutation(rows.bad[rows.month == 4])
    drops = {("2025-04", "auc"), ("2025-04", "ks")}
    assert raised(sqlscore.monitor(card, rows)) == drops | {("2025-04", "ks_gap")}
    assert raised(sqlscore.monitor(card, rows, thresholds=Thresholds(ks_gap=0.9))) == drops


def awkward_book():
    rows = book().assign(w=lambda rows: 1 + rows.age % 4 / 3).astype({"bad": "Int64"})
    rows = rows[(rows.month != 2) & ((rows.month != 3) | (rows.age > 72))]
    rows.loc[rows.month == 4, "bad"], rows.loc[rows.month == 5, "bad"] = 0, None
    rows.loc[rows.loan_id % 50 == 0, "housing"], rows.loc[rows.loan_id % 100 == 1, "applied_on"] = "boat", None
    return rows


def test_small_empty_and_one_class_periods(card):
    result = sqlscore.monitor(card, awkward_book(), thresholds=Thresholds(unseen_jump=0.1, psi_alert=0.3))
    periods = result.periods
    assert periods.too_small.tolist() == [False, True, True, False, False, False, True]
    assert periods.auc.isna().tolist()[3:6] == [True, True, False]
    assert (periods.rows[1], pd.isna(periods.psi[1]), pd.isna(periods.period[6])) == (0, True, True)
    assert periods.psi[2] > 0.3
    assert raised(result) == {("2025-04", "bad_rate")}
    assert periods.status.tolist()[1:4] == ["No rows", "Partly judged", "Alert"]
    assert periods.not_judged[2][0] == "drift"
    assert periods.not_judged.tolist()[4:6] == [["bad rate", "ranking"], []]
    json.dumps(result.to_dict(), allow_nan=False)


def assert_agree(view, ours, least_columns):
    texts = "period", "name", "feature", "status", "not_judged", "pooled"
    shared = [name for name in view if name in ours and name not in texts]
    assert len(shared) >= least_columns
    np.testing.assert_allclose(view[shared].astype(float), ours[shared].astype(float), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    "options",
    [{}, {"weight": "w", "period": "week"}, {"date": ""}, {"outcome_window": "90 days", "as_of": "2025-09-10"}],
)
def test_the_views_equal_the_commands_on_every_engine(engine, card, options):
    rows, card = awkward_book(), with_fields(card, cutoff=540)
    engine.load("book", rows)
    sqlscore.deploy(card, "book", db=engine.db, name="app", **options)
    local = sqlscore.monitor(card, rows, **options)
    assert_agree(
        sqlscore.monitor(card, "book", db=engine.db, **options).periods.drop(columns=["alerts", "warnings"]),
        local.periods,
        10,
    )
    periods = local.periods[local.periods.rows > 0]
    evaluated = sqlscore.evaluate(card, rows, by=None if "date" in options else "applied_on", **options)
    bands = evaluated.bands if "date" in options else pd.concat(evaluated.segments.bands.tolist())
    overall = {"overall_auc": local.auc, "overall_ks": local.ks, "baseline_auc": card.training.auc}
    for query, ours, columns in (
        ("psi", periods, 2),
        ("drift", local.features, 4),
        ("performance", periods.assign(**overall), 14),
        ("bands", bands, 13),
    ):
        view = engine.run(f"SELECT * FROM app_{query}")
        assert_agree(view, ours, columns)
        assert_agree(engine.run(sqlscore.to_sql(card, "book", engine.dialect, query=query, **options)), ours, columns)
    assert [
        str(day) for day in engine.run("SELECT period FROM app_psi").period.dropna()
    ] == periods.period.dropna().tolist()


@pytest.mark.parametrize("query", ["bands", "psi", "drift", "performance"])
def test_each_query_scans_the_table_once(postgres, card, query):
    postgres.load("book", book(500))
    plan = postgres.run("EXPLAIN " + sqlscore.to_sql(card, "book", "postgres", query=query)).to_csv()
    assert plan.count("Scan on book") == 1


def test_young_loans_count_in_psi_and_never_as_goods(engine, card):
    rows = book()
    rows.loc[rows.month >= 5, "bad"] = 0
    assert raised(sqlscore.monitor(card, rows), "warnings") == {("2025-05", "bad_rate")}
    engine.load("book", rows)
    window = {"outcome_window": "12 months", "as_of": "2026-04-30"}
    result = sqlscore.monitor(card, "book", db=engine.db, **window)
    assert result.periods.goods.gt(0).tolist() == [True] * 4 + [False] * 2
    assert result.periods.psi.notna().all()
    assert not result.warnings
    fitted = sqlscore.fit("book", "bad", db=engine.db, date="applied_on", exclude=["month"], **window)
    assert rules(fitted) == rules(sqlscore.fit(rows[rows.month < 5], "bad", exclude=["month"]))
    # The card remembers its window, and a view counts it to the latest date in the table.
    engine.load(
        "book",
        rows.assign(applied_on=[datetime.date(2020, 6, 1) - datetime.timedelta(400 * (m < 5)) for m in rows.month]),
    )
    performance = engine.run(sqlscore.to_sql(fitted, "book", engine.dialect, query="performance"))
    assert (performance.goods + performance.bads).tolist() == [(rows.month < 5).sum(), 0]


def test_outcomes_kept_elsewhere(engine, card, folder):
    rows = book(3000)
    outcomes = rows[["loan_id", "bad"]].sample(frac=0.8, random_state=0)
    expected = sqlscore.evaluate(card, rows.loc[outcomes.index]).auc
    rows.drop(columns="bad").to_parquet("book.parquet")
    outcomes.to_csv("outcomes.csv", index=False)
    engine.load("book", rows.drop(columns="bad"))
    engine.load("outcomes", outcomes)
    sqlscore.deploy(card, "book", db=engine.db, name="app", outcomes="outcomes")
    assert sqlscore.evaluate(card, "book.parquet", outcomes="outcomes.csv").auc == pytest.approx(expected)
    assert sqlscore.monitor(card, "book", db=engine.db, outcomes="outcomes").auc == pytest.approx(expected)
    assert engine.run("SELECT overall_auc FROM app_performance").iloc[0, 0] == pytest.approx(expected)
    engine.run("INSERT INTO outcomes SELECT * FROM outcomes LIMIT 1")
    with pytest.raises(SqlscoreError, match=r"^The outcomes have a duplicate key in loan_id"):
        sqlscore.evaluate(card, "book", db=engine.db, outcomes="outcomes")
    with pytest.raises(Exception, match="duplicate key"):
        engine.run("SELECT * FROM app_performance")


def test_a_source_with_no_outcomes_or_dates_still_gets_psi_and_drift(engine, card):
    engine.load("book", book(3000).drop(columns=["bad", "applied_on"]))
    with pytest.warns(SqlscoreWarning, match="not split by period"):
        result = sqlscore.monitor(card, "book", db=engine.db)
        sqlscore.deploy(card, "book", db=engine.db, name="app")
    assert (len(result.periods), len(result.features), result.auc) == (1, len(card.features), None)
    assert engine.run("SELECT psi FROM app_psi").psi.tolist() == pytest.approx(result.periods.psi.tolist())
    assert engine.run("SELECT bad_rate FROM app_bands").bad_rate.isna().all()


def test_any_models_score_can_be_monitored():
    rows = book()
    rows["model"] = np.random.default_rng(0).normal(rows.month == 6)
    result = sqlscore.monitor(rows, score_column="model", date="applied_on")
    assert (result.reference, raised(result)) == ("2025-01", {("2025-06", "score_psi")})


def test_a_new_baseline_changes_no_score(card, folder):
    book().drop(columns="bad").to_parquet("applicants.parquet")
    run("baseline", "card.json", "applicants.parquet", "-o", "card.json")
    reset = sqlscore.load("card.json")
    assert with_fields(reset, baseline=None) == card
    result = sqlscore.monitor(reset, "applicants.parquet", date="")
    assert [*result.periods.psi, *result.features.psi] == pytest.approx([0] * (1 + len(card.features)))


def test_a_stated_target_may_have_one_class():
    result = sqlscore.monitor(book(2000).assign(bad=0), score_column="age", target="bad", date="applied_on")
    assert (result.auc, set(result.periods.bad_rate)) == (None, {0})


def test_a_score_that_stops_arriving_raises_an_alert():
    rows = book()
    rows["model"] = rows.age.where((rows.month < 5) | ((rows.month == 5) & (rows.loan_id % 2 == 0)))
    with pytest.warns(SqlscoreWarning, match="no score"):
        result = sqlscore.monitor(rows, score_column="model", date="applied_on")
    assert raised(result) == {("2025-05", "missing"), ("2025-06", "missing")}


def test_checks_that_cannot_run_say_so(card):
    rows = book()
    with pytest.raises(SqlscoreError, match="hardly match"):
        sqlscore.monitor(card, rows, outcomes=pd.DataFrame({"loan_id": [-1], "bad": [1]}))
    with pytest.warns(SqlscoreWarning, match="not checked"):
        sqlscore.monitor(card, rows.assign(bad=rows.bad * (rows.month > 1)), reference="2025-01")
    with pytest.raises(SqlscoreError, match="under 100 rows"):
        sqlscore.monitor(card, rows[(rows.month > 1) | (rows.age > 65)], reference="2025-01")
    with pytest.warns(SqlscoreWarning, match="not split"):
        reset = sqlscore.baseline(with_fields(card, outcome_window="1"), rows.drop(columns="applied_on"))
    assert sum(reset.development.baseline.bands) == len(rows)
