import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from fits import woe_matrix
from helpers import dropped, make_loans, outcomes, rules
from sklearn.metrics import roc_auc_score, roc_curve

import sqlscore


def assert_same_estimates(card, model):
    ours = [card.development.intercept, *(feature.coefficient for feature in card.features)]
    assert [each.value for each in ours] == pytest.approx(model.params.tolist(), abs=1e-6)
    assert [each.standard_error for each in ours] == pytest.approx(model.bse.tolist(), abs=1e-6)
    assert [each.p_value for each in ours] == pytest.approx(model.pvalues.tolist(), abs=1e-6)


@pytest.mark.parametrize("rows", [600, 6000, 200_000])
def test_estimates_agree_with_statsmodels(rows):
    frame = make_loans(rows, seed=3)
    card = sqlscore.fit(frame, "bad")
    assert_same_estimates(card, sm.Logit(frame.bad, woe_matrix(card, frame)).fit(disp=0, tol=1e-12))


@pytest.mark.parametrize("frequencies", [False, True])
def test_weighted_estimates_agree_with_statsmodels(loans, frequencies):
    loans["w"] = np.random.default_rng(0).integers(1, 6, len(loans))
    card = sqlscore.fit(loans, "bad", weight="w", frequency_weights=frequencies)
    weights = loans.w if frequencies else loans.w * loans.w.sum() / (loans.w**2).sum()
    model = sm.GLM(loans.bad, woe_matrix(card, loans), sm.families.Binomial(), freq_weights=weights).fit(tol=1e-13)
    assert_same_estimates(card, model)
    assert card.training.effective_rows == pytest.approx(weights.sum())


def test_frequency_weights_give_the_card_of_repeated_rows(loans):
    loans = loans.drop(columns="loan_id").assign(w=np.random.default_rng(0).integers(0, 4, len(loans)))
    repeated = sqlscore.fit(loans.loc[loans.index.repeat(loans.w)].drop(columns="w"), "bad")
    weighted = sqlscore.fit(loans, "bad", weight="w", frequency_weights=True)
    assert rules(weighted) == rules(repeated)
    assert (weighted.training.auc, weighted.training.ks) == (repeated.training.auc, repeated.training.ks)
    assert weighted.training.left_out == {"weight is 0": (loans.w == 0).sum()}


def test_points_follow_the_documented_arithmetic(card):
    assert card.base_points == round(487.1229 - 28.8539 * card.development.intercept.value)
    for feature in card.features:
        for bin in feature.bins:
            assert bin.points == round(-28.8539 * feature.coefficient.value * bin.woe)
            if bin.rows:
                shares = bin.goods / card.training.goods, bin.bads / card.training.bads
                assert bin.woe == pytest.approx(np.log(shares[0] / shares[1]))
    assert [card.scale.score(odds) for odds in (25, 50, 100)] == pytest.approx([580, 600, 620])


def test_training_figures_and_bands_describe_the_scores(card, loans):
    scored = sqlscore.score(card, loans)
    false, true, _ = roc_curve(loans.bad, -scored.score)
    assert card.training.auc == pytest.approx(roc_auc_score(loans.bad, -scored.score), abs=1e-9)
    assert card.training.ks == pytest.approx(max(true - false), abs=1e-9)
    by_band = loans.bad.groupby(np.digitize(scored.score, [band.lower for band in card.bands[1:]]))
    assert [(band.rows, band.bads) for band in card.bands] == list(zip(by_band.size(), by_band.sum(), strict=True))
    assert len(card.bands) == 10
    assert all(500 < band.rows < 700 for band in card.bands)
    assert scored.probability.mean() == pytest.approx(loans.bad.mean(), abs=0.005)


def test_separation_gives_finite_points_and_says_so():
    card = sqlscore.fit(outcomes("leak", ("a", 100, 0), ("b", 0, 100)), "bad", features=["leak"])
    assert 200 < card.score_range[0] < card.score_range[1] < 800
    assert any("ridge" in warning for warning in card.warnings)


def test_a_wrong_sign_is_dropped():
    rng = np.random.default_rng(0)
    cause = rng.standard_normal(20_000)
    echo = 0.75 * cause + 0.66 * rng.standard_normal(len(cause))
    bad = rng.random(len(cause)) < 1 / (1 + np.exp(1.5 - 1.5 * cause + 0.5 * echo))
    card = sqlscore.fit(pd.DataFrame({"cause": cause, "echo": echo, "bad": bad}), "bad")
    assert dropped(card) == {"echo": "wrong sign"}


def test_past_the_row_limit_the_regression_is_sampled_but_the_counts_are_not(tmp_path):
    frame = make_loans(60_000, seed=5)
    sampled = sqlscore.fit(frame, "bad", regression_rows=20_000)
    sqlscore.to_config(sampled, tmp_path / "same_bins.toml")
    whole = sqlscore.fit(frame, config=tmp_path / "same_bins.toml", regression_rows=60_000)
    sample = sampled.training.regression_sample
    assert whole.training.regression_sample is None
    assert sample.share_of_bads == 1
    assert 15_000 < sample.rows < 21_000
    for ours, exact in zip(sampled.features, whole.features, strict=True):
        assert [(bin.label, bin.rows, bin.bads) for bin in ours.bins] == [(b.label, b.rows, b.bads) for b in exact.bins]
        assert exact.coefficient.standard_error < ours.coefficient.standard_error
        assert abs(ours.coefficient.value - exact.coefficient.value) < 2 * ours.coefficient.standard_error
    assert sum(band.rows for band in sampled.bands) == 60_000
    assert sampled.training.auc == pytest.approx(roc_auc_score(frame.bad, -sqlscore.score(sampled, frame).score))
    assert rules(sqlscore.fit(frame.sample(frac=1, random_state=1), "bad", regression_rows=20_000)) == rules(sampled)
