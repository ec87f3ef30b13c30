"""Which binned features enter the card. Each decision is recorded with its figure."""

from collections.abc import Sequence

import numpy as np

from sqlscore.analysis.distribution import Distribution, Floats
from sqlscore.card.features import Feature
from sqlscore.card.model import Dropped
from sqlscore.card.settings import Settings
from sqlscore.fitting.regression import Design, Fit, first_look, regress

LEAKING_AUC = 0.98
SUSPICIOUS_IV = 0.5
_LEAST_OWN_VARIANCE = 1e-4


def drop_by_strength(feature: Feature, named: bool, settings: Settings) -> Dropped | None:
    iv = feature.iv or 0
    if iv < settings.min_iv:
        return Dropped(feature.name, "weak", f"is weak: IV {np.floor(iv * 1e4) / 1e4:.4f} is under {settings.min_iv:g}")
    if len({round(bin.woe, 9) for bin in feature.bins if bin.rows}) < 2:
        return Dropped(feature.name, "weak", "is weak: no split separates goods from bads")
    auc = Distribution.of(*zip(*((bin.woe, bin.goods, bin.bads) for bin in feature.bins), strict=True)).auc
    if auc and auc >= LEAKING_AUC and not named:
        reason = f"all but gives the target away (AUC {auc:.3f} alone), a sign of leakage; --features overrides this"
        return Dropped(feature.name, "leakage", reason)
    return None


def uncorrelated(features: Sequence[Feature], correlations: Floats, most: float) -> tuple[list[int], list[Dropped]]:
    """Keep each feature, from the strongest, unless the ones already kept say much the same."""
    kept: list[int] = []
    dropped = []
    factor = np.zeros(correlations.shape)  # Cholesky, a column for each kept feature
    for place, feature in enumerate(features):
        alike = np.abs(correlations[place, kept]).round(9)
        own = correlations[:, place] - factor[:, : len(kept)] @ factor[place, : len(kept)]
        if kept and alike.max() > most:
            reason = f"is correlated at {alike.max():.2f} with the stronger {features[kept[alike.argmax()]].name}"
            dropped.append(Dropped(feature.name, "correlated", reason))
        elif own[place] < _LEAST_OWN_VARIANCE:
            dropped.append(Dropped(feature.name, "correlated", "is a combination of stronger features"))
        else:
            factor[:, len(kept)] = own / np.sqrt(own[place])
            kept.append(place)
    return kept, dropped


def rightly_signed(
    features: Sequence[Feature], design: Design, log_odds: float
) -> tuple[list[int], Fit, list[Dropped]]:
    """Drop features whose points would run against their own bad rates, the most significant first."""
    kept = list(range(len(features)))
    dropped = []
    fit = first_look(design, np.r_[log_odds, np.full(len(kept), -1 / len(kept))])
    while not fit.converged or ((fit.coefficients[1:] >= 0).any() and len(kept) > 1):
        beta, covariance = fit.coefficients, fit.covariance
        # The covariance tells how the rest move when one is held at zero, so many can go for one refit.
        while len(kept) > 1:
            evidence = (beta[1:] / np.sqrt(np.diag(covariance)[1:])).round(7)
            if evidence.max() < (0 if fit.converged else 1):
                break
            worst = int(evidence.argmax()) + 1
            reason = f"has a coefficient of the wrong sign ({beta[worst]:+.2f}) beside the other features"
            dropped.append(Dropped(features[kept.pop(worst - 1)].name, "wrong sign", reason))
            shift = covariance[:, worst] / covariance[worst, worst]
            beta = np.delete(beta - shift * beta[worst], worst)
            covariance = np.delete(np.delete(covariance - np.outer(shift, covariance[worst]), worst, 0), worst, 1)
        fit = regress(design.only(kept), beta)
    return kept, fit, dropped
