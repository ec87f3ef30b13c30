"""Kinds of fault that scorecard tools are known for, each with its right value."""

import math

import numpy as np
import pandas as pd
import pytest
from helpers import AWKWARD_NAMES, AWKWARD_TEXTS, card_of, dropped, number_feature, only_bin, outcomes, rules

import sqlscore
from sqlscore import Scale, SqlscoreWarning
from sqlscore.card.table import to_csv
from sqlscore.stats.distribution import Distribution


def points(card, values):
    (feature,) = card.features
    return (sqlscore.score(card, pd.DataFrame({feature.name: values})).score - card.base_points).tolist()


def test_missing_values_score_as_in_the_table():
    card = sqlscore.fit(outcomes("income", (1000, 10, 30), (5000, 60, 10), (None, 30, 10)), "bad")
    missing = only_bin(card, "missing")
    assert missing.woe == pytest.approx(math.log(1.5))
    assert card.features[0].coefficient.value == pytest.approx(-1)
    assert points(card, [None, 1000])[0] == missing.points == 12


def test_a_missing_bin_is_never_merged():
    card = sqlscore.fit(outcomes("tenure", (1, 20, 20), (9, 50, 10), (None, 10, 10)), "bad")
    assert (only_bin(card, "missing").rows, only_bin(card, "missing").woe) == (20, pytest.approx(-math.log(2)))


def test_a_special_code_never_falls_into_a_range():
    frame = outcomes("x", (-5, 60, 10), (0, 20, 40), (0.0001, 50, 20), (5, 40, 30), (None, 30, 10))
    card = sqlscore.fit(frame, "bad", feature={"x": {"special": [0]}})
    special = only_bin(card, "value")
    assert special.rows == 60
    assert [points(card, [value])[0] for value in (0, 0.0, -0.0, "0")] == [special.points] * 4


def test_only_specials_and_nulls():
    card = sqlscore.fit(outcomes("x", (-7, 30, 10), (None, 30, 30)), "bad")
    assert [bin.rows for bin in card.features[0].bins] == [40, 60, 0]
    with pytest.warns(SqlscoreWarning, match="1 of 3 rows"):
        assert points(card, [-7, None, 12]) == [20, -12, 0]


@pytest.mark.parametrize("groups", [[(0, 80, 20), (1, 60, 40)], [(0, 4000, 400), (1, 15, 25)]])
def test_a_flag_keeps_two_bins(groups):
    assert len(sqlscore.fit(outcomes("flag", *groups), "bad").features[0].of_kind("range")) == 2


def test_unseen_is_not_missing():
    card = sqlscore.fit(outcomes("channel", ("web", 40, 30), ("branch", 60, 10), (None, 10, 20)), "bad")
    with pytest.warns(SqlscoreWarning, match=r"1 of 3 rows .* channel \(1\)"):
        assert points(card, ["kiosk", None, " "]) == [0, *[only_bin(card, "missing").points] * 2]
    assert only_bin(card, "missing").points < 0


def test_the_printed_cut_is_the_applied_cut():
    card = card_of(number_feature("x", [0.304], [1, 2]))
    assert points(card, [0.30, 0.303, 0.304]) == [1, 1, 2]
    assert '"[0.304, inf)"' in to_csv(card)


def test_infinity_and_nan():
    frame = outcomes("x", (-math.inf, 5, 0), (1, 60, 10), (2, 30, 30), (math.inf, 0, 5), (math.nan, 10, 20))
    card = sqlscore.fit(frame, "bad")
    low, high, missing = card.features[0].bins
    assert (low.rows, high.rows, missing.rows) == (75, 65, 30)
    assert points(card, [-math.inf, math.inf, math.nan]) == [low.points, high.points, missing.points]


def test_weights_count_like_repeated_rows():
    frame = pd.DataFrame([("A", 0, 9), ("A", 1, 1), ("B", 0, 1), ("B", 1, 9)] * 10, columns=["x", "bad", "w"])
    card = sqlscore.fit(frame, "bad", weight="w")
    assert {bin.label: round(bin.woe, 4) for bin in card.features[0].of_kind("value")} == {"A": 2.1972, "B": -2.1972}
    assert (card.training.auc, card.training.ks) == pytest.approx((0.9, 0.8))


