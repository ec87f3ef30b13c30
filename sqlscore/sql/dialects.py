"""What differs between engines, in one record each."""

import math
import re
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from sqlglot import ErrorLevel, exp

from sqlscore.errors import SqlscoreError, listing, suggestion
from sqlscore.sql.core.nodes import Node, Operand, array, call, case, cast, is_in, name, node, op, switch
from sqlscore.values import BLANKS, NO_BREAK_SPACE, printed

FAULT_PREFIX = "sqlscore: "


def _truncated(period: str, date: Node) -> Node:
    return cast(call("DATE_TRUNC", period, cast(date, "TIMESTAMP")), "DATE")


def _snowflake_timestamp(value: Operand, zoned: bool) -> Node:
    """sqlglot leaves out the underscore, without which linters do not know the type."""
    type = exp.DataType(this=exp.DataType.Type.USERDEFINED, kind="TIMESTAMP_TZ" if zoned else "TIMESTAMP_NTZ")
    return exp.Cast(this=node(value), to=type)


def _spark_wall_time(instant: Node, zone: str) -> Node:
    """Spark's own conversions pass through the session's zone, and so go wrong when its clocks change."""
    seconds = call("MAKE_DT_INTERVAL", 0, 0, 0, op(call("UNIX_MICROS", instant), "/", 1_000_000))
    return call("CONVERT_TIMEZONE", "UTC", zone, op(cast("1970-01-01", "TIMESTAMPNTZ"), "+", seconds))


def _range_by_tree(value: Node, cuts: Sequence[Node], first: int = 0) -> Node:
    """Two levels of CASE need a quarter of the comparisons of one."""
    size = 1 if len(cuts) < 10 else math.isqrt(len(cuts)) + 1
    *parts, last = (
        node(first + start) if size == 1 else _range_by_tree(value, cuts[start : start + size - 1], first + start)
        for start in range(0, len(cuts) + 1, size)
    )
    return case(zip((op(value, "<", cut) for cut in cuts[size - 1 :: size]), parts, strict=True), last)


def _range_by_bucket(value: Node, cuts: Sequence[Node]) -> Node:
    doubles = exp.Cast(this=array(cuts), to=exp.DataType.build("ARRAY<DOUBLE>"))
    return call("WIDTH_BUCKET", cast(value, "DOUBLE"), doubles)


@dataclass(frozen=True)
class Dialect:
    name: str
    double: Callable[[float], Node]
    """A literal that equals this double exactly when it is compared with a double."""
    is_nan: Callable[[Node], Node]
    fold: Callable[[Node, Sequence[str]], Node]
    """`values.fold` in SQL, as far as it matters for matching these categories."""
    folds_cheaply: Callable[[Sequence[str]], bool]
    """Otherwise the known spellings are tried first, and only other text is folded."""
    is_one_of: Callable[[Node, Sequence[str]], Node] = is_in
    range_of: Callable[[Node, Sequence[Node]], Node] = _range_by_tree
    """How many of the rising cuts a number reaches."""
    position_of: Callable[[Node, Sequence[str]], Node] = lambda value, texts: switch(value, zip(texts, count(1)))
    """A text's position among others, from 1, or NULL."""
    once: Callable[[Node], Node] = node
    """Keeps a computed column from being computed again for each reference to it."""
    as_text: Callable[[Node], Node] = lambda value: cast(value, "TEXT")
    start_of: Callable[[str, Node], Node] = _truncated
    """The first day of a date's period. Weeks start on Monday."""
    days_between: Callable[[Node, Node], Node] = lambda later, earlier: op(later, "-", earlier)
    zero_unless: Callable[[Node, str], Node] = lambda fault, message: cast(case([(fault, message)], "0"), "INT")
    """Is 0, or stops the query with the message. Most engines can raise an error only by a failed cast."""
    as_timestamp: Callable[[Operand, bool], Node] = lambda value, zoned: cast(
        value, "TIMESTAMPTZ" if zoned else "TIMESTAMPNTZ"
    )
    wall_time: Callable[[Node, str], Node] = lambda instant, zone: call("TIMEZONE", zone, instant)
    """What the clocks of a zone show at a zoned timestamp, whatever the session's zone."""
    zoned_types: str = r"timestamp.* with time zone|timestamp_?l?tz.*"
    has_zone: Callable[[Node], Node] = lambda value: is_in(
        call("TYPEOF", value), ["TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS"]
    )
    """Whether a value's type is a zoned timestamp, for SQL that is written without knowing it."""
    unquoted: Callable[[str], str] = str
    """The spelling under which the engine stores a name that was written without quotes."""
    tests_row_by_row: bool = False
    """Each WHEN then costs each row that reaches it, and statistics that overlook NaN decide none beforehand."""
    ignores_case: bool = False
    name_bytes: int = 255
    view_options: str = ""
    row_level_view_options: str = ""

    def is_zoned(self, type_name: str) -> bool:
        return bool(re.fullmatch(self.zoned_types, type_name, re.IGNORECASE))

    def date_of(self, value: Node, type_name: str | None, zone: str) -> Node:
        """Return a zoned timestamp's date in the zone, and any other value's as it stands."""
        if type_name is None:
            zoned = self.wall_time(self.as_timestamp(value, True), zone)
            return case([(self.has_zone(value), cast(zoned, "DATE"))], cast(value, "DATE"))
        return cast(self.wall_time(value, zone) if self.is_zoned(type_name) else value, "DATE")

    def guarded(self, number: Node, fault: Node, message: str) -> Node:
        return op(number, "+", self.zero_unless(fault, f"{FAULT_PREFIX}{message}."))

    def create_view(self, view: Node, query: str, row_level: bool) -> str:
        options = (row_level and self.row_level_view_options) or self.view_options
        return f"CREATE OR REPLACE VIEW {self.render(view)}{options} AS\n{query}"

    def render(self, query: Node, pretty: bool = False) -> str:
        # Trees share nodes and the generator may edit them, so it works on its own copy.
        sql = query.sql(self.name, unsupported_level=ErrorLevel.RAISE, pretty=pretty, max_text_width=110)
        return _tidied(sql, escapes="\\" in node("'").sql(self.name)) if pretty else sql


