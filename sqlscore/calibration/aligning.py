"""Stretching and shifting a card's points, exactly, so that no two rows change their order."""

import math
from decimal import Decimal

from msgspec.structs import replace

from sqlscore import limits
from sqlscore.calibration.platt import log_odds_line, typical
from sqlscore.card.features import Bin, Feature, LineFeature
from sqlscore.card.model import Card
from sqlscore.config.scale import PRESETS, Scale
from sqlscore.errors import SqlscoreError
from sqlscore.stats.distribution import Distribution
from sqlscore.values import exact, plain_number


def aligned(card: Card, scores: Distribution, scale: Scale | None) -> Card:
    """With no scale to meet, the points stay as they are and the card gets the scale that they turn out to have."""
    values = typical(scores, scores.scores)
    intercept, slope = log_odds_line(values, scores)
    if slope >= 0:
        raise SqlscoreError("On these rows the bad rate does not fall as the score rises. Check --bad and the points.")
    if scale is None:
        odds = PRESETS["bank"].odds
        base_score, pdo = (-math.log(odds) - intercept) / slope, -math.log(2) / slope
        return card.with_scorecard(scale=Scale(float(f"{base_score:.7g}"), odds, float(f"{pdo:.7g}")))

    # Three digits hold the PDO to half a percent and keep the points short. The shift pivots on the bads' mean score.
    stretch = Decimal(f"{-slope * scale.factor:.3g}")
    pivot = float(values @ scores.bads / scores.bads.sum())
    shift = exact(round(scale.offset - scale.factor * (intercept + slope * pivot) - float(stretch) * pivot, 2))
    is_rounded = (
        not card.scorecard.is_points_table
        or card.scorecard.decimals - int(stretch.as_tuple().exponent) > limits.DECIMALS
    )
    # Where points have to be rounded, bounds are lowered by the rounding error, so that a row on one still passes.
    slack = Decimal(10) ** -limits.DECIMALS * (len(card.features) + 1) * is_rounded

    def moved(score: float, by: Decimal = shift) -> int | float:
        return plain_number(float(round(exact(score) * stretch + by, limits.DECIMALS)))

    def stretched_bin(bin: Bin) -> Bin:
        stated = bin.overridden and replace(
            bin.overridden, fitted_points=moved(bin.overridden.fitted_points, Decimal(0))
        )
        return replace(bin, points=moved(bin.points, Decimal(0)), overridden=stated)

    def stretched(feature: Feature) -> Feature:
        if isinstance(feature, LineFeature):
            feature = replace(feature, line=replace(feature.line, slope=feature.line.slope * float(stretch)))
        baseline = feature.reason_baseline
        return replace(
            feature,
            bins=tuple(map(stretched_bin, feature.bins)),
            reason_baseline=None if baseline is None else moved(baseline, Decimal(0)),
            coefficient=None,
        )

    clamp = card.scorecard.clamp and tuple(map(moved, card.scorecard.clamp))
    bands = (
        band if band.lower is None else replace(band, lower=moved(band.lower, shift - slack)) for band in card.bands
    )
    return (
        card.with_scorecard(
            scale=scale, base_points=moved(card.base_points), features=tuple(map(stretched, card.features)), clamp=clamp
        )
        .with_policy(cutoff=None if card.cutoff is None else moved(card.cutoff, shift - slack))
        .with_development(bands=tuple(bands), intercept=None)
    )
