"""How a view records that sqlscore made it, from which card, and what its definition was."""

import hashlib
import re
from dataclasses import asdict, dataclass, fields
from urllib.parse import parse_qsl, urlencode

import msgspec
from sqlglot import exp

from sqlscore.card.model import Card
from sqlscore.engines.databases.catalog import Catalog, Stored
from sqlscore.sql import nodes

_MARK = re.compile(r"Made by sqlscore: ([\w%=&+.~-]*)")


@dataclass(frozen=True)
class Mark:
    view: str
    """A copy of the view under another name is somebody else's."""
    card: str
    baseline: str
    definition: str = ""

    @classmethod
    def of(cls, card: Card, view: Stored) -> "Mark":
        monitored = [
            card.bands,
            card.reference,
            card.expected,
            card.outcome,
            card.weight,
            card.date,
            card.outcome_window,
        ]
        return cls(view.name, card.fingerprint, _digest(msgspec.json.encode(monitored).decode()))

    def __str__(self) -> str:
        return f"Made by sqlscore: {urlencode({name: value for name, value in asdict(self).items() if value})}"

    def stamped(self, query: exp.Select) -> exp.Select:
        """Write the mark into the query too, since some tools copy a view without its comment."""
        note = exp.CTE(this=nodes.select({"mark": str(self)}), alias=exp.TableAlias(this=nodes.name("sqlscore_mark")))
        stamped = query.copy()
        stamped.args["with_"].set("expressions", [note, *stamped.ctes])
        return stamped


def read_mark(catalog: Catalog, view: Stored) -> Mark | None:
    if view.kind != "view":
        return None
    for text in _MARK.findall(f"{view.comment} {catalog.definition(view)}"):
        parts = dict(parse_qsl(text))
        if parts.get("view") == view.name:
            return Mark(*(parts.get(each.name, "") for each in fields(Mark)))
    return None


def definition_digest(catalog: Catalog, view: Stored) -> str:
    """Hash the query as the engine keeps it: from its first step, since Snowflake puts the comment before that."""
    text = _MARK.sub("", catalog.definition(view))
    return _digest(text[max(text.lower().find("sqlscore_mark"), 0) :])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
