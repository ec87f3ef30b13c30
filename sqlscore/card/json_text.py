"""A card's JSON, strictly read, and laid out with one line per bin so that it reads well in a diff."""

import json
import math
from collections import Counter
from typing import Any

import msgspec


def parse_json(text: str) -> Any:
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


def laid_out(node: Any, indent: str = "") -> str:
    """Spread out the card, its parts, its settings, its definitions and whatever holds a list of records."""
    inner = indent + "  "
    if _is_record_list(node):
        return "[\n" + ",\n".join(inner + laid_out(item, inner) for item in node) + f"\n{indent}]"
    is_long = isinstance(node, dict) and (len(node) > 8 if len(indent) == 4 else len(indent) < 4 and bool(node))
    is_long |= len(indent) == 4 and isinstance(node, dict) and {*map(type, node.values())} == {dict}
    if is_long or (isinstance(node, dict) and any(map(_is_record_list, node.values()))):
        fields = (f"{inner}{laid_out(key)}: {laid_out(value, inner)}" for key, value in node.items())
        return "{\n" + ",\n".join(fields) + f"\n{indent}}}"
    return msgspec.json.format(msgspec.json.encode(node), indent=0).decode()


def _is_record_list(node: Any) -> bool:
    return isinstance(node, list | tuple) and bool(node) and isinstance(node[0], dict)
