"""The main job from each kind of install, in a clean environment outside the checkout."""

import shutil
import subprocess
import sys

import pytest
from helpers import EXAMPLES, ROOT


def call(*command, cwd, status=0):
    done = subprocess.run([str(part) for part in command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("origin", ["wheel", "git URL"])
def test_a_clean_install_runs_the_main_job(tmp_path, origin):
    call(sys.executable, "-m", "venv", "clean", cwd=tmp_path)
    python, sqlscore = (tmp_path / "clean/bin" / name for name in ("python", "sqlscore"))
    package = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        call(python, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    call(python, "-m", "pip", "install", "--no-compile", package, cwd=tmp_path)
    assert list(tmp_path.glob("clean/lib/*/site-packages/sqlscore/py.typed"))

    shutil.copy(EXAMPLES / "loans.csv", tmp_path)
    assert "Training AUC" in call(sqlscore, "fit", "loans.csv", "--target", "bad", "-o", "card.json", cwd=tmp_path)
    assert "6,000 rows" in call(sqlscore, "score", "card.json", "loans.csv", "-o", "scores.parquet", cwd=tmp_path)
    assert "CASE" in call(sqlscore, "sql", "card.json", "--dialect", "snowflake", cwd=tmp_path)
    for report in ("report.html", "report.xlsx"):
        call(sqlscore, "report", "card.json", "loans.csv", "-o", report, cwd=tmp_path)
    for db in ("postgresql://me@127.0.0.1:1/bank", "snowflake://me@localhost/bank", "spark://"):
        assert "pip install" in call(sqlscore, "verify", "card.json", "--db", db, cwd=tmp_path, status=2)
    assert list(tmp_path.glob("clean/lib/*/site-packages/sqlscore/editor/static/main.js"))
    assert "pip install" in call(sqlscore, "edit", "card.json", "loans.csv", "--no-browser", cwd=tmp_path, status=2)
    assert "pip install" in call(python, "-c", "import sqlscore.sklearn", cwd=tmp_path, status=1)
