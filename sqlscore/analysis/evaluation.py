"""Does the score rank risk, and do its odds hold?"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from sqlscore.analysis.results import Result, Row, frame
from sqlscore.analysis.scored import AnalysisOptions, Scored, Segment, open_scored, unseen_notice
from sqlscore.card.development import Band
from sqlscore.errors import SqlscoreError, listing
from sqlscore.stats.distribution import Distribution, count, ratio
from sqlscore.stats.tests import Z_95, bads_variance, class_weights, p_value, rate_interval

if TYPE_CHECKING:
    import pandas as pd

Interval = tuple[float, float] | None
LEAST_LIFT = 2
LEAST_KS = 0.2
MOST_BANDS = 100
_WHOLE = ("segments", "unseen_by_feature")


@dataclass(frozen=True)
class Evaluation(Result):
    """Counts are weighted, intervals are 95%, and a figure that is undefined is None."""

    segment: Segment
    rows: float
    goods: float
    bads: float
    bad_rate: float | None
    auc: float | None
    auc_interval: Interval
    gini: float | None
    gini_interval: Interval
    ks: float | None
    ks_interval: Interval
    expected_bads: float | None
    p_value: float | None
    """Of the two-sided test that the observed bads are as many as expected."""
    findings: list[str]
    _bands: list[Row] = field(repr=False)
    _segments: list[Evaluation] = field(default_factory=list, repr=False)
    unseen_by_feature: dict[str, float] = field(default_factory=dict)
    """The rows, of the whole source, with a value that training gives no evidence for."""

    @cached_property
    def bands(self) -> pd.DataFrame:
        return frame(self._bands)

    @cached_property
    def segments(self) -> pd.DataFrame:
        """One row for each value of `by`, with its band table in `bands`."""
        rows = [each.to_dict() | {"bands": each.bands} for each in self._segments]
        return frame([{name: value for name, value in row.items() if name not in _WHOLE} for row in rows])


def evaluate(
    card: Any,
    source: Any = None,
    *,
    by: str | None = None,
    bands: int | None = None,
    **options: Unpack[AnalysisOptions],
) -> Evaluation:
    """Return AUC, Gini, KS and the band table: over the card's stored bands, or `bands` fresh ones."""
    if bands is not None and not 2 <= bands <= MOST_BANDS:
        raise SqlscoreError(f"--bands takes a number from 2 to {MOST_BANDS}, not {bands}.")
    with open_scored(card, source, options) as scored:
        scored.need_outcomes()
        counted = scored.distributions(scored.grouping(by))
        groups = scored.groups(by, counted) if by else []
    scored.need_outcomes(counted.overall)
    stored = scored.card.bands if scored.card and bands is None else ()
    cut = stored or counted.overall.bands(bands or 10)
    segments = [evaluation(each.scores, cut, scored, each.name) for each in groups]
    result = evaluation(counted.overall, cut, scored)
    findings = [*result.findings, *filter(None, [unseen_notice(counted.unseen)])]
    return replace(result, findings=findings, _segments=segments, unseen_by_feature=counted.unseen)


def evaluation(scores: Distribution, bands: tuple[Band, ...], scored: Scored, segment: Segment = None) -> Evaluation:
    table = band_table(scores, bands, scored)
    goods, bads, auc = scores.goods.sum(), scores.bads.sum(), scores.auc
    auc_interval = confidence_interval(auc, scores.auc_error)
    expected = scores.expected_bads
    variance = 0 if scores.chances is None else bads_variance(scores, bands, scores.chances).sum()
    result = Evaluation(
        segment=segment,
        rows=count(scores.rows.sum()),
        goods=count(goods),
        bads=count(bads),
        bad_rate=scores.bad_rate,
        auc=auc,
        auc_interval=auc_interval,
        gini=None if auc is None else 2 * auc - 1,
        gini_interval=auc_interval and (2 * auc_interval[0] - 1, 2 * auc_interval[1] - 1),
        ks=scores.ks,
        ks_interval=confidence_interval(scores.ks, scores.ks_error),
        expected_bads=expected,
        p_value=p_value(bads - (expected or 0), variance),
        findings=[],
        _bands=table,
    )
    return replace(result, findings=_findings(result, table))


