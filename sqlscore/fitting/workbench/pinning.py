"""Settings that leave a fit no choice: each column is in or out, and each feature's bins are stated."""

from typing import Any

from msgspec.structs import replace

from sqlscore.card.features import Feature
from sqlscore.config.settings import FeatureSettings, Plausible, Settings
from sqlscore.fitting.data.pinning import special_of
from sqlscore.fitting.fine_classes import FineClasses


def own_settings(settings: Settings, name: str) -> FeatureSettings:
    return settings.feature.get(name, FeatureSettings())


def with_own(settings: Settings, name: str, own: FeatureSettings | None = None, **changes: Any) -> Settings:
    return replace(settings, feature=settings.feature | {name: replace(own or own_settings(settings, name), **changes)})


def pinned(own: FeatureSettings, feature: Feature, classes: FineClasses) -> FeatureSettings:
    """State the bins that the feature has."""
    if classes.candidate.categorical:
        return replace(own, groups=tuple(bin.values for bin in feature.of_kind("value")))
    special = special_of(feature)
    if not feature.of_kind("range"):
        return replace(own, special=special)
    return replace(own, cuts=tuple(feature.cuts), special=special, plausible=Plausible(*feature.plausible or ()))


def features_in(settings: Settings) -> list[str]:
    return [name for name, own in settings.feature.items() if own.force == "in"]
