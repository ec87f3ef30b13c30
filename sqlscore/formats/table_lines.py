"""The lines of a points table, each sorted into a kind of rule by its label."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlscore.card.table import FORMULA
from sqlscore.errors import SqlscoreError
from sqlscore.formats.labels import UNIT, is_number, looks_like_range, members, spans
from sqlscore.formats.table_header import header_key
from sqlscore.sources.options import DecimalMark
from sqlscore.sql.core.relation import name_key

KINDS = ("base", "missing", "value", "range", "unseen")
_MISSING = re.compile(r"[(\[<]?(_?missing_?|missing values?|null|nan|blank|empty|is (missing|null))?[)\]>]?")
_MISSING_NUMBER = ("na", "n/a", "#n/a")
_ELSE = re.compile(
    r"\(?(else|otherwise|unseen|_unknown_|(all|any|anything|everything) (others?|else)( values| categories)?)\)?"
)
_LIST = re.compile(r"[,;|]| or ")
_SAS_WORD = re.compile(r"\b_(MISSING|UNKNOWN)_\b")
_AND_MISSING = re.compile(r"(.+?)(?:\s*[,;|]\s*| or )(_missing_|_unknown_|missing|null)", re.IGNORECASE)
_CATEGORICAL = "If all are categories, say so with --categorical"


@dataclass(frozen=True)
class Line:
    place: str
    cells: dict[str, str]
    kind: str = ""
    is_listed: bool = False
    """Whether the label comes from a list such as `['own' 'family']`, which shows it to be a category."""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "").strip()

    @property
    def text(self) -> str:
        """The label, less the one space with which `show` keeps a spreadsheet from running it."""
        label = self.cells["bin"]
        return label[1:] if label.startswith(" ") and FORMULA.match(label) else label

    def fault(self, cause: str) -> SqlscoreError:
        return SqlscoreError(f"{self.place} ({self['feature'] or 'base'} {self['bin']!r}): {cause}.")


def special_kind(label: str) -> str:
    key = name_key(label)
    return "missing" if _MISSING.fullmatch(key) else "unseen" if _ELSE.fullmatch(key) else ""


def known_split(lines: list[Line]) -> str | None:
    """Return what separates categories in a table that shows itself to be scorecardpy's or SAS's."""
    labels = "\n".join(line["bin"] for line in lines)
    return "%,%" if "%,%" in labels else ", " if _SAS_WORD.search(labels) else None


def without_special(lines: list[Line]) -> list[Line]:
    """Leave out optbinning's `Special` line, whose values its table does not give."""
    others = [line for line in lines if line["bin"] not in ("Special", "Missing")]
    if len(lines) - len(others) != 2 or not all(spans(line["bin"]) or members(line["bin"]) for line in others):
        return lines
    for line in lines:
        if line["bin"] == "Special" and line["woe"].strip("-0.,"):
            raise line.fault("the table does not say which values are special. Write them in place of this word")
    return [line for line in lines if line["bin"] != "Special"]


def sorted_by_label(lines: list[Line], is_categorical: bool, split: str | None, mark: DecimalMark | None) -> list[Line]:
    """Give a kind to each line of one feature of the short form."""
    is_categorical = is_categorical or lines[0]["type"] == "text"
    lines = [part for line in lines for part in _parts(line, split)]
    plain = [line for line in lines if not line.kind]
    if not plain:
        raise lines[0].fault("the feature has no range or category. If these are base points, name them 'base points'")
    listed = [line for line in plain if line.is_listed]
    is_categorical = is_categorical or bool(listed)
    plain = plain if is_categorical else _without_units(plain)
    ranges = [] if is_categorical else [line for line in plain if spans(line["bin"])]
    words = [line for line in plain if line not in ranges and not is_number(line["bin"])]
    markers = [line for line in words if name_key(line["bin"]) in _MISSING_NUMBER]
    is_text = is_categorical or len(words) > len(markers)
    if is_text and ranges:
        odd = next(line for line in words if line not in markers)
        raise odd.fault(f"this is no range, but {ranges[0]['bin']!r} is. {_CATEGORICAL}")
    if is_text and not is_categorical:
        _check_categories(plain)
    for line in ranges:
        _check_subject(line)
    for line in plain:
        found = split is None and line not in ranges and not line.is_listed and _LIST.search(line["bin"])
        if found and (is_text or not mark or ", " in line["bin"]):
            raise line.fault(
                f"this could be one category or several. Say which with --split '{found[0]}' or --split none"
            )

    def kind(line: Line) -> str:
        return line.kind or ("range" if line in ranges else "missing" if line in markers and not is_text else "value")

    typed = {"type": "text"} if is_text and not {name_key(line["bin"]) for line in plain} <= {"true", "false"} else {}
    return [Line(line.place, line.cells | typed, kind(line)) for line in plain + [each for each in lines if each.kind]]


