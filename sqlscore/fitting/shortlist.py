"""From candidates to the binned features that are worth a place in the regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlscore import progress
from sqlscore.card.development import Dropped
from sqlscore.card.features import Feature
from sqlscore.config.settings import Settings
from sqlscore.errors import listing
from sqlscore.fitting.binning import bin_feature
from sqlscore.fitting.counting import Candidate, count_columns
from sqlscore.fitting.counts import Counts
from sqlscore.fitting.evidence import MIN_ROWS_TO_ESTIMATE
from sqlscore.fitting.overrides import with_reasons
from sqlscore.fitting.population import Population
from sqlscore.fitting.screening import drop_at_a_glance, drop_by_values
from sqlscore.fitting.selection import drop_by_strength
from sqlscore.fitting.stability import count_by_period, instability, reversals, steadied
from sqlscore.values import is_null_word, printed


class Binned(NamedTuple):
    feature: Feature
    candidate: Candidate
    counts: Counts


@dataclass
class Shortlist:
    kept: list[Binned] = field(default_factory=list)
    """From the strongest."""
    dropped: list[Dropped] = field(default_factory=list)
    refused: list[Binned] = field(default_factory=list)
    """Those among the dropped that were binned first."""
    remarks: list[tuple[str, str]] = field(default_factory=list)
    """Warnings by feature, which matter only if that feature ends up in the card."""

    def file(self, binned: Binned, drop: Dropped | None) -> None:
        (self.refused if drop else self.kept).append(binned)
        self.dropped += [drop] if drop else []


def make_shortlist(population: Population, candidates: Sequence[Candidate], settings: Settings) -> Shortlist:
    glances = [drop_at_a_glance(candidate, population) for candidate in candidates]
    candidates = [candidate for candidate, drop in zip(candidates, glances, strict=True) if not drop]
    shortlist = Shortlist(dropped=[drop for drop in glances if drop])
    for candidate, counts in zip(
        candidates, count_columns(population, candidates, settings.frequency_weights), strict=True
    ):
        if drop := drop_by_values(candidate, counts, population):
            shortlist.dropped.append(drop)
        else:
            feature = bin_feature(candidate, counts, population.totals, settings)
            shortlist.file(Binned(feature, candidate, counts), drop_by_strength(feature, candidate, settings))
    if settings.date and settings.stability != "off" and shortlist.kept:
        progress.step("Counting by period", population.source.engine.percent)
        _keep_stable(shortlist, population, settings)
    for place, each in enumerate(shortlist.kept):
        shortlist.kept[place] = each._replace(feature=with_reasons(each.feature, each.candidate.settings, settings))
        shortlist.remarks += [(each.feature.name, remark) for remark in _on_manual_bins(each)]
    shortlist.kept.sort(key=lambda each: (-round(each.feature.iv or 0, 9), each.feature.name.lower()))
    return shortlist


def _keep_stable(shortlist: Shortlist, population: Population, settings: Settings) -> None:
    before, shortlist.kept = shortlist.kept, []
    histories = count_by_period(population, [each.feature for each in before], settings)
    for (feature, candidate, counts), history in zip(before, histories, strict=True):
        feature, history = steadied(feature, history, candidate, counts, population.totals, settings)
        drop, fault = drop_by_strength(feature, candidate, settings), instability(feature, history, settings)
        z, place, period = max(reversals(feature, history, candidate), default=(0, 0, ""))
        if fault and settings.stability == "drop" and not candidate.forced:
            drop = Dropped(feature.name, "unstable", fault)
        elif fault:
            shortlist.remarks.append((feature.name, f"is unstable: it {fault}"))
        elif z > settings.max_reversal:
            pair = " and ".join(bin.label[:60] for bin in feature.bins[place : place + 2])
            shortlist.remarks.append((feature.name, f"has the bins {pair} in reverse order in {period} (z {z:.1f})"))
        shortlist.file(Binned(feature, candidate, counts), drop)


def _on_manual_bins(binned: Binned) -> Iterator[str]:
    feature, own = binned.feature, binned.candidate.settings
    if own.groups is not None:
        stated = [group for group in own.groups if not all(map(is_null_word, group))]
        if rest := feature.ordinary_bins[len(stated) :]:
            values = listing(map(printed, rest[0].values), 6)
            yield f"has categories that no group lists, now in one more bin: {values}"
    is_manual = own.groups is not None or own.cuts is not None
    if is_manual and (thin := [bin.label[:60] for bin in feature.ordinary_bins if not bin.seen]):
        yield f"has bins with under {MIN_ROWS_TO_ESTIMATE} rows, too few to judge by: {listing(thin, 6)}"
