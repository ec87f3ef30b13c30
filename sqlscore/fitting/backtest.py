"""Fits on one span of time, each tested on another."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Literal, NamedTuple, Unpack, get_args

from msgspec import structs

from sqlscore.card.features import Feature
from sqlscore.card.model import Card
from sqlscore.config.settings import Settings
from sqlscore.errors import SqlscoreError, listing, plural
from sqlscore.fitting.data.columns import Columns, sort_columns
from sqlscore.fitting.data.idle import check_options_apply
from sqlscore.fitting.data.opening import Config, opened
from sqlscore.fitting.data.population import Population, find_population, summed
from sqlscore.fitting.data.reading import read_training_data
from sqlscore.fitting.data.samples import between, count_months
from sqlscore.fitting.develop import develop
from sqlscore.fitting.options import FitOptions
from sqlscore.sources.base import Source
from sqlscore.stats.periods import Period, fitting_period, next_start, start_of

Scheme = Literal["swapped", "rolling", "both"]


class Span(NamedTuple):
    start: datetime.date
    end: datetime.date
    """The first day after it."""

    def __str__(self) -> str:
        return f"{self.start} to {self.last}"

    @property
    def last(self) -> datetime.date:
        return self.end - datetime.timedelta(1)


class Trial(NamedTuple):
    """One fit and its test. Where the fit failed, `note` says why and there are no figures."""

    scheme: str
    train_from: datetime.date
    train_to: datetime.date
    test_from: datetime.date
    test_to: datetime.date
    train_rows: int | None = None
    test_rows: int | None = None
    features: tuple[str, ...] = ()
    train_auc: float | None = None
    test_auc: float | None = None
    test_auc_error: float | None = None
    train_ks: float | None = None
    test_ks: float | None = None
    psi: float | None = None
    note: str | None = None


def backtest(
    source: object,
    target: str | None = None,
    *,
    scheme: Scheme = "both",
    split: datetime.date | str | None = None,
    window: int | None = None,
    config: Config = None,
    **options: Unpack[FitOptions],
) -> list[Trial]:
    """Refit from scratch on one span of time and test on another. Return one `Trial` for each fit.

    Args:
        source: A file, a frame or a table of `db`.
        target: The column that tells bad rows from good ones.
        scheme: "swapped" fits before `split` and tests after it, and then the other way round. "rolling" fits on
            `window` periods and tests on the next, moving on by one period at a time.
        split: The first day of the later span. By default, the middle of the rows.
        window: The number of periods in a rolling fit. By default, half of them.
        config: A settings file, or a `Settings`.
        **options: As for `fit`. `date` is needed.

    Example:
        trials = sqlscore.backtest("loans.csv", "bad", date="applied_on", scheme="swapped")
    """
    if scheme not in get_args(Scheme):
        raise SqlscoreError(f"The scheme is one of {listing(get_args(Scheme))}, not {scheme!r}.")
    with opened(source, config, {**options, "target": target}) as (rows, rejected, settings):
        if (date := settings.date) is None:
            raise SqlscoreError("A backtest needs --date, the column that dates each row.")
        settings = structs.replace(settings, holdout=0.0, validation_from=None, out_of_time_from=None)
        columns = sort_columns(rows, settings)
        everyone = find_population(columns, settings)
        months = count_months(everyone.source, date)
        plans = [
            *(_swapped(months, split) if scheme != "rolling" else ()),
            *(_rolling(list(months), settings.period, window) if scheme != "swapped" else ()),
        ]
        results = [_trial(kind, train, test, everyone, columns, rejected, settings) for kind, train, test in plans]
    trials, features = [trial for trial, _ in results], {each.name: each for _, found in results for each in found}
    if all(trial.train_rows is None for trial in trials):
        raise SqlscoreError(f"No span could be fitted and tested. {trials[0].note}")
    check_options_apply(config, options, [*features.values()])
    return trials


def _swapped(months: dict[datetime.date, int], split: datetime.date | str | None) -> Iterator[tuple[str, Span, Span]]:
    starts, below = list(months), list(accumulate(months.values()))
    middle = min(zip(starts[1:], below, strict=False), key=lambda pair: abs(pair[1] - below[-1] / 2))[0]
    whole = Span(starts[0], next_start(starts[-1], "month"))
    try:
        day = middle if split is None else datetime.date.fromisoformat(str(split).removesuffix(" 00:00:00"))
    except ValueError:
        raise SqlscoreError(f"--split takes a date such as 2025-01-31, not {split!r}.") from None
    if not whole.start < day < whole.end:
        raise SqlscoreError(f"--split must lie inside the rows' dates, {whole}.")
    early, late = Span(whole.start, day), Span(day, whole.end)
    yield from (("swapped", early, late), ("swapped", late, early))


def _rolling(
    months: Sequence[datetime.date], period: Period | None, window: int | None
) -> Iterator[tuple[str, Span, Span]]:
    period = period or fitting_period(months)
    starts = sorted({start_of(month, period) for month in months})
    window = max(len(starts) // 2, 1) if window is None else window
    if not 0 < window < len(starts):
        raise SqlscoreError(
            f"The rows cover {plural(len(starts), period)}, which leaves none to test after a --window of {window}. "
            "Choose a window of at least 1 but fewer periods than that, or a shorter --period."
        )
    for first, test in zip(starts, starts[window:], strict=False):
        yield "rolling", Span(first, test), Span(test, next_start(test, period))


def _trial(
    scheme: str,
    train: Span,
    test: Span,
    everyone: Population,
    columns: Columns,
    rejected: Source | None,
    settings: Settings,
) -> tuple[Trial, Sequence[Feature]]:
    assert settings.date is not None
    trial = Trial(scheme, train.start, train.last, test.start, test.last)
    spans = replace(
        everyone,
        source=between(everyone.source, settings.date, *train),
        held_out={"test": between(everyone.source, settings.date, *test)},
    )
    rejected = rejected and between(rejected, settings.date, *train)
    try:
        population = summed(spans, settings, f"The rows of {train}")
        card = develop(read_training_data(population, columns, rejected, settings))
        return _with_figures(trial, card), card.features
    except SqlscoreError as error:
        return trial._replace(note=str(error)), ()


def _with_figures(trial: Trial, card: Card) -> Trial:
    training, (tested,) = card.training, card.held_out
    assert training is not None
    return trial._replace(
        train_rows=training.records,
        test_rows=tested.records,
        features=tuple(feature.name for feature in card.features),
        train_auc=training.auc,
        test_auc=tested.auc,
        test_auc_error=tested.auc_error,
        train_ks=training.ks,
        test_ks=tested.ks,
        psi=tested.psi,
    )
