"""Is the card still working, period by period?"""

from __future__ import annotations

import datetime
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from sqlscore.analysis.alerts import Alert, Thresholds
from sqlscore.analysis.drift import drift
from sqlscore.analysis.judging import Judgement
from sqlscore.analysis.pooling import within
from sqlscore.analysis.results import Result, Row, frame
from sqlscore.analysis.scored import AnalysisOptions, Counted, Scored, Segment, open_scored
from sqlscore.errors import SqlscoreError, warn
from sqlscore.sql.core.nodes import Node
from sqlscore.sql.monitoring.counts import period_of
from sqlscore.stats.distribution import Cells, count, psi, ratio
from sqlscore.stats.periods import name_of, without_gaps

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Monitoring(Result):
    reference: str
    """What the periods are compared with, in words."""
    rows: float
    auc: float | None
    ks: float | None
    baseline_auc: float | None
    baseline_ks: float | None
    alerts: list[Alert]
    warnings: list[Alert]
    status: str
    """Alert, Warning, Not judged, Partly judged, or OK if every check was made and passed."""
    not_judged: list[str]
    """Which checks could not be made, and why."""
    thresholds: Thresholds = field(repr=False)
    _periods: list[Row] = field(repr=False)

    @cached_property
    def periods(self) -> pd.DataFrame:
        return frame([{name: value for name, value in row.items() if name != "features"} for row in self._periods])

    @cached_property
    def features(self) -> pd.DataFrame:
        """The drift of each feature in each period."""
        return frame([{"period": row["period"], **each} for row in self._periods for each in row["features"]])


def monitor(
    card: Any,
    source: Any = None,
    *,
    reference: str | datetime.date | None = None,
    thresholds: Thresholds | None = None,
    **options: Unpack[AnalysisOptions],
) -> Monitoring:
    """Compare each period with the card's baseline, or with `reference`, such as `2025-01` or `2025-01..2025-03`."""
    with open_scored(card, source, options) as scored:
        group = monitored_period(scored, reference)
        return monitoring(
            scored, scored.distributions(group), scored.bins(group), reference, thresholds or Thresholds()
        )


def monitored_period(scored: Scored, reference: str | datetime.date | None) -> Node | None:
    period = period_of(scored.source, scored.roles)
    if reference is not None and period is None:
        raise SqlscoreError("--reference needs --date, to tell the periods apart.")
    return period


def monitoring(
    scored: Scored,
    counted: Counted,
    bins: dict[Segment, list[Cells]],
    reference: str | datetime.date | None,
    limits: Thresholds,
) -> Monitoring:
    dated = [period for period in counted.segments if isinstance(period, str)]
    chosen = [] if reference is None else within(reference, dated, scored.roles.period)
    judged = Judgement(scored, counted, bins, chosen, limits)
    if scored.roles.outcomes and counted.overall.bad_rate is None:
        warn(scored.why_no_outcomes)
    periods = [*without_gaps(filter(None, judged.periods), scored.roles.period), *[None] * (None in judged.periods)]
    table = [_row(period, judged, scored, bins.get(period, []), limits) for period in periods]
    # A pool's alert shows in each of its periods, and counts once.
    found = [each for period in periods for each in judged.found[period] if each.period == period]
    statuses, gaps = {row["status"] for row in table} - {"No rows"}, judged.not_judged()
    quiet = "Not judged" if statuses == {"Not judged"} else "Partly judged" if gaps else "OK"
    return Monitoring(
        reference=judged.name,
        rows=count(counted.overall.rows.sum()),
        auc=counted.overall.auc,
        ks=counted.overall.ks,
        baseline_auc=judged.expectation.auc if judged.expectation else None,
        baseline_ks=judged.expectation.ks if judged.expectation else None,
        alerts=[each for each in found if each.level == "alert"],
        warnings=[each for each in found if each.level == "warning"],
        status=next((each for each in ("Alert", "Warning") if each in statuses), quiet),
        not_judged=gaps,
        thresholds=limits,
        _periods=table,
    )


def _row(period: str | None, judged: Judgement, scored: Scored, bins: list[Cells], limits: Thresholds) -> Row:
    """The `psi` and `performance` queries compute the same figures in SQL."""
    scores, card = judged.scores([period]), scored.card
    row: Row = {
        "period": period,
        "rows": count(scores.rows.sum()),
        "psi": psi(judged.band_rows.rows, scores.by_band(judged.bands, scores.rows)),
        "goods": count(scores.goods.sum()),
        "bads": count(scores.bads.sum()),
        "bad_rate": scores.bad_rate,
        "auc": scores.auc,
        "gini": None if scores.auc is None else 2 * scores.auc - 1,
        "ks": scores.ks,
    }
    if card and card.cutoff is not None:
        rows, goods, bads = scores.approved(card.cutoff)
        row |= {"approval_rate": ratio(rows, scores.rows.sum()), "approved_bad_rate": ratio(bads, goods + bads)}
        row |= {"refer_rate": scores.refer_rate}
    return row | {
        "features": [drift(*each) for each in zip(card.features, judged.bins, bins, strict=True)]
        if card and bins
        else [],
        "too_small": scores.effective_rows < max(limits.min_rows, 1e-9),
        "too_few_outcomes": min(scores.effective_outcomes) < max(limits.min_outcomes, 1e-9),
        **{
            f"{level}s": [each for each in judged.found[period] if each.level == level]
            for level in ("alert", "warning")
        },
        "expected_bads": scores.expected_bads,
        "expected_bad_rate": ratio(scores.expected_bads or 0, scores.sums[1:].sum()) or None,
        "status": judged.status(period),
        "not_judged": [*judged.skipped[period]],
        "pooled": judged.pooled[period],
        "name": name_of(period, scored.roles.period) if period else "No date" if scored.roles.date else "All rows",
    }
