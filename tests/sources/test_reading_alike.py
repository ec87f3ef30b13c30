"""The same rows give the same result, whichever way their dates, times and percentages are stored."""

import datetime
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sqlalchemy
from helpers import card_of, number_feature, rules

import sqlscore
from sqlscore import SqlscoreError
from sqlscore.card.features import Formula

CARD = card_of(number_feature("id", [0], [0, 1]))
MONTHS = pd.date_range("2016-01-01", periods=24, freq="MS")
TEXT = pd.DataFrame(
    {
        "id": range(24),
        "issued": MONTHS.strftime("%b-%Y"),
        "iso": MONTHS.strftime("%Y-%m-%d"),
        "month": MONTHS.strftime("%Y-%m"),
        "seen": (MONTHS + pd.Timedelta(hours=13)).strftime("%b %d, %Y %I:%M %p"),
        "amount": [str(100 * n) for n in range(24)],
    }
)
# Every hour around the end of a month in which clocks change.
INSTANTS = pd.date_range("2024-03-30 00:30", periods=72, freq="h", tz="UTC")
ZONED = pd.DataFrame({"id": range(72), "at": INSTANTS})


def kept(source, where, **options):
    return sorted(sqlscore.score(CARD, source, where=where, keep=["id"], **options).id.astype(int))


@pytest.fixture(params=["frame", "category", "csv", "parquet", "json"])
def stored(request, tmp_path):
    def store(rows):
        path = tmp_path / f"rows.{request.param}"
        if request.param in ("frame", "category"):
            return rows if request.param == "frame" else rows.astype(dict.fromkeys(rows.columns[1:], "category"))
        getattr(rows, f"to_{request.param}")(
            path, **{"orient": "records"} if path.suffix == ".json" else {"index": False}
        )
        return path

    return store


def test_a_filter_reads_the_dates_and_numbers_in_text(stored):
    source = stored(TEXT)
    for where, ids in {
        "issued >= '2017-01-01'": range(12, 24),
        "issued BETWEEN DATE '2016-03-01' AND '2016-05-01'": [2, 3, 4],
        "issued = '2017-08-01' OR issued = 'Jan-2016' OR issued LIKE 'Feb%'": [0, 1, 13, 19],
        "month >= '2017-11'": [22, 23],
        "seen > '2017-11-01 12:30'": [22, 23],
        "amount >= '900' AND amount < 1100": [9, 10],
    }.items():
        assert kept(source, where) == list(ids), where


def test_a_stray_among_dates_stops_a_filter(stored):
    with pytest.raises(SqlscoreError, match="'soon' is not a date"):
        kept(stored(TEXT.replace("Aug-2017", "soon")), "issued >= '2017-01-01'")


def test_text_in_a_table_is_ordered_only_where_that_is_right(engine):
    engine.load("loans", TEXT)
    assert sorted(engine.score(CARD, "loans", where="iso >= '2017-11-01' AND month < '2017-12'").id) == [22]
    for where in (
        "issued >= '2017-01-01'",
        "month >= '2017-01-01'",
        "issued > 'Jan-2017'",
        "amount > '900'",
        "issued > iso",
    ):
        with pytest.raises(SqlscoreError, match="orders the text of the column"):
            engine.score(CARD, "loans", where=where)


def day_card(zone):
    """Scores the days since 29 March."""
    formula = Formula("\"at\" - DATE '2024-03-29'", {"at": "date"})
    return card_of(number_feature("day", [1, 2, 3, 4], range(5), formula=formula), base=0, time_zone=zone)


def days(zone):
    return [(each.date() - datetime.date(2024, 3, 29)).days for each in INSTANTS.tz_convert(zone)]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
