"""Where things stand in a points table. Whatever the file holds is read, refused or named as not used."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sqlscore import limits
from sqlscore.card.table import COLUMNS, RARE_COLUMNS
from sqlscore.errors import SqlscoreError, listing
from sqlscore.formats.labels import is_number, spans
from sqlscore.formats.table_header import BASE, Header, find_columns, header_key, is_header
from sqlscore.formats.table_lines import KINDS, Line, special_kind
from sqlscore.sources.files.delimited import find_header, read_small
from sqlscore.sources.files.locating import FORMATS, suffix_of
from sqlscore.sources.options import DecimalMark
from sqlscore.sql.core.relation import name_key

_OF_THE_CARD = ("base_score", "odds", "pdo", "reason_basis", "cutoff", "lowest_score", "highest_score", "time_zone")
_TOTAL = re.compile(r"(grand |sub ?)?totals?|sum|total (points|score)")
_STATED_BASE = re.compile(rf"(?:{BASE.pattern})\s*[:=]?\s*(?P<points>\S+)")
_SCORING_WORD = re.compile(r"\b(base ?(points?|score|line)?|intercept|const(ant)?|offset|points|cut ?off|pdo|odds)\b")
_HARMLESS = re.compile(r"\b(version|date|year|page|rows|records)\b")
_OPEN_END = ("", ".", "-", "na", "n/a", "nan", "null", "none", "low", "high", "min", "max")

Row = tuple[str, list[str]]
"""A place in the file, and the cells there."""


@dataclass
class Layout:
    """The first line is of the kind `base`, and holds all that the file says of the whole card."""

    lines: list[Line]
    separator: str
    notes: list[str]


def read_layout(
    path: Path, encoding: str | None, sheet: str | None, mark: DecimalMark | None, columns: Sequence[str] | None
) -> Layout:
    if path.stat().st_size > limits.DOCUMENT_BYTES:
        raise SqlscoreError(f"{path} is larger than the {limits.DOCUMENT_BYTES >> 20} MB that a points table may have.")
    strays: list[Row] = []
    if FORMATS.get(suffix_of(path)) == "workbook":
        from sqlscore.sources.files.workbooks import read_sheet

        cells, separator = read_sheet(path, sheet, mark), ","
        strays += [] if sheet else _other_sheets(path, cells, mark)
    else:
        cells, separator = read_small(path, encoding)
    header = find_columns(cells, find_header(cells, str(path))[0], columns, str(path))
    rows = [(f"{path}, row {number}", row) for number, row in enumerate(cells, 1)]
    body = rows[header.index + 1 :]
    lines, loose, totals = _lines(body, header, columns)
    stated, unread = _stated_base([*strays, *rows[: header.index], *loose])
    notes = [f"{place} was not used: {' '.join(filter(None, row))!r}." for place, row in [*unread, *totals]]
    if unused := list(_unused_columns(body, header)):
        notes.append(f"These columns were not used: {listing(unused, len(unused))}.")
    base = _base_line([*stated, *lines], str(path))
    return Layout([base, *(line for line in lines if line.kind != "base")], separator, notes)


def _other_sheets(path: Path, table: list[list[str]], mark: DecimalMark | None) -> Iterator[Row]:
    import openpyxl

    from sqlscore.sources.files.workbooks import read_sheet

    with closing(openpyxl.load_workbook(path, read_only=True)) as book:
        names = [sheet.title for sheet in book.worksheets]
    for name in names:
        if (rows := read_sheet(path, name, mark)) != table:
            yield from ((f"{path}, sheet {name!r}, row {number}", row) for number, row in enumerate(rows, 1))


def _lines(body: list[Row], header: Header, columns: Sequence[str] | None) -> tuple[list[Line], list[Row], list[Row]]:
    """Return the rules, the rows that hold none, and the rows of totals."""
    names, lines, loose, totals = header.names, list[Line](), list[Row](), list[Row]()
    filled = [(place, row) for place, row in body if any(map(str.strip, row))]
    read = [_line(place, row, header) for place, row in filled]
    feature = ""
    for (place, row), line, following in zip(filled, read, [*read[1:], None], strict=False):
        if is_header(row, columns) and not is_number(line["points"]):
            raise SqlscoreError(f"{place}: a second table starts here. Keep one header, and one card in each file.")
        if any(map(str.strip, row[len(names) :])):
            raise line.fault("the row has more cells than the header. Put a label with a comma in quotes")
        if "kind" not in names and _is_total(line, row, following, feature):
            totals.append((place, row))
        elif not (line["bin"] or line["points"]):
            if line["feature"] and following and not following["feature"] and following["bin"]:
                feature = line["feature"]  # a heading above its bins
            else:
                loose.append((place, row))
        elif (kind := _kind(line, "kind" in names)) == "base":
            lines.append(replace(line, kind=kind))
            feature = ""
        else:
            if not (line["feature"] or feature):
                raise line.fault("the feature has no name")
            is_bare_foot = not (line["feature"] or line["bin"] or kind or following)
            if is_bare_foot and (_is_sum(line, lines) or (len(lines) > 1 and all(e["feature"] for e in read[:-1]))):
                raise line.fault("this could be a total or the points of a missing value. Label it total or missing")
            feature = line["feature"] or feature  # as under a merged cell
            lines.append(Line(place, line.cells | {"feature": feature}, kind))
    return lines, loose, totals


def _line(place: str, row: list[str], header: Header) -> Line:
    """Bring the feature and the label into a cell each, wherever the table has them."""
    line = Line(place, {"feature": "", "bin": ""} | dict(zip(header.names, row, strict=False)))
    feature, label = line["feature"], line.cells["bin"]
    if header.is_joined or (":" in feature.rstrip(":") and not (label.strip() or line["kind"] or _has_ends(line))):
        feature, _, label = (feature or label).partition(":")
    elif "kind" not in header.names and label.strip():
        feature = feature.removesuffix(f":{label.strip()}")
    if _has_ends(line):
        label = _between(line, header) or label
    return Line(place, line.cells | {"feature": feature, "bin": label})


def _has_ends(line: Line) -> bool:
    """Whether the rule is in the columns `lower` and `upper`. A label that is a rule comes first."""
    is_ruled = line["kind"] or (line["bin"] and (spans(line["bin"]) or special_kind(line["bin"])))
    return bool(line["lower"] or line["upper"]) and not is_ruled


def _between(line: Line, header: Header) -> str:
    lower, upper = ("" if name_key(line[end]) in _OPEN_END else line[end] for end in ("lower", "upper"))
    if lower == upper or (not (lower and upper) and not is_number(lower or upper)):
        return lower or upper
    if header.brackets:
        return f"{header.brackets[0]}{lower or '-inf'}; {upper or 'inf'}{header.brackets[1]}"
    return f"{lower or '-inf'} to {upper or 'inf'}"


def _kind(line: Line, is_stated: bool) -> str:
    if is_stated:
        if name_key(line["kind"]) not in KINDS:
            raise line.fault(f"the kind must be one of {listing(KINDS)}")
        return name_key(line["kind"])
    is_base = BASE.fullmatch(header_key(line["feature"] or line["bin"])) and not spans(line["bin"])
    return "base" if is_base else ""


def _is_total(line: Line, row: list[str], following: Line | None, feature: str) -> bool:
    """A total ends the table or a feature, and is no line of a feature that is itself called total."""
    if following and following["feature"] in ("", line["feature"]) and following["bin"]:
        return False
    if line["bin"]:
        return bool(_TOTAL.fullmatch(header_key(line["bin"])))
    return any(_TOTAL.fullmatch(header_key(cell)) and cell.strip() != feature for cell in row)


def _is_sum(line: Line, above: list[Line]) -> bool:
    with suppress(ValueError):
        last, *others = (float(each["points"].replace(",", ".")) for each in (line, *above))
        return bool(last) and len(others) > 2 and math.isclose(last, sum(others), abs_tol=0.01)
    return False


def _stated_base(rows: list[Row]) -> tuple[list[Line], list[Row]]:
    """Return the base points that stand outside the table, and the rows that are only words, such as a title."""
    stated, unread = [], []
    for place, row in rows:
        text = " ".join(cell.strip() for cell in row if cell.strip())
        words = name_key(text.replace("_", " "))
        found = _STATED_BASE.fullmatch(re.sub(r"^[#( ]+|\)(?=[ :=])", "", words))
        if found and is_number(found["points"]):
            stated.append(Line(place, {"bin": "", "points": found["points"]}, "base"))
        elif BASE.fullmatch(header_key(text)):
            raise SqlscoreError(f"{place}: {text!r} has no number beside it.")
        elif (any(map(is_number, row)) and not _HARMLESS.search(words)) or (
            _SCORING_WORD.search(header_key(words.replace("points table", ""))) and re.search(r"\b\d", words)
        ):
            raise SqlscoreError(
                f"{place}: {text!r} stands outside the table, and may affect the scores. Write base points as "
                "'base points' and a number, state a scale with --scale, and delete anything else."
            )
        elif text:
            unread.append((place, row))
    return stated, unread


def _unused_columns(body: list[Row], header: Header) -> Iterator[str]:
    has_ends = any(_has_ends(Line(place, dict(zip(header.names, row, strict=False)))) for place, row in body)
    known = {*COLUMNS, *RARE_COLUMNS, "base_points", *(("lower", "upper") if has_ends else ())}
    rules = {place for place, row in body if _kind(_line(place, row, header), False) != "base"}
    for index, (name, title) in enumerate(zip(header.names, header.titles, strict=True)):
        cells = [(place, row[index].strip()) for place, row in body if index < len(row) and row[index].strip()]
        if name == "base_points" and not cells:
            raise SqlscoreError(f"{header.place}: the column {title!r} is empty. Put the base points below its name.")
        if name in known or not (cells or title):
            continue
        for place, cell in cells:
            if place in rules and (BASE.fullmatch(header_key(cell)) or _STATED_BASE.fullmatch(name_key(cell))):
                raise SqlscoreError(f"{place}: {cell!r} stands beside the table. Give the base points a row in it.")
        yield repr(title) if title else f"column {index + 1}"


def _base_line(lines: list[Line], path: str) -> Line:
    bases = [line for line in lines if line.kind == "base"]
    if len(bases) > 1:
        raise bases[1].fault(f"the table has base points twice, here and at {bases[0].place}")
    cells = {"bin": ""} | (bases[0].cells if bases else {})
    for name in (*_OF_THE_CARD, "base_points"):
        target = "points" if name == "base_points" else name
        for line in lines:
            if line[name] and (cells.get(target, "").strip() or line[name]) != line[name]:
                raise line.fault(f"its {name} is {line[name]}, but the table also gives {cells[target]}")
            cells |= {target: line[name]} if line[name] else {}
    return Line(bases[0].place if bases else path, {"points": "0"} | cells, "base")
