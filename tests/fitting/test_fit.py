import math
from collections import Counter

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import reference
from fits import with_risk
from helpers import PUBLIC, PUBLIC_SETS, dropped, needs_public_data, only_bin, outcomes, public_frame, rules

import sqlscore
from sqlscore import SqlscoreError
from sqlscore.card.table import to_csv


def assert_counts_match_the_table(card, frame, bad):
    for feature, lines in zip(card.features, reference.lines_of(to_csv(card), frame).values(), strict=True):
        found = Counter((int(line["group"]), is_bad) for line, is_bad in zip(lines, bad, strict=True))
        assert [(bin.goods, bin.bads) for bin in feature.bins] == [
            (found[group, 0], found[group, 1]) for group in range(1, len(feature.bins) + 1)
        ]


@needs_public_data
@pytest.mark.parametrize("file", PUBLIC_SETS)
def test_public_files_fit_and_score_as_they_are(file, tmp_path):
    target, bad, not_a_feature = PUBLIC_SETS[file]
    clean = public_frame(file)
    clean.to_parquet(tmp_path / "twin.parquet")
    card = sqlscore.fit(PUBLIC / file, target, bad=bad)
    assert rules(card) == rules(sqlscore.fit(tmp_path / "twin.parquet", target, bad=bad))
    assert not_a_feature in (None, *dropped(card))
    assert sqlscore.score(card, PUBLIC / file).score.tolist() == reference.scores(to_csv(card), clean)
    assert_counts_match_the_table(card, clean, clean[target] == (bad or 1))


def test_counts_are_what_the_sql_finds(card, loans):
    assert_counts_match_the_table(card, loans, loans.bad)
    scored = sqlscore.score(card, loans, points=True)
    for feature in card.features:
        expected = Counter()
        for bin in feature.bins:
            expected[bin.points] += bin.rows
        assert Counter(scored[f"points_{feature.name}"]) == expected


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_order_of_rows_and_columns_and_the_threads_change_nothing(loans, weight):
    loans["w"] = np.random.default_rng(0).gamma(2, 0.37, len(loans))
    shuffled = loans.sample(frac=1, random_state=7)[loans.columns[::-1]]
    first, second = (sqlscore.fit(rows, "bad", weight=weight, threads=n) for rows, n in ((loans, 1), (shuffled, 4)))
    assert rules(first) == rules(second)


@pytest.mark.parametrize("kind", [lambda rows: rows, pl.from_pandas, pa.Table.from_pandas, duckdb.from_df])
def test_every_kind_of_frame_gives_the_card_of_the_file(card, loans, kind):
    assert rules(sqlscore.fit(kind(loans), "bad")) == rules(card)


def test_the_default_drops(loans):
    rng = np.random.default_rng(0)
    extra = {
        "constant": 1,
        "empty": None,
        "serial": rng.permutation(len(loans)) * 3,
        "reference": [f"A{n}" for n in range(len(loans))],
        "opened": loans.applied_on.map(str),
        "opened_number": [int(day.strftime("%Y%m%d")) for day in loans.applied_on],
        "opened_on": [day.toordinal() - 693594 for day in loans.applied_on],
        "utilisation_percent": loans.utilisation * 100,
        "written_off": loans.bad ^ (rng.random(len(loans)) < 0.002),
        "tags": [[1]] * len(loans),
    }
    assert dropped(sqlscore.fit(loans.assign(**extra), "bad")) == {
        **dict.fromkeys(["constant", "empty"], "constant"),
        **dict.fromkeys(["loan_id", "serial", "reference"], "identifier"),
        **dict.fromkeys(["applied_on", "opened", "opened_number", "opened_on"], "date"),
        **{"sex": "protected", "channel": "weak", "utilisation_percent": "correlated"},
        **{"written_off": "leakage", "tags": "type"},
    }


