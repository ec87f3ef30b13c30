"""What is checked in a dataset's tables before any row is built from them."""

from collections.abc import Sequence

from sqlglot import exp

from sqlscore.config.dataset import History, Joined, Outcome
from sqlscore.engines.base import Engine
from sqlscore.errors import SqlscoreError, listing, plural, warn
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, case, column, op
from sqlscore.sql.core.relation import Relation, name_key
from sqlscore.sql.dataset.history import arrival
from sqlscore.sql.dataset.joining import DAY, Join
from sqlscore.sql.dataset.query import DatasetQuery
from sqlscore.sql.monitoring.maturity import latest_date
from sqlscore.values import parse_window

_TELLING_KEYS = 30
"""A batch to be scored that has fewer keys may well hold only new customers."""
_OFTEN = 0.01
_BUSY_WINDOW = 30
"""After a window of so many events, an empty one is no chance."""


def check_tables(query: DatasetQuery, engine: Engine, for_scoring: bool) -> None:
    _check_rows(query, engine)
    for title, joined in query.dataset.joined.items():
        join = query.joins[title]
        if isinstance(joined, History | Outcome):
            _count_undated(join.table, joined.date, engine, "count for nothing")
        if not isinstance(joined, History):
            refuse_repeats(join, joined, engine)
        check_match(f"[{title}]", join, joined, engine, for_scoring)
        if isinstance(joined, Outcome):
            _point_out_stray_months(join.table, joined.date, engine)
        if isinstance(joined, History):
            _check_end(title, join, joined, engine, for_scoring)
        if isinstance(joined, History) and not for_scoring:
            _point_out_later_dates(title, join, joined, engine)


def _check_rows(query: DatasetQuery, engine: Engine) -> None:
    rows, roles = query.rows, query.dataset.rows
    key = rows.column(roles.key).sql
    ((total, keyed, keys),) = engine.rows(nodes.select([nodes.count(), nodes.count(key), _distinct(key)], rows.table))
    if keyed < total:
        raise SqlscoreError(
            f"The key {roles.key!r} is missing in {plural(total - keyed, 'row')} of {rows.description}."
        )
    if keys < total:
        count, example = _repeats(rows, [key], engine)
        raise SqlscoreError(
            f"The key {roles.key!r} is repeated in {rows.description}, which must have one row for each: "
            f"{plural(count, 'duplicate key')}, such as {example}."
        )
    _count_undated(rows, roles.date, engine, "get no features and no outcome")


def _distinct(value: Node) -> Node:
    return nodes.count(exp.Distinct(expressions=[value]))


def _count_undated(table: Relation, date: str, engine: Engine, consequence: str) -> None:
    found = table.column(date)
    value = found.sql if found.storage == "date" else table.date(date).sql
    ((undated,),) = engine.rows(nodes.select([nodes.count()], table.table, nodes.is_null(value)))
    if undated:
        warn(f"{date} is missing in {plural(undated, 'row')} of {table.description}. Such rows {consequence}.")


def _repeats(table: Relation, values: Sequence[Node], engine: Engine) -> tuple[int, str]:
    """Return how many combinations of the values occur more than once, and the first of them."""
    named = {f"part_{number}": value for number, value in enumerate(values)}
    names = [column(name) for name in named]
    groups = nodes.select(names, nodes.select(named, table.table), nodes.all_of(map(nodes.not_null, names)), names)
    groups.set("having", exp.Having(this=op(nodes.count(), ">", 1)))
    found = engine.rows(nodes.select([nodes.over(nodes.count()), *names], groups).order_by(*names).limit(1))
    return (found[0][0], listing(found[0][1:])) if found else (0, "")


def refuse_repeats(join: Join, joined: Joined, engine: Engine) -> None:
    table, values, names = join.table, list(join.theirs.values()), listing(joined.pairs.values())
    if isinstance(joined, Outcome):
        count, example = _repeats(
            table, [*values, table.dialect.start_of("month", table.date(joined.date).sql)], engine
        )
        fault = f"more than one row for one account and month ({names}, {joined.date}). Keep one row a month"
    else:
        count, example = _repeats(table, values, engine)
        fault = f"more than one row for one {names}, so joining it would multiply rows. Keep one row for each"
    if count:
        raise SqlscoreError(f"{table.description} has {fault}: {plural(count, 'duplicate')}, such as {example}.")


