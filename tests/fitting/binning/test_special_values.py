import numpy as np
import pytest

from sqlscore.fitting.binning.special_values import find_special_values
from sqlscore.fitting.counts import NumberCounts, Outcomes

COUNT = dict(enumerate([141_662, 5243, 1555, 667, 291, 131, 80, 38, 21, 19, 8, 5, 2, 4, 2, 2])) | {17: 1}


def special(rows):
    values, sizes = np.array(sorted(rows.items()), dtype=float).T
    return values[find_special_values(NumberCounts(values, values, sizes, 0 * sizes, Outcomes()), 1)].tolist()


@pytest.mark.parametrize(
    "codes", [{96: 5, 98: 264}, {96: 1, 98: 50}, {96: 1, 98: 2}, {99: 1}, {77: 4, 88: 2}, {255: 40}]
)
def test_codes_beyond_a_count_are_special_however_rare(codes):
    assert special(COUNT | codes) == list(codes)


@pytest.mark.parametrize("tail", [{54: 1}, {25: 2, 40: 1, 61: 1, 96: 1}, {20: 1, 26: 1, 29: 1, 32: 1, 98: 1}])
def test_a_long_tail_is_not_special(tail):
    assert special(COUNT | tail) == []


def test_random_long_tails_are_rarely_special():
    rng = np.random.default_rng(0)
    tails = [np.floor(rng.pareto(shape, 20_000)) for shape in (1.5, 2, 2.5, 3) for _ in range(100)]
    assert sum(bool(special(dict(zip(*np.unique(each, return_counts=True), strict=True)))) for each in tails) <= 4
