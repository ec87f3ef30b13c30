"""How a view records that sqlscore made it, from which card, and what its definition was."""

import hashlib
import re
from dataclasses import asdict, dataclass, fields
from typing import Any
from urllib.parse import parse_qsl, urlencode

import msgspec
from sqlglot import exp

from sqlscore.card.development import HeldOut
from sqlscore.card.features import Formula
from sqlscore.card.model import Card
from sqlscore.engines.catalog import Catalog, Stored
from sqlscore.sql.core import nodes

_MARK = re.compile(r"Made by sqlscore: ([\w%=&+.~-]*)")


@dataclass(frozen=True)
class ViewMark:
    view: str
    """The view's name. A copy under another name does not count as sqlscore's."""
    card: str
    baseline: str
    definition: str = ""
    setup: str = ""
    """It is left out of the comment, which even those who may not read a secure view's text can see."""

    @classmethod
    def of(cls, card: Card, view: Stored) -> "ViewMark":
        return cls(view.name, card.fingerprint, _digest(msgspec.json.encode(_monitored(card)).decode()))

    def __str__(self) -> str:
        return f"Made by sqlscore: {urlencode({name: value for name, value in asdict(self).items() if value})}"

    def stamped(self, query: exp.Select) -> exp.Select:
        """Write the mark into the query too, since some tools copy a view without its comment."""
        note = exp.CTE(this=nodes.select({"mark": str(self)}), alias=exp.TableAlias(this=nodes.name("sqlscore_mark")))
        stamped = query.copy()
        stamped.args["with_"].set("expressions", [note, *stamped.ctes])
        return stamped


def _monitored(card: Card) -> list[Any]:
    """Deployed views hold a hash of this, so its names and order are fixed whatever becomes of the card's records."""
    sample, outcome = card.development.expected, None
    expected = sample and _values(sample, "records rows goods bads effective_rows auc auc_error ks ks_error")
    if expected and isinstance(sample, HeldOut):
        expected |= _values(sample, "name psi")
    elif expected and (training := card.training):
        expected |= {"left_out": training.left_out} if training.left_out else {}
        if sampled := training.regression_sample:
            expected["regression_sample"] = _values(sampled, "rows share_of_goods share_of_bads")
    if card.roles.target:
        outcome = _values(card.roles.target, "column type bad good")
    elif card.roles.conditions:
        outcome = {"bad": _formula(card.roles.conditions.bad), "good": _formula(card.roles.conditions.good)}
    bands = [_values(band, "lower rows goods bads") for band in card.bands]
    reference = _values(card.reference, "bands bins effective_rows")
    zone = [card.scorecard.time_zone] if card.scorecard.time_zone != "UTC" else []
    return [bands, reference, expected, outcome, card.roles.weight, card.roles.date, card.roles.outcome_window, *zone]


def _formula(formula: Formula) -> dict[str, Any]:
    styles = {
        name: _values(style, "decimal separator") | ({"thousands": True} if style.thousands else {})
        for name, style in formula.styles.items()
    }
    return _values(formula, "sql inputs") | ({"styles": styles} if styles else {})


def _values(record: object, names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names.split()}


def read_mark(catalog: Catalog, view: Stored) -> ViewMark | None:
    if view.kind != "view":
        return None
    for text in _MARK.findall(f"{catalog.definition(view)} {view.comment}"):
        parts = dict(parse_qsl(text))
        if parts.get("view") == view.name:
            return ViewMark(*(parts.get(each.name, "") for each in fields(ViewMark)))
    return None


def definition_digest(catalog: Catalog, view: Stored) -> str:
    """Hash the query as the engine keeps it: from its first CTE, since Snowflake puts the comment before that."""
    text = _MARK.sub("", catalog.definition(view))
    return _digest(text[max(text.lower().find("sqlscore_mark"), 0) :])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
