"""Outcomes of unknown meaning, keys that are spelled apart, and the day to which age is counted."""

import datetime

import numpy as np
import pandas as pd
import pytest
from helpers import make_loans

import sqlscore
from sqlscore.errors import SqlscoreError, SqlscoreWarning

NAMED = {"bad": "Charged Off", "good": "Fully Paid"}
FEATURES = {"features": ["age", "utilisation"], "date": "applied_on", "key": "loan_id"}


@pytest.fixture(scope="module")
def book():
    rows = make_loans(3000, seed=3, first_month="2020-01", months=24).assign(loan_id=np.arange(3000))
    status = np.where(rows.loan_id % 50 == 1, "Current", np.where(rows.bad == 1, "Charged Off", "Fully Paid"))
    return rows[["loan_id", "applied_on", "age", "utilisation", "bad"]].assign(status=status)


@pytest.fixture(scope="module")
def by_status(book):
    return sqlscore.fit(book, "status", **NAMED, **FEATURES)


@pytest.fixture(scope="module")
def by_flag(book):
    return sqlscore.fit(book, "bad", **FEATURES)


def respelled(book, value="Charged-Off"):
    return book.assign(status=book.status.mask((book.status == "Charged Off") & (book.loan_id % 2 == 0), value))


def counts(rows):
    return [(rows == 0).sum(), (rows == 1).sum()]


def by_name(rows):
    return counts(rows.status.map({"Fully Paid": 0, "Charged Off": 1}))


def paths(engine, card, **options):
    """Goods and bads by the command, a deployed view, and SQL that is written without a connection."""

    def view():
        sqlscore.deploy(card, "book", db=engine.db, name="app", reset=True, **options)
        return engine.run("SELECT * FROM app_performance")

    ways = [
        lambda: sqlscore.monitor(card, "book", db=engine.db, **options).periods,
        view,
        lambda: engine.run(sqlscore.to_sql(card, "book", engine.dialect, query="bands", **options)),
    ]
    return [lambda way=way: way()[["goods", "bads"]].sum().tolist() for way in ways]


def assert_counts(engine, card, expected, **options):
    assert [path() for path in paths(engine, card, **options)] == [expected] * 3


def assert_stops(engine, card, message, **options):
    for path in paths(engine, card, **options):
        with pytest.raises(Exception, match=message):
            path()


def test_an_unknown_value_stops_every_path_until_it_is_named(engine, book, by_status):
    rows = respelled(book)
    rows.loc[:9, "status"] = ["N/A", "", None, " null", "current ", "?", "NaN", "NA", "na", "Current"]
    engine.load("book", rows)
    assert_stops(engine, by_status, r"\[Charged-Off\] in status")
    assert_stops(engine, by_status, r"\[Charged-Off\]", **NAMED)
    assert_stops(engine, by_status, r"\[Charged Off\]", bad="Charged-Off")
    assert_counts(engine, by_status, by_name(rows), indeterminate="Charged-Off")
    assert_counts(engine, by_status, by_name(book[10:]), bad=["Charged Off", "Charged-Off"])


def test_a_number_that_the_fit_never_met_is_named_whole(engine, book, by_flag):
    engine.load("book", book.assign(bad=book.bad.mask(book.loan_id == 7, 2.5)))
    assert_stops(engine, by_flag, r"\[2\.5\] in bad .* or (--|`)indeterminate")


def test_each_command_stops(book, by_status, tmp_path):
    respelled(book, "Chg. 'off'").to_csv(path := tmp_path / "book.csv", index=False)
    for command in (
        lambda: sqlscore.evaluate(by_status, path),
        lambda: sqlscore.cutoff(by_status, path, max_ks=True),
        lambda: sqlscore.compare(by_status, by_status, path, approval_rate=0.5),
        lambda: sqlscore.calibrate(by_status, path),
        lambda: sqlscore.report(by_status, path, output=tmp_path / "report.html"),
    ):
        with pytest.raises(SqlscoreError, match=r"^The outcome \[Chg\. '+off'+\] in status"):
            command()


def test_calibrate_saves_what_a_value_means(book, by_status):
    card = sqlscore.calibrate(by_status, respelled(book, "Sold"), method="none", indeterminate="Sold").card
    assert card.roles.target.indeterminate == ("Current", "Sold")


def test_rows_that_do_not_count_stop_nothing(engine, book, by_status):
    is_young = book.applied_on > datetime.date(2021, 1, 1)
    rows = book.assign(status=book.status.mask(is_young, "Issued"))
    engine.load("book", rows)
    engine.load("late", pd.concat([rows, rows[:1].assign(loan_id=-1, status="Other")])[["loan_id", "status"]])
    window = {"outcome_window": 12, "as_of": "2022-01-01"}
    assert_counts(engine, by_status, by_name(rows), **window)
    assert_counts(engine, by_status, by_name(rows), outcomes="late", **window)
    assert_stops(engine, by_status, r"\[Issued\]", outcomes="late")
    assert sqlscore.evaluate(by_status, "book", db=engine.db, where="status <> 'Issued'").bads == by_name(rows)[1]