@pytest.mark.parametrize(
    ("name", "is_protected"),
    [
        *((name, True) for name in ["SEX", "CODE_GENDER", "applicantRace", "is_married", "MaritalStatus", "religion"]),
        *((name, True) for name in ["Nationality", "ethnic group", "sex1", "性别", "MARRIAGE", "is_female"]),
        *((name, False) for name in ["essex", "grace_days", "trace_count", "paid", "terrace", "sextile"]),
    ],
)
def test_protected_names(loans, name, is_protected):
    loans = loans[["utilisation", "housing", "bad"]].rename(columns={"housing": name})
    assert (name in dropped(sqlscore.fit(loans, "bad"))) == is_protected
    assert [feature.name for feature in sqlscore.fit(loans, "bad", features=[name]).features] == [name]


def test_a_feature_stronger_than_any_bureau_score_is_kept_and_flagged():
    assert not sqlscore.fit(outcomes("x", (1, 90, 10), (2, 30, 70)), "bad").warnings
    card = sqlscore.fit(outcomes("x", (1, 95, 5), (2, 10, 90)), "bad")
    assert "Possible leakage" in card.warnings[0]


def test_roles_are_remembered_and_never_features(loans):
    card = sqlscore.fit(loans, "BAD", weight="utilisation", key="age", date="applied_on", exclude=["housing"])
    assert (card.roles.target.column, card.roles.weight, card.roles.key, card.roles.date) == (
        "bad",
        "utilisation",
        "age",
        "applied_on",
    )
    assert not {"utilisation", "age", "housing"} & {feature.name for feature in card.features}
    with pytest.raises(SqlscoreError, match="'bad' is the target"):
        sqlscore.fit(loans, "bad", features=["bad", "age"])


@pytest.mark.parametrize(("sign", "trend"), [(1, "valley"), (-1, "peak")])
def test_a_turn_is_found_unless_monotone(sign, trend):
    x = np.random.default_rng(1).uniform(-2, 3, 8000)
    frame = with_risk(x, sign * (0.4 * x**2 - 1))
    assert sqlscore.fit(frame, "bad").features[0].trend == trend
    rates = [bin.bad_rate for bin in sqlscore.fit(frame, "bad", monotone=True).features[0].of_kind("range")]
    assert rates == sorted(rates, reverse=sign < 0)


@pytest.mark.parametrize("codes", [[-9], [-1], [99999999], [-9, -8, -7], [999], [-999, 9999], [996, 998], [123456]])
def test_special_values_get_bins_of_their_own_even_at_their_neighbours_risk(codes):
    rng = np.random.default_rng(2)
    ordinary = rng.integers(0, 200, 5000)
    x = np.where(rng.random(5000) < 0.05, rng.choice(codes, 5000), ordinary)
    (feature,) = sqlscore.fit(with_risk(x, np.clip(x, 0, 200) / 80 - 2), "bad").features
    assert [bin.values for bin in feature.of_kind("value")] == [(code,) for code in codes]


@pytest.mark.parametrize("values", [range(-2, 9), range(18, 100), [12, 24, 36, 48, 60, 84], [0, 1, 2], range(-50, 50)])
def test_ordinary_values_are_not_taken_for_special_values(values):
    x = np.random.default_rng(2).choice(values, 5000)
    assert not sqlscore.fit(with_risk(x, (x - x.mean()) / x.std()), "bad").features[0].values


@pytest.mark.parametrize(("offset", "unit"), [(1000, 0.01), (10**12, 1), (-(10**6), 0.5), (0, 1e-30), (0, 1e30)])
def test_close_values_are_told_apart(offset, unit):
    steps = np.random.default_rng(3).integers(1, 100, 4000)
    frame = with_risk(offset + steps * unit, np.where(steps < 40, 1, -2))
    (feature,) = sqlscore.fit(frame, "bad", max_bins=2).features
    assert feature.bins[0].rows == (steps < 40).sum()


