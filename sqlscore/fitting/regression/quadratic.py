"""The maximum of a concave quadratic under linear inequalities."""

import numpy as np

from sqlscore.stats.distribution import Floats


def constrained_maximum(curvature: Floats, slope: Floats, constraints: Floats) -> Floats:
    """Maximise `slope @ x - x @ curvature @ x / 2` subject to `constraints @ x >= 0`.

    This is block pivoting on the dual: guess which constraints bind, and swap all the wrong guesses. When that stops
    making progress it swaps one at a time, which always ends.
    """
    solved = np.linalg.solve(curvature, np.c_[slope, constraints.T])
    free, pulls = solved[:, 0], solved[:, 1:]
    size, slack = len(constraints), constraints @ free
    dual = constraints @ pulls
    dual += 1e-10 * np.diag(np.diag(dual))  # constraints can repeat one another
    binding, fewest, patience = slack < 0, size + 1, 0
    for _ in range(100 * size + 1):
        forces = np.zeros(size)
        forces[binding] = np.linalg.solve(dual[np.ix_(binding, binding)], -slack[binding])
        wrong = np.flatnonzero(np.where(binding, forces < 0, dual @ forces + slack < -1e-9))
        if not len(wrong):
            break
        fewest, patience = (len(wrong), 5) if len(wrong) < fewest else (fewest, patience - 1)
        binding[wrong if patience > 0 else wrong[-1:]] ^= True
    return np.asarray(free + pulls @ forces)
