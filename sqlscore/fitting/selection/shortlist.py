"""From fine classes to the binned features that the regression chooses among."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from sqlscore.card.development import Dropped
from sqlscore.card.features import Feature
from sqlscore.config.settings import FeatureSettings, Settings
from sqlscore.errors import SqlscoreError, listing
from sqlscore.fitting.binning.bins import bin_feature
from sqlscore.fitting.binning.overrides import with_reasons
from sqlscore.fitting.binning.stability import History, count_by_period, instability, reversals, with_stable_bins
from sqlscore.fitting.binning.woe import MIN_ROWS_TO_ESTIMATE
from sqlscore.fitting.counts import Totals
from sqlscore.fitting.fine_classes import Candidate
from sqlscore.fitting.training_data import TrainingData
from sqlscore.stats.distribution import Distribution
from sqlscore.values import is_null_word, printed

LEAKING_AUC = 0.98
SUSPICIOUS_IV = 0.5
USEFUL_IV = 0.02


def with_min_iv(settings: Settings, totals: Totals) -> Settings:
    """Settle the default. A joint fit gains from weak features, where there are rows enough to tell them from noise."""
    joint = round(min(max(10 / totals.events, 0.005), USEFUL_IV), 3)
    default = joint if settings.method == "joint" else USEFUL_IV
    return replace(settings, min_iv=default) if settings.min_iv is None else settings


def drop_by_strength(feature: Feature, candidate: Candidate, settings: Settings) -> Dropped | None:
    iv, min_iv = feature.iv or 0, settings.min_iv or 0
    if iv < min_iv and not candidate.forced:
        return Dropped(feature.name, "weak", f"is weak: IV {np.floor(iv * 1e4) / 1e4:.4f} is under {min_iv:g}")
    if len({round(bin.woe, 9) for bin in feature.bins if bin.rows}) < 2:
        return Dropped(feature.name, "weak", "is weak: no split that the settings allow separates goods from bads")
    auc = Distribution.of(*zip(*((bin.woe, bin.goods, bin.bads) for bin in feature.bins), strict=True)).auc
    if auc and auc >= LEAKING_AUC and not candidate.named:
        reason = f"all but gives the target away (AUC {auc:.3f} alone), a sign of leakage; --features overrides this"
        return Dropped(feature.name, "leakage", reason)
    return None


def refuse_dropping(dropped: Sequence[Dropped], forced: Collection[str]) -> None:
    for each in dropped:
        if each.name in forced:
            raise SqlscoreError(f"{each.name!r} is forced in, but it {each.reason}.")


@dataclass(frozen=True)
class Binned:
    feature: Feature
    drop: Dropped | None
    remarks: Sequence[str] = ()
    """Warnings, which matter only if the feature ends up in the card."""


def bin_columns(data: TrainingData) -> list[Binned]:
    """Return every column as a feature, from the strongest, with the reason if it goes no further."""
    settings, binned = data.settings, []
    for classes in data.columns.values():
        feature = bin_feature(classes, data.totals, settings)
        binned.append(Binned(feature, drop_by_strength(feature, classes.candidate, settings)))
    kept, refused = [each for each in binned if not each.drop], [each for each in binned if each.drop]
    if settings.date and settings.stability != "off" and kept:
        histories = count_by_period(data, [each.feature for each in kept])
        kept = [_checked_over_time(each.feature, history, data) for each, history in zip(kept, histories, strict=True)]
    binned = [*(each if each.drop else _with_wishes(each, data) for each in kept), *refused]
    return sorted(binned, key=lambda each: (-round(each.feature.iv or 0, 9), each.feature.name.lower()))


def _checked_over_time(feature: Feature, history: History, data: TrainingData) -> Binned:
    classes, settings = data.columns[feature.name], data.settings
    feature, history = with_stable_bins(feature, history, classes, data.totals, settings)
    drop, fault = drop_by_strength(feature, classes.candidate, settings), instability(feature, history, settings)
    if fault and settings.stability == "drop" and not classes.candidate.forced:
        return Binned(feature, Dropped(feature.name, "unstable", fault))
    if fault:
        return Binned(feature, drop, [f"is unstable: it {fault}"])
    z, index, period = max(reversals(feature, history, classes.candidate), default=(0, 0, ""))
    pair = " and ".join(bin.label[:60] for bin in feature.bins[index : index + 2])
    return Binned(
        feature, drop, [f"has the bins {pair} in reverse order in {period} (z {z:.1f})"] * (z > settings.max_reversal)
    )


def _with_wishes(binned: Binned, data: TrainingData) -> Binned:
    own = data.columns[binned.feature.name].candidate.settings
    feature = with_reasons(binned.feature, own, data.settings)
    return Binned(feature, None, [*binned.remarks, *_on_manual_bins(feature, own)])


def _on_manual_bins(feature: Feature, own: FeatureSettings) -> Iterator[str]:
    if own.groups is not None:
        stated = [group for group in own.groups if not all(map(is_null_word, group))]
        if rest := feature.ordinary_bins[len(stated) :]:
            values = listing(map(printed, rest[0].values), 6)
            yield f"has categories that no group lists, now in one more bin: {values}"
    is_manual = own.groups is not None or own.cuts is not None
    if is_manual and (thin := [bin.label[:60] for bin in feature.ordinary_bins if not bin.seen]):
        yield f"has bins with under {MIN_ROWS_TO_ESTIMATE} rows, too few to judge by: {listing(thin, 6)}"
