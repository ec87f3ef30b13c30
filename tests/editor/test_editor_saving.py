"""Nobody's work is lost: not to a second tab, another program, a full disk or a killed server."""

import http.client
import json
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd
import pytest
from editors import Tab, desk_of, tab_of
from helpers import refusal, run

import sqlscore
from sqlscore import SqlscoreError
from sqlscore.editor.serving import listening

pytestmark = pytest.mark.filterwarnings("ignore::sqlscore.SqlscoreWarning")
DRAFT = Path(".card.json.edits")


@pytest.fixture
def tab(folder):
    return tab_of(desk_of())


def cuts(path="card.json"):
    return next(each for each in sqlscore.load(path).features if each.name == "age").cuts


def test_save_writes_the_card_and_settings_that_fit_it_again(tab, folder, card):
    assert not tab.state["unsaved"] and tab.state["fingerprint"] == card.fingerprint
    edited = tab.edit("set_cuts", name="age", cuts=[25, 40, 62])
    assert (
        edited["unsaved"] and edited["saved"]["samples"][0]["auc"] == card.training.auc != edited["samples"][0]["auc"]
    )
    assert cuts() != [25, 40, 62]
    saved = tab.post("save")
    assert not saved["unsaved"] and saved["saved"]["samples"] == edited["samples"] and saved["saved_position"] == 1
    assert cuts() == [25, 40, 62]
    assert sqlscore.fit("loans.csv", config="build.toml").fingerprint == edited["fingerprint"]
    assert {path.name for path in folder.iterdir()} == {"card.json", "build.toml", "loans.csv"}
    assert tab.edit("undo")["unsaved"] and DRAFT.exists()
    assert not tab.edit("redo")["unsaved"] and not DRAFT.exists()


def test_a_table_is_read_again_from_another_thread(folder, engine):
    rows = pd.read_csv("loans.csv").drop(columns="applied_on")
    engine.load("loans", rows)
    sqlscore.fit("loans", "bad", key="loan_id", db=engine.db, output="card.json")
    desk = desk_of("loans", db=engine.db)
    with desk.bench, ThreadPoolExecutor(1) as thread:
        tab = tab_of(desk)
        thread.submit(tab.edit, "set_cuts", name="income", cuts=[31234]).result()
        assert tab.look("income")["column"]["bins"][0]["counts"]["training"]["rows"] == (rows.income < 31234).sum()


def test_an_impossible_edit_says_why_and_changes_nothing(tab):
    before = tab.state
    assert "has categories" in tab.edit("split", 422, name="housing", at=3)["error"]
    assert "reason" in tab.edit("override", 422, name="age", bin=30, points=5, reason=" ")["error"]
    assert "incme" in tab.edit("add_formula", 422, name="ratio", formula="incme / age")["error"]
    assert tab.look() == before and not DRAFT.exists()


def test_a_tab_that_is_behind_can_neither_edit_nor_save(tab):
    other = Tab(tab.client)
    tab.edit("set_cuts", name="age", cuts=[30])
    assert "another tab" in other.edit("set_cuts", 409, name="age", cuts=[50])["error"]
    assert {other.post(path, 409)["kind"] for path in ("save", "reopen")} == {"stale"}
    assert other.look("age")["column"]["cuts"] == [30] and not Path("build.toml").exists()
    assert len(other.edit("split", name="age", at=50)["history"]) == 2


def test_a_card_that_changed_on_disk_is_replaced_only_on_request_and_then_kept(tab, folder):
    tab.edit("set_cuts", name="age", cuts=[30])
    run("cutoff", "card.json", "loans.csv", "--at", 530, "--save")
    theirs = Path("card.json").read_bytes()
    assert tab.look()["card_changed"] and "card.json" in tab.post("save", 409)["error"]
    assert Path("card.json").read_bytes() == theirs and not Path("build.toml").exists()
    message = tab.post("save", replace=True)["message"]
    (copy,) = folder.glob("card.*.json")
    assert copy.read_bytes() == theirs and copy.name in message and cuts() == [30]


def test_a_changed_card_can_be_opened_again(tab):
    tab.edit("set_cuts", name="age", cuts=[30])
    run("cutoff", "card.json", "loans.csv", "--at", 530, "--save")
    state = tab.post("reopen")
    assert not (state["history"] or state["card_changed"] or state["unsaved"] or DRAFT.exists())
    tab.edit("set_cuts", name="age", cuts=[40])
    tab.post("save")
    assert sqlscore.load("card.json").cutoff == 530 and cuts() == [40]


