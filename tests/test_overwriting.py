"""No command loses what a user has saved."""

import shutil
from pathlib import Path

import pytest
from helpers import EXAMPLES, refusal, run

import sqlscore
from sqlscore import SqlscoreError

FIT = ["fit", "loans.csv", "--target", "bad"]


@pytest.mark.parametrize(
    ("command", "output"),
    [
        (FIT, "other.csv"),
        (FIT, "rows.json"),
        (FIT, "build.toml"),
        (["calibrate", "card.json", "loans.csv"], "other.csv"),
        (["baseline", "card.json", "loans.csv"], "other.csv"),
        (["import", EXAMPLES / "points.csv"], "other.csv"),
        (["score", "card.json", "loans.csv"], "other.json"),
        (["config", "card.json"], "other.json"),
        (["config", "card.json"], "other.csv"),
    ],
    ids=str,
)
def test_no_output_replaces_a_file_of_another_kind(folder, command, output):
    shutil.copy("loans.csv", "other.csv")
    shutil.copy("card.json", "other.json")
    Path("rows.json").write_text('[{"age": 30}]')
    Path("build.toml").write_text("holdout = 0.3")
    before = Path(output).read_bytes()
    assert "would be lost" in refusal(*command, "-o", output)
    assert Path(output).read_bytes() == before


def test_saving_in_python_spares_data_too(folder, card):
    with pytest.raises(SqlscoreError, match="would be lost"):
        card.save("loans.csv")


def test_a_refit_keeps_the_saved_cutoff(folder):
    run("config", "card.json", "-o", "before.toml")
    run("cutoff", "card.json", "loans.csv", "--at", 530, "--save")
    run("config", "card.json", "-o", "after.toml")
    saved = sqlscore.load("card.json").fingerprint
    run("fit", "loans.csv", "--config", "after.toml", "-o", "again.json")
    assert "keeps the cutoff of 530" in run("fit", "loans.csv", "--config", "before.toml", "-o", "card.json").stderr
    assert sqlscore.load("again.json").fingerprint == sqlscore.load("card.json").fingerprint == saved


def test_a_cutoff_is_never_carried_to_another_scale(folder):
    run("cutoff", "card.json", "loans.csv", "--at", 530, "--save")
    run("config", "card.json", "-o", "build.toml")
    assert "another scale" in refusal("fit", "loans.csv", "--config", "build.toml", "--pdo", 40, "-o", "new.json")
    assert "another scale" in refusal(*FIT, "--pdo", 40, "-o", "card.json")
    run(*FIT, "--pdo", 40, "--cutoff", 460, "-o", "card.json")
    assert sqlscore.load("card.json").cutoff == 460
