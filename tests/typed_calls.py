"""mypy checks this file with the package. Strict mode fails on an ignore that is not needed, so each call that has
one must be rejected."""

from typing import assert_type

import pandas as pd

import sqlscore


def calls(frame: pd.DataFrame) -> None:
    card = sqlscore.fit(frame, "bad", holdout=0.3, max_bins=10, feature={"age": {"cuts": [25]}})
    assert_type(card, sqlscore.Card)
    assert_type(sqlscore.score(card, "loans.csv"), pd.DataFrame)
    assert_type(sqlscore.score(card, frame), pd.DataFrame)
    assert_type(sqlscore.score(card, frame, "scores.csv"), sqlscore.ScoreSummary)
    assert_type(sqlscore.score(card, "loans", into="scores", db="bank.duckdb"), sqlscore.ScoreSummary)
    assert_type(sqlscore.backtest(frame, "bad", date="day"), list[sqlscore.Trial])

    sqlscore.fit(frame, holdot="much")  # type: ignore[call-arg]
    sqlscore.fit(frame, max_bins="ten")  # type: ignore[arg-type]
    sqlscore.screen(frame, binning="best")  # type: ignore[arg-type]
    sqlscore.score(card, frame, reasons="two")  # type: ignore[call-overload]