def test_every_engine_dates_by_the_cards_zone(engine, zone, monkeypatch, tmp_path):
    monkeypatch.setenv("PGTZ", "Pacific/Auckland")
    rows = ZONED.assign(at=INSTANTS.astype(str))
    engine.load("zoned", rows, at="TIMESTAMPTZ")
    engine.load("plain", rows.assign(at=INSTANTS.tz_localize(None).astype(str)), at="TIMESTAMP")
    card, late = day_card(zone), list(ZONED.id[ZONED["at"] >= pd.Timestamp("2024-04-01", tz=zone)])
    for table, expected in {"zoned": days(zone), "plain": days("UTC")}.items():
        assert list(engine.score(card, table).sort_values("id").score) == expected
        query = sqlscore.to_sql(card, table, engine.dialect, keep=["id"])
        session = "SET TimeZone = 'America/Los_Angeles'; " * (engine.dialect == "duckdb")
        assert list(engine.run(session + query).sort_values("id").score) == expected
    for where in ("zoned.at >= '2024-04-01'", "CAST(zoned.at AS DATE) > '2024-03-31'"):
        assert sorted(engine.score(card, "zoned", where=where).id) == late
    assert sorted(engine.score(card, "zoned", where="zoned.at < '2024-03-30 04:00+02:00'").id) == [0, 1]
    sqlscore.score(card, "zoned", tmp_path / "out.parquet", db=engine.db)
    assert list(pd.read_parquet(tmp_path / "out.parquet").sort_values("id")["at"]) == list(INSTANTS)


def test_a_view_filters_alike_in_every_session_and_a_callers_engine_keeps_its_zone(postgres, monkeypatch):
    monkeypatch.setenv("PGTZ", "Pacific/Auckland")
    postgres.load("zoned", ZONED.assign(at=INSTANTS.astype(str)), at="TIMESTAMPTZ")
    sqlscore.deploy(
        day_card("UTC"), db=postgres.db, table="zoned", name="late", keep=["id"], where="\"at\" >= '2024-04-01'"
    )
    assert sorted(postgres.run("SELECT id FROM late_scores").id) == list(range(48, 72))
    own = sqlalchemy.create_engine(postgres.db.replace("postgresql:", "postgresql+psycopg:"), pool_size=1)
    sqlscore.score(day_card("UTC"), "zoned", db=own, into="scores")
    with own.connect() as connection:
        assert connection.exec_driver_sql("SHOW TimeZone").scalar() == "Pacific/Auckland"
    own.dispose()


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_text_with_an_offset_is_a_zoned_timestamp(zone, tmp_path):
    forms = {"UTC": "%Y-%m-%dT%H:%M:%S.%fZ", "Asia/Kolkata": "%Y-%m-%d %H:%M%z", "America/Lima": "%d/%m/%Y %I:%M %p %z"}
    card = day_card(zone)
    late = list(ZONED.id[ZONED["at"] > pd.Timestamp("2024-03-31 12:00", tz=zone)])
    for source in [
        ZONED,
        ZONED.assign(at=INSTANTS.as_unit("ns")),
        *(ZONED.assign(at=INSTANTS.tz_convert(z).strftime(form)) for z, form in forms.items()),
    ]:
        assert list(sqlscore.score(card, source).score) == days(zone)
        assert kept(source, "\"at\" > '2024-03-31 12:00'", time_zone=zone) == late
    assert sqlscore.Scorer(card)({"at": INSTANTS[0].to_pydatetime()})["score"] == days(zone)[0]


def test_a_fit_splits_and_filters_its_rejects_in_its_zone(stored, loans):
    zone = "Asia/Tokyo"
    local = pd.to_datetime(loans.applied_on) + pd.Timedelta(hours=1)
    loans = loans[["age", "utilisation", "bad"]].assign(day=local)
    text = loans.assign(day=local.dt.tz_localize(zone).dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%MZ"))
    start, source = local.sort_values().iloc[4000].date(), stored(text[["age", "day"]])
    settings = {"date": "day", "out_of_time_from": start, "features": ["age"], "reject_where": "day >= '2024-03-01'"}
    expected = sqlscore.fit(loans, "bad", rejects=loans[["age", "day"]], **settings)
    card = sqlscore.fit(text, "bad", rejects=source, time_zone=zone, **settings)
    assert (card.scorecard.time_zone, card.training.rows, rules(card)) == (
        zone,
        expected.training.rows,
        rules(expected),
    )
    assert card.training.rows != sqlscore.fit(text, "bad", rejects=source, **settings).training.rows


def test_output_does_not_follow_the_machines_zone(tmp_path):
    ZONED.to_parquet(tmp_path / "rows.parquet")
    day_card("UTC").save(tmp_path / "card.json")
    command = [sys.executable, "-m", "sqlscore", "score", "card.json", "rows.parquet", "-o", "out.csv"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"TZ": "Asia/Tokyo"}, check=True, capture_output=True)
    scored = pd.read_csv(tmp_path / "out.csv")
    assert (scored["at"][0], list(scored.score)) == ("2024-03-30 00:30:00+00", days("UTC"))


