"""The default bins are few, distinct and round."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from fits import cuts, points, with_risk
from helpers import make_loans, rules

import sqlscore

YEARS = ["< 1 year", "1 year", *(f"{years} years" for years in range(2, 10)), "10+ years"]
GRADES = ["copper", "bronze", "silver", "gold", "amber", "jade"]


@pytest.mark.parametrize("rows", [1500, 30_000])
@pytest.mark.parametrize("seed", range(3))
def test_neighbours_differ_and_cuts_are_round(rows, seed):
    for feature in sqlscore.fit(make_loans(rows, seed=seed), "bad").features:
        assert all(left.points != right.points for left, right in pairwise(feature.ordinary_bins))
        assert all(float(f"{cut:.3g}") == cut for cut in cuts(feature))


def test_a_steady_risk_gets_no_turn_and_a_real_turn_is_found():
    x = np.random.default_rng(0).integers(18, 80, 2000)
    steady = [sqlscore.fit(with_risk(x, -0.5 - x / 35, seed), "bad").features[0].trend for seed in range(1, 21)]
    turning = [
        sqlscore.fit(with_risk(x, ((x - 45) / 22) ** 2 - 2.5, seed), "bad").features[0].trend for seed in range(1, 6)
    ]
    assert (set(steady), set(turning)) == ({"falling"}, {"valley"})


def test_a_bin_without_bads_does_not_tower_over_its_neighbours():
    x = np.arange(3000) % 100
    frame = with_risk(x, -2 - x / 80)
    frame.loc[frame.x >= 98, "bad"] = False
    *_, before, last = points(sqlscore.fit(frame, "bad").features[0])
    assert last - before < 25


def test_a_cliff_is_cut_where_it_is():
    x = np.random.default_rng(1).integers(100, 900, 20_000)
    assert 437 in cuts(sqlscore.fit(with_risk(x, np.where(x < 437, 1, -3), 2), "bad").features[0])


def test_a_row_has_one_bin_however_its_number_is_stored(engine):
    x = np.random.default_rng(2).integers(0, 100, 20_000) / 100
    frame = with_risk(x, 4 * x - 4 + (x >= 0.7), 3)
    card = sqlscore.fit(frame, "bad")
    for index, type in enumerate(["REAL", "DOUBLE PRECISION", "NUMERIC(5, 2)"]):
        engine.load(f"stored_{index}", frame, x=type)
        scored = engine.score(card, f"stored_{index}", keep=["bad"])
        assert sorted(scored.score) == sorted(sqlscore.score(card, frame).score)
        counted = sqlscore.fit(f"stored_{index}", "bad", db=engine.db, feature={"x": {"cuts": cuts(card.features[0])}})
        assert [bin.rows for bin in counted.features[0].bins] == [bin.rows for bin in card.features[0].bins]


@pytest.mark.parametrize(("labels", "own"), [(YEARS, {}), (GRADES, {"order": GRADES})])
@pytest.mark.parametrize("seed", range(1, 4))
def test_ordered_categories_share_bins_with_their_neighbours_only(labels, own, seed):
    rank = np.random.default_rng(0).integers(0, len(labels), 4000)
    frame = with_risk(np.array(labels)[rank], -1.2 - rank / len(labels), seed)
    (feature,) = sqlscore.fit(frame, "bad", feature={"x": own}).features
    assert [value for bin in feature.ordinary_bins for value in bin.values] == labels


def test_the_order_of_columns_and_rows_does_not_matter_past_the_pilot():
    frame = make_loans(70_000, seed=1)
    shuffled = pd.DataFrame(frame.sample(frac=1, random_state=0)[frame.columns[::-1]])
    assert rules(sqlscore.fit(shuffled, "bad")) == rules(sqlscore.fit(frame, "bad"))
