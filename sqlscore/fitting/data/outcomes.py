"""Rows whose outcome is in a second source."""

from collections.abc import Sequence
from dataclasses import replace

from sqlscore.config.dataset import Lookup, Rows
from sqlscore.sources.base import Source
from sqlscore.sources.dataset_checks import check_match, refuse_repeats
from sqlscore.sources.datasets import derived_source
from sqlscore.sources.local import LocalSource
from sqlscore.sql.core import nodes
from sqlscore.sql.core.relation import name_key
from sqlscore.sql.dataset.joining import Join, in_order, within


def with_outcomes(rows: Source, outcomes: Source, key: str, names: Sequence[str]) -> Source:
    """Return the rows with these columns of the outcomes, in place of any of their own that have the same names."""
    lookup = Lookup(source=outcomes.description, on=key)
    join = Join.of(rows, Rows(source=rows.description, key=key, date=key), outcomes, lookup, indexed=False)
    refuse_repeats(join, lookup, rows.engine)
    check_match("the outcomes", join, lookup, rows.engine, for_scoring=False)
    columns = [
        replace(c, sql=within("rows", c.sql)) for c in rows.columns if name_key(c.name) not in map(name_key, names)
    ]
    columns += [replace(each, sql=within("outcomes", each.sql)) for each in outcomes.chosen(names)]
    query = in_order({each.name: each.sql for each in columns}, rows.table, isinstance(rows, LocalSource))
    nodes.joined(query, *join.looked_up("outcomes"), "LEFT")
    source = derived_source(query, columns, [rows, outcomes], rows.description, copied=True)
    source.dataset = rows.dataset
    return source
