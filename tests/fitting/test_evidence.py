"""What a card may name, and what it has the evidence to approve."""

import numpy as np
import pandas as pd
import pytest
from fits import names, with_risk
from helpers import dropped, make_loans, outcomes, rules, with_fields

import sqlscore
from sqlscore import SqlscoreError, SqlscoreWarning

pytestmark = pytest.mark.filterwarnings("ignore::sqlscore.SqlscoreWarning")


def decisions(card, rows):
    """Nobody is declined, so that each row is approved unless it is referred."""
    return sqlscore.score(with_fields(card, cutoff=-1000), rows, keep=[]).decision


def every_output(card, rows, folder):
    card.save(folder / "card.json")
    sqlscore.report(card, rows, folder / "report.html")
    texts = [(folder / name).read_text() for name in ("card.json", "report.html")]
    return "".join([*texts, sqlscore.to_sql(card), sqlscore.to_config(card), sqlscore.export_card(card)])


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("forced", [False, True])
def test_no_output_names_a_value_that_few_rows_hold(loans, tmp_path, copies, forced):
    is_filled = np.random.default_rng(0).random(len(loans)) < 0.4 + 0.3 * loans.bad
    loans["email"] = pd.Series([f"person{n // copies}@example.org" for n in range(len(loans))]).where(is_filled)
    card = sqlscore.fit(loans, "bad", feature={"email": {"force": "in"}} if forced else {})
    assert "example.org" not in every_output(card, loans, tmp_path)
    assert forced == ("email" in names(card)) or copies > 1


def test_a_heavy_weight_does_not_make_a_value_common(tmp_path):
    rows = outcomes("job", ("clerk", 90, 10), ("driver", 60, 40), ("archbishop", 1, 0))
    card = sqlscore.fit(rows.assign(w=np.where(rows.job == "archbishop", 50, 1)), "bad", weight="w")
    assert set(card.features[0].values) == {"clerk", "driver"}


def test_a_long_tail_of_rare_values_is_evidence_for_other_rare_values(engine):
    tail = [(f"firm {n}", int(n % 2 == 0), n % 2) for n in range(200)]
    card = sqlscore.fit(outcomes("employer", ("state", 450, 50), ("army", 400, 100), *tail), "bad")
    (other,) = card.features[0].of_kind("unseen")
    assert (other.label, other.rows, other.woe) == ("(other)", 200, pytest.approx(np.log(250 / 950)))
    engine.load("new", pd.DataFrame({"employer": ["firm 1", "a new firm"]}))
    scored = engine.score(with_fields(card, cutoff=0), "new")
    assert set(zip(scored.score, scored.decision, strict=True)) == {(card.base_points + other.points, "approve")}


@pytest.mark.parametrize(("typos", "times"), [(3, 1), (30, 100)])
def test_a_few_typos_do_not_license_a_feed_with_new_spellings(typos, times):
    rows = outcomes("channel", ("web", 450, 50), ("branch", 400, 100), times=times)
    rows.loc[: typos - 1, "channel"] = [f"web{n}" for n in range(typos)]
    card = sqlscore.fit(rows, "bad")
    assert list(decisions(card, pd.DataFrame({"channel": ["online", "web"]}))) == ["refer", "approve"]


@pytest.mark.parametrize(("blanks", "decision"), [(1, "refer"), (19, "refer"), (20, "approve")])
def test_a_bin_too_small_to_estimate_is_no_evidence(loans, blanks, decision):
    inputs = ["age", "utilisation", "housing"]
    loans.loc[: blanks - 1, inputs] = None
    card = sqlscore.fit(loans, "bad", features=inputs)
    for name in inputs:
        assert set(decisions(card, loans[100:110].assign(**{name: None}))) == {decision}


def test_stated_bins_without_rows_are_no_evidence(loans):
    own = {
        "age": {"cuts": [30, 100], "special": [0]},
        "housing": {"groups": [["own", "rent"], ["tent"]], "force": "in"},
    }
    card = sqlscore.fit(loans, "bad", features=list(own), feature=own)
    rows = pd.DataFrame({"age": [40, 101, 0, 40], "housing": ["own", "own", "own", "tent"]})
    assert list(decisions(card, rows)) == ["approve", "refer", "refer", "refer"]


BROKEN = {"age": [999, 0, -1], "late_payments": [-1, 98], "income": [99999999, 0, np.inf], "utilisation": [83.7, -1]}


def test_a_number_far_out_of_range_is_counted_and_referred(loans, engine):
    loans.loc[0, ["age", "late_payments"]] = 999, -1  # one mistake in training widens nothing
    card = with_fields(sqlscore.fit(loans, "bad"), cutoff=0)
    changes = [{name: value} for name, values in BROKEN.items() for value in values]
    rows = pd.DataFrame([loans.iloc[1].to_dict() | change for change in [{}, {"months_on_file": -9}, *changes]])
    engine.load("new", rows.assign(loan_id=range(len(rows))))
    with pytest.warns(SqlscoreWarning, match=r"10 of 12 rows.*age \(3\)"):
        scored = engine.score(card, "new").sort_values("loan_id")
    assert list(scored.decision) == ["approve"] * 2 + ["refer"] * len(changes)
    assert sqlscore.verify(card, engine.db).differences == []


def test_incomes_in_cents_are_referred_and_ordinary_rows_are_not(card):
    new = make_loans(100_000, seed=7)
    assert (decisions(card, new) == "refer").mean() < 0.001
    filled = new[:2000].dropna(subset="income")
    assert set(decisions(card, filled.assign(income=filled.income * 100))) == {"refer"}