def test_a_noisy_feature_with_many_categories_is_not_believed(loans):
    loans["postcode"] = [f"P{code}" for code in np.random.default_rng(4).integers(0, 400, len(loans))]
    assert dropped(sqlscore.fit(loans, "bad"))["postcode"] == "weak"


def test_a_small_missing_bin_keeps_its_line_with_neutral_points():
    card = sqlscore.fit(outcomes("x", (1, 90, 10), (2, 50, 50), (None, 0, 3)), "bad")
    assert (only_bin(card, "missing").rows, only_bin(card, "missing").points) == (3, 0)


def test_targets_with_more_values(loans):
    loans["status"] = np.where(loans.pop("bad"), "Default", "paid")
    loans.loc[:99, "status"], loans.loc[100:109, "status"], loans.loc[110:119, "status"] = "pending", None, "PAID "
    with pytest.raises(SqlscoreError, match=r"'paid' \(5,.*'Default' .*'pending' \(100\).*`bad`.*`good`"):
        sqlscore.fit(loans, "status")
    with pytest.raises(SqlscoreError, match="`good`"):
        sqlscore.fit(loans, "status", bad="default")
    with pytest.raises(SqlscoreError, match="Did you mean 'Default'"):
        sqlscore.fit(loans, "status", bad="defualt", good="paid")
    with pytest.raises(SqlscoreError, match="different"):
        sqlscore.fit(loans, "status", bad="paid", good="paid")
    card = sqlscore.fit(loans, "status", bad="default", good="paid")
    assert card.training.left_out == {"no target": 10, "target is pending": 100}
    assert rules(card) == rules(sqlscore.fit(loans[110:], "status", bad="default"))


@pytest.mark.parametrize(
    ("bad", "good", "options"),
    [(True, False, {}), (1.0, 0.0, {}), (2, 1, {"bad": "2"}), (0, 1, {"bad": 0}), ("1", "0", {})],
)
def test_spellings_of_a_target(card, loans, bad, good, options):
    assert rules(sqlscore.fit(loans.assign(bad=np.where(loans.bad, bad, good)), "bad", **options)) == rules(card)


@pytest.mark.parametrize("weight", [-1, None, math.inf])
def test_a_faulty_weight_is_an_error(loans, weight):
    loans["w"] = 1.0
    loans.loc[5, "w"] = weight
    with pytest.raises(SqlscoreError, match="'w' is missing, negative or infinite in 1 row"):
        sqlscore.fit(loans, "bad", weight="w")


def test_where_filters_any_source(loans, folder):
    condition = "age >= 30 AND (applied_on < DATE '2024-10-01' OR housing = 'own')"
    chosen = loans[(loans.age >= 30) & ((loans.applied_on.map(str) < "2024-10") | (loans.housing == "own"))]
    for source in (loans, "loans.csv"):
        assert rules(sqlscore.fit(source, "bad", where=condition)) == rules(sqlscore.fit(chosen, "bad"))


@pytest.mark.parametrize(("codes", "stray"), [([-9], -99), ([999998, 999999], 50)])
def test_special_values_are_found_behind_a_stray_row_and_within_one_group(codes, stray):
    rng = np.random.default_rng(2)
    x = np.r_[stray, rng.integers(0, 100, 6000), np.repeat(codes, 45)]
    x = np.r_[x, np.repeat(codes, 200 * (len(codes) == 1))]
    assert sqlscore.fit(with_risk(x, np.clip(x, 0, 100) / 40 - 2), "bad").features[0].values == codes


def test_columns_of_unusual_types_are_passed_over(card, loans):
    banded = loans.assign(band=pd.cut(loans.age, 3))
    wide = pl.from_pandas(loans).with_columns(huge=pl.lit(1, pl.Int128))
    for frame in (banded, wide):
        assert list(sqlscore.score(card, frame)["score"]) == sqlscore.score(card, loans).score.tolist()
    assert "(17.938, 38.667]" in sqlscore.fit(banded, "bad", features=["band"]).features[0].values
