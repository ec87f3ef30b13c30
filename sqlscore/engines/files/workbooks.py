"""A sheet of a workbook as a plain CSV file, so that its cells are read like any others."""

from datetime import date, datetime, time
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from sqlscore.card.values import printed
from sqlscore.engines.files.delimited import Sheet, find_header, write_plain
from sqlscore.errors import SqlscoreError, listing, suggestion
from sqlscore.sql.relation import name_key


def open_workbook(path: Path, sheet: str | None, copy: Path) -> Sheet:
    try:
        with CalamineWorkbook.from_path(path) as book:
            cells = book.get_sheet_by_name(_chosen(book, path, sheet)).to_python(skip_empty_area=False)
    except (CalamineError, OSError) as error:
        raise SqlscoreError(f"Cannot read the workbook {path}: {error}.") from error
    rows = [[_text(cell) for cell in row] for row in cells]
    start, used = find_header(rows, str(path))
    return write_plain(rows, start, used, ",", copy, str(path))


def _chosen(book: CalamineWorkbook, path: Path, sheet: str | None) -> str:
    names = book.sheet_names
    if sheet is None:
        filled = [name for name in names if book.get_sheet_by_name(name).height] if len(names) > 1 else names
        if len(filled) > 1:
            raise SqlscoreError(f"{path} has several sheets: {listing(map(repr, filled))}. Choose one with --sheet.")
        return (filled or names)[0]
    if found := [name for name in names if name_key(name) == name_key(sheet)]:
        return found[0]
    raise SqlscoreError(f"{path} has no sheet {sheet!r}, only {listing(map(repr, names))}.{suggestion(sheet, names)}")


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return printed(cell)
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return cell.isoformat() if isinstance(cell, date) else printed(cell) if isinstance(cell, bool) else str(cell)
