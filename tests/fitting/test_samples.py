"""The target, held-out samples, stability over time and backtests."""

import datetime
import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from fits import cuts, names, reason_for, with_risk
from helpers import dropped, outcomes, refusal, rules, run
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

import sqlscore
from sqlscore import SqlscoreError

ROLES = {"key": "loan_id", "date": "applied_on"}
JULY, OCTOBER = datetime.date(2024, 7, 1), datetime.date(2024, 10, 1)


def is_drawn(keys, share, seed=0):
    """The documented rule."""
    return np.array([int(hashlib.md5(f"{seed}|{key}".encode()).hexdigest()[:8], 16) < share * 2**32 for key in keys])


def test_conditions_define_bad_and_good_and_the_rest_are_counted(loans, tmp_path):
    days = np.where(loans.pop("bad"), 120.0, 0.0)
    days[:200], days[200:230] = 45, np.nan
    loans.assign(days_past_due=days).to_csv(tmp_path / "loans.csv", index=False)
    card = sqlscore.fit(tmp_path / "loans.csv", bad_when="days_past_due >= 90", good_when="days_past_due < 30")
    assert card.training.left_out == {"indeterminate": 230}
    assert rules(card) == rules(sqlscore.fit(loans.assign(bad=days >= 90)[230:], "bad"))
    assert sqlscore.fit(tmp_path / "loans.csv", bad_when="days_past_due >= 90").training.records == 5970
    for good_when, fault in (("days_past_due < 200", "would be both bad"), ("days_past_due < 0", "No row is good")):
        with pytest.raises(SqlscoreError, match=fault):
            sqlscore.fit(tmp_path / "loans.csv", bad_when="days_past_due >= 90", good_when=good_when)


def test_young_rows_have_no_outcome_yet(loans):
    card = sqlscore.fit(loans, "bad", date="applied_on", outcome_window="6 months", as_of="2025-01-01")
    assert card.training.records == (loans.applied_on <= JULY).sum()


@pytest.mark.parametrize("method", ["woe", "joint"])
@pytest.mark.parametrize(
    "split", [{"holdout": 0.3, "seed": 5}, {"validation_from": JULY, "out_of_time_from": OCTOBER}], ids=["key", "date"]
)
def test_changing_held_out_rows_changes_no_bin_or_point(loans, split, method):
    held = is_drawn(loans.loan_id, 0.3, 5) if "holdout" in split else (loans.applied_on >= JULY).to_numpy()
    changed = loans.copy()
    changed.loc[held, ["bad", "age", "housing", "months_on_file"]] = [0, 999, "RENT", -1]
    changed.loc[held & (loans.utilisation < 0.3), "bad"] = 1
    before, after = (sqlscore.fit(rows, "bad", method=method, **ROLES, **split) for rows in (loans, changed))
    assert rules(before) == rules(after) == rules(sqlscore.fit(loans[~held], "bad", method=method, **ROLES))
    assert before.held_out[0].auc > 0.7 > after.held_out[0].auc


def test_each_samples_figures_agree_with_its_scores(loans):
    card = sqlscore.fit(loans, "bad", **ROLES, holdout=0.25, out_of_time_from="2024-10-01")
    scored, late = sqlscore.score(card, loans), (loans.applied_on >= OCTOBER).to_numpy()
    drawn = is_drawn(loans.loan_id, 0.25)
    band = pd.Series(np.digitize(scored.score, [each.lower for each in card.bands[1:]]))
    before = band[~drawn & ~late].value_counts(normalize=True)
    assert [sample.name for sample in card.held_out] == ["validation", "out-of-time"]
    for sample, chosen in zip(card.held_out, (drawn & ~late, late), strict=True):
        rows, now = scored[chosen], band[chosen].value_counts(normalize=True)
        assert (sample.records, sample.bads) == (len(rows), rows.bad.sum())
        assert sample.auc == pytest.approx(roc_auc_score(rows.bad, -rows.score))
        assert sample.ks == pytest.approx(ks_2samp(rows.score[rows.bad == 0], rows.score[rows.bad == 1]).statistic)
        assert sample.psi == pytest.approx(((now - before) * np.log(now / before)).sum(), abs=1e-9)