def test_one_row_scores_as_in_a_batch(tmp_path):
    rng = np.random.default_rng(0)
    cells = {"code": ["07", "7", "12"], "flag": ["True", "False", ""], "amount": ["1", "2.5", ""]}
    picks = rng.integers(0, 3, (3, 3000))
    frame = pd.DataFrame(
        {name: np.array(texts)[pick] for (name, texts), pick in zip(cells.items(), picks, strict=True)}
    )
    frame = frame.assign(bad=(rng.random(3000) < 0.1 + picks.sum(axis=0) / 9).astype(int))
    frame.to_csv(tmp_path / "all.csv", index=False)
    card = sqlscore.fit(tmp_path / "all.csv", "bad")
    assert {each.name: each.type for each in card.features} == {"code": "text", "flag": "boolean", "amount": "number"}
    batch = sqlscore.score(card, tmp_path / "all.csv").score
    for row in frame.drop_duplicates(list(cells)).index:
        frame.loc[[row]].to_csv(tmp_path / "one.csv", index=False)
        assert sqlscore.score(card, tmp_path / "one.csv").score.tolist() == [batch[row]]


@pytest.mark.parametrize(
    ("values", "dtypes"),
    [
        (["a", "b"], [object, pd.Series(["a"]).dtype, "string", "category", "string[pyarrow]"]),
        ([1, 5], [float, "Int64", "Float32", "int16[pyarrow]", object, "float16"]),
        ([True, False], [object, "boolean", "bool[pyarrow]"]),
    ],
)
def test_dtypes_change_nothing(values, dtypes):
    frame = outcomes("x", (values[0], 60, 10), (values[1], 30, 30), (None, 10, 20))
    cards = [sqlscore.fit(frame.astype({"x": dtype}), "bad") for dtype in dtypes]
    assert all(rules(card) == rules(cards[0]) for card in cards)
    missing = only_bin(cards[0], "missing").points
    assert points(cards[0], pd.Series([None, np.nan, pd.NA, values[0]], dtype=object))[:3] == [missing] * 3
    assert [points(cards[0], [value])[0] for value in (None, np.nan, pd.NA)] == [missing] * 3


def test_codes_are_not_quantities():
    frame = outcomes("branch", (10, 60, 10), (20, 30, 30), (30, 60, 10)).astype({"branch": "category"})
    card = sqlscore.fit(frame, "bad")
    assert [bin.values for bin in card.features[0].of_kind("value")] == [(20,), (10, 30)]
    with pytest.warns(SqlscoreWarning):
        assert points(card, [15]) == [0]
    card = sqlscore.fit(outcomes("code", ("07", 60, 10), ("7", 30, 30)), "bad")
    assert len(set(points(card, ["07", "7"]))) == 2
    with pytest.raises(sqlscore.SqlscoreError, match="the card expects text"):
        points(card, [7])


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_text_stays_text_through_fit_save_and_score(name, tmp_path):
    frame = outcomes(name, *((text, 60, 10 + 40 * (place % 2)) for place, text in enumerate(AWKWARD_TEXTS)))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    sqlscore.fit(frame, "bad").save(tmp_path / "card.json")
    card = sqlscore.load(tmp_path / "card.json")
    risky, safe = card.features[0].of_kind("value")
    assert (sorted(safe.values), sorted(risky.values)) == (sorted(AWKWARD_TEXTS[::2]), sorted(AWKWARD_TEXTS[1::2]))
    scores = sqlscore.score(card, tmp_path / "rows.csv").score - card.base_points
    assert scores.tolist() == [safe.points if text in safe.values else risky.points for text in frame[name]]
    assert "<b>" not in card._repr_html_()
    assert ", =1+1," in to_csv(card)


def test_scores_come_back_on_the_frames_index(card, loans):
    scored = sqlscore.score(card, loans.loc[55:50:-1])
    assert scored.index.tolist() == [55, 54, 53, 52, 51, 50]
    pd.testing.assert_frame_equal(scored, sqlscore.score(card, loans).loc[55:50:-1])


def test_the_scale_survives_a_reload(loans, tmp_path):
    card = sqlscore.fit(loans, "bad", scale=Scale(500, 20, 40), output=tmp_path / "card.json")
    assert card.scale.score(40) == sqlscore.load(tmp_path / "card.json").scale.score(40) == pytest.approx(540)


@pytest.mark.parametrize("bads", [[1, 1, 0, 0], [0, 1, 0, 1]])
def test_ties_do_not_depend_on_order(bads):
    scores = Distribution.of([600] * 4, 1 - np.array(bads), bads)
    assert (scores.ks, scores.auc, len(scores.bands())) == (0, 0.5, 1)


def test_a_pure_bin_gets_finite_points():
    card = sqlscore.fit(outcomes("x", ("pure", 50, 0), ("mixed", 100, 25), ("poor", 50, 50)), "bad")
    pure = card.features[0].of_kind("value")[-1]
    assert pure.woe == pytest.approx(math.log((50 + 0.5 * 200 / 75) / 200 / (0.5 / 75)))
    assert 0 < pure.points < 200


def test_a_row_number_in_a_sorted_file_is_no_feature(loans):
    frame = loans.sort_values("bad").assign(n=range(len(loans)))
    assert dropped(sqlscore.fit(frame, "bad"))["n"] == "identifier"
