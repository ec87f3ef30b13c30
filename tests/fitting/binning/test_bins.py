"""Each feature's own settings."""

import numpy as np
import pandas as pd
import pytest
import sqlglot
from fits import cuts, feature_of, fitted, names, points, with_risk
from helpers import dropped, outcomes, rules
from scipy.stats import chi2_contingency
from sklearn.isotonic import IsotonicRegression

import sqlscore
from sqlscore import SqlscoreError

METHODS = ["woe", "joint"]


@pytest.mark.parametrize("typed", [[0.304, 0.30450001, 0.7], [0.25], [-1, 0.1 + 0.2, 1, 10**6]])
def test_manual_cuts_come_back_as_typed_and_count_exactly(loans, typed, tmp_path):
    loans["utilisation"] += np.random.default_rng(0).integers(0, 2, len(loans)) * 0.0007
    sqlscore.fit(loans, "bad", feature={"utilisation": {"cuts": typed}}, output=tmp_path / "card.json")
    feature = feature_of(sqlscore.load(tmp_path / "card.json"), "utilisation")
    assert repr(cuts(feature)) == repr(typed)
    expected = loans.bad.groupby(pd.cut(loans.utilisation, [-np.inf, *typed, np.inf], right=False), observed=False)
    found = [(bin.rows, bin.bads) for bin in feature.of_kind("range")]
    assert found == list(zip(expected.size(), expected.sum(), strict=True))


def test_an_empty_manual_bin_scores_like_its_neighbour_and_reported(loans):
    card = sqlscore.fit(loans, "bad", feature={"age": {"cuts": [30, 200]}})
    assert points(card["age"])[-1] == points(card["age"])[-2] != 0
    assert any("too few" in warning and "[200, inf)" in warning for warning in card.warnings)


def test_manual_groups_come_back_and_the_rest_share_a_bin(loans):
    groups = [["Own", "mortgage", "boat"], ["rent"]]
    card = sqlscore.fit(loans, "bad", feature={"housing": {"groups": groups}})
    bins = feature_of(card, "housing").of_kind("value")
    assert [list(bin.values) for bin in bins] == [*groups, ["with parents"]]
    assert bins[0].rows == loans.housing.isin(["own", "mortgage"]).sum()
    assert any("no group lists" in warning and "with parents" in warning for warning in card.warnings)


def test_groups_make_numbers_codes(loans):
    feature = fitted(loans, "late_payments", groups=[[0], [1, 3]])
    assert [bin.values for bin in feature.bins[:2]] == [(0,), (1, 3)]
    assert feature.bins[-1].kind == "unseen"


def test_equal_frequency(loans):
    feature = fitted(loans, "utilisation", binning="equal_frequency", max_bins=5)
    assert cuts(feature) == pytest.approx(loans.utilisation.quantile([0.2, 0.4, 0.6, 0.8]).tolist(), abs=0.002)


def test_equal_width():
    x = np.random.default_rng(0).integers(0, 101, 5000)
    feature = fitted(with_risk(x, x / 50 - 2), "x", {"binning": "equal_width", "max_bins": 4})
    assert cuts(feature) == [25, 50, 75]


def test_chi_merge_leaves_neighbours_that_differ_significantly(loans):
    tables = [(bin.goods, bin.bads) for bin in fitted(loans, "income", binning="chi_merge").of_kind("range")]
    assert len(tables) > 2
    assert all(chi2_contingency(tables[at : at + 2], correction=False).pvalue < 0.05 for at in range(len(tables) - 1))
    steps = outcomes("x", (1, 900, 100), (2, 898, 102), (3, 700, 300), (4, 705, 295))
    assert cuts(fitted(steps, "x", binning="chi_merge")) == [3]


@pytest.mark.parametrize("binning", ["optimal", "equal_frequency", "equal_width", "chi_merge"])
@pytest.mark.parametrize("trend", ["rising", "falling", "valley"])
def test_a_forced_trend_holds_with_every_method(binning, trend):
    x = np.random.default_rng(1).uniform(-3, 3, 6000)
    feature = fitted(with_risk(x, 0.3 * x**2 - 2), "x", trend=trend, binning=binning)
    rises = np.diff([bin.bad_rate for bin in feature.of_kind("range")]) > 0
    assert feature.trend == trend
    assert rises.tolist() == sorted(rises)
    assert (rises[0], rises[-1]) == {"rising": (1, 1), "falling": (0, 0), "valley": (0, 1)}[trend]


