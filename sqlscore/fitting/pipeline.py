"""The steps of a fit, in order."""

import warnings
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from sqlscore import progress
from sqlscore.card.model import FORMAT_VERSION, Card
from sqlscore.card.roles import Conditions, Target
from sqlscore.card.storage import load
from sqlscore.config.settings import Method, Settings
from sqlscore.errors import SqlscoreError, SqlscoreWarning, listing, plural
from sqlscore.fitting import figures
from sqlscore.fitting.columns import Columns, refuse_dropping, sort_columns
from sqlscore.fitting.encoding import Encoded, encode
from sqlscore.fitting.modelling import model
from sqlscore.fitting.population import Population, find_population
from sqlscore.fitting.rejects import inferred, on_unseen, recounted, with_rejects
from sqlscore.fitting.request import Config, opened
from sqlscore.fitting.scaling import odds_ratio
from sqlscore.fitting.selection import with_min_iv
from sqlscore.fitting.shortlist import make_shortlist
from sqlscore.output import StrPath, check_output
from sqlscore.sources.base import Source
from sqlscore.stats.distribution import Distribution
from sqlscore.values import Value, plain_number


def fit(
    source: Any,
    target: str | None = None,
    *,
    bad: Value | Sequence[Value] | None = None,
    good: Value | Sequence[Value] | None = None,
    features: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    weight: str | None = None,
    date: str | None = None,
    key: str | None = None,
    method: Method | None = None,
    rejects: Any = None,
    config: Config = None,
    output: StrPath | None = None,
    **options: Any,
) -> Card:
    """Fit a scorecard on a file, a frame or a table, and save it to `output` if that is given.

    `options` holds any other field of `Settings`, such as `holdout=0.3` or `feature={"age": {"cuts": [25, 40]}}`, and
    of `SourceOptions`, such as `db`. They win over `config`. `rejects` is a second source, of rejected applications.
    """
    options |= {"target": target, "bad": bad, "good": good, "weight": weight, "date": date, "key": key}
    options |= {"features": features, "exclude": exclude, "method": method, "rejects": rejects}
    with opened(source, config, options) as (rows, rejected, settings):
        if output is not None:
            read = [] if config is None or isinstance(config, Settings) else [config]
            check_output(output, [*rows.files, *(rejected.files if rejected else ()), *read], kind="card")
        columns = sort_columns(rows, settings)
        progress.step("Counting", rows.engine.percent)
        card = fit_population(find_population(columns.source, settings), columns, rejected, settings)
    if output is not None:
        card = _with_saved_cutoff(card, output)
        card.save(output)
    return card


def _with_saved_cutoff(card: Card, path: StrPath) -> Card:
    """A refit keeps the cutoff of the card that it replaces, which stands for the same odds on the same scale."""
    try:
        old = load(path)
    except SqlscoreError:
        return card
    if old.cutoff is None or card.cutoff is not None:
        return card
    assert card.scale and card.settings
    if not (old.scale and old.scale.means_the_same_as(card.scale)):
        raise SqlscoreError(
            f"{path} has a cutoff of {old.cutoff} on another scale. Restate it with --cutoff, or save elsewhere."
        )
    warnings.warn(f"The card keeps the cutoff of {old.cutoff} that {path} had.", SqlscoreWarning, stacklevel=3)
    return replace(card, cutoff=old.cutoff, settings=replace(card.settings, cutoff=old.cutoff))


def fit_population(population: Population, columns: Columns, rejected: Source | None, settings: Settings) -> Card:
    settings, totals = with_min_iv(settings, population.totals), population.totals
    shortlist = make_shortlist(population, columns.candidates, settings)
    refuse_dropping(shortlist.dropped, {each.name for each in columns.candidates if each.forced})
    blank = replace(_blank(population, columns, settings), dropped=(*columns.dropped, *shortlist.dropped))
    if not shortlist.kept:
        reasons = listing((f"\n  {each.name} {each.reason}" for each in blank.dropped), 20).replace(", \n", "\n")
        raise SqlscoreError(f"No usable feature is left in {population.source.description}.{reasons}")

    progress.step("Encoding", population.source.engine.percent)
    features = [each.feature for each in shortlist.kept]
    candidates = {each.feature.name: each.candidate for each in shortlist.kept}
    rows = encode(population, features, settings.regression_rows)
    card, places = model(blank, features, candidates, rows, totals)
    features, rows = [features[place] for place in places], rows.only(places)
    progress.step("Scoring", population.source.engine.percent)
    scores = figures.training_scores(card, population, rows)
    card = replace(card, bands=scores.bands())

    if rejected:
        progress.step("Inferring the rejects' outcomes", rejected.engine.percent)
        guessed, records = inferred(card, population, rejected, settings)
        unseen = on_unseen(card, rejected)
        everyone = with_rejects(totals, guessed)
        features = recounted(features, [candidates[each.name] for each in features], guessed, everyone, settings)
        card, places = model(card, features, candidates, rows.joined(guessed), everyone)
        scores = figures.training_scores(card, population, rows.only(places))
        bands = Distribution.pooled([scores, figures.distribution_of(card, guessed.only(places))]).bands()
        card = replace(card, bands=bands, warnings=(*card.warnings, _on_rejects(guessed, records, settings), *unseen))

    names = {feature.name for feature in card.features}
    order = {name: place for place, name in enumerate(columns.order)}
    card = replace(
        card,
        training=figures.training_figures(scores, population, rows),
        held_out=tuple(figures.held_out_figures(card, population, name, scores) for name in population.held_out),
        dropped=tuple(sorted(card.dropped, key=lambda each: order[each.name])),
        warnings=(*card.warnings, *(f"{name} {remark}." for name, remark in shortlist.remarks if name in names)),
    )
    if settings.true_bad_rate is not None:
        card = replace(card, baseline=figures.true_baseline(card, odds_ratio(totals.bad_rate, settings.true_bad_rate)))
    return figures.with_warnings(card)


def _blank(population: Population, columns: Columns, settings: Settings) -> Card:
    return Card(
        format_version=FORMAT_VERSION,
        scale=settings.resolved_scale,
        base_points=0,
        clamp=settings.resolved_clamp,
        cutoff=settings.cutoff and plain_number(settings.cutoff),
        features=(),
        reason_basis=settings.reason_basis,
        target=population.target if isinstance(population.target, Target) else None,
        conditions=population.target if isinstance(population.target, Conditions) else None,
        weight=columns.roles.get("weight"),
        date=columns.roles.get("date"),
        frequency_weights=settings.frequency_weights,
        outcome_window=None if settings.outcome_window is None else str(settings.outcome_window),
        time_zone=settings.time_zone,
        key=columns.roles.get("key"),
        protected=columns.protected,
        settings=settings,
    )


def _on_rejects(guessed: Encoded, records: int, settings: Settings) -> str:
    return (
        f"The outcomes of {plural(records, 'rejected application')} are inferred ({settings.reject_inference}, at "
        f"{settings.reject_odds:g} times the odds of bad): {guessed.bad_rate:.1%} bad. "
        "Bins and bands count them. AUC and KS rest on known outcomes only."
    )
