"""Deploying a card as views."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from sqlglot import exp

from sqlscore.card.model import Card
from sqlscore.card.storage import CardLike, as_card
from sqlscore.engines.base import Source
from sqlscore.engines.databases.catalog import Catalog, Stored
from sqlscore.engines.databases.connecting import connect
from sqlscore.errors import SqlscoreError, check_names
from sqlscore.scoring.marks import Mark, definition_digest, read_mark
from sqlscore.sql import nodes
from sqlscore.sql.roles import WatchOptions, make_watch
from sqlscore.sql.scores import Added
from sqlscore.sql.statements import QUERY_NAMES, available_queries, build_query, header


@dataclass(frozen=True)
class Deployment:
    views: list[str]
    sql: str
    """The statements that were run, or that a dry run would run."""


def deploy(
    card: CardLike,
    table: str,
    *,
    db: Any,
    name: str,
    keep: Sequence[str] | None = None,
    points: bool = False,
    reasons: int = 0,
    prefix: str = "",
    woe: bool = False,
    where: str | None = None,
    outcomes: str | None = None,
    dry_run: bool = False,
    **options: Unpack[WatchOptions],
) -> Deployment:
    """Create or replace the views NAME_scores, NAME_bands, NAME_psi, NAME_drift and NAME_performance over `table`."""
    check_names(options, WatchOptions.__annotations__)
    card, added = as_card(card), Added(points, reasons, prefix, woe)
    with connect(db, {}, write=not dry_run) as catalog:
        source = catalog.source(table, for_views=True).in_zone(card.time_zone).filtered(where)
        second = catalog.source(outcomes, for_views=True).in_zone(card.time_zone) if outcomes else None
        watch = make_watch(card, source, options, second)
        _refuse_spelled_nulls(card, source)
        views = {query: catalog.place(name, f"_{query}") for query in QUERY_NAMES}
        inputs = {each for read in (source, second) if read for each in catalog.reads(read.stored)}
        for view in views.values():
            if view in inputs:
                raise SqlscoreError(f"{view} would be replaced by a view of itself. Choose another --name.")
            if view.kind and not read_mark(catalog, view):
                raise SqlscoreError(f"{view} exists, and sqlscore did not create it. Choose another --name.")

        queries = {each: build_query(each, card, source, watch, keep, added) for each in available_queries(card)}
        # Snowflake commits each statement, so every query is tried before anything is replaced.
        for query in queries.values():
            catalog.engine.rows(nodes.select([exp.Star()], query.copy()).limit(0, copy=False))
        plans = [_View(catalog, card, views[each], query, each == "scores") for each, query in queries.items()]
        stale = [view for each, view in views.items() if view.kind and each not in queries]
        statements = [f"DROP VIEW {catalog.name_of(view)}" for view in stale]
        statements += [statement for plan in plans for statement in plan.statements()]
        if not dry_run:
            for statement in statements:
                catalog.engine.rows(statement)
            for plan in plans:
                plan.seal()
    script = "".join(f"\n{statement};\n" for statement in statements)
    return Deployment([str(plan.view) for plan in plans], f"{header(card)}\n{script}")


def _refuse_spelled_nulls(card: Card, source: Source) -> None:
    """A view cannot warn, so a table with NULL where the card's file had a word for it is refused beforehand."""
    for feature in card.features:
        if feature.spelled_null and not feature.formula:
            absent = source.narrowed(nodes.is_null(source.column(feature.name).sql))
            if source.engine.rows(nodes.select([1], absent.table, absent.where).limit(1)):
                raise SqlscoreError(
                    f"The card has {feature.spelled_null!r} as a category of {feature.name}, where "
                    f"{source.description} has NULLs, which would score differently. Fit on the table itself, "
                    f'or set missing = {{ bin = "{feature.spelled_null}" }} for that feature.'
                )


@dataclass(frozen=True)
class _View:
    catalog: Catalog
    card: Card
    view: Stored
    query: exp.Select
    row_level: bool

    def statements(self, definition: str = "") -> list[str]:
        mark = replace(Mark.of(self.card, self.view), definition=definition)
        sql = self.catalog.dialect.render(mark.stamped(self.query), pretty=True)
        return self.catalog.view_statements(self.view, sql, str(mark), self.row_level)

    def seal(self) -> None:
        """Record the definition as the engine rewrote it, by which `verify` can tell a later edit."""
        created = replace(self, view=replace(self.view, kind="view"))
        for statement in created.statements(definition_digest(self.catalog, created.view)):
            self.catalog.engine.rows(statement)
