"""Suggested features: what they hold, what they leave out, and what they gain."""

import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest
from helpers import EXAMPLES, refusal, run

import sqlscore
from sqlscore import SqlscoreWarning

FILE = """# Kept as it is.
[rows]
source = "applications.csv"
key = "application_id"
date = "applied_on"

[history.loans]
source = "loans.csv"
on = "customer_id"
date = "approveddate"
"""
KNOWN_ON = """
[history.loans.known_on]
first_due_on = "approveddate"
first_paid_on = "first_paid_on"
closed_on = "closed_on"
status = "closed_on"
"""
NEVER = {
    "systemloanid": "like an identifier's",
    "contract_no": "named like an identifier",
    "running": "like an identifier's",
    "gender": "protected",
    "x7": "state marital status",
    "postcode": "proxy",
    "note": "no frequent value",
    "booked": "dates as numbers",
    "currency": "does not vary",
}


@pytest.fixture(scope="module")
def tables():
    rng, n = np.random.default_rng(0), 1500

    def days(low, high, size=n):
        return pd.to_timedelta(rng.integers(low, high, size), "D")

    applied = pd.Timestamp("2025-01-01") + days(0, 60, 300)
    applications = pd.DataFrame({"application_id": range(300), "customer_id": range(300), "applied_on": applied})
    customer = rng.integers(0, 300, n)
    approved = applied[customer] - days(-20, 500)
    closed = (approved + days(40, 200)).where(rng.random(n) < 0.8)
    purpose = rng.choice(["Car", "car ", "driver's {{ x }}", "maternity leave", "home"], n)
    columns = {
        "customer_id": customer,
        "systemloanid": 301_000_000 + rng.integers(0, 900, n),
        "contract_no": rng.integers(1, 50, n),
        "running": np.arange(n),
        "approveddate": approved,
        "first_due_on": approved + pd.Timedelta(days=30),
        "first_paid_on": approved + days(20, 60),
        "closed_on": closed,
        "recovered": np.where(closed.isna(), np.nan, rng.integers(0, 9, n)),
        "status": rng.choice(["repaid", "written off"], n),
        "loan amount": rng.integers(1, 40, n) * 500,
        "purpose": np.where(customer < 5, "Ann's shop", purpose),
        "product_code": rng.choice([10, 20, 30], n),
        "insured": rng.random(n) < 0.3,
        "gender": rng.choice(["F", "M"], n),
        "x7": rng.choice(["married", "single", "divorced"], n),
        "postcode": rng.choice(["N1", "E2"], n),
        "note": [f"call {number}" for number in range(n)],
        "booked": approved.strftime("%Y%m%d").astype(int),
        "currency": "EUR",
    }
    return {"applications": applications, "loans": pd.DataFrame(columns)}


@pytest.fixture
def path(tables, tmp_path):
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "dataset.toml").write_text(FILE + KNOWN_ON)
    return tmp_path / "dataset.toml"


def parts(text):
    history = tomllib.loads(text)["history"]["loans"]
    notes = {line.split("'")[1]: line for line in text.splitlines() if line.startswith("# history.")}
    return history["features"], str([history["features"], history.get("columns")]), notes


def test_nothing_that_identifies_or_is_protected_is_suggested(path):
    features, used, notes = parts(text := sqlscore.suggest_features(path))
    assert FILE in text and len(features) == 50
    assert [name for name, reason in NEVER.items() if name in used or reason not in notes[name]] == []
    assert "maternity" not in text and "ann" not in used
    assert features["loans_purpose_car_share_12m"] == {"of": "share", "where": "purpose = 'car'", "window": "12 months"}
    assert "product_code = 10" in used and "mean_product" not in used and "loans_share_insured_12m" in features


def test_what_is_filled_in_later_needs_known_on(path):
    assert parts(sqlscore.suggest_features(path))[2].keys() - NEVER.keys() == {"recovered"}
    path.write_text(FILE)
    with pytest.warns(SqlscoreWarning) as caught:
        _, used, notes = parts(sqlscore.suggest_features(path))
    late = {"first_due_on", "first_paid_on", "closed_on"}
    assert {str(each.message).split()[2] for each in caught} == late
    assert notes.keys() - NEVER.keys() == {*late, "status", "recovered"}
    assert not [name for name in notes if name in used]


