"""From log-odds to the points that are printed."""

import math

import numpy as np
import pandas as pd
import pytest
from helpers import make_loans, outcomes, run

import sqlscore

ODDS = outcomes("x", ("100:1", 4000, 40), ("50:1", 2000, 40), ("25:1", 1000, 40))
EACH = pd.DataFrame({"x": ["100:1", "50:1", "25:1"]})


def test_the_worked_figures():
    card = sqlscore.fit(ODDS, "bad")
    assert (round(card.scale.factor, 4), round(card.scale.offset, 4)) == (28.8539, 487.1229)
    assert sqlscore.score(card, EACH).score.tolist() == [620, 600, 580]


@pytest.mark.parametrize(
    ("options", "meaning"),
    [
        ({"scale": "consumer"}, (500, 20, 15)),
        ({"scale": "card"}, (650, 30, 25)),
        ({"scale": "card", "pdo": 50}, (650, 30, 50)),
        ({"scale": {"base_score": 500, "odds": 20, "pdo": 40}}, (500, 20, 40)),
        ({"base_score": 0, "odds": 1}, (0, 1, 20)),
    ],
)
def test_presets_and_any_other_scale(options, meaning):
    base, odds, pdo = meaning
    expected = [base + pdo * math.log2(each / odds) for each in (100, 50, 25)]
    assert sqlscore.score(sqlscore.fit(ODDS, "bad", **options), EACH).score.tolist() == pytest.approx(expected, abs=1)


def test_a_layout_moves_points_but_no_score_or_reason(loans, card):
    spread, nonnegative = (sqlscore.fit(loans, "bad", layout=layout) for layout in ("spread", "nonnegative"))
    assert spread.base_points == 0
    assert {min(bin.points for bin in feature.bins) for feature in nonnegative.features} == {0}
    for each in (spread, nonnegative):
        assert sqlscore.score(each, loans, reasons=2).equals(sqlscore.score(card, loans, reasons=2))


def test_clamping(loans, card):
    clamped = sqlscore.fit(loans, "bad", clamp=[520, 580])
    scores = sqlscore.score(clamped, loans).score
    assert scores.tolist() == sqlscore.score(card, loans).score.clip(520, 580).tolist()
    assert clamped.bands[0].rows == (scores < clamped.bands[1].lower).sum()
    wide = {"pdo": 90}
    assert any("outside" in warning for warning in sqlscore.fit(loans, "bad", **wide).warnings)
    assert sqlscore.fit(loans, "bad", clamp=True, **wide).score_range[0] == 300


@pytest.mark.parametrize("method", ["woe", "joint"])
def test_the_true_bad_rate_undoes_oversampling(method):
    everyone = make_loans(40_000, seed=2)
    oversampled = everyone[(everyone.bad == 1) | (everyone.loan_id % 6 == 0)]
    rates = (None, everyone.bad.mean())
    naive, card = (sqlscore.fit(oversampled, "bad", method=method, true_bad_rate=rate) for rate in rates)
    scored = sqlscore.score(card, everyone)
    assert card.features == naive.features
    assert card.base_points - naive.base_points == pytest.approx(28.8539 * math.log(6), abs=1.5)
    # The goods that were left out differ from those drawn by chance, so the drawn ones stand in for them.
    weights = np.where(oversampled.bad, 1, (everyone.bad == 0).sum() / (oversampled.bad == 0).sum())
    expected = np.average(scored.probability[oversampled.index], weights=weights)
    assert expected == pytest.approx(everyone.bad.mean(), abs=0.003)
    shares = np.bincount(np.digitize(scored.score, [band.lower for band in card.bands[1:]])) / len(everyone)
    assert np.divide(card.development.baseline.bands, sum(card.development.baseline.bands)) == pytest.approx(
        shares, abs=0.012
    )


def test_the_scale_on_the_command_line(folder):
    scale = ["--base-score", 500, "--odds", 20, "--pdo", 40, "--layout", "spread"]
    run("fit", "loans.csv", "--target", "bad", *scale, "-o", "new.json")
    card = sqlscore.load("new.json")
    assert (card.scale.score(40), card.base_points) == (pytest.approx(540), 0)
