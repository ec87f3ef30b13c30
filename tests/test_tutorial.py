import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
from helpers import EXAMPLES, ROOT, run

import sqlscore


def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples"))
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    for kind, text in blocks:
        if kind == "sh":
            printed = run(*shlex.split(text)[1:]).stdout.splitlines()
        elif kind == "text":
            assert not set(text.splitlines()) - set(printed), "\n".join(printed)
        else:
            old, new = ("".join(re.findall(rf"^\{sign}(.*\n)", text, re.MULTILINE)) for sign in "-+")
            settings = Path("build.toml").read_text()
            assert settings.count(old) == 1
            Path("build.toml").write_text(settings.replace(old, new))
    decisions = pd.read_csv("decisions.csv")
    assert (decisions.decision == "approve").equals(decisions.score >= sqlscore.load("card.json").cutoff)
    assert "U1" in set(decisions.reason_1)
