"""A card's settings as a build.toml, with its bins filled in."""

import datetime
from collections.abc import Iterable, Iterator
from typing import Any, cast

import msgspec
import tomlkit
from msgspec.structs import replace
from tomlkit.items import Array, Item, Table

from sqlscore.card.features import Feature
from sqlscore.card.storage import CardLike, as_card, card_files
from sqlscore.config.settings import FeatureSettings
from sqlscore.fitting.data.pinning import pinned_settings
from sqlscore.output import StrPath, check_output, write_text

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
    settings = pinned_settings(loaded)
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
    remarks = {feature.name: _remarks(feature) for feature in loaded.features}
    for name, own in settings.feature.items():
        tables.add(name, _table(own, remarks.get(name, ["Not in the card."])))
    text = tomlkit.dumps(document.add("feature", tables))
    if output is not None:
        write_text(check_output(output, card_files(card)), text, "settings")
    return text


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
