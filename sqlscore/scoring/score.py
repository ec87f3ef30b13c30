"""Scoring a whole source: to a file, a frame or a table."""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Any, Unpack

from sqlglot import exp

from sqlscore import progress
from sqlscore.card.model import Card
from sqlscore.card.storage import CardLike, as_card, card_files
from sqlscore.engines.duck import Duck
from sqlscore.errors import SqlscoreError, SqlscoreWarning
from sqlscore.output import StrPath, check_output
from sqlscore.scoring.tally import ScoreSummary, Tally, count_unseen
from sqlscore.sources.base import Source
from sqlscore.sources.files.writing import copy_options, write_rows
from sqlscore.sources.opening import local_duck, open_source
from sqlscore.sources.options import SourceOptions
from sqlscore.sql.core import nodes
from sqlscore.sql.core.relation import Column
from sqlscore.sql.core.zones import zone_for
from sqlscore.sql.scoring.scores import OutputColumns, Scores, compile_scores, refuse_clashes


def score(
    card: CardLike,
    source: Any,
    output: StrPath | None = None,
    *,
    keep: Sequence[str] | None = None,
    points: bool = False,
    reasons: int = 0,
    prefix: str = "",
    woe: bool = False,
    into: str | None = None,
    replace: bool = False,
    append: bool = False,
    **options: Unpack[SourceOptions],
) -> Any:
    """Score every row with the card's SQL.

    Returns the source's columns (or only `keep`) followed by `score` and `probability`: a frame of the source's own
    kind, or a pandas frame for files and tables. With `output` the rows are streamed to that file, and with `into`
    to that table of `db`; a `ScoreSummary` is then returned. Values that the card never saw raise a `SqlscoreWarning`.
    """
    loaded, added = as_card(card), OutputColumns(points, reasons, prefix, woe)
    if into is not None and (output is not None or options.get("db") is None):
        raise SqlscoreError("--into names a table of the database --db, in place of an output file.")
    if (replace or append) and (into is None or replace == append):
        raise SqlscoreError("--replace and --append each go with --into, and not with each other.")
    options["time_zone"] = zone_for(loaded, options.get("time_zone"))
    with open_source(source, options, write=into is not None) as rows, ExitStack() as stack:
        kept = rows.columns if keep is None else rows.chosen(keep)
        progress.step("Scoring", rows.engine.percent)
        if into is not None:
            from sqlscore.deployment.tables import score_into

            result = summary = score_into(loaded, rows, kept, added, into, replace, append)
        elif output is not None:
            path = check_output(output, [*rows.files, *card_files(card)])
            copy_options(path)
            duck, query, tally = _locally(compile_scores(loaded, rows, kept, added), rows, kept, options, stack)
            result = summary = tally.summary(write_rows(duck, query, path))
        else:
            result, summary = _to_frame(loaded, rows, kept, added, options, stack)
    if summary.notice:
        warnings.warn(summary.notice, SqlscoreWarning, stacklevel=2)
    return result


def _to_frame(
    card: Card, rows: Source, kept: Sequence[Column], added: OutputColumns, options: SourceOptions, stack: ExitStack
) -> tuple[Any, ScoreSummary]:
    from sqlscore.sources.frames import FrameSource

    if rows.engine.dialect.name == "spark":
        scores = compile_scores(card, rows, kept, added)
        return rows.engine.frame(scores.query()), count_unseen(scores, rows.engine)  # type: ignore[attr-defined]
    passed = [rows.row_number] if isinstance(rows, FrameSource) else kept
    scores = compile_scores(card, rows, passed, added)
    refuse_clashes([column.name for column in kept], list(scores.added))
    duck, query, tally = _locally(scores, rows, passed, options, stack)
    table = duck.arrow(query)
    summary = tally.summary(len(table))
    if isinstance(rows, FrameSource):
        return rows.extended(kept, table.column(0), table.remove_column(0)), summary
    return table.to_pandas(), summary


def _locally(
    scores: Scores, rows: Source, kept: Sequence[Column], options: SourceOptions, stack: ExitStack
) -> tuple[Duck, exp.Select, Tally]:
    """Return a DuckDB query of the scored rows, which another engine first scores and sends."""
    if isinstance(rows.engine, Duck):
        tally = Tally(rows.engine, scores.lacks_evidence)
        return rows.engine, scores.query(where=tally.filter), tally
    from sqlscore.engines.downloading import download

    duck = stack.enter_context(closing(local_duck(options)))
    flags = [Column(name, flag, "boolean") for name, flag in scores.lacks_evidence.items()]
    query = scores.ctes.select([*scores.kept.values(), *(each.sql for each in [*scores.added.values(), *flags])])
    table, values = download(rows.engine, query, [*kept, *scores.added.values(), *flags], duck)
    names = [*scores.kept, *scores.added]
    tally = Tally(duck, dict(zip(scores.lacks_evidence, values[len(names) :], strict=True)))
    return duck, nodes.select(dict(zip(names, values, strict=False)), table, tally.filter), tally
