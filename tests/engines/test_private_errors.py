"""No engine's error shows a row, in its message or in the traceback behind it."""

import traceback

import duckdb
import pandas as pd
import pytest
from helpers import card_of, number_feature

import sqlscore
from sqlscore import SqlscoreError

CARD = card_of(number_feature("age", [30], [0, 1]))
NAME = "Zebedee"
ROWS = pd.DataFrame({"name": [NAME, NAME], "age": [41, 42]})


def private_error(source, **options):
    with pytest.raises(SqlscoreError) as error:
        sqlscore.score(CARD, source, **options)
    assert NAME not in "".join(traceback.format_exception(error.value))
    return str(error.value)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("keep", [None, ["age"]])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{}\tM\xfcller\t41", "`encoding`"),
        ("{}\t41", "has 2 cells"),
        ('{}\t"a"b\t41', "quot"),
        ("{}\ta\t4\xa01", "UTF-8"),
    ],
)
def test_a_late_faulty_line_is_named_but_not_shown(tmp_path, line, cause, keep, threads):
    lines = ["name\tfamily\tage", *["Ann\t" + "x" * 200 + "\t30"] * 50_000, line.format(NAME), "Ann\tx\t30\n"]
    (tmp_path / "rows.tsv").write_bytes("\n".join(lines).encode("latin-1"))
    message = private_error(tmp_path / "rows.tsv", threads=threads, keep=keep and ["family"])
    assert "rows.tsv" in message
    assert cause in message


@pytest.mark.parametrize("line", ['{"name": "%s", "age": 4x}', '["%s", 41]', '{"name": "%s", "age": 1, "age": 2}'])
def test_faulty_json_is_not_shown(tmp_path, line):
    (tmp_path / "rows.jsonl").write_text('{"name": "Ann", "age": 30}\n' + line % NAME)
    assert "rows.jsonl" in private_error(tmp_path / "rows.jsonl")


def test_a_lazy_relation_that_fails_shows_no_row(tmp_path):
    (tmp_path / "rows.csv").write_text("name,age\n" + "Ann,30\n" * 50_000 + f"{NAME},old\n")
    assert "Cannot read the frame" in private_error(duckdb.read_csv(str(tmp_path / "rows.csv")))


def test_a_failed_cast_shows_no_value(engine, tmp_path):
    engine.load("loans", ROWS)
    assert "withheld" in private_error("loans", db=engine.db, where="CAST(name AS INT) > 0", output=tmp_path / "o.csv")


@pytest.mark.parametrize("constraint", ["CHECK (age < 0)", "UNIQUE (name)", "extra INT NOT NULL"])
@pytest.mark.parametrize("database", ["duck", "postgres"])
def test_a_broken_constraint_shows_no_row(request, database, constraint):
    engine = request.getfixturevalue(database)
    engine.load("loans", ROWS)
    sqlscore.score(CARD, "loans", db=engine.db, into="layout")
    columns = engine.run("SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'layout'")
    engine.run(f"CREATE TABLE scores ({', '.join(map(' '.join, columns.to_numpy()))}, {constraint})")
    message = private_error("loans", db=engine.db, into="scores", append=True)
    assert constraint.removeprefix("extra INT ").split(" (")[0].lower() in message.lower().replace(
        "a constraint", "check"
    )
