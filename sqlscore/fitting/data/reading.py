"""The queries of a fit, in order, which end in its `TrainingData`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sqlscore import progress
from sqlscore.analysis.target import no_rows
from sqlscore.card.development import Dropped
from sqlscore.card.model import Card
from sqlscore.card.roles import ColumnRoles
from sqlscore.card.scorecard import Scorecard
from sqlscore.config.settings import Settings
from sqlscore.errors import SqlscoreError
from sqlscore.fitting.binning.fine_classing import fine_classes
from sqlscore.fitting.counts import NumberCounts
from sqlscore.fitting.data.columns import Columns
from sqlscore.fitting.data.counting import count_columns
from sqlscore.fitting.data.drawing import shares_to_draw
from sqlscore.fitting.data.population import Population, goods_and_bads, with_weight
from sqlscore.fitting.data.rows import read_rows
from sqlscore.fitting.data.samples import before, count_rows
from sqlscore.fitting.figures import distribution_by_outcome
from sqlscore.fitting.fine_classes import Candidate, FineClasses
from sqlscore.fitting.selection.shortlist import refuse_dropping
from sqlscore.fitting.selection.values import (
    MOST_CODES,
    as_identifier,
    drop_by_values,
    may_be_identifier,
    may_be_serial,
)
from sqlscore.fitting.training_data import TRAINING, Rows, TrainingData
from sqlscore.sources.base import Source
from sqlscore.sql.core import nodes
from sqlscore.sql.core.ctes import CteChain
from sqlscore.sql.scoring.bins import bind
from sqlscore.sql.scoring.scores import add_score
from sqlscore.stats.distribution import Distribution


def read_training_data(
    population: Population, columns: Columns, rejected: Source | None, settings: Settings, with_rows: bool = True
) -> TrainingData:
    """Without `with_rows` there are only counts, which are enough to bin by."""
    engine, most = population.source.engine, settings.regression_rows
    progress.step("Counting", engine.percent)
    classes, ruled_out = _fine_classes(population, columns.candidates, settings)
    samples = {TRAINING: population} | {name: _held_out(population, name) for name in population.held_out}

    progress.step("Reading the rows", engine.percent)
    rows = {}
    for name, sample in samples.items() if with_rows and classes else ():
        if sample.records <= most:
            rows[name] = read_rows(sample, classes, settings.date)
        elif name == TRAINING:
            shares = shares_to_draw(most, sample.good_records, sample.bad_records)
            rows[name] = read_rows(sample, classes, settings.date, shares)
    return TrainingData(
        description=population.source.description,
        settings=settings,
        roles=_roles(population, columns, settings),
        totals=population.totals,
        left_out=population.left_out,
        columns={each.name: each for each in classes},
        ruled_out=[*columns.dropped, *ruled_out],
        order=columns.order,
        records={name: sample.records for name, sample in samples.items()},
        rows=rows,
        rejects=_rejects(population, rejected, classes, settings) if rejected and rows else None,
        scan=lambda scorecard, name: _scores(samples[name], scorecard, settings.frequency_weights),
    )


def _fine_classes(
    population: Population, candidates: Sequence[Candidate], settings: Settings
) -> tuple[list[FineClasses], list[Dropped]]:
    """Count each candidate, and rule out those that turn out to be constants, dates or identifiers."""
    classes, ruled_out, counted = [], [], []
    for candidate in candidates:
        # The first rows of an identifier already have too many values, which saves counting millions of them.
        if may_be_identifier(candidate) and _distinct(population, candidate, 50 * MOST_CODES) > 2 * MOST_CODES:
            ruled_out.append(as_identifier(candidate))
        else:
            counted.append(candidate)
    for candidate, counts in zip(counted, count_columns(population, counted, settings.frequency_weights), strict=True):
        if drop := drop_by_values(candidate, counts, population.totals, partial(_never_repeats, population, candidate)):
            ruled_out.append(drop)
        else:
            classes.append(fine_classes(candidate, counts, population.totals, settings))
    refuse_dropping(ruled_out, {each.name for each in candidates if each.forced})
    return classes, ruled_out


def _never_repeats(population: Population, candidate: Candidate, counts: NumberCounts) -> bool:
    rows = population.records
    return may_be_serial(counts, rows, population.weight is not None) and _distinct(population, candidate) == rows


def _distinct(population: Population, candidate: Candidate, first_rows: int | None = None) -> int:
    source = population.source
    rows = nodes.select({"x": population.columns[candidate.name].sql}, source.table, source.where)
    distinct = nodes.select([nodes.column("x")], rows.limit(first_rows) if first_rows else rows).distinct()
    return int(source.engine.rows(nodes.select([nodes.count()], distinct))[0][0])


def _held_out(population: Population, name: str) -> Population:
    source = population.held_out[name]
    if not (records := count_rows(source)):
        raise SqlscoreError(f"The {name} sample has no good or bad row. Choose another share or date for it.")
    return replace(population, source=source, good_records=records, bad_records=0)


def _rejects(accepted: Population, source: Source, classes: Sequence[FineClasses], settings: Settings) -> Rows:
    """Rejects may lack a column, as long as it does not become a feature."""
    end = settings.validation_from or settings.out_of_time_from
    if end and settings.date:
        source = source.narrowed(before(source.date(settings.date).sql, end))
    source, weight, _ = with_weight(source, settings.weight if source.has(settings.weight or "") else None)
    if not (records := count_rows(source)):
        raise no_rows(source, "that meet reject_where and lie in the training period")
    unlabelled = replace(
        accepted, source=source, bad=nodes.cast(0, "INT"), weight=weight, good_records=records, bad_records=0
    )
    return read_rows(unlabelled, [each for each in classes if all(map(source.has, each.finest.inputs))], None)


def _roles(population: Population, columns: Columns, settings: Settings) -> ColumnRoles:
    return ColumnRoles(
        outcome=population.target,
        outcome_window=None if settings.outcome_window is None else str(settings.outcome_window),
        weight=columns.roles.get("weight"),
        frequency_weights=settings.frequency_weights,
        date=columns.roles.get("date"),
        key=columns.roles.get("key"),
        protected=columns.protected,
    )


def _scores(sample: Population, scorecard: Scorecard, frequency_weights: bool) -> Distribution:
    ctes = CteChain(sample.source)
    matchers = bind(scorecard.features, ctes)
    bad, *weights = (ctes.add(name, value) for name, value in sample.outcome_columns.items())
    ctes.close("inputs")
    _, score = add_score(Card(scorecard=scorecard), matchers, ctes)
    weight = weights[0] if weights else None
    squared = weight if frequency_weights else weight and nodes.op(weight, "*", weight)
    query = ctes.select([score, *goods_and_bads(bad, weight), *goods_and_bads(bad, squared)], group=[score])
    scores, *sums = (each.astype(float) for each in sample.source.engine.arrays(query))
    order = np.argsort(scores)
    return distribution_by_outcome(scores[order], *np.array(sums)[:, order].reshape(2, 2, -1))
