"""The steps of a fit, in order."""

import datetime
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from sqlscore import progress
from sqlscore.analysis.distribution import Distribution, count
from sqlscore.card.features import Feature
from sqlscore.card.model import FORMAT_VERSION, Card, Dropped, Training
from sqlscore.card.settings import Settings, make_settings
from sqlscore.card.storage import as_card
from sqlscore.card.values import Value
from sqlscore.engines.base import Source
from sqlscore.engines.options import SourceOptions
from sqlscore.engines.sources import open_source
from sqlscore.errors import SqlscoreError, listing
from sqlscore.fitting.binning import bin_feature
from sqlscore.fitting.columns import sort_columns
from sqlscore.fitting.counting import Candidate, count_columns
from sqlscore.fitting.encoding import Encoded, encode
from sqlscore.fitting.population import Population, find_population, goods_and_bads
from sqlscore.fitting.regression import Design
from sqlscore.fitting.scaling import base_points, with_points, with_reasons
from sqlscore.fitting.screening import drop_at_a_glance, drop_by_values
from sqlscore.fitting.selection import SUSPICIOUS_IV, drop_by_strength, rightly_signed, uncorrelated
from sqlscore.output import StrPath, check_output
from sqlscore.sql.rules import bind
from sqlscore.sql.scores import add_score
from sqlscore.sql.steps import Steps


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
    config: StrPath | Settings | None = None,
    output: StrPath | None = None,
    **options: Any,
) -> Card:
    """Fit a scorecard on a file, a frame or a table, and save it to `output` if that is given.

    `options` holds any other field of `Settings`, such as `monotone=True`, and of `SourceOptions`, such as `db`.
    They win over `config`.
    """
    reading: Any = {name: options.pop(name) for name in SourceOptions.__annotations__ if name in options}
    roles = {"target": target, "bad": bad, "good": good, "weight": weight, "date": date, "key": key}
    options |= roles | {"features": features, "exclude": exclude, "where": reading.get("where")}
    settings = make_settings(config, options)
    if settings.target is None:
        raise SqlscoreError("Name the column that tells bad rows from good ones with --target.")
    with open_source(source, reading | {"where": settings.where}) as rows:
        if output is not None:
            check_output(output, [*rows.files, *([] if config is None or isinstance(config, Settings) else [config])])
        card = fit_rows(rows, settings)
    if output is not None:
        card.save(output)
    return card


def fit_rows(source: Source, settings: Settings) -> Card:
    if settings.outcome_window is not None and settings.as_of is None:
        settings = replace(settings, as_of=datetime.date.today())
    columns = sort_columns(source, settings)
    progress.step("Counting", source.engine.percent)
    population = find_population(columns.source, settings)
    totals, scale = population.totals, settings.resolved_scale
    features, dropped = _binned(population, columns.candidates, settings)
    dropped = columns.dropped + dropped
    if not features:
        reasons = listing((f"\n  {each.name} {each.reason}" for each in dropped), 20).replace(", \n", "\n")
        raise SqlscoreError(f"No usable feature is left in {source.description}.{reasons}")

    progress.step("Encoding", source.engine.percent)
    encoded = encode(population, features, settings.regression_rows)
    progress.step("Fitting the regression")
    design = Design(encoded, [np.array([bin.woe for bin in each.bins]) for each in features], totals.worth)
    kept, correlated = uncorrelated(features, design.correlations(), settings.max_correlation)
    features, design = [features[place] for place in kept], design.only(kept)
    kept, regression, wrong = rightly_signed(features, design, math.log(totals.bads / totals.goods))
    features, design = [features[place] for place in kept], design.only(kept)

    order = {column.name: place for place, column in enumerate(source.columns)}
    intercept, *coefficients = regression.estimates()
    card = Card(
        format_version=FORMAT_VERSION,
        scale=scale,
        base_points=base_points(intercept, scale),
        features=tuple(with_points(*pair, scale) for pair in zip(features, coefficients, strict=True)),
        reason_basis=settings.reason_basis,
        target=population.target,
        weight=columns.roles.get("weight"),
        date=columns.roles.get("date"),
        frequency_weights=settings.frequency_weights,
        outcome_window=None if settings.outcome_window is None else str(settings.outcome_window),
        key=columns.roles.get("key"),
        intercept=intercept,
        dropped=tuple(sorted([*dropped, *correlated, *wrong], key=lambda each: order[each.name])),
        settings=settings,
    )
    scores = _training_scores(as_card(card), population, design.rows).weighed(totals.good_worth, totals.bad_worth)
    training = Training(
        records=population.records,
        rows=count(totals.rows),
        goods=count(totals.goods),
        bads=count(totals.bads),
        effective_rows=count(totals.rows * totals.worth),
        **scores.figures(),
        left_out=population.left_out,
        regression_sample=encoded.sample,
    )
    return replace(card, training=training, bands=scores.bands(), warnings=_warnings(card, regression.penalised))


