"""What vintages and roll rates share: each row's calendar month, its account's next one, and the panel's checks."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from sqlscore import limits
from sqlscore.sql.core import nodes
from sqlscore.sql.core.ctes import CteChain
from sqlscore.sql.core.formulas import columns_of
from sqlscore.sql.core.nodes import Node, Operand, case, cast, op
from sqlscore.sql.core.relation import NUMBERS, TEXTS, Column, NamedTable, Relation
from sqlscore.sql.core.weights import is_faulty, weight_of
from sqlscore.sql.dataset.inputs import condition_of, read_inputs, types_by_use
from sqlscore.sql.dialects.base import FAULT_PREFIX, trimmed
from sqlscore.sql.monitoring.keys import plain_name
from sqlscore.sql.monitoring.maturity import latest_date

BACKWARDS = "PARTITION BY account ORDER BY month_number DESC"
"""Every window runs from an account's last month to its first, so that the rows are sorted once."""
ROW_COUNTS = {
    "records": "COUNT(*)",
    "unplaced": "COUNT(CASE WHEN account IS NULL OR month_number IS NULL THEN 1 END)",
    "repeated": "COUNT(CASE WHEN next_month = month_number THEN 1 END)",
    "gaps": "COUNT(CASE WHEN next_month > month_number + 1 THEN 1 END)",
    "unknown": "COUNT(CASE WHEN is_unknown THEN 1 END)",
}
ROW_CHECKS = ", ".join(f"{sql} AS {name}" for name, sql in ROW_COUNTS.items()) + (
    ", MIN(CASE WHEN next_month = month_number THEN :place END) AS first_repeated"
    ", MAX(CASE WHEN month_number > COALESCE(last_month, 0) THEN :place END) AS stray"
)
"""What a query's first aggregation must hold. It takes `place`."""


@dataclass(frozen=True)
class PanelRoles:
    key: str
    date: str
    amount: str | None = None
    by: str | None = None


