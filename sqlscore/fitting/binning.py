"""From a column's counts to a feature's bins."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqlscore import limits
from sqlscore.card.features import Bin, BinKind, BinnedFeature, Feature
from sqlscore.config.settings import Settings
from sqlscore.errors import SqlscoreError
from sqlscore.fitting.counting import Candidate
from sqlscore.fitting.counts import CategoryCounts, Counts, NumberCounts, Outcomes
from sqlscore.fitting.cuts import MOST_CANDIDATES, candidate_count, candidate_starts, equal_width_cuts, short_cut
from sqlscore.fitting.evidence import MIN_ROWS_TO_ESTIMATE, with_evidence, with_support
from sqlscore.fitting.methods import Recipe, bin_starts, equal_frequency_edges
from sqlscore.fitting.plausibility import plausible_range
from sqlscore.fitting.population import Totals
from sqlscore.fitting.sentinels import find_special_values
from sqlscore.stats.distribution import count
from sqlscore.values import Value, is_null_word, match_key, plain_number, typed_value

MIN_RELIABILITY = 0.5
COMMON_SHARE = 0.02


def bin_feature(candidate: Candidate, counts: Counts, totals: Totals, settings: Settings) -> Feature:
    plausible, other = None, Outcomes()
    if isinstance(counts, NumberCounts):
        bins, plausible = _number_bins(candidate, counts, totals, settings)
    else:
        bins, other = _category_bins(candidate, counts, totals, settings)
    bins.append(_bin("missing", counts.missing))
    if not any(bin.kind == "range" for bin in bins):
        bins.append(_bin("unseen", other))
    feature = BinnedFeature(
        name=candidate.name,
        type=candidate.type,
        formula=candidate.formula,
        exact=candidate.settings.exact and candidate.type == "text",
        style=candidate.column.style,
        label=candidate.settings.label,
        rationale=candidate.settings.rationale,
        plausible=plausible,
        bins=tuple(bins),
    )
    return with_evidence(with_support(feature, totals), candidate, totals, settings)


def _bin(kind: BinKind, outcomes: Outcomes, **rule: Any) -> Bin:
    rows, goods, bads = count(outcomes.rows), count(outcomes.goods), count(outcomes.bads)
    return Bin(kind=kind, points=0, rows=rows, goods=goods, bads=bads, woe=0.0, **rule)


def _sums(counts: Counts, places: NDArray[Any], bins: int) -> list[Outcomes]:
    return list(map(Outcomes, *(np.bincount(places, each, bins).tolist() for each in (counts.goods, counts.bads))))


def _number_bins(
    candidate: Candidate, counts: NumberCounts, totals: Totals, settings: Settings
) -> tuple[list[Bin], tuple[float | None, float | None] | None]:
    """Return the ranges and the special values, and the plausible range."""
    own = candidate.settings
    special = find_special_values(counts, totals.ess_ratio) if own.special is None else np.isin(counts.low, own.special)
    if len(counts) == 1 and counts.low[0] == counts.high[0] and np.isfinite(counts.low[0]) and not own.fixed_cuts:
        special[0] = True  # one value says nothing of any other
    found, ordinary = counts[special], counts[~special]
    codes = dict.fromkeys(own.special or (), Outcomes()) | {
        code: Outcomes(good, bad) for code, good, bad in zip(found.low.tolist(), found.goods, found.bads, strict=True)
    }
    lone = [_bin("value", codes[code], values=(plain_number(code),)) for code in sorted(codes)]
    cuts = own.fixed_cuts
    if not len(ordinary) and not cuts:
        return lone, None
    if own.cuts is None and len(ordinary):
        cuts = _cuts(ordinary, cuts, Recipe.of(own, settings, totals, len(ordinary)))
    sums = _sums(ordinary, np.searchsorted(cuts, ordinary.low, side="right"), len(cuts) + 1)
    bounds = pairwise([None, *map(plain_number, cuts), None])
    ranges = [_bin("range", each, lower=low, upper=high) for each, (low, high) in zip(sums, bounds, strict=True)]
    if own.plausible is not None:
        return ranges + lone, own.plausible.ends
    return ranges + lone, plausible_range(ordinary, totals.ess_ratio) if len(ordinary) else None


def _cuts(counts: NumberCounts, fixed: list[float], recipe: Recipe) -> list[float]:
    recipe = replace(recipe, max_bins=max(recipe.max_bins - len(fixed), 1))
    even = equal_width_cuts(counts, recipe.max_bins) if recipe.method == "equal_width" else {}
    if recipe.method == "equal_width":
        edges = np.array([0, *even])
    elif recipe.method == "equal_frequency":
        edges = np.r_[0, np.intersect1d(equal_frequency_edges(counts.rows, recipe.max_bins), counts.gaps)]
    else:
        edges = np.r_[0, candidate_starts(counts, max(candidate_count(recipe.totals.events), recipe.max_bins))]
    starts = bin_starts(counts.goods, counts.bads, edges, recipe)[1:]
    # A cut that would leave a sliver beside a fixed one gives way to it.
    below = np.r_[0, np.cumsum(counts.rows)]
    for rows in below[np.searchsorted(counts.low, fixed)]:
        starts = starts[np.abs(below[starts] - rows) >= max(recipe.min_rows, 1e-9 * below[-1])]
    cuts = {at: short_cut(float(counts.high[at - 1]), float(counts.low[at])) for at in starts.tolist()}
    return sorted([*(even.get(at, cut) for at, cut in cuts.items()), *fixed])


def _category_bins(
    candidate: Candidate, counts: CategoryCounts, totals: Totals, settings: Settings
) -> tuple[list[Bin], Outcomes]:
    """Return the bins, and the counts of the categories that are too rare to be named."""
    own = candidate.settings
    groups, known = _stated_groups(candidate)
    places = np.array([known.get(match_key(value, own.exact), -1) for value in counts.values])
    is_null = (places < 0) & [is_null_word(value) for value in counts.values]
    is_rare = (places < 0) & ~is_null & (counts.records <= limits.FEW_ROWS)
    is_free = (places < 0) & ~is_null & ~is_rare
    stated = len(groups)
    if own.groups is None and is_free.any():
        places[is_free] = _grouped(counts[is_free], Recipe.of(own, settings, totals, is_free.sum()))
    else:
        places[is_free] = stated
    places[is_null] = max(places.max() + 1, stated)
    groups += [counts[places == place].values for place in range(stated, places.max() + 1)]
    bins = [_bin("value", counts[places == place].total, values=tuple(group)) for place, group in enumerate(groups)]
    return sorted(bins, key=lambda bin: bin.means_missing), counts[is_rare].total


def _stated_groups(candidate: Candidate) -> tuple[list[list[Value]], dict[Value, int]]:
    """Return the user's groups, and the place of each category among them."""
    exact, stated, known = candidate.settings.exact, candidate.settings.groups or (), {}
    groups: list[list[Value]] = [[] for _ in stated]
    for place, value in ((place, value) for place, group in enumerate(stated) for value in group):
        typed = typed_value(value, candidate.type)
        if typed is None or match_key(typed) == "":
            hint = "Blank text is missing." if typed is not None else f"It holds {candidate.type}s."
            raise SqlscoreError(f"The groups of {candidate.name!r} cannot hold {value!r}. {hint}")
        if match_key(typed, exact) in known:
            raise SqlscoreError(f"The groups of {candidate.name!r} list {value!r} twice.")
        known[match_key(typed, exact)] = place
        groups[place].append(typed)
    return groups, known


