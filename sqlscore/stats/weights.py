"""How many independent rows a weighted sample stands for."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def ess_ratio(weights: ArrayLike, squares: ArrayLike) -> NDArray[np.float64]:
    """Return the effective sample size, (Σw)² / Σw², per unit of weight. It is 1 where there are no rows.

    `weights` holds each sample's Σw, and `squares` its Σw².
    """
    divisors = np.asarray(squares, dtype=float)
    return np.asarray(np.divide(weights, divisors, out=np.ones(divisors.shape), where=divisors > 0))
