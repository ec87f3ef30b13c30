"""Settings as users give them, turned into the plain fields that are checked."""

from collections.abc import Mapping
from typing import Any

import msgspec

from sqlscore.config.scale import PRESETS
from sqlscore.errors import SqlscoreError
from sqlscore.values import Value

_LISTS = ("bad", "good", "features", "exclude", "protected", "special", "numeric", "categorical")
_SCALE_PARTS = ("base_score", "odds", "pdo")


def unabridged(fields: dict[str, Any], earlier: Mapping[str, Any] = {}) -> dict[str, Any]:
    """Spell out the short forms. A part of the scale or of a feature's table changes that of the `earlier` fields."""
    fields = {name: [each] if name in _LISTS and isinstance(each, Value) else each for name, each in fields.items()}
    if isinstance(fields.get("monotone"), bool):
        fields = {"trend": "monotone" if fields.pop("monotone") else "auto"} | fields
    if parts := {name: fields.pop(name) for name in _SCALE_PARTS if name in fields}:
        scale = fields.get("scale", unabridged(dict(earlier)).get("scale", "bank"))
        if isinstance(scale, str) and scale in PRESETS:
            # A preset's range goes with its base score.
            names = _SCALE_PARTS if "base_score" in parts else (*_SCALE_PARTS, "range")
            scale = {name: getattr(PRESETS[scale], name) for name in names}
        fields["scale"] = scale | parts if isinstance(scale, dict) else scale
    if isinstance(own := fields.get("feature"), dict) and isinstance(before := earlier.get("feature"), dict):
        tables = [name for name in own if isinstance(own[name], dict) and isinstance(before.get(name), dict)]
        fields["feature"] = before | own | {name: before[name] | own[name] for name in tables}
    return fields


def plain(fields: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return dict(msgspec.to_builtins(fields, enc_hook=_from_object))
    except (TypeError, RecursionError) as error:
        raise SqlscoreError(f"The settings are wrong: {error}.") from None


def _from_object(value: Any) -> Any:
    """Accept NumPy and pandas values, such as `frame.columns[2:]`."""
    if not hasattr(value, "tolist"):
        raise SqlscoreError(f"The settings are wrong: a {type(value).__name__} cannot be a setting.")
    return value.tolist()
