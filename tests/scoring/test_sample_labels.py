import numpy as np
import pandas as pd
import pytest
from helpers import PUBLIC, PUBLIC_SETS, needs_public_data, refusal, run
from sklearn.metrics import roc_auc_score

import sqlscore
from sqlscore import SqlscoreError

pytestmark = pytest.mark.filterwarnings("ignore::sqlscore.SqlscoreWarning")
LATE = {"date": "applied_on", "out_of_time_from": "2024-10-01"}
SPLITS = {
    "key": {"key": "loan_id", "holdout": 0.3, **LATE},
    "content": {"holdout": 0.3, "seed": 4, "where": "age > 22", **LATE},
    "dates": {"validation_from": "2024-03-01", "outcome_window": "2 months", "as_of": "2025-01-20", **LATE},
}


def agree(card, source, **options):
    for name, stored in {"training": card.training, **{each.name: each for each in card.held_out}}.items():
        found = sqlscore.evaluate(card, source, sample=name, **options)
        assert (found.rows, found.bads) == pytest.approx((stored.rows, stored.bads))
        assert (found.auc, found.ks) == pytest.approx((stored.auc, stored.ks), abs=1e-6)


@pytest.mark.parametrize("split", SPLITS)
def test_samples_give_the_cards_own_figures_in_each_engine(engine, loans, split):
    loans["applied_on"] = pd.to_datetime(loans.applied_on).dt.date
    loans["bad"] = loans.bad.astype(float).mask(loans.index % 50 == 0)
    card = sqlscore.fit(loans, "bad", features=["age", "income"], **SPLITS[split])
    engine.load("loans", loans.sample(frac=1, random_state=0).assign(later=1))
    agree(card, "loans", db=engine.db)
    scored = engine.score(card, "loans", sample=True)
    for stored in card.held_out:
        rows = scored[scored["sample"] == stored.name]
        assert (len(rows), roc_auc_score(rows.bad, -rows.score)) == pytest.approx((stored.rows, stored.auc), abs=1e-6)
    assert scored["sample"][scored.bad.isna()].isna().all()
    sqlscore.score(card, "loans", db=engine.db, into="scores", sample=True)
    assert engine.run("SELECT COUNT(sample) AS n FROM scores").n[0] == scored["sample"].count()


@pytest.mark.parametrize("weighted", [False, True])
def test_large_groups_and_frequency_weights_are_dealt_as_in_the_fit(engine, loans, weighted):
    rows, options = pd.DataFrame({"age": loans.age // 10, "bad": loans.bad}), {}
    if weighted:
        rows, options = rows.value_counts().reset_index(name="n"), {"weight": "n", "frequency_weights": True}
    engine.load("loans", rows)
    card = sqlscore.fit("loans", "bad", db=engine.db, holdout=0.3, **options)
    agree(card, "loans", db=engine.db)
    assert ("training and validation" in set(engine.score(card, "loans", sample=True)["sample"])) == weighted


@needs_public_data
@pytest.mark.parametrize("file", ["germancredit.csv", "credit_data.csv"])
def test_a_text_file_without_a_key(file):
    target, bad, _ = PUBLIC_SETS[file]
    agree(sqlscore.fit(PUBLIC / file, target, bad=bad, holdout=0.3), PUBLIC / file)


def test_scores_gain_the_column_only_when_asked_and_keep_their_order(folder):
    run("fit", "loans.csv", "--target", "bad", "--holdout", 0.3, "-o", "held.json")
    run("score", "held.json", "loans.csv", "-o", "plain.csv")
    run("score", "held.json", "loans.csv", "-o", "labelled.csv", "--sample")
    scored, card = pd.read_csv("labelled.csv"), sqlscore.load("held.json")
    pd.testing.assert_frame_equal(scored.drop(columns="sample"), pd.read_csv("plain.csv"))
    in_frame = sqlscore.score(card, pd.read_csv("loans.csv"), sample=True, where="age > 40")
    assert in_frame["sample"].tolist() == scored["sample"][scored.age > 40].tolist()
    older = sqlscore.evaluate(card, "loans.csv", sample="validation", where="age > 40")
    assert older.rows == (in_frame["sample"] == "validation").sum()
    agree(card.with_roles(drawn_by=()), "loans.csv")
    for command in (
        ["cutoff", "held.json", "loans.csv", "--max-ks"],
        ["compare", "held.json", "card.json", "loans.csv"],
        ["calibrate", "held.json", "loans.csv", "-o", "aligned.json"],
        ["baseline", "held.json", "loans.csv", "-o", "based.json"],
        ["report", "held.json", "loans.csv", "-o", "report.html"],
    ):
        run(*command, "--sample", "validation")
    assert "validation sample" in (folder / "report.html").read_text()
    assert sum(sqlscore.load("based.json").reference.bands) == card.held_out[0].rows
    assert "no out-of-time sample" in refusal("evaluate", "held.json", "loans.csv", "--sample", "out-of-time")


def test_outcomes_from_a_second_file(folder, loans):
    loans[["loan_id", "bad"]][100:].to_csv("outcomes.csv", index=False)
    rows = loans.drop(columns="bad")
    card = sqlscore.fit(rows, "bad", outcomes="outcomes.csv", key="loan_id", holdout=0.3)
    agree(card, rows)
    assert sqlscore.score(card, rows, sample=True)["sample"].isna().tolist() == [True] * 100 + [False] * 5900


def test_other_rows_are_never_labelled(loans):
    card = sqlscore.fit(loans, "bad", key="loan_id", holdout=0.3)
    grown = pd.concat([loans.assign(new=0), loans[:50].assign(new=1, loan_id=loans.loan_id[:50] * 2)])
    others = {
        "training sample would have": grown,
        "would have": loans[1:],
        "other values of income": loans.assign(income=np.asarray(loans.income) * 2),
        "no column 'bad'": loans.drop(columns="bad"),
    }
    for message, rows in others.items():
        with pytest.raises(SqlscoreError, match=message):
            sqlscore.score(card, rows, sample=True)
    agree(card, grown, where="new = 0")
    with pytest.raises(SqlscoreError, match="no record of its samples"):
        sqlscore.evaluate(card.with_development(settings=None), loans, sample="training")


def test_the_check_holds_however_small_the_weights(loans):
    rows = loans.assign(w=np.random.default_rng(0).random(len(loans)) * 1e-7)
    card = sqlscore.fit(rows, "bad", key="loan_id", weight="w", holdout=0.3)
    agree(card, rows)
    with pytest.raises(SqlscoreError, match="does not hold the rows"):
        sqlscore.evaluate(card, rows[10:], sample="validation")
