"""Every column ranked by its information value, without a regression."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from sqlscore.card.features import Feature
from sqlscore.fitting.binning.woe import shape_of
from sqlscore.fitting.data.columns import sort_columns
from sqlscore.fitting.data.opening import Config, opened
from sqlscore.fitting.data.population import find_population
from sqlscore.fitting.data.reading import read_training_data
from sqlscore.fitting.options import FitOptions
from sqlscore.fitting.selection.shortlist import screened
from sqlscore.fitting.selection.strength import SUSPICIOUS_IV, USEFUL_IV, with_defaults

if TYPE_CHECKING:
    import pandas as pd

_BOUNDS = (USEFUL_IV, 0.1, 0.3, 0.5, SUSPICIOUS_IV)
_BANDS = ("useless", "weak", "medium", "strong", "very strong", "suspicious")


class Ranked(NamedTuple):
    column: str
    iv: float | None = None
    band: str | None = None
    missing: float | None = None
    """The share of the rows, by weight."""
    trend: str | None = None
    bins: int | None = None
    note: str | None = None
    """Why a fit would drop the column before its regression, or warn of it."""


def screen(
    source: object, target: str | None = None, *, config: Config = None, **options: Unpack[FitOptions]
) -> pd.DataFrame:
    """Return a frame of each column's IV and its strength, missing share and trend, from the strongest.

    Args:
        source: A file, a frame or a table of `db`.
        target: The column that tells bad rows from good ones.
        config: A settings file, or a `Settings`.
        **options: As for `fit`.

    Example:
        sqlscore.screen("loans.csv", "bad").head(10)
    """
    import pandas as pd

    return pd.DataFrame(ranked(source, config, {**options, "target": target})).astype({"bins": "Int64"})


def ranked(source: Any, config: Config, options: dict[str, Any]) -> list[Ranked]:
    with opened(source, config, options) as (rows, _, settings):
        columns = sort_columns(rows, settings)
        is_dated = settings.date is not None and settings.stability != "off"
        population = replace(find_population(columns, settings), held_out={})
        data = read_training_data(population, columns, None, with_defaults(settings, population.totals), is_dated)
    notes = {each.name: each.reason for each in data.ruled_out}
    binned = [
        _ranked(each.feature, each.drop.reason if each.drop else "; ".join(each.remarks) or None)
        for each in screened(data)
    ]
    return binned + [Ranked(name, note=notes[name]) for name in dict.fromkeys(columns.order) if name in notes]


def _ranked(feature: Feature, note: str | None) -> Ranked:
    iv, missing = feature.iv or 0, feature.of_kind("missing")[0].rows / sum(bin.rows for bin in feature.bins)
    bins = sum(bin.rows > 0 for bin in feature.bins)
    return Ranked(feature.name, iv, _BANDS[bisect_right(_BOUNDS, iv)], missing, shape_of(feature), bins, note)
