"""From a column's counts to a feature's bins, with their WOE."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqlscore.analysis.distribution import Floats, count
from sqlscore.card.features import Bin, BinKind, Feature, Trend
from sqlscore.card.settings import Settings
from sqlscore.card.values import plain_number
from sqlscore.fitting.counting import Candidate
from sqlscore.fitting.counts import CategoryCounts, Counts, NumberCounts, Outcomes
from sqlscore.fitting.cuts import MOST_CANDIDATES, candidate_count, candidate_starts, short_cut
from sqlscore.fitting.partition import TRENDS, Constraints, best_partition, log_likelihood
from sqlscore.fitting.population import Totals
from sqlscore.fitting.sentinels import find_sentinels

MIN_ROWS_TO_ESTIMATE = 20
MIN_EVENTS = 3
BIN_PENALTY = 0.02
TURN_PENALTY = 6.0
RELATIVE_PENALTY = 0.0005
"""In a large table every split is significant, so a bin must also add this share of the feature's whole gain."""
MIN_RELIABILITY = 0.5
COMMON_SHARE = 0.02


def bin_feature(candidate: Candidate, counts: Counts, totals: Totals, settings: Settings) -> Feature:
    trend = None
    if isinstance(counts, NumberCounts):
        bins, trend = _number_bins(candidate, counts, totals, settings)
    else:
        bins = _category_bins(counts, totals, settings)
    bins.append(_lone_bin("missing", counts.missing, totals))
    if not any(bin.kind == "range" for bin in bins):
        bins.append(_lone_bin("unseen", Outcomes(), totals))
    return Feature(
        name=candidate.name,
        type=candidate.type,
        exact=candidate.settings.exact and candidate.type == "text",
        style=candidate.column.style,
        trend=trend,
        iv=sum((bin.goods / totals.goods - bin.bads / totals.bads) * bin.woe for bin in bins),
        bins=tuple(bins),
    )


def woe(outcomes: Outcomes, totals: Totals) -> float:
    """A bin with only one class gains half a row of the rarer class, and the other class in proportion."""
    goods, bads = outcomes.goods / totals.goods, outcomes.bads / totals.bads
    extra = 0 if goods and bads else 0.5 / totals.events
    return math.log((goods + extra) / (bads + extra))


def _bin(kind: BinKind, outcomes: Outcomes, weight_of_evidence: float, **rule: Any) -> Bin:
    rows, goods, bads = count(outcomes.rows), count(outcomes.goods), count(outcomes.bads)
    return Bin(kind=kind, points=0, rows=rows, goods=goods, bads=bads, woe=weight_of_evidence, **rule)


def _lone_bin(kind: BinKind, outcomes: Outcomes, totals: Totals, **rule: Any) -> Bin:
    """A bin that is never merged. If it is too small to estimate, it stays neutral."""
    rows = outcomes.goods * totals.good_worth + outcomes.bads * totals.bad_worth
    evidence = woe(outcomes, totals) if rows >= MIN_ROWS_TO_ESTIMATE - 1e-6 else 0.0
    return _bin(kind, outcomes, evidence, seen=kind in ("value", "range") or outcomes.rows > 0, **rule)


def _number_bins(
    candidate: Candidate, counts: NumberCounts, totals: Totals, settings: Settings
) -> tuple[list[Bin], Trend | None]:
    stated = candidate.settings.special
    special = find_sentinels(counts, totals.worth) if stated is None else np.isin(counts.low, stated)
    if len(counts) == 1 and counts.low[0] == counts.high[0] and np.isfinite(counts.low[0]):
        special[0] = True  # one value says nothing of any other
    found, ordinary = counts[special], counts[~special]
    codes = dict.fromkeys(stated or (), Outcomes()) | {
        code: Outcomes(good, bad) for code, good, bad in zip(found.low.tolist(), found.goods, found.bads, strict=True)
    }
    lone = [_lone_bin("value", codes[code], totals, values=(plain_number(code),)) for code in sorted(codes)]
    if not len(ordinary):
        return lone, None

    edges = np.r_[0, candidate_starts(ordinary, candidate_count(totals.events))]
    trends = TRENDS[:2] if settings.monotone else TRENDS
    starts, trend = _partition(ordinary.goods, ordinary.bads, edges, totals, settings, trends)
    cuts = [
        None,
        *(short_cut(float(ordinary.high[start - 1]), float(ordinary.low[start])) for start in starts[1:]),
        None,
    ]
    ranges = [
        _bin("range", outcomes, woe(outcomes, totals), lower=lower, upper=upper)
        if len(starts) > 1
        else _lone_bin("range", outcomes, totals)
        for outcomes, lower, upper in zip(_sums(ordinary.goods, ordinary.bads, starts), cuts, cuts[1:], strict=False)
    ]
    return ranges + lone, trend


