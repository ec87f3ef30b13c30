"""Round scores at which the slider stops and the histogram is cut, so that neither shows one borrower's score."""

import math
from decimal import Decimal

from sqlscore.card.model import Card
from sqlscore.stats.distribution import Distribution
from sqlscore.values import exact, plain_number

_MOST_STOPS = 600
_MOST_EDGES = 250


def round_scores(card: Card, low: float, high: float, most: int) -> list[float]:
    """Return about `most` or fewer multiples of a round step, from `low` or below to just above `high`."""
    is_continuous = not card.scorecard.is_points_table
    least = max(exact(float(high - low)) / most, Decimal(10) ** -(6 if is_continuous else card.scorecard.decimals))
    step = next(step for factor in (1, 2, 5, 10) if (step := factor * Decimal(10) ** least.adjusted()) >= least)
    first, last = (math.floor(exact(float(end)) / step) for end in (low, high))
    return [plain_number(float(multiple * step)) for multiple in range(first, last + 2)]


def planned_edges(card: Card) -> list[float]:
    """The scores that must stay exact if the engine has to merge a continuous score into runs."""
    return round_scores(card, *card.score_range, _MOST_EDGES)


def even_scores(card: Card, scores: Distribution, most: int = _MOST_STOPS) -> list[float]:
    """Return evenly spaced scores that span these rows, at each of which the counts are exact."""
    low, high = scores.scores[[0, -1]].tolist()
    if not scores.exact:
        return round_scores(card, low, high, most)
    edges = planned_edges(card)
    first, last = (max(sum(edge <= end for edge in edges) - 1, 0) for end in (low, high))
    stride = math.ceil((last - first + 1) / most)
    return [*edges[first : last + 1 : stride], edges[min(last + stride - (last - first) % stride, len(edges) - 1)]]
