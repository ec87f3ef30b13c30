"""Oversampled files and weighted samples give the figures of the population."""

import numpy as np
import pandas as pd
import pytest
from helpers import card_of, make_loans, number_feature

import sqlscore
from sqlscore import SqlscoreError, SqlscoreWarning
from sqlscore.card.roles import Target


def balanced(rows):
    return pd.concat([rows[rows.bad == 1], rows[rows.bad == 0][: rows.bad.sum()]], ignore_index=True)


@pytest.fixture(scope="module")
def sampled():
    real, later = make_loans(12_000, seed=1), make_loans(8000, seed=2)
    file = balanced(real)
    return sqlscore.fit(file, "bad", key="loan_id", true_bad_rate=0.12), file, later


@pytest.mark.parametrize("is_holdout", [False, True])
def test_an_oversampled_file_is_weighted_back(engine, sampled, is_holdout):
    card, file, later = sampled
    rows = balanced(later) if is_holdout else file
    engine.load("book", rows)
    weights, scores = np.where(rows.bad, 0.12 / 0.88, 1), sqlscore.score(card, rows).score
    with pytest.warns(SqlscoreWarning, match="oversampled"):
        found = sqlscore.cutoff(card, "book", db=engine.db, max_bad_rate=0.1)
        calibrated = sqlscore.calibrate(card, "book", db=engine.db)
        watched = sqlscore.monitor(card, "book", db=engine.db)
        compared = sqlscore.compare(card, calibrated.card, "book", db=engine.db, approval_rate=1)
        reset = sqlscore.baseline(card, "book", db=engine.db)
        again = sqlscore.evaluate(calibrated.card, rows)
    assert found.approval_rate == pytest.approx(np.average(scores >= found.cutoff, weights=weights))
    assert found.approval_rate > 0.8
    assert calibrated.expected_after == pytest.approx(0.12, abs=0.002)
    assert [again.bad_rate, *compared.cards.bad_rate] == pytest.approx([0.12] * 3)
    assert sum(reset.development.baseline.bands) == pytest.approx(weights.sum())
    assert (watched.alerts, watched.status) == ([], "Partly judged" if is_holdout else "OK")


def test_real_rows_are_never_weighted_into_an_all_clear(sampled):
    card, _, later = sampled
    assert sqlscore.evaluate(card, later).bad_rate == pytest.approx(later.bad.mean())
    chance, draws = sqlscore.score(card, later).probability, np.random.default_rng(0).random(len(later))

    def risen(factor):
        return later.assign(bad=(draws < chance * factor / (chance * factor + 1 - chance)).astype(int))

    assert sqlscore.monitor(card, risen(3.5)).status == "Alert"
    with pytest.raises(SqlscoreError, match="`oversampled=False`"):
        sqlscore.monitor(card, risen(0.88 / 0.12))
    assert sqlscore.monitor(card, risen(0.88 / 0.12), oversampled=False).status == "Alert"


@pytest.mark.parametrize("thinned", [0, 1])
def test_intervals_and_tests_hold_with_one_class_sampled(thinned):
    card = card_of(number_feature("x", [1, 2], [0, 25, 50]), base=520, target=Target("bad", "number", (1,), (0,)))
    chances = np.array([card.scale.bad_probability(520 + 25 * x) for x in range(3)])
    rng, shape = np.random.default_rng(0), (400, 3)
    bads = rng.binomial(4000, chances, shape)
    counts = np.array([4000 - bads, bads])
    counts[thinned] = rng.binomial(counts[thinned], 0.1)
    bad, sample, x = (np.repeat(each.ravel(), counts.ravel()) for each in np.indices(counts.shape))
    rows = pd.DataFrame({"x": x, "bad": bad, "sample": sample.astype(str), "w": np.where(bad == thinned, 10, 1)})
    segments = sqlscore.evaluate(card, rows, weight="w", by="sample").segments
    covered = [each.bad_rate_low.le(chances) & each.bad_rate_high.ge(chances) for each in segments.bands]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)
    assert (segments.p_value < 0.05).mean() == pytest.approx(0.05, abs=0.03)
