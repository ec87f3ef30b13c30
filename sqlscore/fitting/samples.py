"""Which rows are for training and which are held out, by date or by a draw."""

import datetime
from collections.abc import Collection

from sqlglot import exp

from sqlscore.config.settings import Settings
from sqlscore.fitting.holdout import with_holdout
from sqlscore.sources.base import Source
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, cast, op

VALIDATION, OUT_OF_TIME = "validation", "out-of-time"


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


def since(date: Node, day: datetime.date) -> Node:
    return op(date, ">=", cast(str(day), "DATE"))


def before(date: Node, day: datetime.date) -> Node:
    return op(date, "<", cast(str(day), "DATE"))


def is_hashed(source: Source) -> bool:
    """Whether every scan of these rows must compute a hash."""
    trees = filter(None, (source.table, source.where))
    return any(each.name == "MD5" for tree in trees for each in tree.find_all(exp.Anonymous))


def count_rows(source: Source) -> int:
    return int(source.engine.rows(nodes.select([nodes.count()], source.table, source.where))[0][0])
