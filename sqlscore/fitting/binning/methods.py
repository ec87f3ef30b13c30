"""The ways to choose bins. Each takes the same ordered counts, and returns the groups at which the bins start."""

from dataclasses import dataclass, replace

import numpy as np

from sqlscore.card.features import Trend
from sqlscore.config.settings import Binning, FeatureSettings, Settings, WantedTrend
from sqlscore.fitting.binning.partition import (
    TRENDS,
    Constraints,
    best_partition,
    is_large_enough,
    log_likelihood,
    spans,
)
from sqlscore.fitting.binning.smoothing import Risk
from sqlscore.fitting.counts import MIN_ROWS_TO_ESTIMATE, Totals
from sqlscore.fitting.fine_classes import Candidate
from sqlscore.stats.distribution import Floats, Ints

BIN_PENALTY = 0.02
TURN_PENALTY = 6.0
RELATIVE_PENALTY = 0.0005
"""In a large table every split is significant, so a bin must also add this share of the feature's whole gain."""
CHI_SQUARE_AT_5_PERCENT = 3.841
_USUAL_SHARE = 0.02
# In the smoothed method, gains are of the log-likelihood that is expected on new rows, so noise is already allowed for.
_LEAST_GAIN = 0.1
_LEAST_IV = 0.0002
_TURN_GAIN = 2.5
_JOINT_DISCOUNT = 0.03
"""A joint fit shrinks its bins towards one another, so more of them do no harm."""
_ALLOWED: dict[WantedTrend, tuple[Trend, ...]] = {
    "auto": TRENDS,
    "monotone": ("rising", "falling"),
    "rising": ("rising",),
    "falling": ("falling",),
    "peak": ("rising", "falling", "peak"),
    "valley": ("rising", "falling", "valley"),
}


@dataclass(frozen=True)
class Recipe:
    """One feature's settings for binning, with the global ones filled in."""

    method: Binning
    trend: WantedTrend
    max_bins: int
    min_rows: float
    min_events: float
    totals: Totals
    is_joint: bool
    is_wanted: bool
    """The user asked for the feature, so it gets its best split even if none pays."""

    @classmethod
    def of(cls, candidate: Candidate, settings: Settings, totals: Totals, values: int) -> "Recipe":
        own = candidate.settings
        names = ("binning", "trend", "min_bin_share", "min_bin_events")
        method, trend, share, events = (settings.of(own, name) for name in names)
        max_bins = most_bins(own, settings)
        least = (_USUAL_SHARE if share is None else share) * totals.rows
        if values == 2 and own.min_bin_share is None:
            least = 0  # with two values there is no search to guard against, and a rare flag may matter much
        elif method == "smoothed" and share is None:
            least = min(least, MIN_ROWS_TO_ESTIMATE / totals.ess_ratio)
        return cls(method, trend, max_bins, least, events, totals, settings.method == "joint", candidate.named)

    @property
    def limits(self) -> Constraints:
        return Constraints(self.max_bins, self.min_rows, self.min_events, 0, 0, _ALLOWED[self.trend])


def most_bins(own: FeatureSettings, settings: Settings) -> int:
    is_fine = settings.method == "joint" and settings.of(own, "binning") == "smoothed"
    return settings.of(own, "max_bins") or (20 if is_fine else 10)


def bin_starts(goods: Floats, bads: Floats, edges: Ints, recipe: Recipe, risk: Risk) -> Ints:
    """Choose among `edges`, the groups at which a bin may start. For equal bins those are the equal ones already."""
    goods, bads = np.add.reduceat(goods, edges), np.add.reduceat(bads, edges)
    if recipe.method == "smoothed":
        chosen = _following_risk(goods, bads, edges, recipe, risk)
        if len(chosen) == 1 and recipe.is_wanted:
            chosen = _optimal(goods, bads, replace(recipe, max_bins=min(recipe.max_bins, 2)))
        return edges[chosen]
    if recipe.method == "optimal":
        return edges[_optimal(goods, bads, recipe)]
    starts = _merged(goods, bads, recipe)
    goods, bads = np.add.reduceat(goods, starts), np.add.reduceat(bads, starts)
    return edges[starts[keeping_trend(goods, bads, recipe.trend, recipe.totals)]]


