"""A card as JSON that reads well in a diff: one line per bin."""

import json
import math
from collections import Counter
from typing import Any

import msgspec

from sqlscore.card.checks import card_faults
from sqlscore.card.documents import converted, read_document
from sqlscore.card.migrations import MIGRATIONS
from sqlscore.card.model import FORMAT_VERSION, Card
from sqlscore.errors import SqlscoreError
from sqlscore.output import StrPath, write_text

CardLike = Card | StrPath


def load(path: StrPath) -> Card:
    """Read a saved card, refusing one that is damaged or that a newer sqlscore wrote."""
    fields = read_document(path, "card", _parse)
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if not isinstance(version, int) or version < 1:
        raise SqlscoreError(f"{path} is not a sqlscore card: it has no format_version.")
    if version > FORMAT_VERSION:
        raise SqlscoreError(
            f"{path} has format version {version}, and this sqlscore reads up to {FORMAT_VERSION}. Upgrade sqlscore."
        )
    try:
        for old in range(version, FORMAT_VERSION):
            fields = MIGRATIONS[old](fields) | {"format_version": old + 1}
    except (KeyError, TypeError, AttributeError) as error:
        raise SqlscoreError(f"The card {path} is damaged: a field is absent or of the wrong kind ({error}).") from None
    return _checked(fields, f"The card {path} is damaged")


def as_card(card: CardLike) -> Card:
    """Accept a card or its path. A card that was put together in Python passes the checks of a saved one."""
    return _checked(msgspec.to_builtins(card), "The card is wrong") if isinstance(card, Card) else load(card)


def card_files(*cards: CardLike | None) -> list[StrPath]:
    """Return the paths among these cards, which no output may overwrite."""
    return [card for card in cards if card is not None and not isinstance(card, Card)]


def save(card: Card, path: StrPath) -> None:
    text = _layout(msgspec.to_builtins(as_card(card))) + "\n"
    # JSON has no infinity, and what is saved must open again.
    _checked(_parse(text), "The card holds a number that is not finite")
    write_text(path, text, "card")


def _parse(text: str) -> Any:
    def finite(number: str) -> float:
        if not math.isfinite(float(number)):
            raise ValueError(f"{number} is not a finite number, as all points and cuts must be")
        return float(number)

    def unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        if len(fields) < len(pairs):  # as after a careless merge
            raise ValueError(f"it gives {Counter(name for name, _ in pairs).most_common(1)[0][0]!r} twice")
        return fields

    fields = json.loads(text, parse_float=finite, parse_constant=finite, object_pairs_hook=unrepeated)
    msgspec.json.encode(fields)  # refuses text that is not Unicode
    return fields


def _checked(fields: Any, complaint: str) -> Card:
    card = converted(fields, Card, complaint)
    if fault := next(card_faults(card), None):
        raise SqlscoreError(f"{complaint}: {fault}.")
    return card


def _layout(node: Any, indent: str = "") -> str:
    """Spread out the card, its settings and whatever holds a list of records; keep the rest on one line."""
    inner = indent + "  "
    if _is_record_list(node):
        return "[\n" + ",\n".join(inner + _layout(item, inner) for item in node) + f"\n{indent}]"
    if isinstance(node, dict) and (any(map(_is_record_list, node.values())) or (len(node) > 8 and len(indent) == 2)):
        fields = (f"{inner}{_layout(key)}: {_layout(value, inner)}" for key, value in node.items())
        return "{\n" + ",\n".join(fields) + f"\n{indent}}}"
    return msgspec.json.format(msgspec.json.encode(node), indent=0).decode()


def _is_record_list(node: Any) -> bool:
    return isinstance(node, list | tuple) and bool(node) and isinstance(node[0], dict)
