"""What a modeller should check in a new card."""

from collections.abc import Iterator, Sequence

from sqlscore.card.development import Dropped, HeldOut
from sqlscore.card.features import Feature
from sqlscore.card.scorecard import Scorecard
from sqlscore.config.settings import FeatureSettings, special_values
from sqlscore.errors import listing
from sqlscore.fitting.counts import MIN_ROWS_TO_ESTIMATE
from sqlscore.fitting.selection.names import proxy_remark
from sqlscore.fitting.selection.strength import SUSPICIOUS_IV, all_bad_bins
from sqlscore.fitting.training_data import TrainingData
from sqlscore.values import is_null_word, match_key, printed


def on_points(scorecard: Scorecard, data: TrainingData) -> Iterator[str]:
    features = scorecard.features
    signs = {each.name: "a bin that is all bad" for each in features if all_bad_bins(each, data.totals)}
    signs |= {each.name: f"IV {each.iv:.2f}" for each in features if (each.iv or 0) > SUSPICIOUS_IV}
    if signs:
        named = listing(f"{name} ({sign})" for name, sign in signs.items())
        yield f"Possible leakage: {named}. Check that each is known before the decision."
    if blank := [each.name for each in features if _rewards_missing(each)]:
        yield (
            f"Missing values get the best points of {listing(blank)}, so an applicant gains by leaving that blank. "
            'If applicants can, set missing = "neutral" or "worst" for the feature.'
        )
    for name, classes in data.columns.items():
        stated = [*map(match_key, special_values(classes.candidate.settings.special))]
        if words := [repr(word) for word in classes.candidate.words if match_key(word) not in stated]:
            yield f"{name} has words among its numbers, each taken as a special value: {listing(words)}."
    for feature in features:
        own = data.columns[feature.name].candidate.settings
        yield from filter(None, map(proxy_remark, feature.inputs))
        yield from (f"{feature.name} {remark}." for remark in _on_manual_bins(feature, own))
    if wrong := [each.name for each in features if each.coefficient and each.coefficient.value > 0]:
        yield f"Kept with the wrong sign, so that riskier bins get more points: {listing(wrong)}."
    (low, high), usual = scorecard.score_range, scorecard.scale and scorecard.scale.range
    if usual and (low < usual[0] or high > usual[1]):
        yield f"Scores can run from {low} to {high}, outside the scale's usual {usual[0]} to {usual[1]}."


def on_dropped(dropped: Sequence[Dropped], data: TrainingData) -> Iterator[str]:
    """Whoever states a column's bins expects it in the card."""
    stated = {name.lower() for name, own in data.settings.feature.items() if own.has_bins}
    stated -= set(map(str.lower, data.roles.protected))
    for each in dropped:
        if each.rule in ("protected", "leakage") and each.name.lower() in stated:
            rule = "as a protected trait" if each.rule == "protected" else "for leakage"
            yield f'{each.name} has stated bins, but is left out {rule}. To keep it, set force = "in" for the feature.'


def on_samples(held_out: Sequence[HeldOut]) -> Iterator[str]:
    for sample in held_out:
        if sample.auc is None:
            yield f"The {sample.name} sample has no {'goods' if sample.bads else 'bads'}, and so no AUC or KS."


def _rewards_missing(feature: Feature) -> bool:
    (missing,) = feature.of_kind("missing")
    others = [bin.points for bin in feature.bins if bin.seen and not bin.means_missing]
    return missing.seen and bool(others) and missing.points > max(others)


def _on_manual_bins(feature: Feature, own: FeatureSettings) -> Iterator[str]:
    if own.groups is not None:
        stated = [group for group in own.groups if not all(map(is_null_word, group))]
        if rest := feature.ordinary_bins[len(stated) :]:
            values = listing(map(printed, rest[0].values), 6)
            yield f"has categories that no group lists, now in one more bin: {values}"
    is_manual = own.groups is not None or own.cuts is not None
    if is_manual and (thin := [bin.label[:60] for bin in feature.ordinary_bins if not bin.seen]):
        yield f"has bins with under {MIN_ROWS_TO_ESTIMATE} rows, too few to judge by: {listing(thin, 6)}"