def band_table(scores: Distribution, bands: tuple[Band, ...], scored: Scored) -> list[Row]:
    """The `bands` query computes the same figures in SQL."""
    rows, goods, bads = (scores.by_band(bands, each) for each in (scores.rows, scores.goods, scores.bads))
    known, chances = goods + bads, scores.chances
    of_known, of_all = (
        scores.by_band(bands, each * (np.nan if chances is None else chances))
        for each in (scores.goods + scores.bads, scores.rows)
    )
    weights = class_weights(scores, bands)
    variances = np.zeros(len(bands)) if chances is None else bads_variance(scores, bands, chances)
    bounds = [scored.shown(band.lower) for band in bands] + [None]
    table = []
    for place in range(len(bands)):
        rate = ratio(bads[place], known[place])
        expected = ratio(of_known[place], known[place]) or ratio(of_all[place], rows[place])
        expected = None if expected is None or math.isnan(expected) else expected
        good_share, bad_share = (ratio(each[: place + 1].sum(), each.sum()) for each in (goods, bads))
        low, high = (None, None) if rate is None else rate_interval(goods[place], bads[place], *weights[:, place])
        table.append(
            {
                "band": place + 1,
                "scores": _span(bounds[place], bounds[place + 1], rising=scored.shown(1) == 1),
                "score_from": bounds[place],
                "score_to": bounds[place + 1],
                "rows": count(rows[place]),
                "share": ratio(rows[place], rows.sum()),
                "goods": count(goods[place]),
                "bads": count(bads[place]),
                "bad_rate": rate,
                "bad_rate_low": low,
                "bad_rate_high": high,
                "expected_bad_rate": expected,
                "p_value": p_value(bads[place] - of_known[place], variances[place]),
                "lift": None if rate is None else ratio(rate, scores.bad_rate or 0),
                "cumulative_goods": good_share,
                "cumulative_bads": bad_share,
                "ks": None if good_share is None or bad_share is None else abs(bad_share - good_share),
            }
        )
    return table


def _span(start: float | None, end: float | None, rising: bool) -> str:
    """A band holds its start, which is its riskier end, and stops short of its other end."""
    if start is None:
        return "all" if end is None else f"{'<' if rising else '>'} {end:.6g}"
    if end is None:
        return f"{'≥' if rising else '≤'} {start:.6g}"
    return f"[{start:.6g}, {end:.6g})" if rising else f"({end:.6g}, {start:.6g}]"


def confidence_interval(value: float | None, error: float | None) -> Interval:
    return None if value is None or error is None else (max(value - Z_95 * error, 0), min(value + Z_95 * error, 1))


def _findings(result: Evaluation, table: list[Row]) -> list[str]:
    if result.auc is None or result.ks is None:
        return ["There is only one class or none, so the ranking cannot be judged."]
    found = []
    if result.auc_interval and result.auc_interval[1] < 0.5:
        found.append("AUC is under 0.5, so the score runs the wrong way. Check --bad and --higher-is-riskier.")
    filled = [band for band in table if band["bad_rate"] is not None]
    if reversals := [
        f"band {left['band']} ({left['bad_rate']:.1%}) to {right['band']} ({right['bad_rate']:.1%})"
        for left, right in pairwise(filled)
        if right["bad_rate"] >= left["bad_rate"] and right["bads"]
    ]:
        found.append(f"The bad rate does not fall from {listing(reversals, 4)}.")
    if filled[0]["lift"] < LEAST_LIFT:
        found.append(f"The riskiest band's lift is {filled[0]['lift']:.2f}, under {LEAST_LIFT}.")
    if result.ks < LEAST_KS:
        found.append(f"KS is {result.ks:.3f}, under {LEAST_KS}.")
    if result.p_value is not None and result.p_value < 0.01:
        found.append(
            f"There are {result.bads:,.0f} bads where the scale expects {result.expected_bads:,.0f} "
            f"(p = {result.p_value:.2g}). `sqlscore calibrate` can align it again."
        )
    return found
