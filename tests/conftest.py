import os

import pytest
from helpers import EXAMPLES, make_loans
from hypothesis import HealthCheck, settings

import sqlscore

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ.pop("SQLSCORE_DB", None)


@pytest.fixture(scope="session")
def _loans():
    return make_loans(6000)


@pytest.fixture
def loans(_loans):
    return _loans.copy()


@pytest.fixture(scope="session")
def card():
    return sqlscore.fit(EXAMPLES / "loans.csv", "bad", key="loan_id", date="applied_on")


@pytest.fixture
def folder(tmp_path, monkeypatch, card):
    """A working folder with card.json and loans.csv."""
    monkeypatch.chdir(tmp_path)
    card.save("card.json")
    (tmp_path / "loans.csv").write_bytes((EXAMPLES / "loans.csv").read_bytes())
    return tmp_path
