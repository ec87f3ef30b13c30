import math
from fractions import Fraction
from itertools import combinations, groupby, pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sqlscore.fitting.binning.cuts import short_cut
from sqlscore.fitting.binning.partition import TRENDS, Constraints, best_partition
from sqlscore.fitting.counts import Totals

SHAPES = {(): None, (1,): "rising", (-1,): "falling", (1, -1): "peak", (-1, 1): "valley"}


def judged(cells, starts, limits):
    """Return the penalised likelihood of a partition and its trend, or None if it breaks a rule."""
    overall = sum(bad for _, bad in cells) / sum(map(sum, cells))
    bins = [[sum(side) for side in zip(*cells[a:b], strict=True)] for a, b in pairwise([*starts, len(cells)])]
    for good, bad in bins:
        rows = good + bad
        events = min(max(bad, rows * overall), max(good, rows * (1 - overall)))
        if rows < limits.min_rows or events < limits.min_events - 1e-9:
            return None
    steps = [np.sign(b - a) for a, b in pairwise(Fraction(bad, good + bad) for good, bad in bins)]
    shape = tuple(step for step, _ in groupby(steps))
    if shape not in SHAPES or (shape and SHAPES[shape] not in limits.trends) or len(bins) > limits.max_bins:
        return None
    gain = sum(
        count * math.log(count / sum(bin) / share)
        for bin in bins
        for count, share in zip(bin, (1 - overall, overall), strict=True)
        if count
    )
    return gain - limits.bin_penalty * len(steps) - limits.turn_penalty * (len(shape) == 2), SHAPES[shape]


@settings(max_examples=400)
@given(
    st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)).filter(sum), min_size=1, max_size=9),
    st.builds(
        Constraints,
        st.integers(2, 7),
        st.integers(0, 40),
        st.integers(0, 5),
        st.sampled_from([0, 0.5, 2]),
        st.sampled_from([0, 3]),
        st.sampled_from([TRENDS, TRENDS[:2], *([trend] for trend in TRENDS[:2])]),
    ),
)
def test_the_partition_is_as_good_as_brute_force(cells, limits):
    goods, bads = np.array(cells, dtype=float).T
    assume(goods.sum() and bads.sum())
    every = ([0, *cuts] for size in range(len(cells)) for cuts in combinations(range(1, len(cells)), size))
    allowed = [verdict[0] for starts in every if (verdict := judged(cells, starts, limits))]
    starts, trend = best_partition(goods, bads, Totals(goods.sum(), bads.sum()), limits)
    if allowed:
        assert judged(cells, starts, limits) == (pytest.approx(max(allowed), abs=1e-4), trend)
    else:
        assert (starts, trend) == ([0], None)


@pytest.mark.parametrize(
    ("below", "above", "cut"),
    [(24, 25, 25), (1000, 5000, 5000), (0.303, 0.304, 0.3035), (0.2996, 0.3004, 0.3), (-3, 7, 0), (0.6, 0.7, 0.65)],
)
def test_cuts_are_short(below, above, cut):
    assert short_cut(below, above) == cut


@settings(max_examples=300)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True))
def test_a_cut_parts_any_two_numbers(pair):
    below, above = sorted(pair)
    assert below < float(short_cut(below, above)) <= above


@settings(max_examples=300)
@given(st.integers(-99999, 99999), st.integers(1, 30), st.integers(1, 6))
def test_a_cut_parts_short_decimals_alike_as_4_byte_floats(start, gap, places):
    below, above = start / 10**places, (start + gap) / 10**places
    assert float(np.float32(below)) < short_cut(below, above) <= float(np.float32(above))
