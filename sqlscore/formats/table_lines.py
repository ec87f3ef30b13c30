"""The lines of a points table in a CSV file or a workbook, each sorted into a kind of rule."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from sqlscore import limits
from sqlscore.card.table import FORMULA
from sqlscore.engines.files.delimited import find_header, read_small
from sqlscore.engines.files.locating import FORMATS, suffix_of
from sqlscore.engines.options import Mark
from sqlscore.errors import SqlscoreError, listing
from sqlscore.formats.labels import is_number, spans
from sqlscore.sql.relation import name_key

KINDS = ("base", "missing", "value", "range", "unseen")
_HEADERS = {
    "feature": ("feature", "variable", "characteristic", "field", "name"),
    "bin": ("bin", "attribute", "label", "range", "band", "category", "value"),
    "points": ("points", "point", "score", "partial score", "scorecard points"),
}
_BASE = re.compile(r"base[ _]?(points?|score)?|intercept|constant|offset|initial[ _]score")
_MISSING = re.compile(r"\(?(missing|null|nan|blank|empty|is missing)?\)?")
_MISSING_NUMBER = ("na", "n/a", "#n/a")
_ELSE = re.compile(r"\(?(else|otherwise|unseen|(all|any|anything|everything) (others?|else))\)?")
_LIST = re.compile(r"%,%|[,;|]")


@dataclass(frozen=True)
class Line:
    place: str
    cells: dict[str, str]
    kind: str = ""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "").strip()

    @property
    def text(self) -> str:
        """The label, less the one space with which `show` keeps a spreadsheet from running it."""
        label = self.cells["bin"]
        return label[1:] if label.startswith(" ") and FORMULA.match(label) else label

    def fault(self, cause: str) -> SqlscoreError:
        return SqlscoreError(f"{self.place} ({self['feature'] or 'base'} {self['bin']!r}): {cause}.")


def read_lines(path: Path, encoding: str | None, sheet: str | None, mark: Mark | None) -> tuple[list[Line], str]:
    """Return the lines below the header, and the file's separator."""
    if path.stat().st_size > limits.DOCUMENT_BYTES:
        raise SqlscoreError(f"{path} is larger than the {limits.DOCUMENT_BYTES >> 20} MB that a points table may have.")
    if FORMATS.get(suffix_of(path)) == "workbook":
        from sqlscore.engines.files.workbooks import read_sheet

        rows, separator = read_sheet(path, sheet, mark), ","
    else:
        rows, separator = read_small(path, encoding)
    first, _ = find_header(rows, str(path))
    for start in range(first, min(first + 20, len(rows))):
        header = [name_key(cell) for cell in rows[start]]
        chosen = {name: next((each for each in aliases if each in header), None) for name, aliases in _HEADERS.items()}
        if all(chosen.values()):
            break
    else:
        raise SqlscoreError(f"{path} needs the columns feature, bin and points. It has {listing(rows[first])}.")
    if repeated := [name for name in chosen.values() if header.count(str(name)) > 1]:
        raise SqlscoreError(f"{path} has two columns named {repeated[0]!r}.")
    if len(labels := [each for each in _HEADERS["bin"] if each in header]) > 1 and "kind" not in header:
        raise SqlscoreError(f"{path} has the columns {listing(labels)}, and either could hold the rules. Rename one.")
    names = [{alias: name for name, alias in chosen.items()}.get(cell, cell) for cell in header]
    lines: list[Line] = []
    for number, row in enumerate(rows[start + 1 :], start + 2):
        line = Line(f"{path}, row {number}", dict.fromkeys(_HEADERS, "") | dict(zip(names, row, strict=False)))
        if any(map(str.strip, row[len(names) :])):
            raise line.fault("the row has more cells than the header. Put a label with a comma in quotes")
        is_base = _BASE.fullmatch(name_key(line["feature"] or line["bin"])) and not (
            line["feature"] and spans(line["bin"])
        )
        kind = name_key(line["kind"]) if "kind" in names else "base" if is_base else ""
        if any(map(str.strip, row)) and "kind" in names and kind not in KINDS:
            raise line.fault(f"the kind must be one of {listing(KINDS)}")
        if kind != "base" and not line["feature"] and (line["bin"] or line["points"]):
            if not lines or lines[-1].kind == "base":
                raise line.fault("the feature has no name")
            line.cells["feature"] = lines[-1]["feature"]  # as under a merged cell
        if line["bin"] or line["points"] or line["feature"]:
            lines.append(replace(line, kind=kind))
    return [line for line in lines if line["bin"] or line["points"]], separator


def sorted_by_label(
    lines: list[Line], categorical: Collection[str], split: str | None, mark: Mark | None
) -> list[Line]:
    """Give a kind to each line of one feature of the three-column form."""

    def special(line: Line) -> str:
        label = name_key(line["bin"])
        return "missing" if _MISSING.fullmatch(label) else "unseen" if _ELSE.fullmatch(label) else ""

    if split and split != "none":
        lines = [
            replace(line, cells=line.cells | {"bin": part})
            for line in lines
            for part in ([line["bin"]] if spans(line["bin"]) else line["bin"].split(split))
        ]
    plain = [line for line in lines if not special(line)]
    is_text = name_key(lines[0]["feature"]) in categorical or lines[0]["type"] == "text"
    ranges = [] if is_text else [line for line in plain if spans(line["bin"])]
    words = [line for line in plain if line not in ranges and not is_number(line["bin"])]
    markers = [line for line in words if name_key(line["bin"]) in _MISSING_NUMBER]
    is_text = is_text or len(words) > len(markers)
    if is_text and ranges:
        odd = next(line for line in words if line not in markers)
        raise odd.fault(
            f"this is no range, but {ranges[0]['bin']!r} is. If all are categories, say so with --categorical"
        )
    for line in plain:
        if (
            split is None
            and line not in ranges
            and (found := _LIST.search(line["bin"]))
            and (is_text or not mark or ", " in line["bin"])
        ):
            raise line.fault(
                f"this could be one category or several. Say which with --split '{found[0]}' or --split none"
            )

    def kind(line: Line) -> str:
        return special(line) or (
            "range" if line in ranges else "missing" if line in markers and not is_text else "value"
        )

    typed = {"type": "text"} if is_text and not {name_key(line["bin"]) for line in plain} <= {"true", "false"} else {}
    return [Line(line.place, line.cells | typed, kind(line)) for line in lines]
