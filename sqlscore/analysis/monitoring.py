"""Is the card still working, period by period?"""

from __future__ import annotations

import datetime
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from sqlscore.analysis.alerts import (
    Alert,
    Expectation,
    Thresholds,
    collapse,
    differs,
    features_behind,
    ranking_alerts,
    shift_level,
)
from sqlscore.analysis.distribution import Distribution, Floats, count, psi, ratio
from sqlscore.analysis.periods import within, without_gaps
from sqlscore.analysis.results import Result, Row, frame
from sqlscore.analysis.scored import AnalysisOptions, Counted, Scored, Segment, open_scored
from sqlscore.card.features import Feature
from sqlscore.card.model import Band, HeldOut
from sqlscore.errors import SqlscoreError, SqlscoreWarning, listing
from sqlscore.sql.nodes import Node
from sqlscore.sql.observing import period_of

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
    thresholds: Thresholds = field(repr=False)
    _periods: list[Row] = field(repr=False)

    @cached_property
    def periods(self) -> pd.DataFrame:
        return frame([{name: value for name, value in row.items() if name != "features"} for row in self._periods])

    @cached_property
    def features(self) -> pd.DataFrame:
        """The drift of each feature in each period."""
        return frame([{"period": row["period"], **each} for row in self._periods for each in row["features"]])


@dataclass(frozen=True)
class _Reference:
    name: str
    bands: tuple[Band, ...]
    band_rows: Floats
    bins: Sequence[Floats]
    effective_rows: float
    expectation: Expectation | None
    unscored: float = 0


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
    period = period_of(scored.source, scored.watch)
    if reference is not None and period is None:
        raise SqlscoreError("--reference needs --date, to tell the periods apart.")
    return period


def monitoring(
    scored: Scored,
    counted: Counted,
    bins: dict[Segment, list[Floats]],
    reference: str | datetime.date | None,
    limits: Thresholds,
) -> Monitoring:
    dated = {period: scores for period, scores in counted.segments.items() if isinstance(period, str)}
    base = _reference(scored, counted, bins, reference, limits)
    fall = collapse([*dated.items()])
    if scored.watch.outcomes and counted.overall.bad_rate is None:
        warnings.warn(
            "No row found an outcome in --outcomes. Check that the keys are spelled alike.", SqlscoreWarning, 3
        )
    table: list[Row] = []
    present = [*counted.segments, *counted.unscored]
    days = {period for period in present if isinstance(period, str)}
    for period in [*without_gaps(days, scored.watch.period), *[None] * (None in present)]:
        scores = counted.segments.get(period) or Distribution.of([], [], [])
        features = (
            list(zip(scored.card.features, base.bins, bins[period], strict=True))
            if scored.card and period in bins
            else []
        )
        row = _figures(period, scores, base, scored) | {"features": [_drift(*each) for each in features]}
        row["too_small"] = scores.effective_rows < max(limits.min_rows, 1e-9)
        row["too_few_outcomes"] = min(scores.effective_outcomes) < max(limits.min_outcomes, 1e-9)
        found = [] if row["too_small"] else list(_shift_alerts(row, scores, features, base, limits))
        if not row["too_small"] and not row["too_few_outcomes"]:
            drifted = list(
                dict.fromkeys(name for alert in found if alert.kind != "score_psi" for name in alert.features)
            )
            found += ranking_alerts(period, scores, base.expectation, counted.overall.ks, drifted, limits)
        found += _unscored_alerts(period, scores, counted.unscored.get(period, 0), base, limits)
        found += [fall] if fall and fall.period == period else []
        table.append(
            row | {f"{level}s": [each for each in found if each.level == level] for level in ("alert", "warning")}
        )
    return Monitoring(
        reference=base.name,
        rows=count(counted.overall.rows.sum()),
        auc=counted.overall.auc,
        ks=counted.overall.ks,
        baseline_auc=base.expectation.auc if base.expectation else None,
        baseline_ks=base.expectation.ks if base.expectation else None,
        alerts=[alert for row in table for alert in row["alerts"]],
        warnings=[warning for row in table for warning in row["warnings"]],
        thresholds=limits,
        _periods=table,
    )


def period_status(period: Row, has_outcomes: bool) -> str:
    if period["alerts"] or period["warnings"]:
        return "Alert" if period["alerts"] else "Warning"
    if period["too_small"]:
        return "Too small to judge" if period["rows"] else "No rows"
    return "OK, few outcomes" if period["too_few_outcomes"] and has_outcomes else "OK"


