"""The report as a workbook: one table a sheet, with numbers as numbers."""

import datetime
import io
from collections.abc import Sequence
from importlib.metadata import version

import xlsxwriter

from sqlscore.reporting import summary, tables
from sqlscore.reporting.calculator import add_calculator
from sqlscore.reporting.evidence import Evidence
from sqlscore.reporting.layout import Table
from sqlscore.reporting.sheets import Sheet, Styles, text_width


def render(evidence: Evidence, title: str, sql: str, dialect: str) -> bytes:
    card, content = evidence.card, io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        styles = Styles(book)
        book.set_properties({"title": f"Scorecard {card.fingerprint}"})
        made = f"Card {card.fingerprint}. Made by sqlscore {version('sqlscore')} on {datetime.date.today()}."
        _add_summary(Sheet(book, styles, "Summary", title, made), evidence)
        calculator = Sheet(book, styles, "Calculator", "Score one applicant")
        for table in _tables(evidence):
            if table:
                Sheet(book, styles, table.title, table.title, table.note).fill(table)
        add_calculator(card, calculator, Sheet(book, styles, "Rules", "Rules", "The calculator reads these cells."))
        _add_sql(Sheet(book, styles, "SQL", f"SQL ({dialect})"), sql)
    return content.getvalue()


def _tables(evidence: Evidence) -> Sequence[Table]:
    card = evidence.card
    return (
        *(tables.points(evidence), tables.features(card), tables.coefficients(card), tables.dropped(card)),
        *(tables.bands(evidence), tables.periods(evidence), tables.drift(evidence), tables.alerts(evidence)),
        *(tables.cutoffs(evidence), tables.groups(evidence), tables.settings(card)),
    )


def _add_summary(sheet: Sheet, evidence: Evidence) -> None:
    last = 9
    samples = tables.samples(evidence)
    sheet.cells.set_column(0, 0, max([20, *(text_width(each["sample"]) + 4 for each in samples.rows)]))
    sheet.cells.set_column(1, last, 13)
    row = sheet.HEADER

    def add_prose(table: Table, row: int) -> int:
        sheet.write(row, 0, table.title, bold=True, font_size=12)
        for number, each in enumerate(table.rows, row + 1):
            name, text = (each[column.key] for column in table.columns)
            sheet.write(number, 0, name, valign="top")
            sheet.paragraph(number, 1, last, text, 13 * last)
        return row + len(table.rows) + 2

    row = add_prose(summary.facts(evidence), row)
    if samples:
        sheet.table(samples, row)
        sheet.write(row + len(samples.rows) + 1, 0, samples.note, font_color=sheet.GREY)
        row += len(samples.rows) + 3
    if findings := summary.findings(evidence):
        add_prose(findings, row)


def _add_sql(sheet: Sheet, sql: str) -> None:
    # A cell holds 32,767 characters, so a longer line goes on in the next.
    lines = [line[start : start + 30_000] for line in sql.split("\n") for start in range(0, len(line) or 1, 30_000)]
    sheet.cells.set_column(0, 0, 130)
    for row, line in enumerate(lines, sheet.HEADER - 1):
        sheet.write(row, 0, line, font_name="Consolas", font_size=10)
