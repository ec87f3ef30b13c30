import io
import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import refusal, run

import sqlscore

RANKS = [1, 5, 25, 50, 75, 95, 99]
PERCENTILES = [f"p{rank}" for rank in RANKS]


def test_the_audit_agrees_with_pandas_in_each_engine(engine, loans):
    loans["months"] = np.where(loans.index % 10 == 0, -999, loans.age)
    loans.loc[:6, "loan_id"] = 1
    loans.loc[:40, "housing"] = " "
    loans.loc[41:60, "housing"] = "N/A"
    engine.load("loans", loans)
    table = sqlscore.screen("loans", "bad", db=engine.db, key="loan_id").set_index("column")
    known = loans.replace([" ", "N/A"], None).drop(columns="bad")
    assert table.missing_rows.to_dict() == known.isna().sum().to_dict()
    assert table.distinct.to_dict() == known.nunique().to_dict()
    assert table.missing["housing"] == pytest.approx(61 / 6000)
    assert table.repeated.dropna().to_dict() == {"loan_id": 6}
    assert table.special["months"] == {"-999": 600}
    for name, values in {"income": loans.income.dropna(), "months": loans.months[loans.months > 0]}.items():
        expected = np.percentile(values, RANKS, method="inverted_cdf")
        assert table.loc[name, PERCENTILES].tolist() == pytest.approx(expected, rel=0.01)
    assert table.loc[["loan_id", "sex"], PERCENTILES].isna().all(axis=None)


def test_counts_cover_held_out_rows_and_columns_ruled_out_by_name(folder):
    rows = pd.read_csv("loans.csv")
    options = ("screen", "loans.csv", "--target", "bad", "--key", "loan_id", "--holdout", 0.5)
    found = {each["column"]: each for each in json.loads(run(*options, "--format", "json").stdout)}
    assert (found["income"]["missing_rows"], found["sex"]["distinct"]) == (rows.income.isna().sum(), rows.sex.nunique())
    assert "loan_id never repeats." in run(*options).stdout


def test_no_figure_is_one_borrowers(loans):
    rows = loans[:300].assign(wealth=np.random.default_rng(0).lognormal(12, 2, 300).round(2))
    rows.loc[:1, "age"] = 999
    table = sqlscore.screen(rows, "bad", feature={"age": {"special": [999]}}).set_index("column")
    shown = table.loc["wealth", PERCENTILES].dropna()
    assert list(shown.index) == PERCENTILES[1:-1]
    assert not set(shown) & set(rows.wealth)
    assert table.special["age"] is None
    fine = sqlscore.screen(rows, "bad", column="age", feature={"age": {"special": [999]}}).set_index("fine_class")
    assert fine.training_rows["999"] == 2
    assert fine.training_bad_rate.isna().equals(fine.training_rows <= 5)


def test_one_column_in_every_sample(folder):
    split = ("--date", "applied_on", "--holdout", 0.25, "--out-of-time-from", "2024-10-01")
    run("fit", "loans.csv", "--target", "bad", *split, "-o", "held.json")
    scored = sqlscore.score("held.json", pd.read_csv("loans.csv"), sample=True)
    screen = ("screen", "loans.csv", "--config", "held.json", "--feature")
    for name in ("channel", "sex"):  # too weak for the card, and ruled out by its name
        table = pd.read_csv(io.StringIO(run(*screen, name, "--format", "csv").stdout), index_col="fine_class")
        for sample, rows in scored.groupby("sample"):
            rates = table[f"{sample.replace('-', '_')}_bad_rate"].dropna()
            assert rates.to_dict() == pytest.approx(rows.groupby(name).bad.mean().to_dict())
    shown = run(*screen, "AGE", "-o", "age.svg").stdout
    assert all(bin.label in shown for bin in sqlscore.load("held.json")["age"].of_kind("range"))
    assert "Out-of-time" in "".join(ElementTree.parse("age.svg").getroot().itertext())
    run(*screen, "age", "-o", "age.png")
    assert (folder / "age.png").read_bytes().startswith(b"\x89PNG")
    fine = sqlscore.screen("loans.csv", config="held.json", column="age")
    assert fine.validation_rows.sum() == (scored["sample"] == "validation").sum()


def test_a_column_without_bins_says_why(folder):
    screen = ("screen", "loans.csv", "--target", "bad", "--feature")
    assert "Did you mean 'income'" in refusal(*screen, "incme")
    assert "is the date" in refusal(*screen, "applied_on", "--date", "applied_on")
    assert "date" in refusal(*screen, "applied_on")
    assert "is the target" in refusal(*screen, "bad")
    assert ".svg or .png" in refusal(*screen, "age", "-o", "loans.csv")
