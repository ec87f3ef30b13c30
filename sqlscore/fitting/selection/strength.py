"""Features that are too weak to use, or too strong to be true."""

from collections.abc import Collection, Sequence

import numpy as np
from msgspec.structs import replace

from sqlscore.card.development import Dropped
from sqlscore.card.features import Bin, Feature
from sqlscore.config.settings import Settings
from sqlscore.errors import SqlscoreError
from sqlscore.fitting.counts import MIN_ROWS_TO_ESTIMATE, Outcomes, Totals
from sqlscore.fitting.fine_classes import FineClasses
from sqlscore.stats.distribution import Distribution

LEAKING_AUC = 0.98
SUSPICIOUS_IV = 3.0
"""A good bureau score reaches about half of this."""
USEFUL_IV = 0.02
_USEFUL_MARGINAL_IV = 0.002
_PURE_ODDS = 50
_FILLED_ODDS = 20


def with_defaults(settings: Settings, totals: Totals) -> Settings:
    """Settle the defaults that depend on other settings or on the rows."""
    is_classic = settings.min_iv is not None or settings.stepwise is not None
    selection = settings.selection or ("iv" if is_classic and settings.min_marginal_iv is None else "marginal")
    if selection == "marginal":
        least = _stated(settings.min_marginal_iv, _USEFUL_MARGINAL_IV)
        return replace(settings, selection=selection, min_marginal_iv=least)
    # A joint fit gains from weak features, where there are rows enough to tell them from noise.
    least = USEFUL_IV if settings.method == "woe" else round(min(max(10 / totals.events, 0.005), USEFUL_IV), 3)
    return replace(settings, selection=selection, min_iv=_stated(settings.min_iv, least))


def _stated(value: float | None, default: float) -> float:
    return default if value is None else value


def drop_by_strength(feature: Feature, classes: FineClasses, totals: Totals, settings: Settings) -> Dropped | None:
    candidate = classes.candidate
    iv, min_iv = feature.iv or 0, settings.min_iv or 0
    if iv < min_iv and not candidate.forced:
        return Dropped(feature.name, "weak", f"is weak: IV {np.floor(iv * 1e4) / 1e4:.4f} is under {min_iv:g}")
    if len({round(bin.woe, 9) for bin in feature.bins if bin.rows}) < 2:
        return Dropped(feature.name, "weak", "is weak: no split separates goods from bads (marginal IV 0)")
    if candidate.named:
        return None
    auc = Distribution.of(*zip(*((bin.woe, bin.goods, bin.bads) for bin in feature.bins), strict=True)).auc
    if auc and auc >= LEAKING_AUC:
        sign = f"all but gives the target away (AUC {auc:.3f} alone)"
    elif share := _leaked_share(feature, classes, totals):
        sign = f"has bins that are all bad, with {share:.0%} of the bads"
    elif share := _filled_share(classes, totals):
        sign = f"is filled in for {share:.0%} of the bads and for hardly any goods"
    else:
        return None
    return Dropped(feature.name, "leakage", f"{sign}, a sign of leakage; --features overrides this")


def _leaked_share(feature: Feature, classes: FineClasses, totals: Totals) -> float:
    """Return the share of the bads in all-bad bins, if those hold most bads or all rows in which the column is set.

    A real risk can end in an all-bad bin too, but it leads up to that through mixed ones.
    """
    bads = sum(bin.bads for bin in all_bad_bins(feature, totals))
    return bads / totals.bads if bads >= min(0.5 * totals.bads, 0.9 * _filled(classes).rows) else 0


def _filled_share(classes: FineClasses, totals: Totals) -> float:
    """Return the share of the bads that the column is set for, if that is most, and only a few cured loans besides."""
    goods, bads = _filled(classes)
    odds = _FILLED_ODDS * max(totals.bads / totals.goods, 1)
    is_large = bads >= max(0.5 * totals.bads, MIN_ROWS_TO_ESTIMATE / totals.bad_ess_ratio)
    return bads / totals.bads if is_large and bads > odds * goods else 0


def _filled(classes: FineClasses) -> Outcomes:
    """Count the rows that are neither missing nor in the commonest class, such as 0."""
    unset = [classes.ranges + len(classes.values), int((classes.goods + classes.bads).argmax())]
    return Outcomes(*(float(np.delete(each, unset).sum()) for each in (classes.goods, classes.bads)))


def all_bad_bins(feature: Feature, totals: Totals) -> list[Bin]:
    """Return the bins that hold too few goods for anything that is known before a decision."""
    odds = _PURE_ODDS * max(totals.bads / totals.goods, 1)
    return [
        bin
        for bin in feature.bins
        if (bin.goods * totals.good_ess_ratio + 0.5) * odds < bin.bads * totals.good_ess_ratio
        and bin.bads * totals.bad_ess_ratio >= MIN_ROWS_TO_ESTIMATE
    ]


def refuse_dropping(dropped: Sequence[Dropped], forced: Collection[str]) -> None:
    for each in dropped:
        if each.name in forced:
            raise SqlscoreError(f"{each.name!r} is forced in, but it {each.reason}.")
