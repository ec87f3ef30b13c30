import json

import duckdb
import numpy as np
import pandas as pd
import pytest
from helpers import refusal, run
from lender import DAY, TOML, assert_same, expected, load_tables, make_tables, write_files

import sqlscore
from sqlscore import SqlscoreError, SqlscoreWarning

TABLES = make_tables()
WANTED = expected(TABLES)
LISTED = TOML.replace('source = "customers.parquet"', 'source = "customers.parquet"\ncolumns = ["region"]')


@pytest.fixture(params=["duck", "postgres"])
def server(request):
    """Spark takes a minute for each dataset, and so builds only one."""
    return request.getfixturevalue(request.param)


def changed(**tables):
    return TABLES | tables


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_files_give_the_figures_of_pandas_in_their_order(tmp_path, suffix):
    rows = sqlscore.dataset(write_files(TABLES, tmp_path, suffix=suffix))
    assert set(WANTED["outcome"]) == {"immature", "unobserved", "indeterminate", "good", "bad"}
    assert_same(rows, WANTED)
    assert list(rows["application_id"]) == list(WANTED["application_id"])
    assert rows["application_id"].dtype == "int64"


def test_each_engine_gives_the_figures_of_pandas(engine, tmp_path):
    assert_same(sqlscore.dataset(load_tables(TABLES, engine, tmp_path), db=engine.db), WANTED)


def test_a_table_and_printed_sql_give_the_figures_of_pandas(server, tmp_path):
    path = load_tables(TABLES, server, tmp_path, LISTED)
    assert sqlscore.dataset(path, into="built", db=server.db).rows == len(WANTED)
    assert_same(server.run("SELECT * FROM built"), WANTED)
    assert_same(server.run(sqlscore.dataset(path, dialect=server.dialect)), WANTED)
    assert_same(server.run(sqlscore.dataset(path, dialect=server.dialect, db=server.db)), WANTED)


def test_printed_sql_reads_the_files_and_each_history_once(tmp_path):
    sql = sqlscore.dataset(write_files(TABLES, tmp_path), dialect="duckdb")
    assert_same(duckdb.connect().sql(sql).df(), WANTED)
    assert sql.count("transactions.parquet") == sql.count("instalments.parquet") == 1


@pytest.mark.parametrize("seed", range(3))
def test_nothing_from_a_rows_date_on_changes_its_features(server, tmp_path, seed):
    rng = np.random.default_rng(seed)
    rows = TABLES["applications"].sample(frac=1, random_state=seed).drop_duplicates("customer_id")
    days = rows.set_index("customer_id")["applied_on"].dt.normalize()
    events, due = TABLES["transactions"].copy(), TABLES["instalments"].copy()
    later = events["posted_at"] >= events["customer_id"].map(days)
    events.loc[later, ["kind", "amount"]] = "returned", 1e6
    added = pd.DataFrame(
        {"posted_at": days + rng.choice([0, 0, 1, 40], len(days)) * DAY, "kind": "new", "amount": -1e6}
    )
    events = pd.concat([events[~later | (rng.random(len(events)) < 0.5)], added.reset_index()])
    unknown = ~(due["paid_on"] + 2 * DAY < due["customer_id"].map(days))
    due.loc[unknown, "paid_on"] = due["customer_id"].map(days) + rng.choice([-2, 0, 50], len(due)) * DAY
    due.loc[unknown, "fee"] = 1e6
    due = pd.concat(
        [due, pd.DataFrame({"due_on": days - 2 * DAY, "paid_on": days - 9 * DAY, "fee": 1.0}).reset_index()]
    )
    path = load_tables(changed(applications=rows, transactions=events, instalments=due), server, tmp_path)
    assert_same(sqlscore.dataset(path, db=server.db), WANTED[WANTED["application_id"].isin(rows["application_id"])])


def test_the_order_of_events_changes_no_digit(tmp_path):
    before = sqlscore.dataset(write_files(TABLES, tmp_path))
    after = sqlscore.dataset(write_files(changed(transactions=TABLES["transactions"][::-1]), tmp_path))
    pd.testing.assert_frame_equal(before, after, check_exact=True)
    assert list(before["spent_12m"]) == list(before["spent_12m"].round(2))


