"""From the counts in a feature's bins to their WOE, and the feature's trend and IV."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
from msgspec.structs import replace

from sqlscore.card.features import Bin, Feature, Trend
from sqlscore.card.settings import Settings
from sqlscore.fitting.counting import Candidate
from sqlscore.fitting.counts import Outcomes
from sqlscore.fitting.methods import keeping_trend
from sqlscore.fitting.overrides import with_fallbacks
from sqlscore.fitting.population import Totals

MIN_ROWS_TO_ESTIMATE = 20
_SHAPES: dict[tuple[bool, ...], Trend] = {
    (True,): "rising",
    (False,): "falling",
    (True, False): "peak",
    (False, True): "valley",
}


def woe(outcomes: Outcomes, totals: Totals) -> float:
    """A bin with only one class gains half a row of the rarer class, and the other class in proportion."""
    goods, bads = outcomes.goods / totals.goods, outcomes.bads / totals.bads
    extra = 0 if goods and bads else 0.5 / totals.events
    return math.log((goods + extra) / (bads + extra))


def with_evidence(feature: Feature, candidate: Candidate, totals: Totals, settings: Settings) -> Feature:
    ranges = feature.of_kind("range")
    ordinary = len(feature.of_kind("value")) if candidate.categorical else len(ranges)
    evidence = [Outcomes(bin.goods, bin.bads) for bin in feature.bins]
    if len(ranges) > 1:
        # Cuts that the user has set always stay, so bins that break a forced trend share one WOE instead.
        goods, bads = np.array(evidence[:ordinary], dtype=float).T
        starts = keeping_trend(goods, bads, settings.of(candidate.settings, "trend"), totals)
        for start, stop in pairwise([*starts, ordinary]):
            evidence[start:stop] = [_pooled(ranges[start:stop])] * (stop - start)
    bins = []
    for place, (bin, outcomes) in enumerate(zip(feature.bins, evidence, strict=True)):
        # A bin that could not be merged into another stays neutral if it is too small to estimate.
        is_lone = place >= ordinary or ordinary == 1
        is_known = not is_lone or (bin.seen and is_estimable(bin, totals))
        bins.append(replace(bin, woe=woe(outcomes, totals) if is_known else 0.0))
    feature = replace(feature, trend=_trend(evidence[: len(ranges)]), bins=tuple(bins))
    feature = with_fallbacks(feature, candidate.settings, settings, "woe")
    return replace(feature, iv=_information_value(feature, totals))


def is_estimable(bin: Bin, totals: Totals) -> bool:
    return bin.goods * totals.good_worth + bin.bads * totals.bad_worth >= MIN_ROWS_TO_ESTIMATE - 1e-6


def _pooled(bins: Sequence[Bin]) -> Outcomes:
    return Outcomes(sum(bin.goods for bin in bins), sum(bin.bads for bin in bins))


def _trend(ranges: Sequence[Outcomes]) -> Trend | None:
    rates = [round(each.bads / each.rows, 12) for each in ranges if each.rows]
    return _SHAPES.get(tuple(rises for rises, _ in groupby(a < b for a, b in pairwise(rates) if a != b)))


def shape_of(feature: Feature) -> str:
    """Return the trend of the bad rate, or why there is none."""
    ranges = len(feature.of_kind("range"))
    return feature.trend or ("categories" if not ranges else "flat" if ranges == 1 else "irregular")


def _information_value(feature: Feature, totals: Totals) -> float:
    """Bins that share a WOE count as one, and neutral ones add nothing."""
    ordered = sorted((bin for bin in feature.bins if bin.woe), key=lambda bin: bin.woe)
    pools = [_pooled(list(bins)) for _, bins in groupby(ordered, key=lambda bin: bin.woe)]
    return float(sum((each.goods / totals.goods - each.bads / totals.bads) * woe(each, totals) for each in pools))