def _category_bins(counts: CategoryCounts, totals: Totals, settings: Settings) -> list[Bin]:
    """Order the categories by bad rate, with the rare ones as one, and partition them like numbers."""
    unit = np.where(_are_rare(counts, totals), len(counts), np.arange(len(counts)))
    _, unit = np.unique(unit, return_inverse=True)
    goods, bads = (np.bincount(unit, each).astype(float) for each in (counts.goods, counts.bads))
    order = np.argsort(-(bads / (goods + bads)).round(12), kind="stable")
    goods, bads = goods[order], bads[order]
    window = np.floor((np.cumsum(goods + bads) - (goods + bads) / 2) / (goods + bads).sum() * 2 * MOST_CANDIDATES)
    edges = np.arange(len(order)) if len(order) <= MOST_CANDIDATES else np.unique(window, return_index=True)[1]
    starts, _ = _partition(goods, bads, edges, totals, settings, ["falling"])
    bin_of = np.searchsorted(starts, np.argsort(order)[unit], side="right") - 1
    bins = []
    for place, outcomes in enumerate(_sums(goods, bads, starts)):
        values = tuple(counts.values[member] for member in np.flatnonzero(bin_of == place))
        is_split = len(starts) > 1
        bins.append(
            _bin("value", outcomes, woe(outcomes, totals), values=values)
            if is_split
            else _lone_bin("value", outcomes, totals, values=values)
        )
    return bins


def _are_rare(counts: CategoryCounts, totals: Totals) -> NDArray[np.bool_]:
    """Mark the small categories whose bad rates are mostly noise. Ordering by those would invent a signal."""
    rows, rate = counts.rows * totals.worth, counts.bads / counts.rows
    if len(counts) <= 2:
        return np.zeros(len(counts), dtype=bool)
    mean = counts.bads.sum() / counts.rows.sum()
    noise = mean * (1 - mean)
    # The variance of the true rates between categories, by the method of moments.
    spread = max(rows @ (rate - mean) ** 2 - (len(counts) - 1) * noise, 0) / (rows.sum() - rows @ rows / rows.sum())
    unreliable = rows * spread * (1 - MIN_RELIABILITY) <= noise * MIN_RELIABILITY
    return np.asarray((unreliable | (rows < MIN_ROWS_TO_ESTIMATE / 2)) & (counts.rows < COMMON_SHARE * totals.rows))


def _partition(
    goods: Floats, bads: Floats, edges: NDArray[Any], totals: Totals, settings: Settings, trends: Sequence[Trend]
) -> tuple[NDArray[Any], Trend | None]:
    goods, bads = np.add.reduceat(goods, edges), np.add.reduceat(bads, edges)
    relative = RELATIVE_PENALTY * float(log_likelihood(goods, bads, totals).sum())
    limits = Constraints(
        settings.max_bins,
        settings.min_bin_share * totals.rows,
        MIN_EVENTS,
        max(BIN_PENALTY, relative),
        max(TURN_PENALTY, 10 * relative),
        trends,
    )
    if len(edges) == 2:
        # With two values there is no search to guard against, and a rare flag may matter much.
        limits = Constraints(2, 0, MIN_EVENTS, 0, 0, trends)
    starts, trend = best_partition(goods, bads, totals, limits)
    return edges[starts], trend


def _sums(goods: Floats, bads: Floats, starts: NDArray[Any]) -> list[Outcomes]:
    return list(map(Outcomes, np.add.reduceat(goods, starts).tolist(), np.add.reduceat(bads, starts).tolist()))