def test_the_waterfall_counts_outcomes_gaps_and_vanished_accounts(server, tmp_path):
    path = load_tables(TABLES, server, tmp_path)
    arguments = ("dataset", path, "--db", server.db, "-o", tmp_path / "out.csv", "--where", "region = 'n'")
    result, wanted = json.loads(run(*arguments, "--format", "json").stdout), WANTED[WANTED["region"] == "n"]
    assert result["outcomes"] == wanted["outcome"].value_counts().to_dict()
    assert result["bad_rate"] == pytest.approx(wanted["bad"].mean())
    assert result["rows"] == len(pd.read_csv(tmp_path / "out.csv")) == len(wanted)
    panel = dict.fromkeys(["never_seen", "vanished", "gaps"], 0)
    for row in wanted[wanted["outcome"] != "immature"].itertuples():
        months = TABLES["performance"].query(f"loan_id == {row.application_id}")
        ages = (months["month"].dt.year - row.applied_on.year) * 12 + months["month"].dt.month - row.applied_on.month
        seen, is_closed = set(ages[ages >= 0]), (months["status"][ages.between(0, 6)] == "repaid").any()
        panel["never_seen"] += not seen
        panel["vanished"] += bool(seen and max(seen) < 6 and not is_closed)
        panel["gaps"] += bool(seen and set(range(min(seen), min(max(seen), 6) + 1)) - seen)
    assert result["panel"] == panel
    assert all(panel.values())
    assert f"{panel['gaps']} skip a month" in run(*arguments).stdout


def _twice(name, **changes):
    return {name: pd.concat([TABLES[name], TABLES[name].head(1).assign(**changes)])}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (_twice("applications"), "key 'application_id' is repeated.*1 duplicate key"),
        (_twice("applications", application_id=np.nan), "key 'application_id' is missing in 1 row"),
        (_twice("customers"), "customers has more than one row for one customer_id.*multiply.*such as 2"),
        (_twice("performance", month=lambda t: t["month"].map(lambda d: d.replace(day=9))), "one account and month"),
        ({"transactions": TABLES["transactions"].assign(customer_id=lambda t: t.customer_id + 87)}, "payments. hardly"),
        ({"performance": TABLES["performance"].assign(loan_id=lambda t: "L" + t.loan_id.astype(str))}, "hardly match"),
    ],
)
def test_broken_tables_are_named(server, tmp_path, tables, message):
    with pytest.raises(SqlscoreError, match=message):
        sqlscore.dataset(load_tables(TABLES | tables, server, tmp_path), db=server.db)


@pytest.mark.parametrize("table", ["applications", "customers"])
def test_printed_sql_stops_where_a_key_repeats(server, tmp_path, table):
    rows = TABLES[table]
    path = load_tables(TABLES | {table: pd.concat([rows, rows])}, server, tmp_path, LISTED)
    with pytest.raises(Exception, match="application_id of the dataset is missing or repeated"):
        server.run(sqlscore.dataset(path, dialect=server.dialect))


def test_keys_meet_however_they_are_stored(server, tmp_path):
    events = TABLES["transactions"].assign(customer_id=lambda t: t["customer_id"].map("{:05}".format))
    due = TABLES["instalments"].astype({"customer_id": float})
    path = load_tables(changed(transactions=events, instalments=due), server, tmp_path)
    assert_same(sqlscore.dataset(path, db=server.db), WANTED)


def test_a_row_without_a_date_has_no_past(server, tmp_path):
    path = load_tables(TABLES | _twice("applications", application_id=-1, applied_on=pd.NaT), server, tmp_path)
    with pytest.warns(SqlscoreWarning, match="applied_on is missing in 1 row"):
        row = sqlscore.dataset(path, db=server.db).iloc[0]
    assert row["events":"since_due"].isna().all()
    assert row["outcome"] == "unobserved"


def test_a_date_that_lies_after_the_row_is_pointed_out(tmp_path):
    path = write_files(TABLES, tmp_path, TOML.replace("known_on =", "# known_on ="))
    with pytest.warns(SqlscoreWarning, match=r"paid_on lies on or after the row's date in \d+%"):
        sqlscore.dataset(path)


