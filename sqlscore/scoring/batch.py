"""Scoring a whole source, to a file or to a frame."""

import warnings
from collections.abc import Sequence
from typing import Any, Unpack

from sqlscore import progress
from sqlscore.card.model import Card
from sqlscore.card.storage import CardLike, as_card
from sqlscore.engines.files.writing import copy_options, write_rows
from sqlscore.engines.local import LocalSource
from sqlscore.engines.options import SourceOptions
from sqlscore.engines.sources import open_source
from sqlscore.errors import SqlscoreWarning
from sqlscore.output import StrPath, check_output
from sqlscore.scoring.tally import ScoreSummary, Tally
from sqlscore.sql.relation import Column
from sqlscore.sql.scores import Added, compile_scores, refuse_clashes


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
    **options: Unpack[SourceOptions],
) -> Any:
    """Score every row with the card's SQL.

    Returns the source's columns (or only `keep`) followed by `score` and `probability`: a frame of the source's own
    kind, or a pandas frame for files. With `output` the rows are streamed to that file, and a `ScoreSummary` is
    returned. Values that the card never saw raise a `SqlscoreWarning`.
    """
    loaded, added = as_card(card), Added(points, reasons, prefix, woe)
    with open_source(source, options) as rows:
        assert isinstance(rows, LocalSource)
        kept = rows.columns if keep is None else rows.chosen(keep)
        progress.step("Scoring", rows.engine.percent)
        if output is None:
            result, summary = _to_frame(loaded, rows, kept, added)
        else:
            path = check_output(output, [*rows.files, *([] if isinstance(card, Card) else [card])])
            copy_options(path)
            scores = compile_scores(loaded, rows, kept, added)
            tally = Tally(rows.engine, scores.never_seen)
            result = summary = tally.summary(write_rows(rows.engine, scores.query(where=tally.filter), path))
    if summary.notice:
        warnings.warn(summary.notice, SqlscoreWarning, stacklevel=2)
    return result


def _to_frame(card: Card, rows: LocalSource, kept: Sequence[Column], added: Added) -> tuple[Any, ScoreSummary]:
    from sqlscore.engines.frames import FrameSource

    scores = compile_scores(card, rows, [rows.row_number] if isinstance(rows, FrameSource) else kept, added)
    refuse_clashes([column.name for column in kept], list(scores.added))
    tally = Tally(rows.engine, scores.never_seen)
    table = rows.engine.arrow(scores.query(where=tally.filter))
    summary = tally.summary(len(table))
    if isinstance(rows, FrameSource):
        return rows.extended(kept, table.column(0), table.remove_column(0)), summary
    return table.to_pandas(), summary
