"""Whether each feature's bins hold their shares and their order of risk in every period of the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs
from sqlglot import exp

from sqlscore.card.features import Feature
from sqlscore.config.settings import Settings
from sqlscore.fitting.binning import bin_feature
from sqlscore.fitting.counting import Candidate
from sqlscore.fitting.counts import Counts
from sqlscore.fitting.periods import fitting_period, month_of, name_of, start_of
from sqlscore.fitting.population import Population, Totals, goods_and_bads
from sqlscore.sql.core import nodes
from sqlscore.sql.core.ctes import CteChain
from sqlscore.sql.scoring.bins import bind
from sqlscore.stats.distribution import Floats, psi, round_sums

_SETS_PER_QUERY = 32


@dataclass(frozen=True)
class History:
    """A feature's effective numbers of goods and bads, with a row for each period and a column for each bin."""

    periods: Sequence[str]
    goods: Floats
    bads: Floats

    @property
    def rows(self) -> Floats:
        return self.goods + self.bads

    def merged(self, place: int) -> "History":
        """Join a bin with the next."""
        starts = np.delete(np.arange(self.goods.shape[1]), place + 1)
        return History(self.periods, *(np.add.reduceat(each, starts, axis=1) for each in (self.goods, self.bads)))

    def against(self, woes: Floats, places: slice = slice(None)) -> Floats:
        """Return, for each period, the z of Cochran and Armitage's test that the bad rate rises with the WOE."""
        bads, rows = self.bads[:, places], self.rows[:, places]
        every = np.maximum(rows.sum(axis=1, keepdims=True), 1e-300)
        rate, centred = bads.sum(axis=1, keepdims=True) / every, woes - (rows * woes).sum(axis=1, keepdims=True) / every
        variance = (rate * (1 - rate) * rows * centred**2).sum(axis=1)
        excess = (bads * centred).sum(axis=1)
        # Yates's correction keeps a bad or two in a small bin from looking significant. It never changes the sign.
        corrected = np.maximum(excess - np.ptp(woes) / 2, excess / 1000)
        z = np.divide(corrected, np.sqrt(variance.clip(0)), out=np.zeros(len(rows)), where=variance > 1e-12)
        return np.asarray(z.round(7))


def count_by_period(population: Population, features: Sequence[Feature], settings: Settings) -> list[History]:
    assert settings.date is not None
    ctes = CteChain(population.source)
    rules = bind(features, ctes)
    month = ctes.add("month", month_of(population.source, settings.date))
    bad, *weight = (ctes.add(name, value) for name, value in population.outcome_columns.items())
    ctes.close("inputs")
    sums = goods_and_bads(bad, weight[0] if weight else None)
    codes = [ctes.add(f"code_{place}", each.code()) for place, each in enumerate(rules)]
    ctes.close("codes")
    # One scan serves all features. In each grouping set the other features' codes are NULL.
    found = []
    for start in range(0, len(codes), _SETS_PER_QUERY):
        batch = codes[start : start + _SETS_PER_QUERY]
        place = nodes.case((nodes.not_null(code), start + at) for at, code in enumerate(batch))
        sets = exp.GroupingSets(expressions=[exp.Tuple(expressions=[month, code]) for code in batch])
        query = ctes.select([place, month, nodes.call("COALESCE", *batch, 0), *sums], nodes.not_null(month), [sets])
        found += population.source.engine.rows(query)
    period = settings.period or fitting_period({row[1] for row in found})
    starts = {start: at for at, start in enumerate(sorted({start_of(row[1], period) for row in found}))}
    tables = [np.zeros((2, len(starts), len(feature.bins))) for feature in features]
    for feature, day, code, goods, bads in found:
        tables[feature][:, starts[start_of(day, period)], code] += goods, bads
    names = [name_of(start, period) for start in starts]
    return [History(names, *round_sums(table) * population.totals.ess_ratio) for table in tables]


def instability(feature: Feature, history: History, settings: Settings) -> str | None:
    """Say how a feature's direction or distribution is unstable, if it is."""
    return _turned(feature, history, settings) or _shifted(history, settings)


def _turned(feature: Feature, history: History, settings: Settings) -> str | None:
    z = history.against(np.array([bin.woe for bin in feature.bins]))
    if len(z) < 2 or z.max() <= settings.max_reversal:
        return None
    return f"ranks risk the other way round in {history.periods[int(z.argmax())]} (z {z.max():.1f})"


def _shifted(history: History, settings: Settings) -> str | None:
    """Each period is compared with all the others. What chance alone could give a small period is allowed for."""
    found = []
    freedom = np.count_nonzero(history.rows.sum(axis=0)) - 1
    for name, rows in zip(history.periods, history.rows, strict=True):
        others = (history.rows.sum(axis=0) - rows).clip(0)
        if len(history.periods) > 1 and (index := psi(others, rows)) is not None:
            size = 1 / (1 / rows.sum() + 1 / others.sum())
            # Pearson's statistic, unlike the PSI, is not thrown by a bin that a small period happens to lack.
            shares = history.rows.sum(axis=0) / history.rows.sum()
            chi_square = size * ((rows / rows.sum() - others / others.sum()) ** 2 / np.maximum(shares, 1 / size)).sum()
            if index > settings.max_psi and chi_square > freedom + 5 * np.sqrt(2 * freedom):
                found.append((round(index, 9), name))
    return (
        "shifts in {1}: PSI {0:.2f} against the other periods, above {2:g}".format(*max(found), settings.max_psi)
        if found
        else None
    )


def reversals(feature: Feature, history: History, candidate: Candidate) -> list[tuple[float, int, str]]:
    """Return, for each bin and the next, the strongest z against their order, with the bin's place and the period."""
    ordinary = len(feature.ordinary_bins if candidate.categorical else feature.of_kind("range"))
    found = []
    for place in range(ordinary - 1 if len(history.periods) > 1 else 0):
        pair = slice(place, place + 2)
        if all(bin.rows for bin in feature.bins[pair]) and feature.bins[place].woe != feature.bins[place + 1].woe:
            z = history.against(np.argsort([bin.woe for bin in feature.bins[pair]]).astype(float), pair)
            found.append((float(z.max()), place, history.periods[int(z.argmax())]))
    return found


def steadied(
    feature: Feature, history: History, candidate: Candidate, counts: Counts, totals: Totals, settings: Settings
) -> tuple[Feature, History]:
    """Join neighbouring bins whose order is reversed in some period, unless the user has chosen the bins."""
    own = candidate.settings
    is_chosen = own.cuts is not None or own.groups is not None or settings.of(own, "binning").startswith("equal")
    if is_chosen or _turned(feature, history, settings):
        return feature, history
    while len(pairs := reversals(feature, history, candidate)) > 1:
        z, place, _ = max(
            (pair for pair in pairs if feature.bins[pair[1]].upper not in own.fixed_cuts), default=(0, 0, "")
        )
        if z <= settings.max_reversal:
            break
        if candidate.categorical:
            groups = [bin.values for bin in feature.of_kind("value")]
            groups[place : place + 2] = [groups[place] + groups[place + 1]]
            joined = structs.replace(own, groups=tuple(groups))
        else:
            cuts = [bin.upper for at, bin in enumerate(feature.bins) if bin.upper is not None and at != place]
            joined = structs.replace(own, cuts=tuple(cuts))
        feature = bin_feature(replace(candidate, settings=joined), counts, totals, settings)
        history = history.merged(place)
    return feature, history