@pytest.mark.parametrize("value", ["Charged-Off", "charged_off", "Charged  Off", "ChargedOff", "Fully-Paid"])
def test_a_fit_refuses_a_respelling(book, value):
    rows = respelled(book, value)
    for target in (
        {"target": "status", **NAMED},
        {"bad_when": "status = 'Charged Off'", "good_when": "status = 'Fully Paid'"},
    ):
        with pytest.raises(SqlscoreError, match=f"{value!r}, which looks like another spelling"):
            sqlscore.fit(rows, **target, **FEATURES)


def test_a_target_that_no_fit_met_says_what_it_leaves_out(book):
    options = {"score_column": "age", "target": "status", **NAMED}
    with pytest.warns(SqlscoreWarning, match="'Current' have no outcome"):
        sqlscore.evaluate(book, **options)
    with pytest.raises(SqlscoreError, match="Charged-Off"):
        sqlscore.evaluate(respelled(book), **options)
    assert sqlscore.evaluate(book, indeterminate="Current", **options).bads == by_name(book)[1]


def test_conditions_know_their_values_but_no_free_text(engine, book):
    rows = book.assign(note=[f"call {each}" if each < 3 else "none" for each in book.loan_id])
    card = sqlscore.fit(rows, bad_when="status = 'Charged Off' OR note = 'fraud'", **FEATURES)
    assert card.roles.conditions.known.keys() == {"status"}
    engine.load("book", rows := respelled(rows, "Default"))
    assert_stops(engine, card, r"\[Default\] in status")
    expected = [rows.status.isin(["Current", "Fully Paid"]).sum(), by_name(rows)[1]]
    assert_counts(engine, card, expected, indeterminate="Default")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("{:04}".format, int), (int, " {}.0\t".format), ("{:05} ".format, float), (str, "{:04}".format), (int, int)],
)
def test_keys_match_however_they_are_written(engine, book, by_flag, ours, theirs, tmp_path):
    rows = book.drop(columns="bad").assign(loan_id=book.loan_id.map(ours))
    late = book[["bad"]].assign(loan_id=book.loan_id.map(theirs))[:2500]
    engine.load("book", rows)
    engine.load("late", late)
    assert_counts(engine, by_flag, counts(late.bad), outcomes="late")
    late.to_csv(tmp_path / "late.csv", index=False)
    assert sqlscore.evaluate(by_flag, rows, outcomes=tmp_path / "late.csv").bads == late.bad.sum()


def test_keys_in_doubt_stop_the_run(engine, book, by_flag):
    rows = book.assign(loan_id=book.loan_id.astype(str))
    twins = rows.assign(loan_id=rows.loan_id.replace("43", "042"))
    for ours, theirs, message in (
        (twins, book, "source has keys in loan_id that differ only"),
        (rows, twins, "duplicate key in loan_id"),
        (rows, rows.assign(loan_id=rows.loan_id.mask(book.loan_id > 99, "L" + rows.loan_id)), "hardly match"),
        (rows, rows.assign(loan_id="L" + rows.loan_id), "hardly match"),
    ):
        engine.load("book", ours.drop(columns="bad"))
        engine.load("late", theirs[["loan_id", "bad"]])
        assert_stops(engine, by_flag, message, outcomes="late")


def test_long_keys_keep_every_digit(book, by_flag):
    rows = book.assign(loan_id=book.loan_id + 10**17)
    assert sqlscore.evaluate(by_flag, rows, outcomes=rows.astype({"loan_id": str})[::2]).bads == rows.bad[::2].sum()
    with pytest.raises(SqlscoreError, match="too large to keep every digit"):
        sqlscore.evaluate(by_flag, rows, outcomes=rows.astype({"loan_id": float})[::100])


@pytest.mark.parametrize(("stray", "strays"), [(None, 0), ("2022-09-01", 3), ("2099-01-01", 400), ("9999-12-31", 1)])
def test_age_is_counted_to_the_latest_date(engine, book, by_flag, stray, strays):
    rows, latest = book.copy(), book.applied_on[strays:].max()
    if strays:
        rows.loc[: strays - 1, "applied_on"] = datetime.date.fromisoformat(stray)
    mature = rows[rows.applied_on <= latest - datetime.timedelta(365)]
    engine.load("book", rows)
    assert_counts(engine, by_flag, counts(mature.bad), outcome_window="365 days", period="year")
    early = {"outcome_window": "365 days", "where": "applied_on < '2021-03-01'", "db": engine.db}
    card = sqlscore.fit("book", "bad", **FEATURES, **early)
    assert (card.settings.as_of, card.training.records) == (latest, len(mature))
    assert sqlscore.evaluate(by_flag, "book", **early).bads == mature.bad.sum()


def test_a_footer_that_is_filtered_out_needs_no_date(book, tmp_path):
    (path := tmp_path / "book.csv").write_text(book.to_csv(index=False) + "Total,all,,,,\n")
    card = sqlscore.fit(path, "bad", where="loan_id <> 'Total'", outcome_window=12, **FEATURES)
    assert card.settings.as_of == book.applied_on.max()
