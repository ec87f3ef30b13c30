"""From a column's fine classes to a feature's bins."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqlscore.card.features import Feature
from sqlscore.config.settings import Settings
from sqlscore.fitting.binning.cuts import MOST_CANDIDATES
from sqlscore.fitting.binning.fine_classing import stated_groups
from sqlscore.fitting.binning.methods import Recipe, bin_starts, equal_frequency_edges
from sqlscore.fitting.binning.woe import MIN_ROWS_TO_ESTIMATE, with_support, with_woe
from sqlscore.fitting.counts import Totals
from sqlscore.fitting.fine_classes import FineClasses
from sqlscore.stats.distribution import Floats
from sqlscore.values import Value, is_null_word, match_key

MIN_RELIABILITY = 0.5
COMMON_SHARE = 0.02


def bin_feature(classes: FineClasses, totals: Totals, settings: Settings) -> Feature:
    if classes.candidate.categorical:
        feature = classes.binned(None, _groups(classes, totals, settings))
    else:
        feature = classes.binned(_cuts(classes, totals, settings), [[value] for value in classes.values])
    return with_woe(with_support(feature, totals), classes.candidate, totals, settings)


def _cuts(classes: FineClasses, totals: Totals, settings: Settings) -> list[float] | None:
    own = classes.candidate.settings
    fixed = own.fixed_cuts
    if classes.cuts is None or not classes.searched:
        return None if classes.cuts is None else fixed
    goods, bads = classes.goods[: classes.ranges], classes.bads[: classes.ranges]
    recipe = Recipe.of(own, settings, totals, len(classes.searched) + 1)
    recipe = replace(recipe, max_bins=max(recipe.max_bins - len(fixed), 1))
    starts = bin_starts(goods, bads, np.r_[0, classes.searched], recipe)[1:]
    # A cut that would leave a sliver beside a fixed one gives way to it.
    below = np.r_[0, np.cumsum(goods + bads)]
    for rows in below[np.searchsorted(classes.cuts, fixed, side="right")]:
        starts = starts[np.abs(below[starts] - rows) >= max(recipe.min_rows, 1e-9 * below[-1])]
    return sorted([*(classes.cuts[start - 1] for start in starts.tolist()), *fixed])


def _groups(classes: FineClasses, totals: Totals, settings: Settings) -> list[list[Value]]:
    """Categories that no stated group lists form one more. Words for nothing come last, beside missing values."""
    own, groups = classes.candidate.settings, stated_groups(classes.candidate)
    stated = {match_key(value, own.exact) for group in groups for value in group}
    rest = [index for index, value in enumerate(classes.values) if match_key(value, own.exact) not in stated]
    free = np.array([index for index in rest if not is_null_word(classes.values[index])], dtype=int)
    bins = np.zeros(len(free), dtype=int)
    if own.groups is None and len(free):
        bins = _grouped(classes.goods[free], classes.bads[free], Recipe.of(own, settings, totals, len(free)))
    groups += [[classes.values[index] for index in free[bins == bin]] for bin in np.unique(bins)]
    groups.append([classes.values[index] for index in rest if is_null_word(classes.values[index])])
    return sorted(filter(None, groups), key=lambda group: all(map(is_null_word, group)))


def _grouped(goods: Floats, bads: Floats, recipe: Recipe) -> NDArray[Any]:
    """Order the categories by bad rate, with the rare ones as one, and partition them like numbers."""
    unit = np.where(_are_rare(goods, bads, recipe.totals), len(goods), np.arange(len(goods)))
    _, unit = np.unique(unit, return_inverse=True)
    goods, bads = (np.bincount(unit, each).astype(float) for each in (goods, bads))
    order = np.argsort(-(bads / (goods + bads)).round(12), kind="stable")
    goods, bads = goods[order], bads[order]
    window = np.floor((np.cumsum(goods + bads) - (goods + bads) / 2) / (goods + bads).sum() * 2 * MOST_CANDIDATES)
    edges = np.arange(len(order)) if len(order) <= MOST_CANDIDATES else np.unique(window, return_index=True)[1]
    if recipe.method == "equal_frequency":
        edges = equal_frequency_edges(goods + bads, recipe.max_bins)
    method = "optimal" if recipe.method == "equal_width" else recipe.method  # categories have no width
    starts = bin_starts(goods, bads, edges, replace(recipe, method=method, trend="falling"))
    return np.searchsorted(starts, np.argsort(order)[unit], side="right") - 1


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
    return np.asarray((unreliable | (rows < MIN_ROWS_TO_ESTIMATE / 2)) & (weights < COMMON_SHARE * totals.rows))
