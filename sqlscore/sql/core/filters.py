"""A user's condition bound to a relation's columns, so that it keeps the same rows however they are stored."""

from __future__ import annotations

import datetime
import re
from typing import TYPE_CHECKING, Literal
from zoneinfo import ZoneInfo

from sqlglot import exp

from sqlscore.errors import SqlscoreError
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, cast, op

if TYPE_CHECKING:
    from sqlscore.sql.core.relation import Column, Relation

Use = Literal["text", "date", "number", "any"]
"""What a condition takes a column for. With `any`, the column's contents decide."""

_ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
_COMPARISONS = (*_ORDERINGS, exp.EQ, exp.NEQ, exp.In, exp.NullSafeEQ, exp.NullSafeNEQ)
_WRAPPERS = (exp.Paren, exp.Coalesce, exp.Nullif, exp.Trim, exp.Lower, exp.Upper)
_TEXT_FUNCTIONS = (
    *(exp.Like, exp.ILike, exp.SimilarTo, exp.Glob, exp.StartsWith, exp.EndsWith, exp.Contains, exp.StrPosition),
    *(exp.RegexpLike, exp.RegexpFullMatch, exp.RegexpExtract, exp.RegexpReplace, exp.Replace, exp.Translate),
    *(exp.Substring, exp.Left, exp.Right, exp.SplitPart, exp.Split, exp.Bracket, exp.Length, exp.Pad, exp.MD5),
    *(exp.Trim, exp.Lower, exp.Upper, exp.DPipe, exp.Concat, exp.ConcatWs, exp.StrToTime, exp.StrToDate),
)
_ISO = r"\d{4}-\d\d(-\d\d([ T]\d\d:\d\d.*)?)?"
_OTHER_DATE = r"(?i)\d+[-/.]\d+[-/.]\d+( .*)?|\d\d?/\d{4}|\d{4}/\d\d?|(\d\d?[- ])?[a-z]{3,9}[- ](\d\d?, )?(19|20)\d\d"
_YEAR_LAST = ("%-0000", "%/0000%", "%0.00.0000%", "%/%/00")
_NUMBER = r"-?\d+(\.\d+)?"


def bind_condition(tree: Node, relation: Relation) -> Node:
    mentions = list(tree.find_all(exp.Column))
    uses: list[tuple[str, Use]] = [(mention.name, _use(mention)) for mention in mentions]
    values = []
    for mention, column in zip(mentions, relation.compared(uses), strict=True):
        if column.storage == "date":
            values.append(_as_moment(mention, column, relation))
        elif column.storage in ("text", "label", "cell"):
            values.append(_as_text(mention, column, relation))
        else:
            values.append(column.sql)
    for clock in list(tree.find_all(exp.CurrentDate, exp.CurrentTimestamp)):
        if not _names_its_zone(clock):
            now = relation.dialect.wall_time(exp.CurrentTimestamp(), relation.time_zone)
            clock.replace(cast(now, "DATE") if isinstance(clock, exp.CurrentDate) else now)
    for mention, value in zip(mentions, values, strict=True):
        mention.replace(value.copy())
    return tree


def _comparison(mention: Node, through: tuple[type[Node], ...] = _WRAPPERS) -> tuple[Node | None, list[Node]]:
    """Return the comparison that a column is in, if any, and its other operands."""
    while isinstance(mention.parent, through):
        mention = mention.parent
    if not isinstance(mention.parent, _COMPARISONS):
        return None, []
    return mention.parent, [each.unnest() for each in mention.parent.iter_expressions() if each is not mention]


def _is_typed_date(operand: Node) -> bool:
    casts = (each.to.is_type(*exp.DataType.TEMPORAL_TYPES) for each in operand.find_all(exp.Cast))
    return any(casts) or bool(operand.find(exp.CurrentDate, exp.CurrentTimestamp))


def _is_other_date(operand: Node) -> bool:
    return operand.is_string and not re.fullmatch(_ISO, operand.name) and bool(re.fullmatch(_OTHER_DATE, operand.name))


def _use(mention: Node) -> Use:
    user = mention.parent
    if isinstance(user, _TEXT_FUNCTIONS) or (isinstance(user, exp.Cast) and user.to.is_type(*exp.DataType.TEXT_TYPES)):
        return "text"
    if isinstance(user, exp.Anonymous) and "STRPTIME" in user.name.upper():
        return "text"
    comparison, others = _comparison(mention)
    texts = [each.name for each in others if each.is_string]
    if isinstance(comparison, _ORDERINGS):
        if any(map(_is_typed_date, others)) or any(re.fullmatch(_ISO, text) for text in texts):
            return "date"
        return "number" if any(each.is_number for each in others) else "any"
    if isinstance(user, exp.Coalesce | exp.Nullif):
        texts += [each.name for each in user.iter_expressions() if each.is_string]
    # As in `id <> 'Total'`, where a column of numbers has a word in it.
    is_typed = (re.fullmatch(rf"(?i)true|false|(?=.{{10}}){_ISO}", text) for text in texts)
    return "any" if all(is_typed) else "text"