@pytest.mark.parametrize("rows", [500, 20_000])
def test_few_ordinary_rows_leave_the_plausible_range_whatever_the_distribution(rows):
    def draw(size, seed):
        rng = np.random.default_rng(seed)
        columns = {"normal": rng.normal(3, 1, size), "skewed": rng.lognormal(8, 1.5, size), "share": rng.random(size)}
        columns |= {"ratio": rng.standard_cauchy(size), "count": rng.poisson(0.1, size), "debt": -rng.gamma(2, 9, size)}
        columns |= {"seldom": rng.lognormal(5, 1, size) * (rng.random(size) < 0.05), "tail": rng.pareto(1.2, size)}
        return with_risk(rng.integers(300, 850, size), np.zeros(size), **columns)

    new, shares = draw(100_000, 99), []
    for seed in range(3):
        own = {
            name: {"force": "in", "cuts": [new[name].quantile(0.97)], "special": []} for name in new if name != "bad"
        }
        card = sqlscore.fit(draw(rows, seed), "bad", feature=own)
        shares.append((decisions(card, new) == "refer").mean())
    assert np.mean(shares) < 0.001


def test_the_plausible_range_can_be_set_and_is_in_the_fingerprint(loans, tmp_path):
    def fit(**plausible):
        return sqlscore.fit(loans, "bad", features=["age"], feature={"age": {"plausible": plausible}})

    stated, unlimited, rows = fit(**{"from": 18, "to": 75}), fit(), pd.DataFrame({"age": [17, 18, 75, 76]})
    assert list(decisions(stated, rows)) == ["refer", "approve", "approve", "refer"]
    assert set(decisions(unlimited, rows * 100)) == {"approve"}
    assert sqlscore.diff(stated, unlimited).changes.what.tolist() == ["plausible"]
    for card in (stated, unlimited):
        sqlscore.to_config(card, tmp_path / "build.toml")
        assert sqlscore.fit(loans, config=tmp_path / "build.toml").fingerprint == card.fingerprint
    assert stated.fingerprint != unlimited.fingerprint


@pytest.mark.parametrize("word", ["None", "NA", "NULL", "n/a"])
@pytest.mark.parametrize("blanks", [0, 40])
@pytest.mark.parametrize("missing", ["own", "worst"])
def test_a_word_for_nothing_scores_alike_through_pandas(tmp_path, word, blanks, missing):
    rows = outcomes("security", ("car", 180, 20), ("house", 195, 5), (word, 120, 80), ("", blanks, 0))
    rows.to_csv(path := tmp_path / "loans.csv", index=False)
    card = with_fields(sqlscore.fit(path, "bad", missing=missing), cutoff=0)
    from_file, from_frame = (sqlscore.score(card, each, keep=[], reasons=1) for each in (path, pd.read_csv(path)))
    pd.testing.assert_frame_equal(from_file, from_frame)
    assert set(from_file.decision) == {"approve"}
    other = sqlscore.fit(pd.read_csv(path), "bad", missing=missing)
    assert sqlscore.score(other, pd.read_csv(path)).score.equals(from_file.score)


def test_a_clean_record_is_no_reason_where_missing_has_the_best_points():
    rows = outcomes("derog", (0, 850, 150), (1, 100, 60), (2, 30, 40), (None, 290, 10))
    card = sqlscore.fit(rows, "bad")
    scored = sqlscore.score(card, pd.DataFrame({"derog": [0, None, 2]}), reasons=1)
    assert scored.score[1] > scored.score[0]
    assert scored.reason_1.fillna("").tolist() == ["", "", "derog"]


@pytest.mark.parametrize("formula", ["CASE WHEN sex = 'F' THEN age ELSE 0 END", "COALESCE(SEX, housing)"])
def test_a_formula_cannot_read_a_column_named_for_a_protected_trait(loans, formula):
    with pytest.raises(SqlscoreError, match="cannot read 'sex', which is named for sex"):
        sqlscore.fit(loans, "bad", feature={"mixed": {"formula": formula}})


def test_a_formula_is_no_way_round_the_leakage_rule(loans):
    card = sqlscore.fit(loans.assign(lost=loans.bad * 500), "bad", feature={"any_lost": {"formula": "lost > 0"}})
    assert dropped(card)["lost"] == dropped(card)["any_lost"] == "leakage"


@pytest.mark.parametrize(
    "formula",
    [
        "term = '60 months'",
        "NOT term <> '60 MONTHS '",
        "term IN ('60 months', 'Élan')",
        "CASE term WHEN '60 months' THEN TRUE ELSE FALSE END",
        "NULLIF(term, '60 months') IS NULL",
        "term = asked",
        "blank IS NULL AND COALESCE(blank, term) = '60 months'",
    ],
)
def test_text_in_a_formula_matches_as_categories_do(engine, formula):
    rows = outcomes("term", (" 60 months", 30, 30), ("60 Months", 30, 30), (" 36 months", 180, 20))
    engine.load("loans", rows.assign(asked="60 months\t", blank=" "))
    card = sqlscore.fit("loans", "bad", db=engine.db, features=["long"], feature={"long": {"formula": formula}})
    assert {bin.values: bin.rows for bin in card.features[0].of_kind("value")} == {(True,): 120, (False,): 200}


def test_text_in_a_target_condition_matches_as_categories_do(loans):
    statuses = np.where(loans.bad, np.where(loans.loan_id % 2, " Charged Off", "charged off"), "Paid")
    card = sqlscore.fit(loans.assign(status=statuses).drop(columns="bad"), bad_when="status = 'Charged Off'")
    assert rules(card) == rules(sqlscore.fit(loans, "bad"))


def test_rejects_with_unseen_values_are_counted(loans):
    card = sqlscore.fit(loans, "bad", rejects=loans[:500].drop(columns="bad").assign(housing="tent"))
    assert any("500 of 500 rows" in warning and "housing (500)" in warning for warning in card.warnings)
