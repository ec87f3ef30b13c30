"""Deploying a card as views."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any, Unpack

from sqlglot import exp

from sqlscore.card.model import Card
from sqlscore.card.storage import CardLike, as_card
from sqlscore.deployment.first_setups import recovered_setup
from sqlscore.deployment.marks import ViewMark, definition_digest, read_mark
from sqlscore.deployment.setups import Options, Setup, added_columns, given, role_options
from sqlscore.engines.catalog import Catalog, Stored
from sqlscore.engines.connecting import connect
from sqlscore.errors import SqlscoreError, check_names
from sqlscore.output import StrPath
from sqlscore.sources.base import Source
from sqlscore.sources.datasets import Needs
from sqlscore.sources.opening import open_stored
from sqlscore.sources.tables import open_table
from sqlscore.sql.core import nodes
from sqlscore.sql.monitoring.roles import RoleOptions, source_roles
from sqlscore.sql.statements import QUERY_NAMES, available_queries, build_query, header


@dataclass(frozen=True)
class Deployment:
    views: list[str]
    sql: str
    """The statements that were run, or that a dry run would run."""
    kept: Options = field(default_factory=dict)
    """The options that were left out, and keep the values of the earlier deployment."""


def deploy(
    card: CardLike,
    table: StrPath,
    *,
    db: Any,
    name: str,
    keep: Sequence[str] | None = None,
    points: bool | None = None,
    reasons: int | None = None,
    prefix: str | None = None,
    woe: bool | None = None,
    where: str | None = None,
    outcomes: str | None = None,
    dry_run: bool = False,
    reset: bool = False,
    allow_drop: bool = False,
    **options: Unpack[RoleOptions],
) -> Deployment:
    """Create or replace the views NAME_scores, NAME_bands, NAME_psi, NAME_drift and NAME_performance.

    Args:
        card: A card, or its path.
        table: The table or view of the rows to score, or a dataset file.
        db: A SQLAlchemy URL or engine, or a DuckDB file.
        name: The start of each view's name, with its schema if it needs one.
        keep: The columns to pass on. By default, the card's key, date and inputs.
        points: Add each feature's points.
        reasons: Add this many reasons for lost points.
        prefix: Put this before the name of each added column.
        woe: Add each feature's weight of evidence.
        where: A SQL condition that chooses the rows.
        outcomes: A second table that holds the target, joined on the key, or "" for none.
        dry_run: Return the statements, and change nothing.
        reset: Forget the earlier options. Otherwise one that is left out keeps its earlier value.
        allow_drop: Let a card with no cutoff, bands or target take away what the earlier card gave.
        **options: The column roles, where they differ from the card's.

    Example:
        sqlscore.deploy("card.json", "loans", db="bank.duckdb", name="application", reasons=2)
    """
    check_names(options, RoleOptions.__annotations__)
    card = as_card(card)
    stated = given(keep=keep, points=points, reasons=reasons, prefix=prefix, woe=woe, where=where, outcomes=outcomes)
    stated |= given(**options)
    with connect(db, {}, write=not dry_run) as catalog:
        views = {query: catalog.resolve(name, f"_{query}") for query in QUERY_NAMES}
        marks = {query: mark for query, view in views.items() if (mark := read_mark(catalog, view))}
        for query, view in views.items():
            if view.kind and query not in marks:
                raise SqlscoreError(f"{view} exists, and sqlscore did not create it. Choose another --name.")
        earlier = _earlier(catalog, card, name, views, marks, None if reset else stated)
        remembered = earlier.updated(stated, {"outcomes": ""})
        chosen = remembered | earlier.stand_ins(card, remembered)

        outcomes, keep, added = chosen.get("outcomes"), chosen.get("keep"), added_columns(chosen)
        zone, where = card.scorecard.time_zone, chosen.get("where")
        needs = partial(Needs.of_views, card, keep, [chosen.get("weight")])
        source = open_stored(catalog, table, zone, where, needs(outcome=not outcomes))
        # Of a dataset, the scores read no performance.
        scored = (
            open_stored(catalog, table, zone, where, replace(needs(outcome=False), checked=False))
            if source.dataset
            else source
        )
        second = open_table(catalog, outcomes, for_views=True).in_zone(zone) if outcomes else None
        roles = source_roles(card, source, role_options(chosen), second)
        setup = Setup.of(remembered, card, roles)
        if not allow_drop:
            earlier.refuse_losses(setup, without_outcomes=stated.get("outcomes") == "")
        _refuse_spelled_nulls(card, source)
        inputs = {each for read in (source, second) if read for each in read.reads()}
        for view in views.values():
            if view in inputs:
                raise SqlscoreError(f"{view} would be replaced by a view of itself. Choose another --name.")

        queries = {
            each: build_query(each, card, scored if each == "scores" else source, roles, keep, added)
            for each in available_queries(card)
        }
        # Snowflake commits each statement, so every query is tried before anything is replaced.
        for select in queries.values():
            catalog.engine.rows(nodes.select([exp.Star()], select.copy()).limit(0, copy=False))
        plans = [_View(catalog, card, setup, views[each], query, each == "scores") for each, query in queries.items()]
        stale = [view for each, view in views.items() if view.kind and each not in queries]
        statements = [f"DROP VIEW {catalog.name_of(view)}" for view in stale]
        statements += [statement for plan in plans for statement in plan.statements()]
        if not dry_run:
            for statement in statements:
                catalog.engine.rows(statement)
            for plan in plans:
                plan.seal()
    script = "".join(f"\n{statement};\n" for statement in statements)
    kept = {option: value for option, value in chosen.items() if option not in stated}
    return Deployment([str(plan.view) for plan in plans], f"{header(card)}\n{script}", kept)


def _earlier(
    catalog: Catalog,
    card: Card,
    name: str,
    views: Mapping[str, Stored],
    marks: Mapping[str, ViewMark],
    stated: Options | None,
) -> Setup:
    """Return how the views were deployed. With no `stated` options to add to, only what readers have matters."""
    if not marks:
        return Setup()
    columns = [column.name.lower() for column in catalog.columns(views["scores"])] if "scores" in marks else []
    decides = any(a.endswith("probability") and b == f"{a[:-11]}decision" for a, b in pairwise(columns))
    parts = ["decision"] * decides + ["monitoring"] * bool(marks.keys() & {"bands", "psi", "drift"})
    if stated is None:
        return Setup(parts=parts)
    for query, mark in marks.items():
        if mark.setup:
            return Setup.read(mark.setup, views[query])
    texts = [catalog.definition(views[each]) if each in marks else "" for each in ("scores", "performance")]
    # Postgres's definition is followed by the view's options.
    scores, performance = (re.sub(r";\s*(\{[^{}]*\})?$", "", text) for text in texts)
    is_same_card = all(mark.baseline == ViewMark.of(card, views[query]).baseline for query, mark in marks.items())
    setup = recovered_setup(name, scores, performance, catalog.dialect.name, card, stated, is_same_card)
    return replace(setup, parts=[*setup.parts, *parts])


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
    setup: Setup
    view: Stored
    query: exp.Select
    row_level: bool

    def statements(self, definition: str = "") -> list[str]:
        mark = replace(ViewMark.of(self.card, self.view), definition=definition)
        sql = self.catalog.dialect.render(replace(mark, setup=str(self.setup)).stamped(self.query), pretty=True)
        return self.catalog.view_statements(self.view, sql, str(mark), self.row_level)

    def seal(self) -> None:
        """Record the definition as the engine rewrote it, by which `verify` can tell a later edit."""
        created = replace(self, view=replace(self.view, kind="view"))
        for statement in created.statements(definition_digest(self.catalog, created.view)):
            self.catalog.engine.rows(statement)