def _as_text(mention: Node, column: Column, relation: Relation) -> Node:
    """Text has the order of the dates or numbers in it only if all are written alike, digit for digit."""
    comparison, others = _comparison(mention)
    if not isinstance(comparison, _ORDERINGS):
        return column.sql
    name = re.sub(r"[^\w ]", "", column.name)
    fault = f"The condition orders the text of the column {name} against a date or number that is written otherwise"
    fault += ": convert the column first, in the condition or in a view"
    if any(_is_typed_date(each) or _is_other_date(each) for each in others):
        raise SqlscoreError(f"{fault}.")
    text, faults = nodes.nullif(cast(column.sql, "TEXT"), ""), []
    for bound in (each.name for each in others if each.is_string):
        if re.fullmatch(_ISO, bound) or re.fullmatch(r"(19|20)\d\d", bound):
            faults += [_differs(nodes.substring(text, 1, len(bound)), bound), _has_offset(text, relation.time_zone)]
        elif re.fullmatch(_NUMBER, bound):
            faults.append(_differs(text, bound))
    if any(isinstance(each, exp.Column) for each in others):
        faults += [exp.Like(this=_shape(text), expression=nodes.text(form)) for form in _YEAR_LAST]
    if not faults:
        return column.sql
    # SUBSTR hides the column's least and greatest text, by which an engine could skip the rows and their guard.
    return nodes.substring(text, relation.dialect.guarded(nodes.node(1), nodes.any_of(faults), fault))


def _shape(text: Node) -> Node:
    return nodes.translate(text, "123456789", "0" * 9)


def _differs(text: Node, bound: str) -> Node:
    return op(_shape(text), "<>", re.sub(r"\d", "0", bound))


def _has_offset(text: Node, zone: str) -> Node:
    end = nodes.substring(text, 17)
    end, signs = (nodes.replace(end, "+00", ""), "+-") if zone == "UTC" else (end, "+-Z")
    return nodes.any_of(op(nodes.replace(end, sign, ""), "<>", end) for sign in signs)


def _as_moment(mention: Node, column: Column, relation: Relation) -> Node:
    """Bounds become instants where they can, which leaves a zoned column bare for its index."""
    zone, is_zoned = ZoneInfo(relation.time_zone), relation.dialect.is_zoned(column.type_name)
    timestamp = relation.dialect.as_timestamp
    _, others = _comparison(mention, (exp.Paren,))
    moments = [_moment(each) for each in others]
    is_bare = is_zoned and bool(moments) and all(moments)
    for bound, moment in zip(others, moments, strict=True):
        if moment and is_bare:
            bound.replace(timestamp(str(moment if moment.tzinfo else moment.replace(tzinfo=zone)), True))
        elif moment and (moment.tzinfo or bound.is_string):
            local = moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment
            is_day = local.time() == datetime.time()
            bound.replace(cast(str(local.date()), "DATE") if is_day else timestamp(str(local), False))
        elif _is_other_date(bound) and not re.match(r"\d{4}", bound.name):
            raise SqlscoreError(f"The condition compares dates with {bound.name!r}. Write a date as '2025-01-31'.")
    if not is_zoned or is_bare or _names_its_zone(mention):
        return column.sql
    return relation.dialect.wall_time(column.sql, relation.time_zone)


def _moment(operand: Node) -> datetime.datetime | None:
    """Read a literal such as `'2025-01'`, `DATE '2025-01-31'` or `'2025-01-31 08:00+01'`."""
    literal = operand.this if isinstance(operand, exp.Cast) and _is_typed_date(operand) else operand
    if not literal.is_string:
        return None
    text = literal.name + "-01-01"[len(literal.name) - 4 :] * (len(literal.name) in (4, 7))
    try:
        return datetime.datetime.fromisoformat(text[:10] if operand.is_type("date") else text)
    except ValueError:
        return None


def _names_its_zone(value: Node) -> bool:
    """Whether the condition converts this instant itself, to a zone or to seconds."""
    user = value.parent
    if isinstance(user, exp.Extract | exp.Anonymous):
        return user.name.upper() in ("EPOCH", "TIMEZONE")
    return isinstance(user, exp.AtTimeZone | exp.ConvertTimezone | exp.FromTimeZone | exp.TimeToUnix)
