"""Period arithmetic agrees with pandas, and names read back."""

import datetime

import pandas as pd
import pytest

import sqlscore
from sqlscore.stats.periods import PERIODS, name_of, named, next_start, start_of


@pytest.mark.parametrize("period", PERIODS)
def test_starts_agree_with_pandas(period):
    for day in pd.date_range("2023-12-20", "2025-01-10", freq="5D"):
        expected = day.to_period(period[0].upper())
        start = start_of(day.date(), period)
        assert (start, next_start(start, period)) == (expected.start_time.date(), (expected + 1).start_time.date())
        assert named(name_of(start, period)) == (start, "day" if period == "week" else period)


@pytest.mark.parametrize("period", PERIODS)
def test_the_calendar_ends_without_an_error(period):
    assert next_start(start_of(datetime.date.max, period), period) == datetime.date.max


def test_a_monitor_takes_the_name_that_it_prints(card, loans):
    periods = sqlscore.monitor(card, loans, period="quarter").periods
    names = [str(pd.Period(each, "Q")).replace("Q", "-Q") for each in periods.period]
    assert periods.name.tolist() == names
    assert sqlscore.monitor(card, loans, period="quarter", reference=names[1]).reference == names[1]
    with pytest.raises(sqlscore.SqlscoreError, match="2025-Q2"):
        sqlscore.monitor(card, loans, reference="2025-Q5")
