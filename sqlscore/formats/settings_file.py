"""A card's settings as a build.toml, with its bins filled in."""

import datetime
from collections.abc import Iterable, Iterator
from typing import Any, cast

import msgspec
import tomlkit
from msgspec.structs import replace
from tomlkit.items import Array, Item, Table

from sqlscore.card.features import Feature
from sqlscore.card.model import Card
from sqlscore.card.storage import CardLike, as_card, card_files
from sqlscore.config.settings import FeatureSettings, Plausible, Settings, SpecialBin, special_values
from sqlscore.errors import SqlscoreError
from sqlscore.output import StrPath, check_output, write_text
from sqlscore.sql.core.relation import name_key

_RULED_OUT = ("excluded", "protected", "identifier", "date", "constant", "type", "leakage")
_HEADINGS = {
    "target": "Outcome and rows",
    "holdout": "Samples",
    "features": "Columns",
    "binning": "Bins, unless a feature says otherwise",
    "stability": "Stability over time",
    "selection": "Selection",
    "method": "Regression",
    "rejects": "Reject inference",
    "scale": "Scale",
}
_WIDTH = 100


def to_config(card: CardLike, output: StrPath | None = None) -> str:
    """Return the settings that fit this card again, as TOML.

    Args:
        card: A card, or its path.
        output: Also write the text to this file.

    Example:
        sqlscore.to_config("card.json", "build.toml")
    """
    loaded = as_card(card)
    settings = loaded.settings or Settings(scale=loaded.scale or "bank", features=tuple(loaded.inputs))
    settings = _without_rivals(replace(settings, cutoff=loaded.cutoff), loaded)
    if loaded.scale and not loaded.scale.means_the_same_as(settings.resolved_scale):  # it was calibrated to another
        settings = replace(settings, scale=loaded.scale, clamp=False)
    own = {name_key(name): (name, each) for name, each in settings.feature.items()}
    document = tomlkit.document()
    advice = "Edit them, then: sqlscore fit SOURCE --config THIS_FILE"
    document.add(tomlkit.comment(f"The settings of the card {loaded.fingerprint}. {advice}"))
    for name, value in _plain(replace(settings, feature={})).items():
        if name in _HEADINGS:
            document.add(tomlkit.nl()).add(tomlkit.comment(_HEADINGS[name]))
        if value is None:
            document.add(tomlkit.comment(f"{name} is not set"))
        elif name != "feature":
            document.add(name, _setting(name, value))
    tables = tomlkit.table(is_super_table=True)
    for feature in loaded.features:
        _, stated = own.pop(name_key(feature.name), ("", FeatureSettings()))
        tables.add(feature.name, _table(_with_bins(stated, feature, settings), _remarks(feature)))
    for name, stated in own.values():
        tables.add(name, _table(stated, ["Not in the card."]))
    text = tomlkit.dumps(document.add("feature", tables))
    if output is not None:
        write_text(check_output(output, card_files(card)), text, "settings")
    return text


def _without_rivals(settings: Settings, card: Card) -> Settings:
    """Force out the columns that selection left out. Binned afresh beside fixed bins, one could otherwise enter."""
    if settings.selection != "marginal":
        return settings
    own = {name_key(name): (name, each) for name, each in settings.feature.items()}
    for each in card.dropped:
        if each.rule not in _RULED_OUT:
            name, stated = own.get(name_key(each.name), (each.name, FeatureSettings()))
            own[name_key(name)] = name, replace(stated, force="out", rationale=f"it {each.reason}")
    return replace(settings, feature=dict(own.values()))


def _with_bins(stated: FeatureSettings, feature: Feature, settings: Settings) -> FeatureSettings:
    ranges, groups = feature.of_kind("range"), tuple(bin.values for bin in feature.of_kind("value"))
    if feature.points_rule or any(bin.upper_closed for bin in ranges):
        raise SqlscoreError(f"A fit cannot repeat the bins of {feature.name!r}: it makes ranges such as [25, 40) only.")
    stated = replace(stated, formula=feature.formula and feature.formula.sql, exact=feature.exact)
    if ranges:
        special = tuple(
            SpecialBin(bin.values, bin.special_label) if bin.special_label or bin.values[1:] else bin.values[0]
            for bin in feature.of_kind("value")
        )
        plausible = Plausible(*feature.plausible) if feature.plausible else stated.plausible
        return replace(stated, cuts=tuple(feature.cuts), special=special, plausible=plausible)
    only_special = feature.type == "number" and set(feature.values) == set(special_values(settings.special))
    return stated if stated.for_numbers or only_special else replace(stated, groups=groups)


def _remarks(feature: Feature) -> Iterator[str]:
    if feature.iv is not None:
        yield f"IV {feature.iv:.3f}" + (f", {feature.trend} bad rate" if feature.trend else "")
    bins = feature.of_kind("range") or feature.of_kind("value")
    yield "Points: " + ", ".join(f"{bin.points:+}" for bin in bins)


def _table(settings: FeatureSettings, remarks: Iterable[str]) -> Table:
    table = tomlkit.table()
    for remark in remarks:
        table.add(tomlkit.comment(remark))
    for name, value in _plain(settings).items():
        table.add(name, _setting(name, value))
    return table


def _plain(record: msgspec.Struct) -> dict[str, Any]:
    return dict(msgspec.to_builtins(record, builtin_types=[datetime.date]))


def _setting(name: str, value: Any) -> Item:
    """Groups and long lists get one line per item."""
    item = _inline(value)
    if isinstance(item, Array):
        item.multiline(name == "groups" or len(f"{name} = {item.as_string()}") > _WIDTH)
    return item


def _inline(value: Any) -> Item:
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    if not isinstance(value, dict):
        return cast(Item, tomlkit.item(value))
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return table
