"""How a finished card does on the training rows and on those held out."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import asdict, replace

from sqlscore.card.development import Baseline, HeldOut, Sample, Training
from sqlscore.card.model import Card
from sqlscore.errors import SqlscoreError, listing
from sqlscore.fitting.encoding import Encoded
from sqlscore.fitting.population import Population, goods_and_bads
from sqlscore.fitting.selection import SUSPICIOUS_IV
from sqlscore.sources.base import Source
from sqlscore.sql.core import nodes
from sqlscore.sql.core.ctes import CteChain
from sqlscore.sql.scoring.bins import bind
from sqlscore.sql.scoring.scores import add_score
from sqlscore.stats.distribution import Distribution, Floats, count, psi, round_sums

_CACHED_ROWS = 2**15


def scores_of(card: Card, rows: Encoded) -> Floats:
    """Every row's bins are at hand as the SQL found them, which saves a scan."""
    scores = np.full(len(rows.bad), float(card.base_points))
    tables = [np.array([bin.points for bin in feature.bins], dtype=float) for feature in card.features]
    for start in range(0, len(scores), _CACHED_ROWS):
        part = slice(start, start + _CACHED_ROWS)
        for points, codes in zip(tables, rows.codes, strict=True):
            scores[part] += points.take(codes[part], mode="wrap")
    return scores.clip(*card.scorecard.clamp) if card.scorecard.clamp else scores


def distribution_of(card: Card, rows: Encoded) -> Distribution:
    lowest = card.score_range[0]
    cells = (2 * (scores_of(card, rows) - lowest)).astype(np.int64) + rows.bad
    goods, bads = np.bincount(cells, rows.weight, minlength=cells.max() // 2 * 2 + 2).reshape(-1, 2).T
    present = np.flatnonzero(goods + bads)
    return Distribution.of(lowest + present, goods[present], bads[present])


def training_scores(card: Card, population: Population, rows: Encoded) -> Distribution:
    totals = population.totals
    scores = _scanned(card, population, population.source)[0] if rows.sample else distribution_of(card, rows)
    return scores.weighed(totals.good_ess_ratio, totals.bad_ess_ratio, totals.ess_ratio)


def training_figures(scores: Distribution, population: Population, rows: Encoded) -> Training:
    sample = _sample(scores, population.records)
    return Training(**asdict(sample), left_out=population.left_out, regression_sample=rows.sample)


def held_out_figures(card: Card, population: Population, name: str, training: Distribution) -> HeldOut:
    scores, records = _scanned(card, population, population.held_out[name])
    if not records:
        raise SqlscoreError(f"The {name} sample has no good or bad row. Choose another share or date for it.")
    index = psi(*(each.by_band(card.bands, each.rows) for each in (training, scores)))
    return HeldOut(**asdict(_sample(scores, records)), name=name, psi=None if index is None else round(index, 10))


def _sample(scores: Distribution, records: int) -> Sample:
    rows, goods, bads = (count(each.sum()) for each in (scores.rows, scores.goods, scores.bads))
    return Sample(records, rows, goods, bads, count(scores.effective_rows), **scores.figures())


def _scanned(card: Card, population: Population, source: Source) -> tuple[Distribution, int]:
    ctes = CteChain(source)
    rules = bind(card.features, ctes)
    bad, *weights = (ctes.add(name, value) for name, value in population.outcome_columns.items())
    ctes.close("inputs")
    _, score = add_score(card, rules, ctes)
    weight = weights[0] if weights else None
    squared = weight if card.roles.frequency_weights else weight and nodes.op(weight, "*", weight)
    outputs = [score, nodes.count(), *goods_and_bads(bad, weight), *goods_and_bads(bad, squared)]
    query = ctes.select({f"c{place}": each for place, each in enumerate(outputs)}, group=[score])
    scores, records, goods, bads, *squares = (each.astype(float) for each in source.engine.arrays(query))
    pairs = [*zip((goods, bads), squares, strict=True), (goods + bads, squares[0] + squares[1])]
    ess_ratios = round_sums([sums.sum() / square.sum() if square.any() else 1 for sums, square in pairs])
    return Distribution.of(scores, goods, bads).weighed(*ess_ratios.tolist()), int(records.sum())


def true_baseline(card: Card, odds_ratio: float) -> Baseline:
    """An oversampled file is no baseline for real applicants until its bads are weighted back."""
    assert card.training is not None
    bins = {each.name: tuple(count(bin.goods + bin.bads * odds_ratio) for bin in each.bins) for each in card.features}
    bands = tuple(count(band.goods + band.bads * odds_ratio) for band in card.bands)
    goods, bads = card.training.goods, card.training.bads
    kish = (goods + bads * odds_ratio) ** 2 / (goods + bads * odds_ratio**2) / (goods + bads)
    return Baseline(bands, bins, count(card.training.effective_rows * kish))


def with_warnings(card: Card) -> Card:
    return replace(card, warnings=(*_of_points(card), *card.warnings, *_of_samples(card)))


def _of_points(card: Card) -> Iterator[str]:
    if strong := [f"{each.name} ({each.iv:.2f})" for each in card.features if (each.iv or 0) > SUSPICIOUS_IV]:
        yield (
            f"Possible leakage, with IV above {SUSPICIOUS_IV}: {listing(strong)}. "
            "Check that each is known before the decision."
        )
    if wrong := [each.name for each in card.features if each.coefficient and each.coefficient.value > 0]:
        yield f"Kept with the wrong sign, so that riskier bins get more points: {listing(wrong)}."
    (low, high), usual = card.score_range, card.scale and card.scale.range
    if usual and (low < usual[0] or high > usual[1]):
        yield f"Scores can run from {low} to {high}, outside the scale's usual {usual[0]} to {usual[1]}."


def _of_samples(card: Card) -> Iterator[str]:
    for sample in card.held_out:
        if sample.auc is None:
            yield f"The {sample.name} sample has no {'goods' if sample.bads else 'bads'}, and so no AUC or KS."
