"""The settings of one call: a file or an object, and the options that override it."""

import tomllib
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from sqlscore.config.errors import located
from sqlscore.config.settings import FeatureSettings, Settings
from sqlscore.config.shorthands import plain, unabridged
from sqlscore.errors import SqlscoreError
from sqlscore.output import StrPath
from sqlscore.records import converted, read_document

# An option also replaces the settings that it contradicts.
_RIVALS = {
    "target": ("bad_when", "good_when"),
    "bad_when": ("target", "bad", "good"),
    "holdout": ("validation_from",),
    "validation_from": ("holdout",),
}


def make_settings(config: StrPath | Settings | None, options: Mapping[str, Any]) -> Settings:
    """Combine a settings file or object with options, which win.

    There are short ways to say common things: `numeric` and `categorical` list columns of that type, `monotone` is
    that trend for all, and `base_score`, `odds` and `pdo` each change that part of the scale.
    """
    if isinstance(config, Settings):
        fields = msgspec.structs.asdict(config)
    else:
        fields = {} if config is None else read_document(config, "settings file", tomllib.loads)
    if isinstance(fields.get("features"), dict):
        raise SqlscoreError(f"In {config}, one feature's settings go under [feature.NAME]. `features` is a list.")
    given = {name: value for name, value in options.items() if value is not None}
    replaced = {rival for name in given for rival in _RIVALS.get(name, ())}
    fields = plain({name: value for name, value in fields.items() if name not in replaced})
    earlier = unabridged(fields)
    fields = earlier | unabridged(plain(given), fields)
    if "features" in given and not fields["features"]:
        raise SqlscoreError("The list of features is empty. Name some, or leave it out to consider every column.")
    complaint = "The settings are wrong" + ("" if config is None or isinstance(config, Settings) else f" in {config}")
    types = {
        type: converted(fields.pop(type, ()), tuple[str, ...], f"{complaint}, at {type}")
        for type in ("numeric", "categorical")
    }
    settings = located(fields, Settings, complaint)
    if settings.cutoff is not None and "cutoff" not in given:
        before = located({"scale": earlier.get("scale", "bank")}, Settings, complaint).resolved_scale
        if not before.means_the_same_as(settings.resolved_scale):
            raise SqlscoreError(f"The cutoff of {settings.cutoff} belongs to another scale. Restate it with --cutoff.")
    if both := sorted(set(types["numeric"]) & set(types["categorical"])):
        raise SqlscoreError(f"{complaint}: {both[0]!r} is both numeric and categorical.")
    typed = {
        name: located(fields.get("feature", {}).get(name, {}) | {"type": type}, FeatureSettings, f"{complaint}: {name}")
        for type, names in types.items()
        for name in names
    }
    return replace(settings, feature=settings.feature | typed)
