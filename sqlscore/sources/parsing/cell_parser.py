"""Expressions that read one source's text cells, each of which is either read exactly or reported."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sqlscore.engines.duck import Duck
from sqlscore.errors import SqlscoreError, listing
from sqlscore.sources.options import DateOrder
from sqlscore.sources.parsing import cells
from sqlscore.sources.parsing.percents import Refusal
from sqlscore.sources.parsing.profiles import Reading
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, all_of, any_of, call, case, cast, op
from sqlscore.sql.core.relation import Column, Storage
from sqlscore.sql.core.words import word_code

Part = tuple[str, Node]
_DAY_AND_MONTH: dict[DateOrder, str] = {"dmy": "%d-%m", "mdy": "%m-%d"}


class UnreadableCell(SqlscoreError):
    pass


class CellParser:
    def __init__(self, duck: Duck, table: Node, parts: Sequence[Part]) -> None:
        """`parts` holds each file's name and rows, to say where a faulty cell is."""
        self.duck, self.table, self.parts = duck, table, parts
        self._parsed: list[tuple[Column, Storage, str, Refusal | None]] = []
        duck.define(cells.MACROS)
        duck.explainers.append(self._explain)

    def number(
        self,
        column: Column,
        reading: Reading,
        advice: str = "",
        refuse_codes: bool = False,
        unit: Refusal | None = None,
        words: Sequence[str] = (),
    ) -> Column:
        cell = cast(column.sql, "TEXT")
        refused = []
        if refuse_codes:
            suspect = any_of([call("PREFIX", cell, "0"), op(call("STRLEN", cell), ">", 15)])
            refused.append(all_of([suspect, call("cell_is_code", cell)]))
        if reading.doubtful:
            marked = any_of(call("CONTAINS", cell, mark) for mark in reading.doubtful)
            refused.append(all_of([marked, call("REGEXP_FULL_MATCH", cell, cells.doubtful_form(reading.doubtful))]))
        parsed = call("cell_point" if reading.mark == "." else "cell_comma", cell)
        if unit:
            refused.append(unit.applies(cell, parsed))
        number = case(((each, None) for each in refused), parsed)
        complaint = f"is not a number.{advice}"
        if words:
            number = nodes.coalesce(number, word_code(cell, words, self.duck.dialect))
            complaint = f"is neither a number nor a special value ({listing(map(repr, words))}).{advice}"
        return self._checked(column, number, "double", complaint, unit)

    def boolean(self, column: Column) -> Column:
        return self._checked(column, call("cell_boolean", cast(column.sql, "TEXT")), "boolean", "is not true or false.")

    def date(self, column: Column, order: DateOrder | None, zone: str, timed: bool = False) -> Column:
        """A cell with an offset is moved to the zone. With `timed`, the time of day is kept."""
        cell = cast(column.sql, "TEXT")
        day = call("cell_date", cell, _DAY_AND_MONTH[order or self._date_order(column)])
        moment = call("cell_wall_time", cell, day, zone)
        parsed = moment if timed else case([(call("cell_is_zoned", cell), cast(moment, "DATE"))], day)
        complaint = "is not a date, or has a two-digit year that could be in either century."
        return replace(self._checked(column, parsed, "date", complaint), type_name="TIMESTAMP" if timed else "DATE")

    def _checked(
        self, column: Column, parsed: Node, storage: Storage, complaint: str, unit: Refusal | None = None
    ) -> Column:
        """Stop the query at a cell that neither parses nor marks a missing value."""
        fault = call("cell_fault", cast(column.sql, "TEXT"), f"{id(self)}.{len(self._parsed)}")
        self._parsed.append((column, storage, complaint, unit))
        return replace(column, sql=nodes.coalesce(parsed, fault), storage=storage)

    def _date_order(self, column: Column) -> DateOrder:
        cell = nodes.column("cell")
        day_first, month_first = (call("cell_date", cell, form) for form in _DAY_AND_MONTH.values())
        doubt = nodes.min_(case([(op(day_first, "<>", month_first), cell)]))
        distinct = nodes.select({"cell": cast(column.sql, "TEXT")}, self.table).distinct(copy=False)
        query = nodes.select([nodes.count(day_first), nodes.count(month_first), doubt], distinct)
        ((days, months, example),) = self.duck.rows(query)
        if days == months and example:
            raise SqlscoreError(
                f"{self.place(column, example)} could have its day or its month first. "
                "Say which with --date-order dmy or --date-order mdy."
            )
        return "dmy" if days >= months else "mdy"

    def _explain(self, error: str) -> SqlscoreError | None:
        fault = re.search(rf"{cells.FAULT} {id(self)}\.(\d+) (\w*);", error)
        if not fault:
            return None
        (column, storage, complaint, unit), cell = self._parsed[int(fault[1])], bytes.fromhex(fault[2]).decode()
        as_text = nodes.text(cell)
        number = nodes.coalesce(call("cell_point", as_text), call("cell_comma", as_text))
        ((either, is_refused),) = self.duck.rows(
            nodes.select([number, unit.applies(as_text, number) if unit else False])
        )
        if unit and is_refused and either is not None:
            return UnreadableCell(f"{self.place(column, cell)} {unit.complaint}")
        if storage == "double" and either is not None:
            return UnreadableCell(
                f"{self.place(column, cell)} has a point or comma that can be read two ways, or that other rows "
                "contradict. Name the file's decimal mark with --decimal . or --decimal ,"
            )
        return UnreadableCell(f"{self.place(column, cell)} {complaint}")

    def place(self, column: Column, cell: str) -> str:
        what = f"column {column.name!r}: {cell[:80]!r}"
        for name, table in self.parts:
            numbered = nodes.select({"n": nodes.over(nodes.row_number()), "cell": cast(column.sql, "TEXT")}, table)
            query = nodes.select([nodes.column("n")], numbered, op(nodes.column("cell"), "=", cell))
            if found := self.duck.rows(query.limit(1, copy=False)):
                return f"{name}, data row {found[0][0]}, {what}"
        return what
