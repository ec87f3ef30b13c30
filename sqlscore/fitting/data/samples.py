"""Which rows are for training and which are held out, by date or by a draw."""

import datetime
from collections.abc import Collection

from sqlscore.config.settings import Settings
from sqlscore.errors import SqlscoreError, plural, warn
from sqlscore.fitting.data.holdout import with_holdout
from sqlscore.fitting.training_data import OUT_OF_TIME, VALIDATION
from sqlscore.sources.base import Source
from sqlscore.sources.splitting import before, since
from sqlscore.sql.core import nodes


def split(
    source: Source, settings: Settings, outcomes: Collection[str]
) -> tuple[Source, dict[str, Source], dict[str, int]]:
    """Return the training rows, the held-out ones by sample, and the number of rows that fit no sample."""
    left_out, held_out = {}, {}
    if settings.holdout:
        source, drawn = with_holdout(source, settings, outcomes)
    starts = {OUT_OF_TIME: settings.out_of_time_from, VALIDATION: settings.validation_from}
    if settings.date and any(starts.values()):
        date = source.date(settings.date).sql
        if undated := count_rows(source.narrowed(nodes.is_null(date))):
            left_out["no date"] = undated
        for name, start in starts.items():
            if start:
                held_out[name], source = source.narrowed(since(date, start)), source.narrowed(before(date, start))
    if settings.holdout:
        held_out[VALIDATION], source = source.narrowed(drawn), source.narrowed(nodes.negated(drawn))
    return source, dict(reversed(held_out.items())), left_out


def count_rows(source: Source) -> int:
    return int(source.engine.rows(nodes.select([nodes.count()], source.table, source.where))[0][0])


def between(source: Source, date: str, start: datetime.date, end: datetime.date) -> Source:
    column = source.date(date).sql
    return source.narrowed(nodes.all_of([since(column, start), before(column, end)]))


def count_months(source: Source, date: str) -> dict[datetime.date, int]:
    """Return the number of rows in each month, in order."""
    query = nodes.select(
        [source.dialect.start_of("month", source.date(date).sql), nodes.count()],
        source.table,
        source.where,
        [nodes.node(1)],
    )
    counted = dict(source.engine.rows(query))
    if undated := counted.pop(None, 0):
        warn(f"The backtest leaves out {plural(undated, 'row')} with no date.")
    if len(counted) < 2:
        raise SqlscoreError(f"A backtest needs rows from two months or more, and {date!r} has {len(counted)}.")
    return dict(sorted(counted.items()))
