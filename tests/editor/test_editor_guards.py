"""Who may talk to the editor, and what it tells them."""

import json
import re
from pathlib import Path

import pytest
from editors import TOKEN, desk_of, tab_of
from helpers import ROOT

import sqlscore
from sqlscore.editor.serving import listening

pytestmark = pytest.mark.filterwarnings("ignore::sqlscore.SqlscoreWarning")
DROP = {"revision": 0, "action": "drop", "arguments": {"name": "age"}}
STATIC = ROOT / "sqlscore/editor/static"


@pytest.fixture
def tab(folder):
    return tab_of(desk_of())


def statuses(client, token=TOKEN, **options):
    """Try every route, with a request that is otherwise right."""
    paths = {rule.rule.replace(TOKEN, token): rule.methods for rule in client.application.url_map.iter_rules()}
    assert len(paths) == 8
    return {
        client.post(path, json=DROP, **options).status_code
        if "POST" in methods
        else client.get(path.replace("<path:filename>", "main.js"), **options).status_code
        for path, methods in paths.items()
    }


def test_every_route_needs_the_token(tab):
    for token in ("wrong", TOKEN[:-1], f"{TOKEN}x", "ключ"):
        assert statuses(tab.client, token) == {403}
    assert tab.client.get("/").status_code == 403
    assert TOKEN not in tab.client.get("/").text
    assert tab.look()["history"] == []


def test_another_host_or_origin_is_refused(tab):
    for host in ("bank.example", "localhost.bank.example", "localhost:81", "127.0.0.1.bank.example"):
        assert statuses(tab.client, headers={"Host": host}, environ_overrides={"SERVER_PORT": "80"}) == {403}
    for origin in ("http://bank.example", "null", "http://localhost:81", "https://localhost", ""):
        assert statuses(tab.client, headers={"Origin": origin}) == {403}
    assert tab.look()["history"] == []
    assert tab.client.post(f"/{TOKEN}/edit", json=DROP, headers={"Origin": "http://localhost"}).json["history"]


def test_it_listens_on_loopback_only():
    with listening(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_only_edits_can_be_called_and_only_with_json(tab, folder):
    before = set(folder.iterdir())
    assert "action" in tab.edit("save", 422, path="other.json")["error"]
    assert "path" in tab.post("save", 422, path="other.json")["error"]
    assert "`at` takes a number" in tab.edit("split", 422, name="age", at="x")["error"]
    assert "no option 'steps'" in tab.edit("undo", 422, steps=2)["error"]
    assert tab.client.post(f"/{TOKEN}/edit", data=json.dumps(DROP), content_type="text/plain").status_code == 415
    assert tab.client.post(f"/{TOKEN}/edit", data="{", content_type="application/json").status_code == 400
    assert tab.client.get(f"/{TOKEN}/static/../app.py").status_code == 404
    assert set(folder.iterdir()) == before and tab.look()["history"] == []


def test_the_page_can_load_nothing_from_elsewhere_and_builds_no_markup(tab):
    policy = tab.client.get(f"/{TOKEN}/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and set(re.findall("'(.*?)'", policy)) == {"none", "self"}
    text = "".join(path.read_text() for path in STATIC.iterdir())
    assert set(re.findall(r"https?://[^\"]*", text)) == {"http://www.w3.org/2000/svg"}
    assert not re.search(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|eval\(", text)


def test_no_borrower_is_sent_or_stored(folder, loans):
    rows = loans.assign(
        loan=[f"secret-{number}" for number in range(len(loans))],
        email=[f"secret{number}@bank.example" for number in range(len(loans))],
        employer=["secret employer", *(f"firm {number % 4}" for number in range(1, len(loans)))],
    )
    sqlscore.fit(rows, "bad", key="loan", output="card.json")
    tab = tab_of(desk_of(rows))
    tab.edit("split", name="age", at=33.5)
    answers = {name: json.dumps(tab.look(name)) for name in rows}
    assert "firm 1" in answers["employer"]
    assert "secret" not in "".join(answers.values()) + Path(".card.json.edits").read_text()