def _parts(line: Line, split: str | None) -> Iterator[Line]:
    """Yield a line for each thing that a label names. Those for missing and unlisted values get their kind."""
    label = re.sub(rf"(?i)^\s*{re.escape(line['feature'])}\s*(?::|==?(?![<>])| in (?=[(\[]))\s*", "", line.cells["bin"])
    parts: list[tuple[str, bool]] = []
    while (found := _AND_MISSING.fullmatch(label.strip())) and (spans(found[1]) or _SAS_WORD.match(found[2])):
        label = found[1]
        parts.append((found[2], False))
    if split != "none" and (group := members(label)):
        if ("...", False) in group:
            raise line.fault("this list was cut short when it was saved. Write out all its categories")
        parts = group + parts
    elif split and split != "none" and split in label and not spans(label):
        pieces = re.sub(r"^\s*[\[{]([^\[\]{}()]*)[\]}]\s*$", r"\1", label).split(split)
        # scorecardpy joins only categories so, or a range and the word missing.
        is_listed = split == "%,%" and not all(spans(each) or is_number(each) or special_kind(each) for each in pieces)
        parts = [(each, is_listed and not special_kind(each)) for each in pieces] + parts
    else:
        parts.insert(0, (label, False))
    for index, (text, is_listed) in enumerate(parts):
        cells = {"bin": text} | ({"group": line["group"] or line.place} if len(parts) > 1 else {})
        cells |= dict.fromkeys(("rows", "goods", "bads") if index else (), "")
        kind = "" if is_listed and text.strip() else special_kind(text)
        yield Line(line.place, line.cells | cells, kind, is_listed)


def _without_units(lines: list[Line]) -> list[Line]:
    """Read `18-29 years` as a range. `36 months` stays text unless it stands beside a range with two ends."""
    bare = [replace(line, cells=line.cells | {"bin": UNIT.sub("", line["bin"])}) for line in lines]
    found = [span for line in bare for span in spans(line["bin"])]
    units = [(unit[1].lower()[0], line) for line in lines for unit in UNIT.finditer(line["bin"])]
    if not found or not units:
        return lines
    if other := next((line for unit, line in units if unit != units[0][0]), None):
        raise other.fault(f"the feature's labels are in different units. Write them in one. {_CATEGORICAL}")
    is_closed = any(span.lower != "-inf" and span.upper != "inf" for span in found)
    return [new if is_closed or spans(new["bin"]) else old for old, new in zip(lines, bare, strict=True)]


def _check_categories(lines: list[Line]) -> None:
    """Refuse labels that are rules in a form that is not read. As text, no value would ever match them."""
    ranges = [line for line in lines if looks_like_range(line["bin"])]
    if len(ranges) >= min(2, len(lines)):
        raise ranges[0].fault(f"this looks like a range, but cannot be read. Write it like [20, 30). {_CATEGORICAL}")
    prefix = re.match(rf"(?i)[^:=]+[:=]|{re.escape(lines[0]['feature'])}_", lines[0]["bin"])
    if prefix and all(line["bin"].startswith(prefix[0]) for line in lines):
        raise lines[0].fault(f"every label starts with {prefix[0]!r}. Take that away. {_CATEGORICAL}")
    for line in lines:
        if re.fullmatch("intercept|base ?(points|score)", header_key(line["bin"])):
            raise line.fault(f"base points belong to no feature. Give them a row of their own. {_CATEGORICAL}")
        if re.search(r"^(<>|!=|≠|(?i:not in|in) ?[(\[]|[\[{]|<\w+Array>)|\b[a-z]\w*\(['\"]", line["bin"]):
            raise line.fault(f"this looks like a rule, but cannot be read. Give each category a line. {_CATEGORICAL}")


def _check_subject(line: Line) -> None:
    """In `30 <= age < 45` the name must be the feature's, or stand for it."""
    feature = header_key(line["feature"]).replace(" ", "")
    for word in re.findall(r"([^\W\d][\w ]*?)\s*[<>≤≥]|[<>≤≥]=?\s*([^\W\d][\w ]*)$", line["bin"]):
        name = re.sub(r"^(and|to)\b|\W", "", header_key("".join(word)))
        if len(name) > 1 and name not in ("value", "inf", "infinity") and name not in feature and feature not in name:
            raise line.fault(f"this tests {''.join(word)!r}, which is not the feature. {_CATEGORICAL}")