def _tidied(sql: str, escapes: bool) -> str:
    """Put each WHEN on one line with its THEN, like a row of the points table, and each term of a sum on its own."""
    text = r"'(?:[^'\\]|\\.)*'" if escapes else "'[^']*'"
    quoted = rf"""({text}|"[^"]*"|`[^`]*`|/\*.*?\*/)"""
    sql = re.sub(quoted + r"|\n\s+(THEN )", lambda match: match[1] or " " + match[2], sql, flags=re.DOTALL)
    return re.sub(
        quoted + r'| (\+ ["`]points_)([^"`]*["`])', lambda m: m[1] or f"\n      {m[2]}{m[3]}", sql, flags=re.I
    )


def _with_exponent(number: float) -> Node:
    """Without an exponent a literal is a decimal, which can lose digits."""
    return exp.Literal(this=printed(number) + "e0" * ("e" not in printed(number)), is_string=False)


def _translated(value: Node) -> Node:
    return call("TRANSLATE", value, string.ascii_uppercase, string.ascii_lowercase)


def _spaced(value: Node, no_break_space: Node | None = None) -> Node:
    return call("REPLACE", value, no_break_space or call("CHR", ord(NO_BREAK_SPACE)), " ")


def _trimmed(value: Node, trim: str = "TRIM", no_break_space: Node | None = None) -> Node:
    return call(trim, _spaced(value, no_break_space), BLANKS)


def _postgres_fold(value: Node, categories: Sequence[str]) -> Node:
    # CHR(160) would be half a character in a database with the encoding SQL_ASCII.
    return call("LOWER", exp.Collate(this=_trimmed(value, "BTRIM", node(NO_BREAK_SPACE)), expression=name("C")))


def _equals_nan(value: Node) -> Node:
    return op(value, "=", cast("NaN", "DOUBLE"))


def _caseless_beyond_ascii(categories: Sequence[str]) -> bool:
    return all(char.isascii() or char.lower() == char.upper() for char in set("".join(categories)))


def _duckdb_fold(value: Node, categories: Sequence[str]) -> Node:
    """TRANSLATE is forty times slower than LOWER, which folds other alphabets too."""
    if not _caseless_beyond_ascii(categories):
        is_ascii = op(call("STRLEN", value), "=", call("LENGTH", value))
        return _trimmed(case([(is_ascii, call("LOWER", value))], _translated(value)))
    # LOWER turns two foreign letters into ASCII ones. A dotless i in their place matches no category.
    letters = "".join(categories).lower()
    for ascii_letter, foreign in (("i", 304), ("k", 8490)):
        if ascii_letter in letters:
            value = call("REPLACE", value, call("CHR", foreign), call("CHR", 305))
    return call("LOWER", _trimmed(value))


