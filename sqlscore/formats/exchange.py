"""Cards from elsewhere, and cards for elsewhere."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from sqlscore.card.model import Card
from sqlscore.card.storage import CardLike, as_card, card_files
from sqlscore.config.scale import Scale, make_scale
from sqlscore.errors import SqlscoreError
from sqlscore.output import StrPath, check_output, write_text
from sqlscore.sources.files.locating import FORMATS, locate, suffix_of
from sqlscore.sources.options import DecimalMark, check_options

_PMML = (".pmml", ".xml")


def import_card(
    source: Any,
    output: StrPath | None = None,
    *,
    scale: str | Scale | None = None,
    columns: Sequence[str] | None = None,
    closed: Literal["left", "right"] | None = None,
    categorical: Sequence[str] | None = None,
    split: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
) -> Card:
    """Make a card of a points table (CSV or xlsx), a PMML file, or an optbinning, scorecardpy or toad scorecard.

    `scale` states what the scores mean. It changes no points. `columns` names a table's feature, bin and points.
    The card's `warnings` name whatever in the file was not used.
    """
    check_options({"decimal": decimal})
    if closed not in (None, "left", "right"):
        raise SqlscoreError(f"closed must be 'left' or 'right', not {closed!r}.")
    if not isinstance(source, str | os.PathLike):
        from sqlscore.formats.libraries import read_library_card

        card, inputs = read_library_card(source), []
        card = card.with_scorecard(features=tuple(feature.with_ordinary_baseline() for feature in card.features))
    else:
        path = Path(source).expanduser()
        inputs = [path]
        if not path.is_file():
            locate(path)
            raise SqlscoreError(f"{path} is not one file.")
        if suffix_of(path) in _PMML:
            from sqlscore.formats.pmml.reading import read_pmml

            card = read_pmml(path)
        elif FORMATS.get(suffix_of(path)) in ("csv", "workbook"):
            from sqlscore.formats.tables import read_table

            card = read_table(path, encoding, sheet, decimal, categorical or (), split, columns, closed)
        else:
            raise SqlscoreError(
                f"{path} is no points table (.csv, .xlsx) or PMML file (.pmml, .xml). A pickle is never opened: "
                "load a library's scorecard yourself, and pass the object to sqlscore.import_card."
            )
    card = card if scale is None else card.with_scorecard(scale=make_scale(scale))
    if output is not None:
        card.save(check_output(output, inputs))
    return card


def export_card(card: CardLike, output: StrPath | None = None) -> str:
    """Return the card as a PMML 4.4 Scorecard, and write it to `output` if that is given."""
    from sqlscore.formats.pmml.writing import to_pmml

    text = to_pmml(as_card(card))
    if output is not None:
        if suffix_of(check_output(output, card_files(card))) not in _PMML:
            raise SqlscoreError(f"{output} must end in .pmml or .xml. For a points table, use show --format csv.")
        write_text(output, text)
    return text
