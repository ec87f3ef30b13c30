"""The default selection keeps real signal however rare it is, and leaves out noise and leaks."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from fits import feature_of, names, reason_for, with_risk, woe_matrix
from helpers import dropped, make_loans
from sklearn.metrics import roc_auc_score

import sqlscore


def auc(card, frame):
    return roc_auc_score(frame.bad, -sqlscore.score(card, frame).score)


def noise(rng, rows, columns):
    kinds = [
        lambda: rng.standard_normal(rows),
        lambda: rng.integers(0, 6, rows),
        lambda: rng.choice(list("abcdefgh"), rows),
        lambda: rng.lognormal(8, 1, rows).round(),
    ]
    return pd.DataFrame({f"noise_{index}": kinds[index % 4]() for index in range(columns)})


def test_a_hundred_noise_columns_cost_next_to_nothing():
    losses = []
    for seed in range(8):
        loans = make_loans(12_000, seed=seed)
        noisy = loans.join(noise(np.random.default_rng(seed), len(loans), 100))
        clean, card = (sqlscore.fit(each[:2000], "bad") for each in (loans, noisy))
        assert sum(name.startswith("noise") for name in names(card)) <= 2
        losses.append(auc(clean, loans[2000:]) - auc(card, noisy[2000:]))
    assert np.mean(losses) < 0.005


def test_among_much_noise_a_faint_column_that_goes_with_a_strong_one_is_not_taken_for_noise():
    rng = np.random.default_rng(0)
    strong = rng.integers(0, 8, 2000)
    frame = with_risk(strong, 0.3 * strong - 3, 1).join(noise(rng, 2000, 60))
    # Within each outcome `echo` follows `x`, and `stray` has the same counts without doing so.
    frame["echo"] = (frame.groupby("bad").x.rank(pct=True) + rng.normal(0.07 * frame.bad, 0.4) > 0.5).astype(int)
    frame["stray"] = frame.groupby("bad").echo.transform(lambda each: rng.permutation(each))
    card = sqlscore.fit(frame, "bad")
    by_chance = {each.name for each in card.dropped if "no more than chance" in each.reason}
    assert by_chance & {"echo", "stray"} == {"stray"}


@pytest.mark.parametrize("seed", range(10))
def test_a_random_branch_is_left_out(seed):
    branch = np.random.default_rng(seed).integers(0, 45, 1000).astype(str)
    card = sqlscore.fit(make_loans(1000, seed=seed).assign(branch=np.char.add("b", branch)), "bad")
    assert dropped(card)["branch"] == "weak"


@pytest.fixture(scope="module")
def rare():
    rng, rows = np.random.default_rng(1), 100_000
    score, level = rng.standard_normal(rows), rng.integers(0, 100, rows)
    bankruptcies = rng.choice(3, rows, p=[0.985, 0.012, 0.003])
    is_filled = rng.random(rows) < 0.03
    product = rng.choice(["loan", "card", "lease", "payday"], rows, p=[0.5, 0.3, 0.195, 0.005])
    log_odds = -2.4 - score + 2.5 * (bankruptcies > 0) + is_filled * (level - 65) / 12 + 4 * (product == "payday")
    columns = {"bankruptcies": bankruptcies, "arrears": np.where(is_filled, level, np.nan), "product": product}
    return sqlscore.fit(with_risk(score, log_odds, **columns), "bad")


def test_a_rare_count_is_kept(rare):
    none, some, *_ = feature_of(rare, "bankruptcies").bins
    assert (none.upper, none.points - some.points) == (1, pytest.approx(2.5 * 28.85, abs=8))


def test_a_column_that_is_seldom_filled_is_cut_where_it_is(rare):
    points = [bin.points for bin in feature_of(rare, "arrears").of_kind("range")]
    assert len(points) >= 4
    assert points[0] - points[-1] > 120


def test_a_rare_category_stands_alone(rare):
    worst = min(feature_of(rare, "product").bins, key=lambda bin: bin.points)
    assert (worst.values, worst.points) == (("payday",), pytest.approx(-4 * 28.85, abs=12))


def test_a_feature_that_is_weak_alone_is_kept_for_what_it_adds():
    rng = np.random.default_rng(2)
    strong, slight = rng.integers(0, 8, 60_000), rng.integers(0, 2, 60_000)
    card = sqlscore.fit(with_risk(strong, 0.8 * strong - 4.5 + 0.25 * slight, slight=slight), "bad")
    assert feature_of(card, "slight").iv < 0.02


def test_the_marginal_iv_of_a_column_left_out_is_its_score_test():
    rng = np.random.default_rng(3)
    x, y = rng.integers(0, 2, (2, 30_000))
    frame = with_risk(x, x - 2 + 0.25 * y, y=y)
    card = sqlscore.fit(frame, "bad", min_marginal_iv=0.1)
    matrix = woe_matrix(sqlscore.fit(frame, "bad"), frame)
    without = sm.GLM(frame.bad, matrix[["const", "x"]], sm.families.Binomial()).fit()
    chi_square = without.score_test(exog_extra=matrix[["y"]].to_numpy())[0].item()
    stated = float(re.search(r"marginal IV ([\d.]+)", reason_for(card, "y"))[1])
    assert stated == pytest.approx(chi_square / (len(frame) * frame.bad.var(ddof=0)), abs=1e-4)
    assert stated > 0.005


@pytest.mark.parametrize("unset", [0, np.nan])
def test_a_column_filled_in_after_the_outcome_is_dropped(loans, unset):
    rng = np.random.default_rng(4)
    is_recovered = (loans.bad == 1) & (rng.random(len(loans)) < 0.6)
    card = sqlscore.fit(loans.assign(recoveries=np.where(is_recovered, rng.integers(1, 900, len(loans)), unset)), "bad")
    assert dropped(card)["recoveries"] == "leakage"


def test_a_few_cured_loans_do_not_hide_a_column_filled_in_after_the_outcome(loans):
    rng = np.random.default_rng(4)
    is_charged = rng.random(len(loans)) < np.where(loans.bad == 1, 0.9, 0.03 * loans.bad.mean())
    card = sqlscore.fit(loans.assign(fees=is_charged * rng.integers(1, 900, len(loans))), "bad")
    assert "hardly any goods" in reason_for(card, "fees")


def test_stated_bins_keep_a_date_and_say_that_they_do_not_keep_a_trait():
    days, codes = np.random.default_rng(8).integers([15_000, 0], [16_000, 2], (4000, 2)).T
    frame = with_risk(days, (days - 16_000) / 500 - codes, gendercode=codes).rename(columns={"x": "ApprovalDate"})
    card = sqlscore.fit(frame, "bad", feature={"ApprovalDate": {"cuts": [15_500]}, "gendercode": {"cuts": [1]}})
    assert names(card) == ["ApprovalDate"]
    assert card.warnings[0].startswith("gendercode has stated bins, but is left out as a protected trait")


def test_a_good_bureau_score_raises_no_warning():
    score = np.random.default_rng(5).normal(650, 60, 20_000).round()
    card = sqlscore.fit(with_risk(score, -2.8 - (score - 650) / 45), "bad")
    assert card.features[0].iv > 1
    assert not card.warnings


def test_missing_values_that_earn_the_best_points_are_pointed_out():
    rng = np.random.default_rng(6)
    debt = np.where(rng.random(8000) < 0.2, np.nan, rng.integers(0, 50, 8000))
    frame = with_risk(debt, np.nan_to_num(debt / 25, nan=-1.5) - 2.5)
    assert 'missing = "neutral"' in sqlscore.fit(frame, "bad").warnings[0]
    assert not sqlscore.fit(frame, "bad", missing="neutral").warnings


def test_a_large_coefficient_does_not_magnify_a_bin_without_bads():
    rng = np.random.default_rng(7)
    x = rng.integers(0, 2, 20_000)
    y = (rng.random(len(x)) < 0.15 + 0.7 * x).astype(float)  # x hides what y does, so y has little WOE
    frame = with_risk(x, 1.25 * x - y - 2.5, y=y)
    frame.loc[frame.index[~frame.bad][:60], "y"] = np.nan
    feature = feature_of(sqlscore.fit(frame, "bad"), "y")
    (low, high), (missing,) = feature.of_kind("range"), feature.of_kind("missing")
    assert feature.coefficient.value < -3
    assert high.points - low.points == pytest.approx(28.85, abs=5)
    with_two_bads = np.log(60 / 2 * frame.bad.mean() / (1 - frame.bad.mean()))
    assert (missing.bads, missing.points) == (0, round(20 / np.log(2) * with_two_bads))