def _reference(
    scored: Scored,
    counted: Counted,
    bins: dict[Segment, list[Floats]],
    reference: str | datetime.date | None,
    limits: Thresholds,
) -> _Reference:
    card = scored.card
    if card and card.bands and reference is None:
        stored, sample, expectation = card.reference, card.expected, None
        if sample:
            origin = f"in the {sample.name} sample" if isinstance(sample, HeldOut) else "in training, which flatters"
            figures = sample.auc, sample.auc_error, sample.ks, sample.ks_error
            expectation = Expectation(origin, *figures, is_training=not isinstance(sample, HeldOut))
        counts = [np.array(stored.bins[feature.name], dtype=float) for feature in card.features]
        band_rows = np.array(stored.bands, dtype=float)
        return _Reference("the card's baseline", card.bands, band_rows, counts, stored.effective_rows, expectation)

    periods: Sequence[Segment]
    if reference is None:
        # With nothing stored to compare with, the first period of a useful size serves.
        large = [period for period, each in counted.segments.items() if each.effective_rows >= limits.min_rows]
        periods = [*large, *counted.segments][:1]
    else:
        periods = within(reference, [each for each in counted.segments if isinstance(each, str)], scored.watch.period)
    scores = Distribution.pooled([counted.segments[period] for period in periods])
    name = (
        "the rows themselves" if periods[0] is None else " to ".join(dict.fromkeys(map(str, (periods[0], periods[-1]))))
    )
    bands = card.bands if card and card.bands else scores.bands()
    counts = [np.sum(each, axis=0) for each in zip(*(bins[period] for period in periods if bins), strict=True)]
    is_judged = min(scores.effective_outcomes) >= limits.min_outcomes
    if reference is not None and scores.effective_rows < limits.min_rows:
        raise SqlscoreError(f"The reference {name} has under {limits.min_rows:g} rows. Give a longer span, as in A..B.")
    if not is_judged and counted.overall.has_both:
        message = f"The reference {name} has too few goods or bads, so drops in AUC and KS are not checked."
        warnings.warn(f"{message} Give a longer --reference.", SqlscoreWarning, 4)
    expectation = Expectation(f"in {name}", **scores.figures()) if is_judged else None
    unscored = sum(counted.unscored.get(period, 0) for period in periods)
    band_rows = scores.by_band(bands, scores.rows)
    return _Reference(name, bands, band_rows, counts, scores.effective_rows, expectation, unscored)


def _unscored_alerts(
    period: str | None, scores: Distribution, unscored: float, base: _Reference, limits: Thresholds
) -> Iterator[Alert]:
    before, now = np.array([base.unscored, base.band_rows.sum()]), np.array([unscored, scores.rows.sum()])
    rows = now.sum() * scores.worth
    if unscored and rows >= limits.min_rows and differs(before, base.effective_rows, now, rows):
        was, share = before[0] / before.sum(), unscored / now.sum()
        if share - was > limits.missing_jump:
            yield Alert(period, "alert", "missing", f"The score is missing in {share:.1%} of rows, up from {was:.1%}.")


def _figures(period: str | None, scores: Distribution, base: _Reference, scored: Scored) -> Row:
    """The `psi` and `performance` queries compute the same figures in SQL."""
    row = {
        "period": period,
        "rows": count(scores.rows.sum()),
        "psi": psi(base.band_rows, scores.by_band(base.bands, scores.rows)),
        "goods": count(scores.goods.sum()),
        "bads": count(scores.bads.sum()),
        "bad_rate": scores.bad_rate,
        "auc": scores.auc,
        "gini": None if scores.auc is None else 2 * scores.auc - 1,
        "ks": scores.ks,
    }
    if scored.card and scored.card.cutoff is not None:
        rows, goods, bads = scores.at_or_above(scored.card.cutoff)
        row |= {"approval_rate": ratio(rows, scores.rows.sum()), "approved_bad_rate": ratio(bads, goods + bads)}
    return row


def _share(feature: Feature, counts: Floats, kind: str) -> Floats:
    """Return the rows that are missing, or unseen, and all the others."""
    chosen = np.array([bin.watched_as == kind for bin in feature.bins])
    return np.array([counts[chosen].sum(), counts[~chosen].sum()])


def _drift(feature: Feature, before: Floats, now: Floats) -> Row:
    """The `drift` query computes the same figures in SQL."""
    points = np.array([bin.points for bin in feature.bins])
    means = ratio(before @ points, before.sum()), ratio(now @ points, now.sum())
    return {
        "feature": feature.name,
        "psi": psi(before, now),
        "points_shift": None if means[0] is None or means[1] is None else means[1] - means[0],
        **{f"{kind}_share": ratio(_share(feature, now, kind)[0], now.sum()) for kind in ("missing", "unseen")},
    }


def _shift_alerts(
    row: Row,
    scores: Distribution,
    features: Sequence[tuple[Feature, Floats, Floats]],
    base: _Reference,
    limits: Thresholds,
) -> Iterator[Alert]:
    period = row["period"]

    def is_real(before: Floats, now: Floats) -> bool:
        return differs(before, base.effective_rows, now, scores.effective_rows)

    if level := shift_level(row["psi"], is_real(base.band_rows, scores.by_band(base.bands, scores.rows)), limits):
        behind = features_behind(row["features"], limits)
        cause = f", moved most by {listing(behind, 5)}" if behind else ""
        yield Alert(period, level, "score_psi", f"The score's PSI is {row['psi']:.3f}{cause}.", behind)
    for (feature, before, now), drift in zip(features, row["features"], strict=True):
        if shift_level(drift["psi"], True, limits) and (
            level := shift_level(drift["psi"], is_real(before, now), limits)
        ):
            message = (
                f"{feature.name} has a PSI of {drift['psi']:.3f}, and {drift['points_shift']:+.1f} points on average."
            )
            yield Alert(period, level, "feature_psi", message, [feature.name])
        for kind, jump in (("missing", limits.missing_jump), ("unseen", limits.unseen_jump)):
            if drift[f"{kind}_share"] <= jump:
                continue
            was = ratio(_share(feature, before, kind)[0], before.sum()) or 0
            if drift[f"{kind}_share"] - was > jump and is_real(
                _share(feature, before, kind), _share(feature, now, kind)
            ):
                message = f"{feature.name} is {kind} in {drift[f'{kind}_share']:.1%} of rows, up from {was:.1%}."
                yield Alert(period, "alert", kind, message, [feature.name])  # type: ignore[arg-type]