def test_every_engine_suggests_the_same_and_computes_it_like_pandas(engine, tables, path):
    for name, table in tables.items():
        engine.load(name, table.apply(lambda each: each.dt.date if each.dtype.kind == "M" else each))
    text = sqlscore.suggest_features(path, db=engine.db)
    assert text == sqlscore.suggest_features(path)
    path.write_text(text)
    assert sqlscore.suggest_features(path) == text
    built = sqlscore.dataset(path, db=engine.db).set_index("application_id")
    pairs = tables["applications"].merge(tables["loans"]).query("approveddate < applied_on")
    year = pairs[pairs.approveddate >= pairs.applied_on - pd.DateOffset(months=12)]
    lateness = (year.first_paid_on - year.first_due_on).dt.days.where(year.first_paid_on < year.applied_on)
    expected = {
        "loans_mean_days_first_due_to_first_paid_12m": (lateness, "mean"),
        "loans_max_loan_amount_12m": (year["loan amount"], "max"),
        "loans_purpose_drivers_x_share_12m": (year.purpose == "driver's {{ x }}", "mean"),
        "loans_count_not_yet_closed_ever": (~(pairs.closed_on < pairs.applied_on), "sum"),
    }
    for name, (values, how) in expected.items():
        own = values.groupby(pairs.application_id).agg(how)
        assert built[name][own.index].astype(float).tolist() == pytest.approx(own.tolist(), nan_ok=True)


def test_a_rare_sign_of_risk_comes_before_commoner_values(tables, path):
    kinds = np.resize([*"abcdefgh"] * 6 + ["Returned payment"], len(tables["loans"]))
    tables["loans"][["customer_id", "approveddate"]].assign(kind=kinds).to_csv(path.with_name("loans.csv"), index=False)
    path.write_text(FILE)
    conditions = {each["where"] for each in parts(sqlscore.suggest_features(path))[0].values() if "where" in each}
    assert len(conditions) == 5 and "kind = 'returned payment'" in conditions


def test_a_files_own_features_and_names_stay(path):
    own = '\n[history.loans.features]\nmine = { of = "count", window = "3 months" }  # ours\n'
    path.write_text(FILE + KNOWN_ON + own + 'loans_count_12m = { of = "count", window = "1 month" }\n')
    features, _, _ = parts(text := sqlscore.suggest_features(path))
    assert own in text and "loans_count_3m" not in features and features["loans_count_12m"]["window"] == "1 month"
    assert features["loans_count_3m_to_12m"] == {"of": "ratio", "numerator": "mine", "denominator": "loans_count_12m_2"}


@pytest.mark.filterwarnings("ignore::sqlscore.SqlscoreWarning")
@pytest.mark.parametrize(
    "history",
    [
        'history.loans = { source = "loans.csv", on = "customer_id", date = "approveddate" }',
        'history.loans.source = "loans.csv"\nhistory.loans.on = "customer_id"\nhistory.loans.date = "approveddate"',
    ],
)
def test_any_layout_of_toml_is_filled_in(path, history):
    path.write_text(FILE)
    expected = tomllib.loads(sqlscore.suggest_features(path))
    path.write_text(history + "\n" + FILE.partition("[history")[0])
    assert tomllib.loads(sqlscore.suggest_features(path)) == expected


def test_the_command_prints_or_writes_the_file(path):
    text = run("dataset", path, "--suggest").stdout
    assert text == sqlscore.suggest_features(path)
    run("dataset", path, "--suggest", "-o", path.with_name("full.toml"))
    assert path.with_name("full.toml").read_text() == text
    assert "would be overwritten" in refusal("dataset", path, "--suggest", "-o", path)
    assert "beside" in refusal("dataset", path, "--suggest", "-o", path.with_name("loans.csv"))
    assert "--dialect" in refusal("dataset", path, "--suggest", "--dialect", "duckdb")
    path.write_text(FILE.replace('on = "customer_id"', 'on = { customer_id = "systemloanid" }'))
    assert "hardly match" in refusal("dataset", path, "--suggest")
    path.write_text(FILE.partition("[history")[0])
    assert "has no [history.NAME]" in refusal("dataset", path, "--suggest")


@pytest.mark.filterwarnings("ignore::sqlscore.SqlscoreWarning")
def test_the_features_lift_a_card_without_seeing_the_future(tmp_path):
    """The lender's later transactions give the outcome away, with an AUC above 0.95."""
    folder = shutil.copytree(EXAMPLES / "lender", tmp_path / "lender")
    (folder / "dataset.toml").write_text(sqlscore.suggest_features(folder / "tables.toml"))

    def auc(file):
        card = sqlscore.fit(folder / file, "bad", exclude=["outcome"], where="applied_on < '2024-05-01'")
        return sqlscore.evaluate(card, folder / file, where="applied_on >= '2024-05-01'").auc

    assert auc("tables.toml") + 0.08 < auc("dataset.toml") < 0.88
