"""The modeller's rules for single bins: where missing and unseen values go, floors, overridden points and reasons."""

import math
from typing import Literal

from msgspec.structs import replace

from sqlscore.card.features import Bin, Feature, Overridden
from sqlscore.config.settings import FeatureSettings, Floor, NamedBin, Settings
from sqlscore.errors import SqlscoreError, listing
from sqlscore.values import Value, fold, match_key, printed, typed_value

Measure = Literal["woe", "points"]


def with_overrides(feature: Feature, own: FeatureSettings, settings: Settings) -> Feature:
    """Apply the rules to the finished points. A floor is policy, not evidence, so the regression never sees it."""
    feature = with_fallbacks(feature, own, settings, "points")
    if own.overrides:
        feature = with_fallbacks(_with_stated_points(feature, own), own, settings, "points")
    if own.floor:
        feature = with_fallbacks(_with_floor(feature, own.floor), own, settings, "points")
    return feature.with_ordinary_baseline() if settings.reason_basis == "best" else feature


def with_fallbacks(feature: Feature, own: FeatureSettings, settings: Settings, measure: Measure) -> Feature:
    """Done first on the WOE, so that the regression allows for it, and again on the points."""
    bins = list(feature.bins)
    choices = {_special_bin(feature, name): choice for name, choice in own.place.items()}
    choices |= {
        index: settings.of(own, bin.kind) for index, bin in enumerate(bins) if bin.kind in ("missing", "unseen")
    }
    for index, choice in choices.items():
        if (bin := bins[index]).overridden:
            continue
        if choice == "neutral" and measure == "woe":
            bins[index] = replace(bin, woe=0.0)
        elif choice not in ("own", "neutral"):
            host = _host(replace(feature, bins=tuple(bins)), bin, choice, measure)
            bins[index] = replace(bin, **{measure: getattr(host, measure)})
    of_missing = {measure: next(getattr(bin, measure) for bin in bins if bin.kind == "missing")}
    return replace(feature, bins=tuple(replace(bin, **of_missing) if bin.means_missing else bin for bin in bins))


def _special_bin(feature: Feature, name: str) -> int:
    index = find_bin(feature, name)
    if feature.bins[index].kind != "value" or not feature.of_kind("range"):
        raise SqlscoreError(f"{name!r} is no special value of {feature.name!r}, and so cannot be placed.")
    return index


def _host(feature: Feature, guest: Bin, choice: str | NamedBin, measure: Measure) -> Bin:
    """Return the bin whose WOE and points a missing or unseen value takes."""
    if isinstance(choice, NamedBin):
        return feature.bins[find_bin(feature, choice.bin)]
    if choice == "missing":
        return feature.of_kind("missing")[0]
    rest = [bin for bin in feature.bins if bin is not guest and not (guest.means_missing and bin.means_missing)]
    others = [bin for bin in rest if bin.rows and (bin.seen or bin in feature.ordinary_bins)] or [guest]
    if choice == "worst":
        return min(others, key=lambda bin: getattr(bin, measure))
    # With no rows to tell its risk, a value is taken for one of average risk.
    average = sum(bin.bads for bin in feature.bins) / sum(bin.rows for bin in feature.bins)
    rate = guest.bad_rate if guest.seen and guest.bad_rate is not None else average
    return min(others, key=lambda bin: round(abs((bin.bad_rate or 0) - rate), 12))


def _with_stated_points(feature: Feature, own: FeatureSettings) -> Feature:
    bins = list(feature.bins)
    for name, stated in own.overrides.items():
        for index in _bins_named(feature, name):
            if bins[index].overridden:
                raise SqlscoreError(f"The overrides of {feature.name!r} name the bin {bins[index].label} twice.")
            bins[index] = replace(
                bins[index], points=stated.points, overridden=Overridden(bins[index].points, stated.reason)
            )
    return replace(feature, bins=tuple(bins))


def _bins_named(feature: Feature, name: Value) -> list[int]:
    """Missing values and the words for them are treated alike."""
    named = feature.bins[find_bin(feature, name)]
    return [at for at, bin in enumerate(feature.bins) if bin is named or (bin.means_missing and named.means_missing)]


def _with_floor(feature: Feature, floor: Floor) -> Feature:
    least = feature.points_range[1] if floor.points == "best" else floor.points
    low, high = _ends(floor.lower, floor.upper)

    def floored(bin: Bin) -> Bin:
        lower, upper = _ends(bin.lower, bin.upper)
        is_inside = bin.kind == "range" and low <= lower and upper <= high
        if is_inside and bin.overridden and bin.points < least:
            raise SqlscoreError(
                f"{feature.name!r} has a floor of {least} points in {bin.label}, so that cannot get {bin.points}."
            )
        return replace(bin, points=max(bin.points, least)) if is_inside else bin

    return replace(feature, bins=tuple(map(floored, feature.bins)))


def _ends(lower: float | None, upper: float | None) -> tuple[float, float]:
    return -math.inf if lower is None else lower, math.inf if upper is None else upper


def with_reasons(feature: Feature, own: FeatureSettings, settings: Settings) -> Feature:
    bins = list(feature.bins)
    for label, reason in own.bin_reasons.items():
        for index in _bins_named(feature, label):
            bins[index] = replace(bins[index], reason=reason)
    if settings.of(own, "unseen") == "missing" and bins[-1].kind == "unseen" and not bins[-1].reason:
        bins[-1] = replace(bins[-1], reason=bins[find_bin(feature, "(missing)")].reason)
    return replace(feature, reason=own.reason, bins=tuple(bins))


def find_bin(feature: Feature, name: Value) -> int:
    """A user names a bin as `missing` or `unseen`, by its range as printed, by its label, or by a value in it."""
    text, value, bins = fold(printed(name)), typed_value(name, feature.type), feature.bins
    key = match_key(name if value is None else value, feature.exact)
    tests = [
        [bin.kind == text and bin.kind in ("missing", "unseen") for bin in bins],
        [any(match_key(each, feature.exact) == key for each in bin.values) for bin in bins],
        [fold(bin.rule).replace(" ", "") == text.replace(" ", "") for bin in bins],
        [fold(bin.special_label or "") == text != "" for bin in bins],
        [bin.kind == "range" and value is not None and float(value) < _ends(None, bin.upper)[1] for bin in bins],
    ]
    for passed in tests:
        if any(passed):
            return passed.index(True)
    labels = listing(repr(bin.label[:40]) for bin in bins)
    raise SqlscoreError(f"The feature {feature.name!r} has no bin {name!r}. Its bins are {labels}.")