def test_manual_cuts_against_a_forced_trend_stay_and_share_their_woe():
    frame = outcomes("x", (1, 90, 10), (2, 60, 40), (3, 150, 50), (4, 50, 50))
    feature = fitted(frame, "x", cuts=[2, 3, 4], trend="rising")
    rates = IsotonicRegression().fit(frame.x, frame.bad).predict([1, 2, 3, 4])
    assert cuts(feature) == [2, 3, 4]
    assert [bin.woe for bin in feature.bins[:4]] == pytest.approx(np.log((1 - rates) / rates * 150 / 350))
    assert fitted(frame, "x", cuts=[2, 3, 4]).trend is None


def test_the_number_and_size_of_bins_are_global_unless_a_feature_says_otherwise(loans):
    card = sqlscore.fit(loans, "bad", max_bins=3, feature={"age": {"max_bins": 5}})
    assert [len(feature_of(card, name).of_kind("range")) for name in ("age", "income")] == [5, 3]
    assert min(bin.rows for bin in fitted(loans, "age").of_kind("range")) < 600
    assert min(bin.rows for bin in fitted(loans, "age", min_bin_share=0.1).of_kind("range")) >= 600
    sized = fitted(loans, "age", {"min_bin_events": 150}).of_kind("range")
    assert min(max(bin.bads, bin.rows * loans.bad.mean()) for bin in sized) >= 150


def test_special_codes_can_be_stated_or_switched_off(loans):
    assert fitted(loans, "months_on_file").values == [-9]
    assert fitted(loans, "months_on_file", special=[]).values == []
    (bin,) = fitted(loans, "age", {"special": [40]}).of_kind("value")
    assert (bin.values, bin.rows) == ((40,), (loans.age == 40).sum())


def test_the_type_and_exact_matching(loans):
    assert fitted(loans, "late_payments", type="categorical").of_kind("range") == []
    loans["late_payments"] = loans.late_payments.astype("category")
    assert cuts(fitted(loans, "late_payments", type="numeric"))[:2] == [1, 2]
    cases = outcomes("x", ("a", 90, 10), ("A", 50, 50), ("b", 70, 30))
    assert sorted(fitted(cases, "x", exact=True).values) == ["A", "a", "b"]


def test_labels_rationales_and_reasons(loans):
    own = {"label": "Age", "rationale": "Settled people pay.", "reason": {"code": "R1", "text": "Too young"}}
    card = sqlscore.fit(loans, "bad", features=["age"], feature={"age": own | {"bin_reasons": {"18": {"code": "R2"}}}})
    assert (card.features[0].label, card.features[0].rationale) == ("Age", "Settled people pay.")
    scored = sqlscore.score(card, pd.DataFrame({"age": [18, 30]}), reasons=1)
    assert (scored.reason_1.tolist(), scored.reason_1_text[1]) == (["R2", "R1"], "Too young")


def test_forcing_in_and_out(loans):
    own = {"channel": {"force": "in"}, "sex": {"force": "in"}, "age": {"force": "out"}}
    card = sqlscore.fit(loans, "bad", feature=own, max_p_value=0.001, max_features=3, stepwise="backward")
    assert {"channel", "sex"} < set(names(card))
    assert (len(card.features), dropped(card)["age"]) == (3, "excluded")
    with pytest.raises(SqlscoreError, match="'flat' is forced in, but it is constant"):
        sqlscore.fit(loans.assign(flat=1), "bad", feature={"flat": {"force": "in"}})


def test_a_protected_column_is_never_fitted(loans):
    card = sqlscore.fit(loans, "bad", protected=["AGE"], feature={"housing": {"protected": True}})
    assert card.roles.protected == ("age", "housing")
    assert rules(card) == rules(sqlscore.fit(loans.drop(columns=["age", "housing"]), "bad"))
    with pytest.raises(SqlscoreError, match="cannot read 'age', which is protected"):
        sqlscore.fit(loans, "bad", protected=["age"], feature={"older": {"formula": "age + 1"}})


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("layout", ["base", "spread"])
def test_ages_from_62_score_no_less_than_any_other(method, layout):
    age = np.random.default_rng(0).integers(18, 90, 9000)
    frame, options = with_risk(age, 0.002 * (age - 45) ** 2 - 2.5), {"method": method, "layout": layout}
    ages = pd.DataFrame({"x": range(18, 100)})
    card = sqlscore.fit(frame, "bad", feature={"x": {"floor": {"from": 62}}}, **options)
    same_bins = sqlscore.fit(frame, "bad", feature={"x": {"cuts": cuts(card.features[0])}}, **options)
    free, floored = (sqlscore.score(each, ages).set_index("x").score for each in (same_bins, card))
    assert free.loc[62:].min() < free.loc[:61].max()
    assert floored.loc[62:].min() >= floored.loc[:61].max()
    assert floored.loc[:61].tolist() == free.loc[:61].tolist()


