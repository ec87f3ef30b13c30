"""The data audit: what each column holds and how well it ranks alone, without a regression."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from msgspec import structs

from sqlscore import limits, progress
from sqlscore.card.features import Feature
from sqlscore.config.settings import Settings
from sqlscore.errors import SqlscoreError
from sqlscore.fitting.binning.fine_classing import fine_classes
from sqlscore.fitting.binning.woe import shape_of
from sqlscore.fitting.classing import Plain, classing_of, classing_rows
from sqlscore.fitting.counts import Counts, NumberCounts, Totals
from sqlscore.fitting.data.audit import PERCENTILES, Contents, count_contents, percentiles
from sqlscore.fitting.data.columns import Columns, sort_columns
from sqlscore.fitting.data.idle import check_options_apply
from sqlscore.fitting.data.opening import Config, opened
from sqlscore.fitting.data.population import find_population
from sqlscore.fitting.data.reading import read_training_data
from sqlscore.fitting.fine_classes import Candidate, FineClasses
from sqlscore.fitting.options import FitOptions
from sqlscore.fitting.selection.shortlist import screened
from sqlscore.fitting.selection.strength import SUSPICIOUS_IV, USEFUL_IV, with_defaults
from sqlscore.sources.base import Source
from sqlscore.sql.core.relation import name_key
from sqlscore.values import Value, printed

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
    rows: int | None = None
    """This and the other counts are of all the rows that meet `where`, without weights."""
    missing_rows: int | None = None
    distinct: int | None = None
    repeated: int | None = None
    """In the key or an identifier, the rows that repeat an earlier row's value."""
    special: dict[str, int] | None = None
    """The rows with each special value."""
    p1: float | None = None
    """The percentiles are of the training rows, by weight."""
    p5: float | None = None
    p25: float | None = None
    p50: float | None = None
    p75: float | None = None
    p95: float | None = None
    p99: float | None = None


def screen(
    source: object,
    target: str | None = None,
    *,
    config: Config = None,
    column: str | None = None,
    **options: Unpack[FitOptions],
) -> pd.DataFrame:
    """Return each column's IV, trend, percentiles and missing, distinct and special values, from the strongest.

    Args:
        source: A file, a frame or a table of `db`.
        target: The column that tells bad rows from good ones.
        config: A settings file, a `Settings` or a card.
        column: Return this column's fine classes instead, each with its bin and its bad rate in every sample.
        **options: As for `fit`.

    Example:
        sqlscore.screen("loans.csv", "bad").head(10)
    """
    import pandas as pd

    stated = {**options, "target": target}
    if column is not None:
        return pd.DataFrame(classing_rows(classed(source, config, stated, column)[0], fine=True))
    types = dict.fromkeys(("bins", "rows", "missing_rows", "distinct", "repeated"), "Int64")
    return pd.DataFrame(ranked(source, config, stated)).astype(types | {f"p{each}": "float" for each in PERCENTILES})


def ranked(source: Any, config: Config, options: dict[str, Any]) -> list[Ranked]:
    counted: dict[str, Counts] = {}

    def keeping_counts(candidate: Candidate, counts: Counts, totals: Totals, settings: Settings) -> FineClasses:
        counted[candidate.name] = counts
        return fine_classes(candidate, counts, totals, settings)

    with opened(source, config, options) as (rows, _, settings):
        columns = sort_columns(rows, settings)
        is_dated = settings.date is not None and settings.stability != "off"
        population = replace(find_population(columns, settings), held_out={})
        settings = with_defaults(settings, population.totals)
        data = read_training_data(population, columns, None, settings, is_dated, keeping_counts)
        notes = {each.name: each.reason for each in data.ruled_out}
        keys = {each.name for each in data.ruled_out if each.rule == "identifier"}
        if key := columns.roles.get("key"):
            notes[key], keys = "is the key", {key, *keys}
        special = {name: each.values for name, each in data.columns.items() if not each.candidate.categorical}
        contents = _contents(rows, columns, [*data.columns, *notes], special)
    binned = screened(data)
    check_options_apply(config, options, [each.feature for each in binned])
    table = [_ranked(each.feature, each.drop.reason if each.drop else "; ".join(each.remarks)) for each in binned]
    table += [Ranked(name, note=notes[name]) for name in dict.fromkeys(columns.order) if name in notes]

    def audited(each: Ranked) -> Ranked:
        figures = _figures(contents[each.column], each.column in keys) if each.column in contents else {}
        if isinstance(counts := counted.get(each.column), NumberCounts) and each.column in special:
            found = percentiles(counts, special[each.column], data.totals.ess_ratio)
            figures |= {f"p{rank}": value for rank, value in zip(PERCENTILES, found, strict=True)}
        return each._replace(**figures)

    return [*map(audited, table)]


