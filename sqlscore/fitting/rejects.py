"""Reject inference: outcomes for rejected applications, guessed by the card of the accepted ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from sqlscore.analysis.target import no_rows
from sqlscore.card.features import Feature
from sqlscore.card.model import Card
from sqlscore.config.settings import Settings
from sqlscore.fitting.counting import Candidate
from sqlscore.fitting.encoding import Encoded, encode
from sqlscore.fitting.evidence import with_evidence
from sqlscore.fitting.figures import scores_of
from sqlscore.fitting.population import Population, Totals, with_weight
from sqlscore.fitting.regression import probabilities
from sqlscore.fitting.samples import before, count_rows
from sqlscore.scoring.tally import count_unseen
from sqlscore.sources.base import Source
from sqlscore.sql.core import nodes
from sqlscore.sql.scoring.scores import OutputColumns, compile_scores
from sqlscore.stats.distribution import Floats, count, round_sums


def inferred(card: Card, accepted: Population, source: Source, settings: Settings) -> tuple[Encoded, int]:
    """Return the rejects' bins with their inferred outcomes, and the number of applications."""
    end = settings.validation_from or settings.out_of_time_from
    if end and settings.date:
        source = source.narrowed(before(source.date(settings.date).sql, end))
    source, weight, _ = with_weight(source, settings.weight if source.has(settings.weight or "") else None)
    if not (records := count_rows(source)):
        raise no_rows(source, "that meet reject_where and lie in the training period")
    unlabelled = replace(
        accepted, source=source, bad=nodes.cast(0, "INT"), weight=weight, good_records=records, bad_records=0
    )
    rows = encode(unlabelled, card.features, records)
    # The accepted rows have lost their holdout, so the rejects shrink alike.
    weights = (
        (np.ones(records) if rows.weight is None else rows.weight) * settings.reject_weight * (1 - settings.holdout)
    )
    rows, scores = replace(rows, weight=weights), scores_of(card, rows)
    if settings.reject_inference == "parcelling":
        return replace(rows, bad=_parcelled(card, rows, weights, scores, settings.reject_odds)), records
    scale = settings.resolved_scale
    chance = probabilities((scale.offset - scores) / scale.factor + np.log(settings.reject_odds))
    as_bad = replace(rows, bad=rows.bad + 1, weight=weights * chance, draw=~rows.draw)
    return replace(rows, weight=weights * (1 - chance)).joined(as_bad), records


def on_unseen(card: Card, source: Source) -> list[str]:
    """Say how many rejects have values that the accepted rows give no evidence for."""
    notice = count_unseen(compile_scores(card, source, [], OutputColumns()), source.engine).notice
    return [f"Among the rejects, {notice}"] if notice else []


def _parcelled(card: Card, rows: Encoded, weights: Floats, scores: Floats, odds: float) -> NDArray[np.uint8]:
    """In each score band, mark as bad the band's own share of the rejects, picked evenly in the order of a hash."""
    band = np.searchsorted(np.array([each.lower for each in card.bands[1:]], dtype=float), scores, side="right")
    rates = np.array([each.bads * odds / (each.bads * odds + each.goods) for each in card.bands])
    order = np.lexsort((weights, rows.draw, band))
    bad = np.zeros(len(order), np.uint8)
    bad[order] = np.diff(np.floor(np.r_[0, np.cumsum(rates[band[order]])].round(6) + 0.5))
    return bad


def with_rejects(totals: Totals, rejects: Encoded) -> Totals:
    """Guessed outcomes are no new evidence, so all the rows together are worth what the accepted ones were."""
    goods, bads = round_sums(
        np.bincount(rejects.bad, rejects.weight, 2) + np.array([totals.goods, totals.bads])
    ).tolist()
    ess_ratios = (
        totals.ess_ratio * totals.rows / (goods + bads),
        totals.good_ess_ratio * totals.goods / goods,
        totals.bad_ess_ratio * totals.bads / bads,
    )
    return Totals(goods, bads, *ess_ratios)


def recounted(
    features: Sequence[Feature], candidates: Sequence[Candidate], rejects: Encoded, totals: Totals, settings: Settings
) -> list[Feature]:
    """Add the rejects to each bin. The cuts and the trend stay, since guessed outcomes can reveal no others."""
    result = []
    for feature, candidate, codes in zip(features, candidates, rejects.codes, strict=True):
        added = np.bincount(2 * codes.astype(int) + rejects.bad, rejects.weight, 2 * len(feature.bins)).reshape(-1, 2)
        bins = tuple(
            structs.replace(
                bin, rows=count(bin.rows + goods + bads), goods=count(bin.goods + goods), bads=count(bin.bads + bads)
            )
            for bin, (goods, bads) in zip(feature.bins, added.tolist(), strict=True)
        )
        own = structs.replace(candidate.settings, trend=feature.trend or candidate.settings.trend)
        result.append(
            with_evidence(structs.replace(feature, bins=bins), replace(candidate, settings=own), totals, settings)
        )
    return result