def test_only_the_cards_own_settings_are_replaced_without_a_question(folder):
    Path("build.toml").write_text("# written by hand\nholdout = 0.3\n")
    assert "build.toml" in tab_of(desk_of()).post("save", 409)["error"]
    run("config", "card.json", "-o", "build.toml")
    tab_of(desk_of()).post("save")
    tab_of(desk_of()).post("save")


def test_a_card_that_these_rows_do_not_repeat_is_replaced_only_on_request_and_then_kept(folder, card):
    tab = tab_of(desk_of(pd.read_csv("loans.csv")[:3000]))
    assert card.fingerprint in tab.edit("drop", name="age")["notes"][0]
    assert "other rows" in tab.post("save", 409)["error"]
    assert tab.post("save", replace=True)["notes"] == []
    tab.post("save")
    assert [sqlscore.load(path).fingerprint for path in folder.glob("card.*.json")] == [card.fingerprint]


def test_a_save_that_fails_changes_nothing(tab):
    tab.edit("set_cuts", name="age", cuts=[30])
    before = Path("card.json").read_bytes()
    Path("build.toml").mkdir()
    assert "Cannot write" in tab.post("save", 422)["error"]
    assert Path("card.json").read_bytes() == before and tab.look()["unsaved"] and DRAFT.exists()


def test_edits_that_cannot_be_stored_are_announced(tab):
    DRAFT.mkdir()
    assert "save them soon" in tab.edit("drop", name="age")["notes"][0]


def test_restored_edits_never_overwrite_a_card_that_changed_meanwhile(tab):
    tab.edit("set_cuts", name="age", cuts=[30])
    tab.post("save")
    edited = tab.edit("split", name="age", at=50)
    run("cutoff", "card.json", "loans.csv", "--at", 530, "--save")
    again = tab_of(desk_of())
    assert (again.state["history"], again.state["fingerprint"]) == (edited["history"], edited["fingerprint"])
    assert again.state["saved_position"] == 1 and again.post("save", 409)["kind"] == "changed"


def test_edits_that_cannot_be_restored_are_kept(tab):
    tab.edit("drop", name="age")
    stored = DRAFT.read_text()
    with pytest.raises(SqlscoreError, match=r"nothing\.csv.*were not restored"):
        desk_of("nothing.csv")
    assert DRAFT.read_text() == stored
    DRAFT.write_text(stored[:100])
    with pytest.raises(SqlscoreError, match=r"damaged.*delete it"):
        desk_of()


@contextmanager
def command():
    """Yield the running command, and a function that makes a request of it."""
    arguments = [sys.executable, "-m", "sqlscore", "edit", "card.json", "loans.csv", "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            port, token = re.search(r"http://127\.0\.0\.1:(\d+)/([\w-]{32})/", process.stdout.readline()).groups()

            def request(path, **body):
                with closing(http.client.HTTPConnection("127.0.0.1", int(port), timeout=30)) as connection:
                    method, text = ("POST", json.dumps(body)) if body else ("GET", None)
                    connection.request(method, f"/{token}/{path}", text, {"Content-Type": "application/json"})
                    return json.load(connection.getresponse())

            yield process, request
        finally:
            process.kill()


def test_unsaved_edits_outlive_a_killed_server(folder):
    with command() as (_, request):
        request("edit", revision=0, action="drop", arguments={"name": "purpose"})
        edited = request("edit", revision=1, action="set_cuts", arguments={"name": "age", "cuts": [25.5, 40]})
        assert len(edited["history"]) == 2 and edited["notes"] == []
        assert "Another editor" in refusal("edit", "card.json", "loans.csv", "--no-browser")
    with command() as (process, request):
        state = request("state")
        assert (state["history"], state["fingerprint"]) == (edited["history"], edited["fingerprint"])
        assert state["unsaved"] and "restored" in state["notes"][-1]
        request("save", revision=state["revision"])
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    assert cuts() == [25.5, 40]
    assert {path.name for path in folder.iterdir()} == {"card.json", "build.toml", "loans.csv"}


def test_a_wrong_start_is_refused_and_leaves_nothing(folder):
    start = ["edit", "card.json", "loans.csv", "--no-browser"]
    with listening(0) as taken:
        assert "Cannot listen on port" in refusal(*start, "--port", taken.getsockname()[1])
    assert "would be overwritten" in refusal(*start, "--config", "loans.csv")
    assert "holds a card" in refusal(*start, "--config", "card.json")
    assert "Did you mean 'card.json'" in refusal("edit", "crad.json", *start[2:])
    assert {path.name for path in folder.iterdir()} == {"card.json", "loans.csv"}
