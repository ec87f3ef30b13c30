"""From binned features and their rows' codes to a card with points."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from sqlscore import progress
from sqlscore.card.features import Feature
from sqlscore.card.model import Card
from sqlscore.card.storage import as_card
from sqlscore.config.settings import Settings
from sqlscore.fitting.columns import refuse_dropping
from sqlscore.fitting.counting import Candidate
from sqlscore.fitting.encoding import Encoded
from sqlscore.fitting.joint import fit_jointly
from sqlscore.fitting.overrides import with_overrides
from sqlscore.fitting.population import Totals
from sqlscore.fitting.regression import Design
from sqlscore.fitting.scaling import base_points, laid_out, odds_ratio, with_points
from sqlscore.fitting.selection import Selection


def model(
    blank: Card, features: Sequence[Feature], candidates: Mapping[str, Candidate], rows: Encoded, totals: Totals
) -> tuple[Card, list[int]]:
    """Fill in a card that has its roles and settings but no points yet. Also returns the places of its features."""
    settings = blank.settings
    assert settings is not None
    progress.step("Fitting the regression")
    forced = {name for name, candidate in candidates.items() if candidate.forced}
    design = Design(rows, [np.array([bin.woe for bin in each.bins]) for each in features], totals.ess_ratio)
    selection = Selection(features, design, forced, totals)
    selection.drop_correlated(settings.max_correlation)
    refuse_dropping(selection.dropped, forced)
    if settings.max_vif is not None:
        selection.drop_inflated(settings.max_vif)
    shift = math.log(odds_ratio(totals.bad_rate, settings.true_bad_rate))
    card = (_jointly if settings.method == "joint" else _by_woe)(blank, selection, settings, shift)

    base, shifted = laid_out(int(card.base_points), card.features, settings.layout)
    final = tuple(
        replace(with_overrides(each, candidates[each.name].settings, settings), vif=round(vif, 6))
        for each, vif in zip(shifted, selection.inflation().tolist(), strict=True)
    )
    card = replace(card, base_points=base, features=final, dropped=(*card.dropped, *selection.dropped))
    return as_card(card), selection.kept


def _by_woe(blank: Card, selection: Selection, settings: Settings, shift: float) -> Card:
    fit, scale = selection.regressed(settings), settings.resolved_scale
    intercept, *coefficients = fit.estimates(shift)
    features = tuple(
        replace(with_points(feature, (each.value * bin.woe for bin in feature.bins), scale), coefficient=each)
        for feature, each in zip(selection.chosen, coefficients, strict=True)
    )
    separated = ("Some bins separate goods from bads entirely, so a ridge penalty keeps the points finite.",)
    base = base_points(intercept.value, scale)
    return replace(blank, base_points=base, features=features, intercept=intercept, warnings=separated * fit.penalised)


def _jointly(blank: Card, selection: Selection, settings: Settings, shift: float) -> Card:
    """A feature of the wrong sign needs no dropping here: its order holds it level, except where it helps."""
    if settings.stepwise or settings.max_p_value or len(selection.kept) > (settings.max_features or math.inf):
        selection.regressed(settings)
    fit = fit_jointly(selection.chosen, selection.design.only(selection.kept), settings.penalty)
    scale = settings.resolved_scale
    base, features = base_points(fit.intercept + shift, scale), []
    for place, log_odds in zip(list(selection.kept), fit.log_odds, strict=True):
        feature = with_points(selection.features[place], log_odds.tolist(), scale)
        points = {bin.points for bin in feature.bins if bin.rows}
        if len(points) == 1 and feature.name not in selection.forced and len(selection.kept) > 1:
            selection.drop(place, "no points", "adds nothing beside the other features: its points are all equal")
            base += int(points.pop())
        else:
            features.append(feature)
    return replace(blank, base_points=base, features=tuple(features), settings=replace(settings, penalty=fit.penalty))