def test_held_out_figures_are_weighted(loans):
    loans["w"] = np.random.default_rng(0).gamma(2, 1, len(loans))
    card = sqlscore.fit(loans, "bad", key="loan_id", weight="w", holdout=0.3)
    rows = sqlscore.score(card, loans[is_drawn(loans.loan_id, 0.3)])
    assert card.held_out[0].auc == pytest.approx(roc_auc_score(rows.bad, -rows.score, sample_weight=rows.w))
    assert card.held_out[0].effective_rows == pytest.approx(rows.w.sum() ** 2 / (rows.w**2).sum())


@pytest.mark.parametrize("key", ["loan_id", None])
def test_the_holdout_is_the_same_in_every_engine_type_and_order(loans, engine, folder, key):
    options = {"key": key, "holdout": 0.3}
    card = sqlscore.fit("loans.csv", "bad", **options)
    assert card.held_out[0].records == pytest.approx(1800, abs=120)
    shuffled = loans.sample(frac=1, random_state=0)[loans.columns[::-1]].astype({"loan_id": float})
    shuffled.to_csv("floats.csv", index=False)
    engine.load("loans", shuffled, loan_id="NUMERIC(12, 2)", age="REAL")
    for source, db in ((shuffled, None), ("floats.csv", None), ("loans", engine.db)):
        other = sqlscore.fit(source, "bad", db=db, **options)
        assert (rules(other), other.held_out) == (rules(card), card.held_out)
    assert sqlscore.fit("loans.csv", "bad", exclude=["age"], **options).training.bads == card.training.bads
    assert sqlscore.fit("loans.csv", "bad", seed=1, **options).training.bads != card.training.bads


def test_dates_split_and_steady_alike_in_every_engine(loans, engine):
    loans.loc[:9, "applied_on"] = None
    engine.load("loans", loans)
    options = {"date": "applied_on", "out_of_time_from": OCTOBER, "max_reversal": 1, "period": "month"}
    ours, theirs = sqlscore.fit(loans, "bad", **options), sqlscore.fit("loans", "bad", db=engine.db, **options)
    assert (rules(ours), ours.held_out, ours.warnings) == (rules(theirs), theirs.held_out, theirs.warnings)
    assert ours.training.left_out == {"no date": 10}


def test_samples_that_cannot_work_are_named(loans):
    with pytest.raises(SqlscoreError, match="out-of-time sample has no"):
        sqlscore.fit(loans, "bad", date="applied_on", out_of_time_from="2030-01-01")
    with pytest.raises(SqlscoreError, match="training rows have no row"):
        sqlscore.fit(loans, "bad", date="applied_on", out_of_time_from="2020-01-01")
    with pytest.raises(SqlscoreError, match="'income' is missing in 4"):
        sqlscore.fit(loans, "bad", key="income", holdout=0.2)


@pytest.mark.parametrize("seed", range(4))
def test_a_large_group_of_equal_rows_is_shared_between_the_samples(loans, seed):
    rows = loans[["age", "income", "months_on_file", "bad"]].copy()
    rows.loc[:587, ["age", "income", "months_on_file"]] = -9
    card = sqlscore.fit(rows, "bad", holdout=0.3, seed=seed, features=["age"])
    (code,) = card.features[0].of_kind("value")
    assert (code.values, code.rows) == ((-9,), 588 - round(588 * 0.3))
    assert code.bads == pytest.approx(0.7 * rows.bad[:588].sum(), abs=1)


def test_equal_rows_are_shared_alike_in_every_engine_and_as_counts(loans, engine):
    rows = loans[["late_payments", "housing", "bad"]]
    counted = rows.value_counts(dropna=False).reset_index(name="n")
    engine.load("loans", rows.sample(frac=1, random_state=0))
    engine.load("counted", counted)
    card = sqlscore.fit(rows, "bad", holdout=0.2)
    assert card.held_out[0].rows == pytest.approx(1200, abs=40)
    for table, options in (("loans", {}), ("counted", {"weight": "n", "frequency_weights": True})):
        other = sqlscore.fit(table, "bad", db=engine.db, holdout=0.2, **options)
        assert (rules(other), other.held_out[0].auc) == (rules(card), card.held_out[0].auc)


def test_a_few_copies_of_a_row_stay_in_one_sample(loans):
    card = sqlscore.fit(pd.concat([loans] * 3), "bad", holdout=0.3)
    assert card.training.bads == 3 * sqlscore.fit(loans, "bad", holdout=0.3).training.bads


