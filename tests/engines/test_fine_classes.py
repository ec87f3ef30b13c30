"""The search for a row's fine class, which each dialect writes in its own way."""

import math
from bisect import bisect_right

import pyarrow as pa
import pytest
from helpers import AWKWARD_TEXTS, category_feature, number_feature

from sqlscore.sql.core.ctes import CteChain
from sqlscore.sql.core.relation import NamedTable
from sqlscore.sql.dialects import dialect_named
from sqlscore.sql.scoring.bins import bind


def fine_classes(engine, feature, values):
    engine.load("t", pa.table({"n": range(len(values)), "x": values}))
    ctes = CteChain(NamedTable(dialect_named(engine.dialect), "t"))
    (matcher,) = bind([feature], ctes)
    number = ctes.add("n", ctes.relation.column("n").sql)
    ctes.close("inputs")
    query = ctes.dialect.render(ctes.select({"n": number, "class": matcher.fine_class()}))
    # The header tells the warehouse that the statement is in its own dialect already.
    return engine.run(f"-- sqlscore\n{query}").sort_values("n")["class"].tolist()


@pytest.mark.parametrize("size", [1, 9, 10, 250])
def test_a_number_falls_into_the_range_that_bisection_finds(engine, size):
    cuts = [index / 7 for index in range(size)]
    numbers = [-math.inf, math.inf, *cuts, *(math.nextafter(cut, -1) for cut in cuts[1:])]
    feature = number_feature("x", cuts, [0] * (size + 1), special={-9: 0})
    wanted = [*(bisect_right(cuts, each) for each in numbers), size + 1, size + 2, size + 2]
    assert fine_classes(engine, feature, [*numbers, -9.0, math.nan, None]) == wanted


@pytest.mark.parametrize("last", ["own", "Élan"])
def test_a_text_falls_into_the_class_of_its_category(engine, last):
    texts = [*AWKWARD_TEXTS, last]
    size, feature = len(texts), category_feature("x", dict.fromkeys(texts, 0))
    found = fine_classes(engine, feature, [*texts, " MISSING\xa0", None, " ", "other"])
    assert found == [*range(size), texts.index("missing"), size, size, size + 1]
