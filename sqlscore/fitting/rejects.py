"""Reject inference: outcomes for rejected applications, guessed by the scorecard of the accepted ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from sqlscore.card.development import Band
from sqlscore.card.features import Feature
from sqlscore.card.scorecard import Scorecard
from sqlscore.config.settings import Settings
from sqlscore.errors import SqlscoreError, listing, plural
from sqlscore.fitting.binning.woe import with_woe
from sqlscore.fitting.counts import Totals
from sqlscore.fitting.figures import distribution_of
from sqlscore.fitting.model import Model, fit_model
from sqlscore.fitting.regression.newton import probabilities
from sqlscore.fitting.regression.rows import BinnedRows
from sqlscore.fitting.training_data import Rows, TrainingData
from sqlscore.stats.distribution import Distribution, Floats, count, round_sums


def refit_with_rejects(
    data: TrainingData, rejects: Rows, accepted: Model, features: Sequence[Feature], bands: Sequence[Band]
) -> tuple[Model, Distribution]:
    """Return the model of all applications, and the rejects' scores under it. `features` have no points yet."""
    if absent := [feature.name for feature in features if feature.name not in rejects.classes]:
        raise SqlscoreError(f"The source of the rejects has no column for {listing(map(repr, absent))}.")
    guessed = _inferred(BinnedRows.of(rejects, data.columns, features), accepted.scorecard, bands, data.settings)
    everyone = _with_rejects(data.totals, guessed)
    recounted = [
        _recounted(feature, codes, guessed, data, everyone)
        for feature, codes in zip(features, guessed.codes, strict=True)
    ]
    model = fit_model(data, recounted, accepted.rows.joined(guessed), everyone, {})
    names = [feature.name for feature in features]
    scores = distribution_of(
        model.scorecard, guessed.only([names.index(f.name) for f in model.scorecard.features]), True
    )
    warnings = [*model.warnings, _on_inference(rejects, guessed, data.settings), *_on_unseen(rejects, features, data)]
    return replace(model, dropped=[*accepted.dropped, *model.dropped], warnings=warnings), scores


def _inferred(rows: BinnedRows, scorecard: Scorecard, bands: Sequence[Band], settings: Settings) -> BinnedRows:
    # The accepted rows have lost their holdout, so the rejects shrink alike.
    weights = np.ones(len(rows.bad)) if rows.weight is None else rows.weight
    weights = weights * settings.reject_weight * (1 - settings.holdout)
    rows, scores = replace(rows, weight=weights), rows.scores(scorecard)
    if settings.reject_inference == "parcelling":
        return replace(rows, bad=_parcelled(bands, rows, weights, scores, settings.reject_odds))
    scale = settings.resolved_scale
    chance = probabilities((scale.offset - scores) / scale.factor + np.log(settings.reject_odds))
    as_bad = replace(rows, bad=rows.bad + 1, weight=weights * chance)
    return replace(rows, weight=weights * (1 - chance)).joined(as_bad)


def _parcelled(
    bands: Sequence[Band], rows: BinnedRows, weights: Floats, scores: Floats, odds: float
) -> NDArray[np.uint8]:
    """In each score band, mark as bad the band's own share of the rejects, picked evenly in the order of a hash."""
    band = np.searchsorted(np.array([each.lower for each in bands[1:]], dtype=float), scores, side="right")
    rates = np.array([each.bads * odds / (each.bads * odds + each.goods) for each in bands])
    order = np.lexsort((weights, rows.hashes, band))
    bad = np.zeros(len(order), np.uint8)
    bad[order] = np.diff(np.floor(np.r_[0, np.cumsum(rates[band[order]])].round(6) + 0.5))
    return bad


def _with_rejects(totals: Totals, rejects: BinnedRows) -> Totals:
    """Guessed outcomes are no new evidence, so the effective sample size stays that of the accepted rows."""
    goods, bads = round_sums(
        np.bincount(rejects.bad, rejects.weight, 2) + np.array([totals.goods, totals.bads])
    ).tolist()
    ess_ratios = (
        totals.ess_ratio * totals.rows / (goods + bads),
        totals.good_ess_ratio * totals.goods / goods,
        totals.bad_ess_ratio * totals.bads / bads,
    )
    return Totals(goods, bads, *ess_ratios)


def _recounted(
    feature: Feature, codes: NDArray[np.uint8], rejects: BinnedRows, data: TrainingData, totals: Totals
) -> Feature:
    """Add the rejects to each bin. The cuts and the trend stay, since guessed outcomes can reveal no others."""
    added = np.bincount(2 * codes.astype(int) + rejects.bad, rejects.weight, 2 * len(feature.bins)).reshape(-1, 2)
    bins = tuple(
        structs.replace(
            bin, rows=count(bin.rows + goods + bads), goods=count(bin.goods + goods), bads=count(bin.bads + bads)
        )
        for bin, (goods, bads) in zip(feature.bins, added.tolist(), strict=True)
    )
    candidate = data.columns[feature.name].candidate
    own = structs.replace(candidate.settings, trend=feature.trend or candidate.settings.trend)
    return with_woe(structs.replace(feature, bins=bins), replace(candidate, settings=own), totals, data.settings)


def _on_inference(rejects: Rows, guessed: BinnedRows, settings: Settings) -> str:
    return (
        f"The outcomes of {plural(len(rejects.bad), 'rejected application')} are inferred "
        f"({settings.reject_inference}, at {settings.reject_odds:g} times the odds of bad): "
        f"{guessed.bad_rate:.1%} bad. Bins and bands count them. AUC and KS rest on known outcomes only."
    )


def _on_unseen(rejects: Rows, features: Sequence[Feature], data: TrainingData) -> Iterator[str]:
    flags = {each.name: ~data.columns[each.name].has_evidence(each)[rejects.classes[each.name]] for each in features}
    if unseen := np.any([*flags.values()], axis=0).sum():
        named = listing(f"{name} ({each.sum():,})" for name, each in flags.items() if each.any())
        rows = f"{unseen:,} of {plural(len(rejects.bad), 'row')}"
        yield f"Among the rejects, {rows} have a value that the accepted rows give no evidence for: {named}."