def _contents(
    rows: Source, columns: Columns, names: Sequence[str], special: Mapping[str, Sequence[Value]]
) -> dict[str, Contents]:
    """A text file's typed copy lacks the columns that were ruled out by name, so those are read from the file."""
    progress.step("Auditing", rows.engine.percent)
    typed = columns.source
    known = {each.name: each for each in typed.columns} | columns.values
    rest = [each for each in rows.columns if each.name in names and each.name not in known]
    found = count_contents(typed, [known[name] for name in names if name in known], special)
    return dict([*found, *count_contents(rows, rest, {})])


def _figures(contents: Contents, is_key: bool) -> dict[str, Any]:
    rows, missing, distinct, special = contents
    return {
        "rows": rows,
        "missing_rows": missing,
        "distinct": distinct,
        "repeated": rows - missing - distinct if is_key and distinct is not None else None,
        "special": {printed(value): count for value, count in special.items() if count > limits.FEW_ROWS} or None,
    }


def classed(source: Any, config: Config, options: dict[str, Any], name: str) -> tuple[Plain, Sequence[Path]]:
    """Return one column's fine classes and bins in every sample, and the files that were read."""
    with opened(source, config, options) as (rows, _, settings):
        columns = sort_columns(rows, settings)
        derived = {name_key(each): each for each in columns.order if not rows.has(each)}
        name = derived.get(name_key(name)) or rows.column(name).name
        if name not in columns.values:
            columns = sort_columns(rows, settings := _asking_for(name, settings))
        columns = replace(columns, candidates=[each for each in columns.candidates if each.name == name])
        population = find_population(columns, settings)
        # One column's rows take a byte each, so no sample is too large to read.
        settings = structs.replace(with_defaults(settings, population.totals), regression_rows=10**12)
        data = read_training_data(population, columns, None, settings)
    if name not in data.columns:
        reason = next(each.reason for each in data.ruled_out if each.name == name)
        raise SqlscoreError(f"{name!r} has no bins, because it {reason}.")
    (binned,) = screened(data)
    check_options_apply(config, options, [binned.feature])
    classing = classing_of(data, binned.feature)
    for each in (*classing["fine_classes"], *classing["bins"]):
        for counts in each["counts"].values():
            if counts["rows"] * data.totals.ess_ratio <= limits.FEW_ROWS:  # it would tell these borrowers' outcomes
                counts["bad_rate"] = None
    return classing, rows.files


def _asking_for(name: str, settings: Settings) -> Settings:
    """Let in a column that is excluded, or ruled out by its name. Looking at it puts it in no card."""

    def others(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(each for each in names if name_key(each) != name_key(name))

    own = {
        key: each if others([key]) else structs.replace(each, force=None, protected=False)
        for key, each in settings.feature.items()
    }
    exclude, protected = others(settings.exclude), others(settings.protected)
    return structs.replace(settings, features=(name,), exclude=exclude, protected=protected, feature=own)


def _ranked(feature: Feature, note: str) -> Ranked:
    iv = feature.iv or 0
    missing = sum(bin.rows for bin in feature.bins if bin.means_missing) / sum(bin.rows for bin in feature.bins)
    bins = sum(bin.rows > 0 for bin in feature.bins)
    return Ranked(feature.name, iv, _BANDS[bisect_right(_BOUNDS, iv)], missing, shape_of(feature), bins, note or None)