def test_a_feed_that_stopped_and_a_stray_month_are_pointed_out(server, tmp_path):
    events = TABLES["transactions"].query("posted_at < '2024-12-01'")
    late = (WANTED["applied_on"].dt.normalize() - pd.DateOffset(months=1) > events["posted_at"].max()).sum()
    stray = _twice("performance", month=pd.Timestamp("2052-01-01"))
    with pytest.warns(SqlscoreWarning) as caught:
        sqlscore.dataset(load_tables(changed(transactions=events, **stray), server, tmp_path), db=server.db)
    messages = " ".join(str(each.message) for each in caught)
    assert f"[history.payments] ends over 1 month before the date of {late} rows" in messages
    assert "reach 2052-01, long after the rest end in 2025-07" in messages


SMALL = """
rows = { source = "asked", key = "id", date = "day" }
[history.events]
source = "events"
on = ["customer", "branch"]
date = "seen_at"
features.events = { of = "count", window = "1 day" }
features.kinds = { of = "distinct", column = "kind" }
"""


@pytest.mark.parametrize(("zone", "counts"), [("UTC", [2, 2]), ("Asia/Tokyo", [1, 1]), ("America/New_York", [2, 3])])
def test_zones_spellings_and_empty_keys(server, tmp_path, zone, counts):
    asked = pd.DataFrame({"id": [1, 2, 3], "customer": ["a", "a", ""], "branch": [1, 2, 1], "day": "2025-03-02"})
    times = ["2025-03-01 00:00Z", "2025-03-01 23:59Z", "2025-03-02 00:00Z", "2025-02-20 00:00Z", "2025-03-01 12:00Z"]
    events = pd.DataFrame(
        {"customer": [*"aaaa", ""], "branch": 1, "seen_at": times, "kind": ["x", "y", "z", " X", "w"]}
    )
    server.load("asked", asked, day="DATE")
    server.load("events", events.assign(seen_at=pd.to_datetime(events["seen_at"])), seen_at="TIMESTAMPTZ")
    rows = sqlscore.dataset(write_files({}, tmp_path, SMALL), db=server.db, time_zone=zone)
    assert rows[["events", "kinds"]].to_numpy().tolist() == [counts, [0, 0], [0, 0]]


def test_a_table_is_replaced_only_if_this_command_wrote_it(server, tmp_path):
    into = ("dataset", load_tables(TABLES, server, tmp_path), "--db", server.db, "--into")
    server.run("CREATE TABLE mine AS SELECT 1 AS x")
    assert "did not write it" in refusal(*into, "mine", "--replace")
    assert "one of the dataset's sources" in refusal(*into, "transactions", "--replace")
    run(*into, "built")
    assert "--replace" in refusal(*into, "built")
    assert "would empty" in refusal(*into, "built", "--replace", "--where", "events < 0")
    for _ in range(2):
        run(*into, "built", "--replace", "--where", "bad = 1")
    assert len(server.run("SELECT * FROM built")) == WANTED["bad"].sum()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('of = "mean"', 'of = "means"', "Did you mean 'mean'"),
        ('window = "90 days"', 'window = "90"', "should read like '90 days'"),
        ('window = "6 months"', 'window = "180 days"', "calendar months"),
        ('of = "min", column = "amount"', 'of = "min"', "needs the column"),
        ('of = "min", column = "amount"', 'of = "min", column = "kind"', "holds no numbers"),
        ('numerator = "spent_3m"', 'numerator = "spent_3"', "Did you mean 'spent_3m'"),
        ("due_30d =", "events =", "two features are named 'events'"),
        ("due_30d =", "region =", "adds 'region', which the dataset has already"),
        ('fee = "paid_on"', 'fees = "paid_on"', "no column 'fees'"),
        ('"paid_on - due_on"', '"is_late"', "reads itself"),
        ("\"kind = 'cash'\"", '"amount"', "is not a condition"),
        ("delay =", "dealy =", "Did you mean 'delay'"),
        ("[rows]", "[row]", "no .rows."),
    ],
)
def test_a_wrong_file_is_explained(tmp_path, old, new, message):
    with pytest.raises(SqlscoreError, match=message):
        sqlscore.dataset(write_files(TABLES, tmp_path, TOML.replace(old, new, 1)))


def test_no_source_is_overwritten(tmp_path):
    assert "is an input" in refusal("dataset", write_files(TABLES, tmp_path), "-o", tmp_path / "transactions.parquet")
