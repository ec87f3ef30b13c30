"""What a modeller should check in a new card."""

from collections.abc import Iterator, Sequence

from sqlscore.card.development import HeldOut
from sqlscore.card.scorecard import Scorecard
from sqlscore.errors import listing
from sqlscore.fitting.selection.shortlist import SUSPICIOUS_IV


def on_points(scorecard: Scorecard) -> Iterator[str]:
    features = scorecard.features
    if strong := [f"{each.name} ({each.iv:.2f})" for each in features if (each.iv or 0) > SUSPICIOUS_IV]:
        yield (
            f"Possible leakage, with IV above {SUSPICIOUS_IV}: {listing(strong)}. "
            "Check that each is known before the decision."
        )
    if wrong := [each.name for each in features if each.coefficient and each.coefficient.value > 0]:
        yield f"Kept with the wrong sign, so that riskier bins get more points: {listing(wrong)}."
    (low, high), usual = scorecard.score_range, scorecard.scale and scorecard.scale.range
    if usual and (low < usual[0] or high > usual[1]):
        yield f"Scores can run from {low} to {high}, outside the scale's usual {usual[0]} to {usual[1]}."


def on_samples(held_out: Sequence[HeldOut]) -> Iterator[str]:
    for sample in held_out:
        if sample.auc is None:
            yield f"The {sample.name} sample has no {'goods' if sample.bads else 'bads'}, and so no AUC or KS."