@pytest.fixture
def drifting():
    """`turning` ranks the other way in the last quarter, where `shifting` moves up."""
    rng = np.random.default_rng(0)
    quarter = rng.integers(0, 4, 12_000)
    x, turning, shifting = rng.standard_normal((3, len(quarter)))
    shifting += 1.5 * (quarter == 3)
    log_odds = -2 + 0.7 * x + np.where(quarter == 3, -0.6, 0.9) * turning + 0.5 * shifting
    day = pd.to_datetime([f"2024-{3 * each + 2:02}-15" for each in range(4)])[quarter]
    return with_risk(x, log_odds, turning=turning, shifting=shifting, day=day)


def test_unstable_features_are_flagged_or_dropped(drifting):
    flagged = sqlscore.fit(drifting, "bad", date="day")
    assert sorted(w.split()[0] for w in flagged.warnings if "unstable" in w) == ["shifting", "turning"]
    card = sqlscore.fit(drifting, "bad", date="day", stability="drop")
    assert dropped(card) == {"turning": "unstable", "shifting": "unstable"}
    assert "other way round in 2024-Q4" in reason_for(card, "turning")
    assert "shifts in 2024-Q4: PSI" in reason_for(card, "shifting")
    for lenient in ({"max_psi": 5, "max_reversal": 50}, {"period": "year"}):
        assert not sqlscore.fit(drifting, "bad", date="day", stability="drop", **lenient).dropped
    assert not any("unstable" in each for each in sqlscore.fit(drifting, "bad", date="day", stability="off").warnings)


@pytest.mark.parametrize("values", [(1, 2, 3, 4), "abcd"])
def test_bins_whose_order_does_not_hold_in_each_period_are_joined(values):
    bads = {"2024-01-15": (50, 100, 300, 500), "2024-02-15": (50, 220, 140, 500)}
    frame = pd.concat(
        outcomes("x", *((value, 1000 - bad, bad) for value, bad in zip(values, each, strict=True))).assign(day=day)
        for day, each in bads.items()
    )
    (round_sums,), (free,) = (sqlscore.fit(frame, "bad", date="day", stability=s).features for s in ("flag", "off"))
    assert [bin.rows for bin in round_sums.bins if bin.rows] == [2000, 4000, 2000]
    assert [bin.rows for bin in free.bins if bin.rows] == [2000] * 4
    if cuts(free):
        manual = sqlscore.fit(frame, "bad", date="day", feature={"x": {"cuts": cuts(free)}})
        assert cuts(manual.features[0]) == [2, 3, 4]
        assert "[2, 3) and [3, 4) in reverse order in 2024-02" in manual.warnings[-1]


def test_a_backtest_equals_separate_fits(loans):
    trials = sqlscore.backtest(loans, "bad", **ROLES, window=2)
    spans = [(t.scheme, t.train_from.month, t.train_to.month, t.test_from.month, t.test_to.month) for t in trials]
    assert spans == [
        ("swapped", 1, 6, 7, 12),
        ("swapped", 7, 12, 1, 6),
        ("rolling", 1, 6, 7, 9),
        ("rolling", 4, 9, 10, 12),
    ]
    for trial in trials[1:3]:
        card = sqlscore.fit(loans[loans.applied_on.between(trial.train_from, trial.train_to)], "bad", **ROLES)
        rows = sqlscore.score(card, loans[loans.applied_on.between(trial.test_from, trial.test_to)])
        assert (list(trial.features), trial.test_rows) == (names(card), len(rows))
        assert trial.test_auc == pytest.approx(roc_auc_score(rows.bad, -rows.score))


def test_the_backtest_command(folder):
    command = ["backtest", "loans.csv", "--target", "bad", "--date", "applied_on"]
    trials = json.loads(run(*command, "--scheme", "swapped", "--split", "2024-04-10", "--format", "json").stdout)
    assert [(trial["train_to"], trial["test_to"]) for trial in trials] == [
        ("2024-04-09", "2024-12-31"),
        ("2024-12-31", "2024-04-09"),
    ]
    assert run(*command, "--scheme", "rolling", "--period", "month", "--window", "10").stdout.count("rolling") == 2
    assert "leaves none to test" in refusal(*command, "--window", "4")
    assert "needs --date" in refusal(*command[:4])
