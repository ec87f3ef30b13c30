"""Telling columns that carry risk from those that only seem to."""

from collections.abc import Mapping

import numpy as np

from sqlscore.fitting.fine_classes import FineClasses

_FREE_CATEGORIES = 4
"""A column with more categories has more ways to fit noise, and needs more evidence in proportion."""
_MANY_NOISE_COLUMNS = 40
"""Beyond this many, the bar rises further, so that about as few of them pass in all."""


def by_chance(columns: Mapping[str, FineClasses], evidence: Mapping[str, float]) -> set[str]:
    """Return the columns that are more likely noise than not, given the log of each one's Bayes factor.

    The share of real columns is estimated from them all, so the more noise a table has, the more each must show.
    """
    factors = np.exp(np.array([*evidence.values()]).clip(-30, 30))
    real = 0.5
    for _ in range(100):
        real = ((real * factors / (real * factors + 1 - real)).sum() + 1) / (len(factors) + 2)
    odds = real / (1 - real) / max((1 - real) * len(factors) / _MANY_NOISE_COLUMNS, 1)

    def is_noise(classes: FineClasses, factor: float) -> bool:
        unordered = (len(classes.values) - classes.ordered) * classes.candidate.categorical
        return round(factor * odds / max(unordered / _FREE_CATEGORIES, 1), 6) < 1

    return {name for name, factor in zip(evidence, factors.tolist(), strict=True) if is_noise(columns[name], factor)}
