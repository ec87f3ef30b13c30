"""From a column's fine classes to a feature's bins."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from sqlscore.card.features import Feature
from sqlscore.config.settings import Settings
from sqlscore.fitting.binning.cuts import MOST_CANDIDATES
from sqlscore.fitting.binning.fine_classing import stated_groups
from sqlscore.fitting.binning.methods import Recipe, bin_starts, equal_frequency_edges
from sqlscore.fitting.binning.partition import log_likelihood
from sqlscore.fitting.binning.smoothing import Risk
from sqlscore.fitting.binning.woe import with_support, with_woe
from sqlscore.fitting.counts import MIN_ROWS_TO_ESTIMATE, Totals
from sqlscore.fitting.fine_classes import FineClasses, rules_of
from sqlscore.stats.distribution import Floats, Ints
from sqlscore.values import Value, is_null_word, match_key

MIN_RELIABILITY = 0.5
COMMON_SHARE = 0.02
_EXTREMES = 4
"""Among many categories, so many of the riskiest and of the safest may stand alone however small they are."""


def bin_feature(classes: FineClasses, risk: Risk, totals: Totals, settings: Settings) -> Feature:
    if classes.candidate.categorical:
        return with_rules(classes, None, _groups(classes, risk, totals, settings), totals, settings)
    return with_rules(classes, _cuts(classes, risk, totals, settings), classes.special_groups, totals, settings)


def with_rules(
    classes: FineClasses,
    cuts: Sequence[float] | None,
    groups: Sequence[Sequence[Value]],
    totals: Totals,
    settings: Settings,
) -> Feature:
    return with_woe(with_support(classes.binned(cuts, groups), totals), classes.candidate, totals, settings)


def joined(feature: Feature, index: int, classes: FineClasses, totals: Totals, settings: Settings) -> Feature:
    """Join a range or a group of categories with the next."""
    cuts, groups = rules_of(feature)
    if cuts is None:
        groups[index : index + 2] = [groups[index] + groups[index + 1]]
    else:
        del cuts[index]
    return with_rules(classes, cuts, groups, totals, settings)


def joinable(feature: Feature, classes: FineClasses, settings: Settings) -> list[int]:
    """Return the bins that may be joined with the next, since the user has not chosen the line between them."""
    own = classes.candidate.settings
    if own.has_bins or settings.of(own, "binning").startswith("equal"):
        return []
    if not classes.candidate.categorical:
        return [index for index, cut in enumerate(feature.cuts) if cut not in own.fixed_cuts]
    ranked = [bin.values[0] in classes.values[: classes.ordered] for bin in feature.ordinary_bins]
    return [index for index, (left, right) in enumerate(pairwise(ranked)) if left == right]


def _cuts(classes: FineClasses, risk: Risk, totals: Totals, settings: Settings) -> list[float] | None:
    own = classes.candidate.settings
    fixed = own.fixed_cuts
    if classes.cuts is None or not classes.searched:
        return None if classes.cuts is None else fixed
    goods, bads = classes.goods[: classes.ranges], classes.bads[: classes.ranges]
    recipe = Recipe.of(classes.candidate, settings, totals, len(classes.searched) + 1)
    recipe = replace(recipe, max_bins=max(recipe.max_bins - len(fixed), 1))
    starts = bin_starts(goods, bads, np.r_[0, classes.searched], recipe, _summed(risk, np.arange(classes.ranges)))[1:]
    # A cut that would leave a sliver beside a fixed one gives way to it.
    below = np.r_[0, np.cumsum(goods + bads)]
    for rows in below[np.searchsorted(classes.cuts, fixed, side="right")]:
        starts = starts[np.abs(below[starts] - rows) >= max(recipe.min_rows, 1e-9 * below[-1])]
    return sorted([*(classes.cuts[start - 1] for start in starts.tolist()), *fixed])


def _groups(classes: FineClasses, risk: Risk, totals: Totals, settings: Settings) -> list[list[Value]]:
    """Categories that no stated group lists form one more. Words for nothing come last, beside missing values."""
    own, groups = classes.candidate.settings, stated_groups(classes.candidate)
    stated = {match_key(value, own.exact) for group in groups for value in group}
    rest = [index for index, value in enumerate(classes.values) if match_key(value, own.exact) not in stated]
    free = np.array([index for index in rest if not is_null_word(classes.values[index])], dtype=int)
    parts = [free] if own.groups is not None else [free[free < classes.ordered], free[free >= classes.ordered]]
    for part in filter(len, parts):
        bins = np.zeros(len(part), dtype=int)
        if own.groups is None:
            recipe = Recipe.of(classes.candidate, settings, totals, len(part))
            bins = _grouped(classes.goods[part], classes.bads[part], recipe, risk, part, part[0] < classes.ordered)
        groups += [[classes.values[index] for index in part[bins == bin]] for bin in np.unique(bins)]
    groups.append([classes.values[index] for index in rest if is_null_word(classes.values[index])])
    return sorted(filter(None, groups), key=lambda group: all(map(is_null_word, group)))


def _grouped(goods: Floats, bads: Floats, recipe: Recipe, risk: Risk, classes: Ints, is_ordered: bool) -> Ints:
    """Partition categories like numbers: in their own order, or else by bad rate with the rare ones as one."""
    positions = np.arange(len(goods))
    if not is_ordered:
        _, unit = np.unique(np.where(_are_rare(goods, bads, recipe.totals), len(goods), positions), return_inverse=True)
        rates = np.bincount(unit, bads) / np.bincount(unit, goods + bads)
        positions = np.argsort(np.argsort(-rates.round(12), kind="stable"))[unit]
        recipe = replace(recipe, trend="falling")
    goods, bads = (np.bincount(positions, each).astype(float) for each in (goods, bads))
    edges = np.arange(len(goods))
    if recipe.method == "equal_frequency":
        edges = equal_frequency_edges(goods + bads, recipe.max_bins)
    elif len(edges) > MOST_CANDIDATES:
        window = np.floor((np.cumsum(goods + bads) - (goods + bads) / 2) / (goods + bads).sum() * 2 * MOST_CANDIDATES)
        edges = np.union1d(np.unique(window, return_index=True)[1], np.r_[edges[:_EXTREMES], edges[-_EXTREMES:]])
    method = "optimal" if recipe.method == "equal_width" else recipe.method  # categories have no width
    starts = bin_starts(goods, bads, edges, replace(recipe, method=method), _summed(risk, classes, positions))
    return np.searchsorted(starts, positions, side="right") - 1


def _summed(risk: Risk, classes: Ints, positions: Ints | None = None) -> Risk:
    """Return the risk of some classes, pooled by their positions."""
    positions = np.arange(len(classes)) if positions is None else positions
    information = np.bincount(positions, risk.information[classes]).astype(float)
    pull = np.bincount(positions, (risk.log_odds * risk.information)[classes])
    return replace(risk, log_odds=pull / np.maximum(information, 1e-300), information=information)


def _are_rare(goods: Floats, bads: Floats, totals: Totals) -> NDArray[np.bool_]:
    """Mark the small categories whose bad rates are mostly noise. Ordering by those would invent a signal."""
    weights = goods + bads
    rows, rate = weights * totals.ess_ratio, bads / weights
    if len(goods) <= 2:
        return np.zeros(len(goods), dtype=bool)
    mean = bads.sum() / weights.sum()
    noise = mean * (1 - mean)
    # The variance of the true rates between categories, by the method of moments.
    spread = max(rows @ (rate - mean) ** 2 - (len(goods) - 1) * noise, 0) / (rows.sum() - rows @ rows / rows.sum())
    unreliable = rows * spread * (1 - MIN_RELIABILITY) <= noise * MIN_RELIABILITY
    # Beyond what the most extreme of so many categories shows by chance, at about p = 0.001.
    unreliable &= log_likelihood(goods, bads, totals) < math.log(300 * len(goods))
    return np.asarray((unreliable | (rows < MIN_ROWS_TO_ESTIMATE / 2)) & (weights < COMMON_SHARE * totals.rows))