def keeping_trend(goods: Floats, bads: Floats, trend: WantedTrend, totals: Totals) -> list[int]:
    """Return where runs of bins start, if as few as possible are pooled to give a forced trend."""
    if trend == "auto":
        return list(range(len(goods)))
    return best_partition(goods, bads, totals, Constraints(len(goods), 0, 0, 0, 0, _ALLOWED[trend]))[0]


def equal_frequency_edges(rows: Floats, bins: int) -> Ints:
    """A value that fills several bins' share gets one, and the others share out the rest."""
    cumulative, edges = np.r_[0, np.cumsum(rows)] / rows.sum(), [0]
    for left in range(bins, 1, -1):
        done = cumulative[edges[-1]]
        distances = np.abs(cumulative[edges[-1] + 1 : -1] - done - (1 - done) / left)
        if len(distances):
            edges.append(edges[-1] + 1 + int(distances.round(12).argmin()))
    return np.array(edges)


def _optimal(goods: Floats, bads: Floats, recipe: Recipe) -> list[int]:
    limits = recipe.limits
    if len(goods) > 2:
        relative = RELATIVE_PENALTY * float(log_likelihood(goods, bads, recipe.totals).sum())
        turn = max(TURN_PENALTY, 10 * relative) if recipe.trend == "auto" else 0
        limits = replace(limits, bin_penalty=max(BIN_PENALTY, relative), turn_penalty=turn)
    return best_partition(goods, bads, recipe.totals, limits)[0]


def _following_risk(goods: Floats, bads: Floats, edges: Ints, recipe: Recipe, risk: Risk) -> list[int]:
    """Choose the bins whose WOE is expected to do best on new rows. A WOE that is mostly noise misses the risk."""
    pull, information = (np.add.reduceat(each, edges) for each in (risk.log_odds * risk.information, risk.information))
    log_odds = -risk.coefficient * recipe.totals.woe(spans(goods), spans(bads)) - risk.offset
    gains = log_odds * spans(pull) - log_odds**2 * spans(information) / 2
    if recipe.is_joint:
        gains = spans(pull) ** 2 / np.maximum(spans(information), 1e-9) / 2
    limits, whole = recipe.limits, float(risk.log_odds**2 @ risk.information) / 2
    if len(goods) > 2:
        price = max(_LEAST_GAIN, RELATIVE_PENALTY * whole, _LEAST_IV / 2 * float(information.sum()))
        price *= _JOINT_DISCOUNT if recipe.is_joint else 1
        turn = max(_TURN_GAIN, 2 * price) if recipe.trend == "auto" else 0
        limits = replace(limits, bin_penalty=price, turn_penalty=turn)
    else:
        gains = log_likelihood(spans(goods), spans(bads), recipe.totals)
    return best_partition(goods, bads, recipe.totals, limits, gains)[0]


def _merged(goods: Floats, bads: Floats, recipe: Recipe) -> Ints:
    """Join the most alike neighbours until every bin is large enough and, in a chi-merge, differs from the next."""
    starts = np.arange(len(goods))
    while len(starts) > 1:
        good, bad = np.add.reduceat(goods, starts), np.add.reduceat(bads, starts)
        chi_square = chi_squares(good, bad) * recipe.totals.ess_ratio
        small = ~is_large_enough(good, bad, recipe.totals, recipe.limits)
        are_alike = recipe.method == "chi_merge" and chi_square.min() < CHI_SQUARE_AT_5_PERCENT
        if not are_alike and len(starts) <= recipe.max_bins:
            if not small.any():
                break
            chi_square[~(small[:-1] | small[1:])] = np.inf
        starts = np.delete(starts, chi_square.round(9).argmin() + 1)
    return starts


def chi_squares(goods: Floats, bads: Floats) -> Floats:
    """Return Pearson's statistic for each pair of neighbours."""
    rows = goods + bads
    margins = rows[:-1] * rows[1:] * (goods[:-1] + goods[1:]) * (bads[:-1] + bads[1:])
    spread = (rows[:-1] + rows[1:]) * (goods[:-1] * bads[1:] - goods[1:] * bads[:-1]) ** 2
    return np.asarray(np.divide(spread, margins, out=np.zeros(len(margins)), where=margins > 0))