def _grouped(counts: CategoryCounts, recipe: Recipe) -> NDArray[Any]:
    """Order the categories by bad rate, with the rare ones as one, and partition them like numbers."""
    unit = np.where(_are_rare(counts, recipe.totals), len(counts), np.arange(len(counts)))
    _, unit = np.unique(unit, return_inverse=True)
    goods, bads = (np.bincount(unit, each).astype(float) for each in (counts.goods, counts.bads))
    order = np.argsort(-(bads / (goods + bads)).round(12), kind="stable")
    goods, bads = goods[order], bads[order]
    window = np.floor((np.cumsum(goods + bads) - (goods + bads) / 2) / (goods + bads).sum() * 2 * MOST_CANDIDATES)
    edges = np.arange(len(order)) if len(order) <= MOST_CANDIDATES else np.unique(window, return_index=True)[1]
    if recipe.method == "equal_frequency":
        edges = equal_frequency_edges(goods + bads, recipe.max_bins)
    method = "optimal" if recipe.method == "equal_width" else recipe.method  # categories have no width
    starts = bin_starts(goods, bads, edges, replace(recipe, method=method, trend="falling"))
    return np.searchsorted(starts, np.argsort(order)[unit], side="right") - 1


def _are_rare(counts: CategoryCounts, totals: Totals) -> NDArray[np.bool_]:
    """Mark the small categories whose bad rates are mostly noise. Ordering by those would invent a signal."""
    rows, rate = counts.rows * totals.ess_ratio, counts.bads / counts.rows
    if len(counts) <= 2:
        return np.zeros(len(counts), dtype=bool)
    mean = counts.bads.sum() / counts.rows.sum()
    noise = mean * (1 - mean)
    # The variance of the true rates between categories, by the method of moments.
    spread = max(rows @ (rate - mean) ** 2 - (len(counts) - 1) * noise, 0) / (rows.sum() - rows @ rows / rows.sum())
    unreliable = rows * spread * (1 - MIN_RELIABILITY) <= noise * MIN_RELIABILITY
    return np.asarray((unreliable | (rows < MIN_ROWS_TO_ESTIMATE / 2)) & (counts.rows < COMMON_SHARE * totals.rows))
