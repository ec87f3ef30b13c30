"""Cards of earlier format versions, brought up to date with their fingerprints and results unchanged."""

from collections.abc import Callable
from typing import Any

from sqlscore.card.values import typed_value

Fields = dict[str, Any]


def _from_version_1(card: Fields) -> Fields:
    formulas = [*(feature.get("formula") for feature in card["features"]), *card.get("conditions", {}).values()]
    for formula in filter(None, formulas):
        formula["exact"] = True
    if target := card.get("target"):
        causes = card.get("training", {}).get("left_out", ())
        met = [cause.removeprefix("target is ") for cause in causes if cause.startswith("target is ")]
        target["indeterminate"] = [typed_value(value, target["type"]) for value in met]
    return card


MIGRATIONS: dict[int, Callable[[Fields], Fields]] = {1: _from_version_1}
"""Each takes the fields of a card of that version to the next."""
