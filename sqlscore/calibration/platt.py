"""A logistic line through grouped outcomes."""

import warnings

import numpy as np

from sqlscore.errors import SqlscoreError
from sqlscore.stats.distribution import Distribution, Floats


def typical(scores: Distribution, values: Floats) -> Floats:
    """Where an entry stands for a run of scores that starts at its value, return the middle of that run.

    The outer runs can reach far, and their inner ends are more like their rows.
    """
    if not scores.exact or len(values) < 3:
        return values
    return np.asarray(np.r_[values[1], (values[1:-1] + values[2:]) / 2, values[-1]])


def log_odds_line(values: Floats, scores: Distribution) -> tuple[float, float]:
    """Return the intercept and the slope of the log-odds of bad."""
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    if not scores.has_both:
        raise SqlscoreError("Calibration needs both goods and bads, and the rows have only one class.")
    goods, bads = values[scores.goods > 0], values[scores.bads > 0]
    if goods.min() >= bads.max() or bads.min() >= goods.max():
        raise SqlscoreError("The scores are constant or separate goods from bads entirely, so no line fits them.")
    known = scores.goods + scores.bads > 0
    centre, spread = values[known].mean(), values[known].std()
    design = np.column_stack([np.ones(known.sum()), (values[known] - centre) / spread])
    with warnings.catch_warnings(action="ignore"):  # two groups are fitted exactly, which it takes for separation
        fit = GLM(np.column_stack([scores.bads[known], scores.goods[known]]), design, family=Binomial()).fit()
    intercept, slope = fit.params
    return float(intercept - slope * centre / spread), float(slope / spread)
