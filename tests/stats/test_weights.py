"""The effective sample size."""

import numpy as np
import pytest

from sqlscore.stats.weights import ess_ratio


def test_the_effective_sample_size_gives_the_variance_of_a_weighted_mean():
    weights = np.repeat([1.0, 10.0], [90, 10])
    means = np.random.default_rng(0).normal(size=(20_000, 100)) @ weights / weights.sum()
    assert weights.sum() * ess_ratio(weights.sum(), weights @ weights) == pytest.approx(1 / means.var(), rel=0.03)
    assert ess_ratio([0, 6], [0, 12]).tolist() == [1, 0.5]
