"""A sheet of a workbook as a plain CSV file, so that its cells are read like any others."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import openpyxl
from openpyxl.utils import get_column_letter
from openpyxl.utils.exceptions import InvalidFileException

from sqlscore.errors import SqlscoreError, listing, suggestion
from sqlscore.sources.files.delimited import DelimitedFile, find_header, write_plain
from sqlscore.sources.options import DecimalMark
from sqlscore.sources.parsing.cells import spelled_cell
from sqlscore.sql.core.relation import name_key


def open_workbook(path: Path, sheet: str | None, mark: DecimalMark | None, copy: Path) -> DelimitedFile:
    rows = read_sheet(path, sheet, mark)
    return write_plain(rows, *find_header(rows, str(path)), ",", copy, str(path))


def read_sheet(path: Path, sheet: str | None, mark: DecimalMark | None) -> list[list[str]]:
    """Faster readers turn `#DIV/0!` into an empty cell, which would be scored as missing."""
    with _opened(path, results=False) as book:
        name = _chosen(book, path, sheet)
        cells = _cells(book[name])
    formulas = [(row, column) for row, values in enumerate(cells) for column, v in enumerate(values) if _is_formula(v)]
    if formulas:
        with _opened(path, results=True) as book:
            results = list(_sized(book[name]).iter_rows())
        for row, column in formulas:
            result = results[row][column]
            if result.value is None and result.data_type == "n":
                raise SqlscoreError(
                    f"{path}, cell {get_column_letter(column + 1)}{row + 1}: the formula has never been calculated. "
                    "Open the workbook in a spreadsheet program and save it."
                )
            cells[row][column] = result.value
    width = max(map(len, cells), default=0)
    return [[*(_text(cell, mark) for cell in row), *[""] * (width - len(row))] for row in cells]


@contextmanager
def _opened(path: Path, results: bool) -> Iterator[Any]:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, True, False, results)) as book,
        ):
            yield book
    except (BadZipFile, InvalidFileException, ParseError, KeyError, ValueError, OSError):
        raise SqlscoreError(f"Cannot read {path} as a workbook. It is damaged or has a password.") from None


def _sized(sheet: Any) -> Any:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the table short
    return sheet


def _cells(sheet: Any, rows: int | None = None) -> list[list[Any]]:
    return [list(row) for row in _sized(sheet).iter_rows(max_row=rows, values_only=True)]


def _is_formula(cell: object) -> bool:
    return cell.startswith("=") if isinstance(cell, str) else type(cell).__name__.endswith("Formula")


def _chosen(book: Any, path: Path, wanted: str | None) -> str:
    names: list[str] = [sheet.title for sheet in book.worksheets]
    if wanted is None:
        # A cover or a page of notes has no two rows with several cells.
        tables = [n for n in names if sum(len(row) - row.count(None) > 1 for row in _cells(book[n], 50)) > 1] or names
        if len(tables) != 1:
            raise SqlscoreError(f"{path} has several sheets: {listing(map(repr, names))}. Choose one with --sheet.")
        return tables[0]
    if found := [name for name in names if name_key(name) == name_key(wanted)]:
        return found[0]
    raise SqlscoreError(f"{path} has no sheet {wanted!r}, only {listing(map(repr, names))}.{suggestion(wanted, names)}")


def _text(cell: object, mark: DecimalMark | None) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return "" if cell is None else spelled_cell(cell, mark)
