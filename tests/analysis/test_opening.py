"""Each analysis reads the rows in its card's zone, and only the outcomes that it needs."""

import pandas as pd
import pytest
from helpers import make_loans

import sqlscore
from sqlscore import SqlscoreError, SqlscoreWarning


def test_a_baseline_needs_no_outcomes(card, loans):
    odd = loans.assign(bad=loans.bad.mask(loans.index == 7, 2))
    with pytest.raises(SqlscoreError, match="not known to be bad"):
        sqlscore.evaluate(card, odd)
    reset = sqlscore.baseline(card, odd)
    assert reset.reference == sqlscore.baseline(card, loans.drop(columns="bad")).reference
    assert sum(reset.reference.bands) == len(loans)


def test_rows_that_are_all_too_young_point_to_the_as_of_date(card):
    rows = make_loans(600, seed=2, first_month="2025-01", months=2)
    with pytest.raises(SqlscoreError, match=f"window on {max(rows.applied_on):%Y-%m-%d}.*`as_of`"):
        sqlscore.evaluate(card, rows, outcome_window="12 months")
    assert sqlscore.evaluate(card, rows, outcome_window="12 months", as_of="2027-01-01").bads == rows.bad.sum()
    with pytest.warns(SqlscoreWarning, match="`as_of`"):
        sqlscore.monitor(card, rows.drop(columns="bad"), outcomes=rows[["loan_id", "bad"]], outcome_window="12 months")


@pytest.fixture(scope="module")
def zoned():
    """Rows of which the bads come late in the day, so that their date in Tokyo is the next one."""
    rows = make_loans(3000, seed=6)[["bad", "utilisation"]]
    is_late = (rows.bad == 1) ^ (rows.index % 4 == 0)
    rows["opened"] = pd.Timestamp("2024-01-01", tz="UTC")
    rows["applied"] = rows.opened + pd.to_timedelta(240 + 20 * is_late, unit="h")
    derived = {"days": {"formula": "applied - opened"}}
    return rows, sqlscore.fit(rows, "bad", feature=derived, time_zone="Asia/Tokyo")


@pytest.mark.parametrize("name", ["evaluate", "monitor", "cutoff", "baseline", "calibrate", "charts"])
def test_another_zone_is_refused_where_it_would_change_scores(zoned, name):
    rows, card = zoned
    with pytest.raises(SqlscoreError, match="time zone Asia/Tokyo"):
        getattr(sqlscore, name)(card, rows, time_zone="UTC")


def test_a_comparison_reads_both_cards_in_their_zone(zoned):
    rows, card = zoned
    plain = sqlscore.fit(rows[["bad", "utilisation"]], "bad")
    assert sqlscore.compare(plain, card, rows).cards.auc[1] == pytest.approx(card.training.auc)
    with pytest.raises(SqlscoreError, match="time zone Asia/Tokyo"):
        sqlscore.compare(card.with_scorecard(time_zone="UTC"), card, rows)