DUCKDB = Dialect(
    name="duckdb",
    double=_with_exponent,
    is_nan=lambda value: call("ISNAN", value),
    fold=_duckdb_fold,
    folds_cheaply=_caseless_beyond_ascii,
    # A long IN list becomes a join, which is five times slower and need not keep the order of rows.
    is_one_of=lambda value, texts: (
        is_in(value, texts) if len(texts) < 4 else op(call("LIST_POSITION", array(texts), value), ">", 0)
    ),
    position_of=lambda value, texts: call("LIST_POSITION", array(texts), value),
    ignores_case=True,
    name_bytes=2**16,
)

POSTGRES = Dialect(
    name="postgres",
    # A literal keeps all its digits, and is rounded correctly to the double that it is compared with.
    double=node,
    is_nan=_equals_nan,
    fold=_postgres_fold,
    folds_cheaply=lambda _: False,
    # A set-returning function stops inlining but, unlike OFFSET 0, lets a filter through to an index.
    once=lambda value: call("UNNEST", array([value])),
    # COALESCE gives the type beneath a domain.
    has_zone=lambda value: op(
        call("PG_TYPEOF", call("COALESCE", value, None)), "=", call("PG_TYPEOF", cast(None, "TIMESTAMPTZ"))
    ),
    range_of=_range_by_bucket,
    position_of=lambda value, texts: call("ARRAY_POSITION", array(texts), cast(value, "TEXT")),
    tests_row_by_row=True,
    unquoted=str.lower,
    name_bytes=63,
    # Otherwise the view would read with its owner's rights, past the reader's row security.
    row_level_view_options=" WITH (security_invoker = true)",
)

SNOWFLAKE = Dialect(
    name="snowflake",
    double=lambda number: cast(printed(number), "DOUBLE"),
    is_nan=_equals_nan,
    # The cast changes nothing in Snowflake. Without it, the emulator fakesnow drops TRIM's second argument.
    fold=lambda value, _: _translated(call("TRIM", cast(_spaced(value), "TEXT"), BLANKS)),
    folds_cheaply=lambda _: True,
    # A column's collation would decide what is equal, and DATE_TRUNC follows the session's WEEK_START.
    as_text=lambda value: call("COLLATE", cast(value, "TEXT"), ""),
    start_of=lambda period, date: (
        call("DATEADD", exp.Var(this="DAY"), op(1, "-", call("DAYOFWEEKISO", date)), date)
        if period == "week"
        else _truncated(period, date)
    ),
    as_timestamp=_snowflake_timestamp,
    wall_time=lambda instant, zone: _snowflake_timestamp(call("CONVERT_TIMEZONE", zone, instant), False),
    has_zone=lambda value: is_in(call("TYPEOF", cast(value, "VARIANT")), ["TIMESTAMP_LTZ", "TIMESTAMP_TZ"]),
    unquoted=str.upper,
    view_options=" COPY GRANTS",
)

SPARK = Dialect(
    name="spark",
    double=_with_exponent,
    is_nan=lambda value: call("ISNAN", value),
    fold=lambda value, _: _translated(_trimmed(value, "BTRIM")),
    folds_cheaply=lambda _: True,
    days_between=lambda later, earlier: call("DATEDIFF", later, earlier),
    wall_time=_spark_wall_time,
    zoned_types="timestamp",
    has_zone=lambda value: op(call("TYPEOF", value), "=", "timestamp"),
    # Outside ANSI mode a failed cast gives NULL.
    zero_unless=lambda fault, message: case([(fault, call("RAISE_ERROR", message))], 0),
    ignores_case=True,
)

DIALECTS = {dialect.name: dialect for dialect in (DUCKDB, POSTGRES, SNOWFLAKE, SPARK)}


def dialect_named(dialect: str) -> Dialect:
    if dialect not in DIALECTS:
        raise SqlscoreError(f"The dialect {dialect!r} is none of {listing(DIALECTS)}.{suggestion(dialect, DIALECTS)}")
    return DIALECTS[dialect]
