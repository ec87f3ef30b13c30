"""Each row as the positions of its bins, found by the compiler's own CASE expressions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from sqlscore.card.development import RegressionSample
from sqlscore.card.features import Feature
from sqlscore.errors import SqlscoreError
from sqlscore.fitting.population import Population
from sqlscore.sql.core import nodes
from sqlscore.sql.core.ctes import CteChain
from sqlscore.sql.core.nodes import Node, call, case, cast, op, total
from sqlscore.sql.scoring.bins import bind
from sqlscore.stats.distribution import Floats

_WORD_BITS = 31
_PRIME = 2**31 - 1


@dataclass(frozen=True)
class Encoded:
    codes: list[NDArray[np.uint8]]
    """One array per feature."""
    bad: NDArray[np.uint8]
    weight: Floats | None
    draw: NDArray[np.uint32]
    """A hash of each row's codes, by which to pick rows whatever their order."""
    chance: Floats | None = None
    """In a sample, the chance that each row had of being drawn. Its weight already makes up for that."""
    sample: RegressionSample | None = None

    @property
    def bad_rate(self) -> float:
        return float(np.average(self.bad, weights=self.weight))

    def only(self, places: Sequence[int]) -> "Encoded":
        return replace(self, codes=[self.codes[place] for place in places])

    def joined(self, other: "Encoded") -> "Encoded":
        """Return these rows followed by the other's."""

        def factors(ours: Floats | None, theirs: Floats | None) -> Floats | None:
            pairs = ((ours, len(self.bad)), (theirs, len(other.bad)))
            filled = [np.ones(length) if values is None else values for values, length in pairs]
            return None if ours is None and theirs is None else np.concatenate(filled)

        codes = [np.concatenate(pair) for pair in zip(self.codes, other.codes, strict=True)]
        bad, draw = np.concatenate([self.bad, other.bad]), np.concatenate([self.draw, other.draw])
        weight, chance = factors(self.weight, other.weight), factors(self.chance, other.chance)
        return Encoded(codes, bad, weight, draw, chance, self.sample)


def encode(population: Population, features: Sequence[Feature], most_rows: int) -> Encoded:
    """Fetch the codes packed into integers, which is all that leaves the engine row by row."""
    ctes = CteChain(population.source)
    rules = bind(features, ctes)
    bad, *weight = (ctes.add(name, value) for name, value in population.outcome_columns.items())
    ctes.close("inputs")
    fields = _pack([1, *(max((len(feature.bins) - 1).bit_length(), 1) for feature in features)])
    terms: list[list[Node]] = [[bad], *([] for _ in range(fields[-1][0]))]
    for each, (word, shift, _) in zip(rules, fields[1:], strict=True):
        terms[word].append(each.code(unit=1 << shift))
    words = [ctes.add(f"word_{place}", total(parts)) for place, parts in enumerate(terms)]
    ctes.close("codes")

    engine, chance, sample = population.source.engine, None, None
    if population.records <= most_rows:
        arrays = engine.arrays(ctes.select([*words, *weight]))
        weights = arrays[-1].astype(float) if weight else None
        if len(arrays[0]) != population.records:
            raise SqlscoreError(f"{population.source.description} changed during the fit. Fit on a stable copy.")
    else:
        of_bads = min(1, most_rows / 2 / population.bad_records)
        of_goods = min(1, (most_rows - of_bads * population.bad_records) / population.good_records)
        of_bads = min(1, (most_rows - of_goods * population.good_records) / population.bad_records + 1e-12)
        arrays = engine.arrays(_sampled(ctes, words, weight, of_goods, of_bads))
        chance = arrays[-1].astype(float)
        weights = arrays[-2].astype(float) / chance
        sample = RegressionSample(len(chance), of_goods, of_bads)
    packed = [array.astype(np.int32, copy=False).view(np.uint32) for array in arrays[: len(words)]]
    bad_of, *codes = ((packed[word] >> shift).astype(np.uint8) & np.uint8(2**bits - 1) for word, shift, bits in fields)
    draw = np.zeros(len(bad_of), np.uint32)
    for each_word in packed:
        draw = (draw ^ (draw >> 15) ^ each_word) * np.uint32(0x9E3779B1)
    return Encoded(codes, bad_of, weights, draw, chance, sample)


def _pack(widths: Sequence[int]) -> list[tuple[int, int, int]]:
    """Return the word, shift and width of each field."""
    fields, word, shift = [], 0, 0
    for width in widths:
        if shift + width > _WORD_BITS:
            word, shift = word + 1, 0
        fields.append((word, shift, width))
        shift += width
    return fields


def _sampled(ctes: CteChain, words: list[Node], weight: list[Node], of_goods: float, of_bads: float) -> exp.Select:
    """Draw patterns of codes by a hash that is plain arithmetic, and so the same in every engine.

    Equal rows have one hash, so they are drawn together, with a chance that grows with their number: a common
    pattern is always kept, with its exact weight.
    """
    double = ctes.dialect.double
    records, weights = nodes.column("records"), nodes.column("weights")
    sums = [
        nodes.aliased(nodes.count(), "records"),
        nodes.aliased(call("SUM", *weight) if weight else nodes.count(), "weights"),
    ]
    ctes.define("patterns", nodes.select([*words, *sums], ctes.last, group=words))
    mixed = total(
        op(op(cast(word, "BIGINT"), "*", pow(48271, place + 7, _PRIME)), "%", _PRIME)
        for place, word in enumerate(words)
    )
    draw = ctes.add("draw", op(mixed, "%", _PRIME))
    share = case([(op(op(words[0], "%", 2), "=", 1), double(of_bads))], double(of_goods))
    chance = ctes.add("chance", call("LEAST", op(cast(records, "DOUBLE"), "*", share), 1))
    ctes.close("draws")
    for _ in range(2):
        draw = ctes.add("draw", op(op(op(draw, "*", draw), "+", op(draw, "*", 16807)), "%", _PRIME))
        ctes.close(draw.name)
    drawn = op(cast(draw, "DOUBLE"), "<", op(chance, "*", _PRIME))
    return ctes.select([*words, cast(weights, "DOUBLE"), chance], drawn)
