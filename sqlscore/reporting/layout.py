"""A table as both formats see it: plain rows, and columns that know how their numbers are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlscore.analysis.results import Row
from sqlscore.values import printed

Form = Literal["text", "count", "share", "rate", "figure", "ratio", "estimate", "p", "exact", "points"]
# Python's format, and the spreadsheet's.
FORMATS: dict[Form, tuple[str, str]] = {
    "text": ("", "@"),
    "count": (",.0f", "#,##0"),
    "share": (".1%", "0.0%"),
    "rate": (".2%", "0.00%"),
    "figure": ("z.3f", "0.000"),
    "ratio": ("z.2f", "0.00"),
    "estimate": ("z.4f", "0.0000"),
    "p": (".4f", "[<0.0001]0.0E+00;0.0000"),
    "exact": ("", "General"),
    "points": ("", "+General;-General;0"),
}
UNDEFINED = "–"


def shown(value: Any, form: Form) -> str:
    if value is None:
        return "" if form == "text" else UNDEFINED
    if isinstance(value, str) or form in ("text", "exact"):
        return printed(value)
    if form == "points":
        return ("+" if value > 0 else "") + printed(value)
    return "< 0.0001" if form == "p" and value < 0.0001 else format(value, FORMATS[form][0])


@dataclass(frozen=True)
class TableColumn:
    key: str
    title: str
    form: Form = "text"
    until: str | None = None
    """The key of an interval's upper end. A page shows one cell, and a workbook two."""

    def cell(self, row: Row) -> str:
        value = row.get(self.key)
        upper = f" to {shown(row[self.until], self.form)}" if self.until and value is not None else ""
        return shown(value, self.form) + upper


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[TableColumn]
    rows: Sequence[Row]
    note: str = ""

    def __bool__(self) -> bool:
        return bool(self.rows)

    @property
    def filled(self) -> list[TableColumn]:
        """The columns that hold anything."""
        return [each for each in self.columns if any(row.get(each.key) not in (None, "") for row in self.rows)]
