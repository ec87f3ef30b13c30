"""The risk that each fine class probably has, once the noise of its counts is allowed for."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from sqlscore import limits
from sqlscore.fitting.binning.partition import log_likelihood
from sqlscore.fitting.counts import Totals
from sqlscore.fitting.fine_classes import FineClasses
from sqlscore.stats.distribution import Floats

_VARIANCES = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10])[:, None]
"""How widely a column's log-odds may vary. The counts choose among these, which is empirical Bayes."""
_OWN_VARIANCE = 0.1
"""The part of a range's log-odds that it shares with no neighbour."""
_STEPS = 3
_normal_scores = np.vectorize(NormalDist().inv_cdf, otypes=[float])


@dataclass(frozen=True)
class Risk:
    """What a feature's points should follow: each fine class's log-odds of bad, from their weighted mean."""

    log_odds: Floats
    information: Floats
    """How much each class counts in the likelihood."""
    coefficient: float = 1
    """The multiple of the WOE that the regression will take."""
    offset: float = 0
    """The weighted mean of minus that multiple of the WOE, which the intercept takes up."""


class Smoother:
    """Ranges and ordered categories borrow from their neighbours, and all other classes from the average."""

    def __init__(self, classes: FineClasses, totals: Totals) -> None:
        goods, bads = classes.goods * totals.ess_ratio, classes.bads * totals.ess_ratio
        rows, rate = goods + bads, totals.bad_rate
        self._covariance = _covariance(rows, classes.ranges or classes.ordered)
        # Deviance residuals, unlike Pearson's, are not thrown by two or three bads in a small class.
        deviances = 2 * log_likelihood(classes.goods, classes.bads, totals).clip(0)
        residuals, information = np.sign(bads - rows * rate) * np.sqrt(deviances), rows * rate * (1 - rate)
        log_odds, self.evidence = self._smoothed(residuals * np.sqrt(information), information)
        """The log of how much likelier the counts are if the column tells risk than if it is noise."""
        for _ in range(_STEPS - 1):
            log_odds = log_odds.clip(-6, 6)
            chances = 1 / (1 + (1 - rate) / rate * np.exp(-log_odds))
            information = rows * chances * (1 - chances)
            pull = bads - rows * chances + information * log_odds
            centred, mean = self._smoothed(pull, information)[0], pull.sum() / information.sum()
            log_odds = centred + mean
        self._log_odds = log_odds.clip(-6, 6)
        self.alone = Risk(centred, information, 1, mean)

    def beside_others(self, pull: Floats, information: Floats, coefficient: float) -> Risk:
        """Take each class's information in a regression, and that times the log-odds that the others leave to it."""
        expected = coefficient * self._log_odds
        offset = float(expected @ information / information.sum())
        departure = self._smoothed(pull - information * expected, information)[0]
        return Risk(expected - offset + departure, information, coefficient, offset)

    def _smoothed(self, pull: Floats, information: Floats) -> tuple[Floats, float]:
        """Return the posterior mean of `pull / information`, and the log of the Bayes factor against a constant."""
        root, centred = np.sqrt(information), pull - information * pull.sum() / information.sum()
        z = np.divide(centred, root, out=np.zeros(len(root)), where=root > 0)
        if self._covariance is None:
            sizes, axes = information * (1 - information / information.sum()), None
        else:
            spread = np.diag(root) - np.outer(root, information) / information.sum()
            sizes, axes = np.linalg.eigh(spread @ self._covariance @ spread.T)
            z = axes.T @ z
        signal = _VARIANCES * sizes.clip(0)
        fits = (z * z * signal / (1 + signal) - np.log1p(signal)).sum(axis=1) / 2
        weights = np.exp(fits - fits.max())
        z = z * (weights @ (signal / (1 + signal))) / weights.sum()
        smooth = np.divide(z if axes is None else axes @ z, root, out=np.zeros(len(root)), where=root > 0)
        return smooth - smooth @ information / information.sum(), float(fits.max() + np.log(weights.mean()))


def _covariance(rows: Floats, ordered: int) -> Floats | None:
    """Return None for many unrelated categories, which need no matrix."""
    if len(rows) > (limits.BINS * 2 if ordered else 12):
        return None
    covariance = np.eye(len(rows))
    if rows[:ordered].any():
        share = ((np.cumsum(rows) - rows / 2)[:ordered] / rows[:ordered].sum()).clip(1e-4, 1 - 1e-4)
        normal = _normal_scores(share)
        position = share / 2 + normal / 8
        covariance[:ordered, :ordered] *= _OWN_VARIANCE
        covariance[:ordered, :ordered] += np.outer(normal, normal) + 2 * np.exp(-np.abs(position[:, None] - position))
    return covariance
