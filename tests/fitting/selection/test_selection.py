"""Which features enter, and the figures behind each decision."""

import csv
import io
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from fits import names, reason_for, with_risk, woe_matrix
from helpers import dropped, refusal, run
from statsmodels.stats.outliers_influence import variance_inflation_factor

import sqlscore

# These bins do not depend on the other features, so one matrix serves as the reference for every fit.
fit = partial(sqlscore.fit, binning="optimal")


@pytest.fixture(scope="module")
def frame():
    """`blend` is the strongest feature alone, but adds nothing to the two that it is made of."""
    rng = np.random.default_rng(5)
    x, y, faint, noise, blur = rng.integers(0, 5, (5, 6000))
    blend = np.round((x + y) / 2 + (blur - 2) * 0.3)
    return with_risk(x, -3.5 + 0.5 * x + 0.45 * y + 0.08 * faint, y=y, faint=faint, noise=noise, blend=blend)


@pytest.fixture(scope="module")
def matrix(frame):
    everything = {name: {"force": "in"} for name in frame.columns[:-1]}
    return woe_matrix(fit(frame, "bad", feature=everything), frame)


def logit(frame, matrix, columns):
    return sm.Logit(frame.bad, matrix[["const", *columns]]).fit(disp=0)


def figure_in(text):
    return float(re.search(r"\d+\.\d+", text)[0])


def test_iv_and_correlation(frame, matrix):
    assert dropped(fit(frame, "bad", min_iv=0.1)).items() >= {("faint", "weak"), ("noise", "weak")}
    card = fit(frame, "bad", max_correlation=0.5)
    assert names(card) == ["blend"]
    assert figure_in(reason_for(card, "x")) == pytest.approx(matrix.x.corr(matrix.blend), abs=0.005)


def test_vif_agrees_with_statsmodels(frame, matrix):
    card = fit(frame, "bad", feature={"blend": {"force": "in"}})
    chosen = matrix[["const", *names(card)]].to_numpy()
    expected = {name: variance_inflation_factor(chosen, at) for at, name in enumerate(names(card), 1)}
    assert {feature.name: feature.vif for feature in card.features} == pytest.approx(expected, abs=1e-5)
    limited = fit(frame, "bad", max_vif=2, selection="iv")
    assert dropped(limited)["blend"] == "vif"
    assert figure_in(reason_for(limited, "blend")) == pytest.approx(expected["blend"], abs=0.005)


def test_p_values(frame, matrix):
    card = fit(frame, "bad", min_iv=0, max_p_value=1e-4, exclude=["blend", "noise"])
    assert names(card) == ["x", "y"]
    stated = float(re.search(r"p-value of (\S+),", reason_for(card, "faint"))[1])
    assert stated == pytest.approx(logit(frame, matrix, ["x", "y", "faint"]).pvalues["faint"], rel=0.01)


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("stepwise", ["backward", "both"])
def test_a_stepwise_search_ends_where_no_step_helps(frame, matrix, stepwise, criterion):
    card = fit(frame, "bad", min_iv=0, stepwise=stepwise, criterion=criterion)
    chosen = set(names(card))
    best = getattr(logit(frame, matrix, chosen), criterion)
    assert all(best < getattr(logit(frame, matrix, chosen ^ {name}), criterion) for name in matrix.columns[1:])
    assert "blend" not in chosen
    assert ("faint" in chosen) == (criterion == "aic")
    assert all(re.search(r"\d\.\d", each.reason) for each in card.dropped)


def test_a_forward_search_takes_the_strongest_first(frame):
    assert names(fit(frame, "bad", stepwise="forward", max_features=1)) == ["blend"]


@pytest.mark.parametrize("method", ["woe", "joint"])
def test_a_maximum_number_of_features(frame, method):
    card = fit(frame, "bad", min_iv=0, max_features=2, method=method)
    assert (names(card), dropped(card)["faint"]) == (["x", "y"], "max features")


def test_screen_ranks_every_column(loans):
    table = sqlscore.screen(loans, "bad").set_index("column")
    assert set(table.index) == set(loans) - {"bad"}
    assert table.iv.dropna().is_monotonic_decreasing
    alone = sqlscore.fit(loans, "bad", selection="iv")
    assert table.iv[names(alone)].tolist() == pytest.approx([feature.iv for feature in alone.features])
    shares = pd.crosstab(loans.housing, loans.bad, normalize="columns")
    assert table.iv["housing"] == pytest.approx(((shares[0] - shares[1]) * np.log(shares[0] / shares[1])).sum())
    assert table.band[["age", "purpose", "channel"]].tolist() == ["medium", "weak", "useless"]
    assert table.missing["income"] == pytest.approx(loans.income.isna().mean())
    assert (table.trend["utilisation"], "protected" in table.note["sex"]) == ("rising", True)


def test_screen_and_one_features_bins_on_the_command_line(folder, card):
    rows = list(csv.DictReader(io.StringIO(run("screen", "loans.csv", "--target", "bad", "--format", "csv").stdout)))
    assert (rows[0]["column"], rows[0]["band"]) == ("age", "medium")
    assert re.search(r"income +0\.2\d\d +medium +7\.3% +falling", run("screen", "loans.csv", "--target", "bad").stdout)
    shown = run("show", "card.json", "--feature", "AGE").stdout
    assert all(bin.label in shown for bin in card.features[0].bins)
    assert "income" not in shown
    assert "dropped, because it is weak" in refusal("show", "card.json", "--feature", "channel")