def _binned(
    population: Population, candidates: Sequence[Candidate], settings: Settings
) -> tuple[list[Feature], list[Dropped]]:
    """Return the features that are worth a place in the regression, from the strongest."""
    glances = [drop_at_a_glance(candidate, population) for candidate in candidates]
    candidates = [candidate for candidate, drop in zip(candidates, glances, strict=True) if not drop]
    features, dropped = [], [drop for drop in glances if drop]
    for candidate, counts in zip(candidates, count_columns(population, candidates), strict=True):
        if drop := drop_by_values(candidate, counts, population):
            dropped.append(drop)
            continue
        feature = bin_feature(candidate, counts, population.totals, settings)
        if drop := drop_by_strength(feature, candidate.named, settings):
            dropped.append(drop)
        else:
            features.append(with_reasons(feature, candidate.settings))
    return sorted(features, key=lambda feature: (-round(feature.iv or 0, 9), feature.name.lower())), dropped


def _training_scores(card: Card, population: Population, rows: Encoded) -> Distribution:
    if rows.sample:
        progress.step("Scoring", population.source.engine.percent)
        steps = Steps(population.source)
        rules = bind(card.features, steps)
        bad, *weight = (steps.add(name, value) for name, value in population.outcome_columns.items())
        steps.close("inputs")
        _, score = add_score(card, rules, steps)
        query = steps.select([score, *goods_and_bads(bad, weight[0] if weight else None)], group=[score])
        return Distribution.of(*population.source.engine.arrays(query))
    # Every row's bins are at hand as the SQL found them, which saves a scan.
    lowest, _ = card.score_range
    cells = rows.bad.astype(np.int64)
    for feature, codes in zip(card.features, rows.codes, strict=True):
        points = np.array([bin.points for bin in feature.bins])
        cells += (2 * (points - points.min())).take(codes, mode="wrap")
    goods, bads = np.bincount(cells, rows.weight, minlength=cells.max() // 2 * 2 + 2).reshape(-1, 2).T
    present = np.flatnonzero(goods + bads)
    return Distribution.of(lowest + present, goods[present], bads[present])


def _warnings(card: Card, penalised: bool) -> tuple[str, ...]:
    found = []
    if strong := [f"{each.name} ({each.iv:.2f})" for each in card.features if (each.iv or 0) > SUSPICIOUS_IV]:
        found.append(
            f"Possible leakage, with IV above {SUSPICIOUS_IV}: {listing(strong)}. "
            "Check that each is known before the decision."
        )
    if penalised:
        found.append("Some bins separate goods from bads entirely, so a ridge penalty keeps the points finite.")
    (low, high), usual = card.score_range, card.scale and card.scale.range
    if usual and (low < usual[0] or high > usual[1]):
        found.append(f"Scores can run from {low} to {high}, outside the scale's usual {usual[0]} to {usual[1]}.")
    return tuple(found)