def test_a_floor_in_points(loans):
    feature = fitted(loans, "age", cuts=[25, 40], floor={"below": 25, "points": -5})
    assert points(feature) == [-5, *points(fitted(loans, "age", cuts=[25, 40]))[1:]]


@pytest.fixture
def channels():
    groups = ("web", 900, 100), ("branch", 800, 200), ("broker", 500, 500), (None, 890, 110)
    return outcomes("x", *groups)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("kind", "choice", "like"),
    [
        *(("missing", "worst", "broker"), ("missing", "similar", "web"), ("missing", {"bin": "Branch"}, "branch")),
        *(("unseen", "worst", "broker"), ("unseen", "similar", "branch"), ("unseen", {"bin": "web"}, "web")),
        *(("unseen", "missing", "(missing)"), ("missing", "neutral", "(unseen)")),
    ],
)
def test_where_missing_and_unseen_values_go(channels, method, kind, choice, like):
    bins = {bin.label: bin for bin in fitted(channels, "x", {"method": method}, **{kind: choice}).bins}
    assert (bins[f"({kind})"].points, bins[f"({kind})"].woe) == (bins[like].points, bins[like].woe)
    assert (bins[like].points == 0) == (choice == "neutral")
    assert not bins["(unseen)"].seen


def test_unseen_as_missing_takes_its_reason_and_a_number_names_its_range(channels, loans):
    feature = fitted(channels, "x", {"unseen": "missing"}, bin_reasons={"missing": {"code": "M"}})
    assert feature.bins[-1].reason.code == "M"
    for name in (20000, "(-inf,30000)"):
        income = fitted(loans, "income", cuts=[30000], missing={"bin": name})
        assert points(income, "missing") == points(income)[:1]
    with pytest.raises(SqlscoreError, match="no bin 'kiosk'"):
        fitted(channels, "x", missing={"bin": "kiosk"})


def test_a_derived_feature_equals_its_column_and_runs_everywhere(loans, engine, folder):
    own = {"strain": {"formula": "utilisation * 1000 / income"}}
    card = sqlscore.fit("loans.csv", "bad", features=["age", "strain"], feature=own)
    computed = loans.assign(strain=loans.utilisation * 1000 / loans.income.astype(float))
    twin = sqlscore.fit(computed, "bad", features=["age", "strain"])
    assert rules(card) == rules(twin)
    engine.load("loans", loans)
    assert rules(sqlscore.fit("loans", "bad", db=engine.db, features=["age", "strain"], feature=own)) == rules(card)
    scores = engine.run(sqlscore.to_sql(card, dialect=engine.dialect, table="loans", keep=["loan_id"]))
    assert scores.sort_values("loan_id").score.tolist() == sqlscore.score(twin, computed).score.tolist()
    assert sqlglot.parse_one(sqlscore.to_sql(card, dialect="snowflake", table="loans"), dialect="snowflake")


def test_a_formula_reads_dates_and_number_styles_from_a_text_file(loans, tmp_path):
    loans["born_on"] = pd.to_datetime(loans.applied_on) - pd.to_timedelta(loans.age * 365, "D")
    loans.to_csv(tmp_path / "loans.csv", sep=";", decimal=",", index=False)
    own = {"years": {"formula": "(applied_on - born_on) / 365"}, "used": {"formula": "utilisation * 2"}}
    card = sqlscore.fit(tmp_path / "loans.csv", "bad", date="applied_on", features=list(own), feature=own)
    assert cuts(feature_of(card, "years")) == cuts(fitted(loans, "age"))
    assert feature_of(card, "used").formula.styles["utilisation"].decimal == ","