class Panel(CteChain):
    """Starts with the source's rows, each with `next_month`, `prior_month`, and the data's first and last month."""

    def __init__(self, relation: Relation, roles: PanelRoles, values: Mapping[str, Node]) -> None:
        super().__init__(relation)
        self.roles = roles
        amount = weight_of(roles.amount, relation)
        inputs = {
            "account": _identity(relation.column(roles.key), relation),
            "day": relation.date(roles.date).sql,
            "segment": _segment(relation, roles.by) if roles.by else nodes.node(0),
            "amount": amount or nodes.node(1),
        }
        spelled = {relation.spelled(name): value for name, value in {**inputs, **values}.items()}
        self._rows = rows = self.define("panel", nodes.select(spelled, relation.table, relation.where))
        day = self.column("day")
        dated = Relation(self.dialect, rows, (), relation.description)
        self.write(
            "span",
            "SELECT first_month, :last AS last_month FROM latest CROSS JOIN earliest",
            last=month_number(self.column("last_day")),
            latest=self.aside(
                "latest", latest_date(dated, self.dialect.start_of("month", day), relation.spelled("last_day"))
            ),
            earliest=self.aside(
                "earliest", nodes.select({relation.spelled("first_month"): month_number(nodes.min_(day))}, rows.copy())
            ),
        )
        self.span = self.last
        self.write(
            "months",
            """SELECT *, :month AS month_number, CASE WHEN :faulty THEN 0 ELSE amount END AS weight,
                CASE WHEN :faulty THEN 1 ELSE 0 END AS faulty
            FROM panel""",
            panel=rows,
            month=month_number(day),
            faulty=is_faulty(self.column("amount")) if amount else nodes.node(False),
        )

    def column(self, name: str) -> Node:
        return nodes.column(self.relation.spelled(name))

    def link(self, *windows: str) -> None:
        """Add each row's neighbours in its account, and any other columns that a window gives."""
        neighbours = [
            f"LAG(month_number) OVER ({BACKWARDS}) AS next_month",
            f"LEAD(month_number) OVER ({BACKWARDS}) AS prior_month",
        ]
        self.write("linked", f"SELECT *, {', '.join([*neighbours, *windows])} FROM previous")
        self.write("spanned", "SELECT * FROM previous CROSS JOIN span", span=self.span)

    @property
    def account(self) -> Node:
        """The account as an error names it."""
        key = nodes.replace(nodes.substring(cast(self.column("account"), "TEXT"), 1, 80), "\n", " ")
        return nodes.concat([f"{plain_name(self.roles.key)} [", key, "]"])

    @property
    def place(self) -> Node:
        day = self.column("day")
        year, month = (cast(cast(part(this=day), "INT"), "TEXT") for part in (exp.Year, exp.Month))
        return nodes.concat([self.account, " in ", year, "-", nodes.right(nodes.concat(["0", month]), 2)])

    def check(self, **faults: str) -> None:
        """Stop at a broken panel, and blank any segment that could identify a borrower.

        The last CTE has `ROW_CHECKS` and `members`. `faults` are more columns that name an account, with their message.
        """
        key, date = plain_name(self.roles.key), plain_name(self.roles.date)

        def total(name: str) -> Node:
            return nodes.sum_(self.column(name))

        def example(name: str) -> Node:
            return nodes.min_(self.column(name))

        stops: list[tuple[Node, list[Operand]]] = [
            (
                op(total("unplaced"), ">", 0),
                [
                    f"Every row needs its {key} and its {date} (rows without: ",
                    cast(total("unplaced"), "TEXT"),
                    "): correct them, or leave them out with --where.",
                ],
            ),
            (
                op(total("repeated"), ">", 0),
                [
                    "There is more than one row for ",
                    example("first_repeated"),
                    " (extra rows in all: ",
                    cast(total("repeated"), "TEXT"),
                    "): keep one row for each account and calendar month, with --where for instance.",
                ],
            ),
        ]
        stray = "is dated long after the other rows: correct it, or leave it out with --where"
        for name, complaint in {"stray": stray, **faults}.items():
            stops.append((nodes.not_null(example(name)), ["A row of ", example(name), f" {complaint}."]))
        message = case((fault, nodes.concat([FAULT_PREFIX, *parts])) for fault, parts in stops)
        cells = self.last
        self.write("faults", "SELECT :message AS fault FROM previous", message=message)
        fault = self.column("fault")
        self.write(
            "checked",
            f"""SELECT *,
                CASE WHEN SUM(members) OVER (PARTITION BY segment) > {limits.FEW_ROWS} THEN segment END AS shown_segment
            FROM cells CROSS JOIN previous WHERE :stop = 0""",
            cells=cells,
            stop=self.dialect.zero_unless(nodes.not_null(fault), fault),
        )

    def add_empty_month(self) -> None:
        """Add `empty_month`, the first month within the data that has no row at all."""
        cells, month = self.last, month_number(self.column("day"))
        self.write("present", "SELECT DISTINCT :month AS present FROM panel", month=month, panel=self._rows)
        self.write("following", "SELECT present, LEAD(present) OVER (ORDER BY present) AS next_present FROM previous")
        self.write("empty", "SELECT MIN(present + 1) AS empty_month FROM previous WHERE next_present > present + 1")
        self.write("complete", "SELECT * FROM cells CROSS JOIN previous", cells=cells)

    def view(self, template: str, **parts: Node) -> exp.Select:
        """Finish a query for users, with `segment` and the amounts only if they were asked for."""
        query = self.result(template, **parts)
        unwanted = ("segment",) * (not self.roles.by) + ("amount", "bad_amount") * (not self.roles.amount)
        query.set("expressions", [each for each in query.selects if each.alias_or_name.lower() not in unwanted])
        return query


def month_number(day: Node) -> Node:
    """Count calendar months from the year 0, so that the day within a month never matters."""
    year, month = (cast(part(this=day), "INT") for part in (exp.Year, exp.Month))
    return op(op(op(year, "*", 12), "+", month), "-", 1)


def condition(text: str, relation: Relation) -> Node:
    """Compile a condition in the SQL of formulas. Without a connection, its use types each column."""
    if not isinstance(relation, NamedTable):
        return condition_of(text, relation)
    inputs = read_inputs(relation, columns_of(text), {}, types_by_use([], [text], {}))
    return condition_of(text, Relation(relation.dialect, relation.table, inputs, relation.description))


def as_label(value: Node, relation: Relation) -> Node:
    """Return text without its outer blanks, or NULL if nothing else is left."""
    return nodes.nullif(trimmed(relation.dialect.as_text(value)), "")


def _identity(column: Column, relation: Relation) -> Node:
    if column.storage in (*TEXTS, "unknown"):
        return as_label(column.sql, relation)
    return relation.dialect.without_nan(column.double) if column.storage in ("double", "real") else column.sql


def _segment(relation: Relation, by: str) -> Node:
    if relation.holds_dates(by):
        return relation.dialect.start_of("month", relation.date(by).sql)
    (column,) = relation.naturally([by])
    if column.storage in NUMBERS:
        return relation.dialect.without_nan(column.double)
    return as_label(column.sql, relation)  # booleans too, of which PostgreSQL has no MAX
