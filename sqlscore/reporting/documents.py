"""The ways in: a report as a file, or its charts."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from sqlscore import progress
from sqlscore.analysis.alerts import Thresholds
from sqlscore.analysis.scored import AnalysisOptions, Scored, open_scored
from sqlscore.card.model import Card
from sqlscore.card.storage import CardLike, as_card, card_files
from sqlscore.errors import SqlscoreError, check_names, listing
from sqlscore.flags import option_name
from sqlscore.output import StrPath, check_output, replacing
from sqlscore.reporting.evidence import Evidence, from_card, from_source
from sqlscore.sql.dialects import dialect_named
from sqlscore.sql.statements import to_sql

if TYPE_CHECKING:
    from sqlscore.reporting.gallery import Charts

_WRITERS = {".html": "page", ".htm": "page", ".xlsx": "workbook"}


def report(
    card: CardLike,
    source: Any = None,
    output: StrPath = "report.html",
    *,
    title: str = "Scorecard report",
    dialect: str | None = None,
    reference: str | datetime.date | None = None,
    thresholds: Thresholds | None = None,
    **options: Unpack[AnalysisOptions],
) -> Path:
    """Write the model report as one `.html` page or `.xlsx` workbook, and return its path.

    With no source it shows what the card itself knows. The SQL in it is for `dialect`, by default the source's.
    """
    path = check_output(output, card_files(card))
    if path.suffix.lower() not in _WRITERS:
        raise SqlscoreError(f"A report is a .html or .xlsx file, not {path.name}. For a PDF, print the .html page.")
    writer = f"sqlscore.reporting.{_WRITERS[path.suffix.lower()]}"
    engine, loaded = dialect and dialect_named(dialect).name, as_card(card)
    with _opened(loaded, source, reference, options) as scored:
        if scored:
            beside = getattr(scored.roles.outcomes, "files", ())
            check_output(path, [*scored.source.files, *beside])
            engine = engine or scored.source.dialect.name
        evidence = _gather(loaded, scored, reference, thresholds, options, [writer])
    progress.step("Writing the report")
    sql = to_sql(loaded, dialect=engine or "duckdb")
    content = import_module(writer).render(evidence, title, sql, engine or "duckdb")
    with replacing(path) as partial:
        partial.write_bytes(content)
    return path


def charts(
    card: CardLike,
    source: Any = None,
    *,
    reference: str | datetime.date | None = None,
    thresholds: Thresholds | None = None,
    **options: Unpack[AnalysisOptions],
) -> Charts:
    """Count once, and return the report's charts by name: `charts(card, loans)["roc"]`, or `.feature("age")`."""
    from sqlscore.reporting.gallery import Charts

    loaded = as_card(card)
    with _opened(loaded, source, reference, options) as scored:
        return Charts(_gather(loaded, scored, reference, thresholds, options, []))


@contextmanager
def _opened(card: Card, source: Any, reference: object, options: AnalysisOptions) -> Iterator[Scored | None]:
    check_names(options, AnalysisOptions.__annotations__.keys() - {"score_column", "higher_is_riskier"})
    if source is not None:
        with open_scored(card, source, options) as scored:
            yield scored
        return
    stated = [name for name, value in {**options, "reference": reference}.items() if value not in (None, ())]
    if stated:
        names = listing(map(option_name, stated))
        raise SqlscoreError(f"{names} would have no effect without a source. Name the rows to report on.")
    yield None


def _gather(
    card: Card,
    scored: Scored | None,
    reference: str | datetime.date | None,
    thresholds: Thresholds | None,
    options: AnalysisOptions,
    modules: Sequence[str],
) -> Evidence:
    if scored is None:
        return from_card(card)
    with ThreadPoolExecutor(1) as pool:
        for module in modules:
            pool.submit(import_module, module)  # they take over a second to load, which the scans hide
        return from_source(card, scored, options.get("where"), reference, thresholds or Thresholds())