def check_match(title: str, join: Join, joined: Joined, engine: Engine, for_scoring: bool) -> None:
    """Keys that do not meet would give every row a clean history."""
    for each in join.respelled if len(join.ours) == 1 else ():
        counts = [
            _distinct(nodes.nullif(nodes.trim(nodes.cast(each.sql, "TEXT"), " "), "")),
            _distinct(join.ours["on_1"]),
        ]
        ((written, plain),) = engine.rows(nodes.select(counts, join.rows.table))
        if written > plain:
            raise SqlscoreError(
                f"{join.rows.description} has keys in {each.name} that differ only in zeros, like 042 and 42, so it is "
                f"unclear which rows of {join.table.description} are whose."
            )
    if not joined.min_match:
        return
    ours, theirs = _keys(join.rows, join.ours), _keys(join.table, join.theirs)
    equal = nodes.all_of(op(column(name, "ours"), "=", column(name, "theirs")) for name in join.ours)
    is_met = exp.Exists(this=nodes.select([1], nodes.subquery(theirs, "theirs"), equal))
    distinct = nodes.subquery(ours.distinct(), "ours")
    ((keys,),), ((matched,),) = (engine.rows(nodes.select([nodes.count()], distinct, test)) for test in (None, is_met))
    if matched >= joined.min_match * keys:
        return
    ((others,),) = engine.rows(nodes.select([nodes.count()], theirs.distinct()))
    if others and matched >= joined.min_match * others:
        return
    message = (
        f"The keys of {title} hardly match: {matched:,} of the {keys:,} in {listing(joined.pairs)} of "
        f"{join.rows.description} are among the {others:,} in {listing(joined.pairs.values())} of "
        f"{join.table.description}. Check that they are spelled alike and cover the same customers."
    )
    # New loans have no performance yet, and an empty table gives a fit nothing to learn from.
    is_harmless = (keys < _TELLING_KEYS and others) or isinstance(joined, Outcome) if for_scoring else not others
    if not is_harmless:
        raise SqlscoreError(message + " If so few do match, set min_match = 0 there." * title.startswith("["))
    warn(message)


def _point_out_stray_months(table: Relation, date: str, engine: Engine) -> None:
    day = table.date(date).sql
    usual = exp.Subquery(this=latest_date(table, day))
    months = [nodes.cast(table.dialect.start_of("month", each), "TEXT") for each in (nodes.max_(day), usual)]
    ((last, expected),) = engine.rows(nodes.select(months, table.table))
    if last != expected and expected:
        warn(
            f"A few rows of {table.description} reach {last[:7]}, long after the rest end in {expected[:7]}. Rows "
            "count as mature up to the later month, which raises the bad rate. Correct those dates if they are wrong."
        )


def _check_end(title: str, join: Join, history: History, engine: Engine, for_scoring: bool) -> None:
    """A feed that has stopped makes every later applicant look inactive."""
    windows = {each.window: parse_window(each.window) for each in history.features.values() if each.window}
    if not windows or history.ended:
        return
    shortest = min(windows, key=lambda text: windows[text][0] * (30 if windows[text][1] == "month" else 1))
    table, dialect, day = join.table, join.table.dialect, join.table.date(history.date).sql
    end = exp.Subquery(this=nodes.select([arrival(nodes.max_(day), history, dialect)], table.table))
    start = dialect.date_before(join.rows.date(join.roles.date).sql, *windows[shortest])
    ((late,),) = engine.rows(nodes.select([nodes.count()], join.rows.table, op(start, ">", end)))
    if not late:
        return
    message = (
        f"[{title}] ends over {shortest} before the date of {plural(late, 'row')}, whose windows of that length are "
        f"therefore empty. Bring {table.description} up to date, or set ended = true there if it gets no more rows."
    )
    is_recent = op(arrival(day, history, dialect), ">=", dialect.date_before(end, *windows[shortest]))
    if for_scoring and engine.rows(nodes.select([nodes.count()], table.table, is_recent))[0][0] >= _BUSY_WINDOW:
        raise SqlscoreError(message)
    warn(message)


def _keys(table: Relation, values: dict[str, Node]) -> exp.Select:
    return nodes.select(values, table.table, nodes.all_of(map(nodes.not_null, values.values())))


def _point_out_later_dates(title: str, join: Join, history: History, engine: Engine) -> None:
    for name, share in later_dates(join, history, engine).items():
        warn(
            f"In [{title}], {name} lies on or after the row's date in {share:.0%} of the earlier events, "
            "so they may hold what was not yet known. Name each column that is filled in on that day in known_on. "
            f'If the date is fixed in advance, add {name} = "{history.date}" there.'
        )


def later_dates(join: Join, history: History, engine: Engine) -> dict[str, float]:
    """Return the dates outside `known_on` that often lie on or after the row's, each with its share of the events.

    Such a date, in an event that counts, shows that the event was written to afterwards.
    """
    table = join.table
    settled = set(map(name_key, [history.date, *history.known_on, *history.known_on.values()]))
    names = [c.name for c in table.columns if name_key(c.name) not in settled and table.holds_dates(c.name)]
    if not names:
        return {}
    dates = {f"date_{number}": table.date(name).sql for number, name in enumerate(names)}
    arrived = {"arrived_on": arrival(table.date(history.date).sql, history, table.dialect)}
    later = {name: case([(op(column(name), ">=", column(DAY)), 1)]) for name in dates}
    day = {DAY: join.rows.date(join.roles.date).sql}
    pairs = join.paired(later, day, dates | arrived, op(column("arrived_on"), "<", column(DAY)))
    ((events, *counts),) = engine.rows(nodes.select([nodes.count(), *(nodes.count(column(n)) for n in dates)], pairs))
    return {name: count / events for name, count in zip(names, counts, strict=True) if count > _OFTEN * events}
