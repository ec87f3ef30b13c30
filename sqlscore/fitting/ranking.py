"""Every column ranked by its information value, without a regression."""

from __future__ import annotations

from bisect import bisect_right
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlscore import progress
from sqlscore.card.features import Feature
from sqlscore.fitting.columns import sort_columns
from sqlscore.fitting.evidence import shape_of
from sqlscore.fitting.population import find_population
from sqlscore.fitting.request import Config, opened
from sqlscore.fitting.selection import SUSPICIOUS_IV, USEFUL_IV, with_min_iv
from sqlscore.fitting.shortlist import make_shortlist

if TYPE_CHECKING:
    import pandas as pd

_BOUNDS = (USEFUL_IV, 0.1, 0.3, SUSPICIOUS_IV)
_BANDS = ("useless", "weak", "medium", "strong", "suspicious")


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


def screen(source: Any, target: str | None = None, *, config: Config = None, **options: Any) -> pd.DataFrame:
    """Return each column's IV and its band, missing share and trend, from the strongest. The options are `fit`'s."""
    import pandas as pd

    return pd.DataFrame(ranked(source, config, options | {"target": target})).astype({"bins": "Int64"})


def ranked(source: Any, config: Config, options: dict[str, Any]) -> list[Ranked]:
    with opened(source, config, options) as (rows, _, settings):
        columns = sort_columns(rows, settings)
        progress.step("Counting", rows.engine.percent)
        population = find_population(columns.source, settings)
        shortlist = make_shortlist(population, columns.candidates, with_min_iv(settings, population.totals))
    notes = dict(shortlist.remarks) | {each.name: each.reason for each in (*columns.dropped, *shortlist.dropped)}
    features = [each.feature for each in (*shortlist.kept, *shortlist.refused)]
    features.sort(key=lambda feature: (-round(feature.iv or 0, 9), feature.name.lower()))
    binned = [_ranked(feature, notes.pop(feature.name, None)) for feature in features]
    return binned + [Ranked(name, note=notes[name]) for name in dict.fromkeys(columns.order) if name in notes]


def _ranked(feature: Feature, note: str | None) -> Ranked:
    iv, missing = feature.iv or 0, feature.of_kind("missing")[0].rows / sum(bin.rows for bin in feature.bins)
    bins = sum(bin.rows > 0 for bin in feature.bins)
    return Ranked(feature.name, iv, _BANDS[bisect_right(_BOUNDS, iv)], missing, shape_of(feature), bins, note)
