"""From coefficients to whole points, and the reasons that go with them."""

from collections.abc import Sequence

from msgspec.structs import replace

from sqlscore.card.features import Estimate, Feature
from sqlscore.card.scale import Scale
from sqlscore.card.settings import FeatureSettings
from sqlscore.card.values import fold, printed
from sqlscore.errors import SqlscoreError, listing


def base_points(intercept: Estimate, scale: Scale) -> int:
    return round(scale.offset - scale.factor * intercept.value)


def with_points(feature: Feature, coefficient: Estimate, scale: Scale) -> Feature:
    bins = tuple(
        replace(bin, points=round(-scale.factor * coefficient.value * bin.woe), woe=round(bin.woe, 12))
        for bin in feature.bins
    )
    return replace(feature, coefficient=coefficient, iv=round(feature.iv or 0, 12), bins=bins)


def with_reasons(feature: Feature, settings: FeatureSettings) -> Feature:
    bins = list(feature.bins)
    for label, reason in settings.bin_reasons.items():
        place = find_bin(feature, label)
        bins[place] = replace(bins[place], reason=reason)
    return replace(feature, reason=settings.reason, bins=tuple(bins))


def find_bin(feature: Feature, label: str) -> int:
    """A user names a bin as `missing` or `unseen`, by one of its values, or by its range as printed."""
    names: Sequence[dict[str, int]] = (
        {bin.kind: place for place, bin in enumerate(feature.bins) if bin.kind in ("missing", "unseen")},
        {fold(printed(value)): place for place, bin in enumerate(feature.bins) for value in bin.values},
        {fold(bin.label): place for place, bin in enumerate(feature.bins)},
    )
    for known in names:
        if fold(label) in known:
            return known[fold(label)]
    bins = listing(repr(bin.label[:40]) for bin in feature.bins)
    raise SqlscoreError(f"The feature {feature.name!r} has no bin {label!r}. Its bins are {bins}.")