def test_a_zone_must_be_known_and_must_not_change_a_formula():
    for zone in ("Europe/Berln", "CET", "+02:00"):
        with pytest.raises(SqlscoreError, match="is not UTC or a name such as"):
            sqlscore.score(CARD, ZONED, time_zone=zone)
    with pytest.raises(SqlscoreError, match="'day' was fitted on dates in the time zone UTC"):
        sqlscore.score(day_card("UTC"), ZONED, time_zone="Asia/Tokyo")


@pytest.fixture
def usage():
    random = np.random.default_rng(1)
    used = random.integers(1, 1000, 3000) / 10
    return pd.DataFrame({"used": used, "bad": (random.random(3000) < used / 200).astype(int)})


def signed(rows):
    return rows.assign(used=rows.used.astype(str) + "%")


def test_a_percentage_is_a_fraction_only_to_a_card_of_fractions(usage):
    fractions = usage.assign(used=[float(f"{each}e-2") for each in usage.used])
    card = sqlscore.fit(fractions, "bad")
    assert sqlscore.score(card, signed(usage)).score.equals(sqlscore.score(card, fractions).score)
    formula = {"feature": {"half": {"formula": "used / 2"}}, "features": ["half"]}
    for rows, settings in ((usage, {}), (usage / [40, 1], {}), (usage / [100, 1], {}), (usage, formula)):
        with pytest.raises(SqlscoreError, match="%' has a percent sign, but the card"):
            sqlscore.score(sqlscore.fit(rows, "bad", **settings), signed(rows))
    with pytest.raises(SqlscoreError, match=r"'83\.7%' has a percent sign"):
        sqlscore.Scorer(sqlscore.fit(usage, "bad"))({"used": "83.7%"})


def test_a_card_of_percentages_refuses_them_without_their_sign(usage, tmp_path, duck):
    signed(usage).to_csv(tmp_path / "rows.csv", index=False)
    card = sqlscore.fit(tmp_path / "rows.csv", "bad")
    scorer, expected = sqlscore.Scorer(card), sqlscore.score(card, tmp_path / "rows.csv").score
    assert sqlscore.score(card, usage.assign(used=[float(f"{v}e-2") for v in usage.used])).score.equals(expected)
    assert scorer({"used": "83.7%"}) == scorer({"used": 0.837}) != scorer({"used": "1%"})
    duck.load("loans", usage)
    for call in (
        lambda: sqlscore.score(card, usage),
        lambda: sqlscore.score(card, usage.astype(str)),
        lambda: duck.score(card, "loans"),
        lambda: scorer({"used": 83.7}),
    ):
        with pytest.raises(SqlscoreError, match="percentages without their sign"):
            call()
    with pytest.raises(SqlscoreError, match=r"'83\.7' has no percent sign"):
        sqlscore.score(card, pd.DataFrame({"used": ["5%", "83.7"]}))


@pytest.mark.parametrize(("usual", "last"), [("%", "83.7"), ("", "83.7%")])
def test_training_on_numbers_with_and_without_the_sign_is_refused(usage, tmp_path, usual, last):
    lines = [f"{used}{usual},{bad}\n" for used, bad in usage.itertuples(index=False)] * 11
    (tmp_path / "rows.csv").write_text("".join(["used,bad\n", *lines, f"{last},1\n"]))
    with pytest.raises(SqlscoreError, match="percent sign, but other rows"):
        sqlscore.fit(tmp_path / "rows.csv", "bad")
