"""A source with a card or a score column, from which analyses take their counts."""

import datetime
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sqlscore import limits, progress
from sqlscore.analysis.groups import Group, pooled_groups
from sqlscore.analysis.oversampling import bad_weight, is_oversampled, were_fitted
from sqlscore.analysis.target import OutcomeOptions, no_rows, roles_of
from sqlscore.card.model import Card
from sqlscore.card.storage import CardLike, as_card
from sqlscore.errors import SqlscoreError, check_names, listing, plural, warn
from sqlscore.sources.base import Source
from sqlscore.sources.opening import open_source
from sqlscore.sources.options import SourceOptions
from sqlscore.sql.core import nodes
from sqlscore.sql.core.ctes import CteChain
from sqlscore.sql.core.nodes import Node, call, cast
from sqlscore.sql.core.relation import NUMBERS
from sqlscore.sql.core.zones import zone_for
from sqlscore.sql.monitoring.bin_counts import IMPLAUSIBLE, bin_counts
from sqlscore.sql.monitoring.continuous import ranking_query, runs_query
from sqlscore.sql.monitoring.counts import Observed, ScoreColumn, ScoreSource, period_of, score_counts
from sqlscore.sql.monitoring.roles import SourceRoles
from sqlscore.sql.scoring.scores import probability
from sqlscore.stats.distribution import Cells, Distribution, Floats, count, round_sums
from sqlscore.stats.periods import PERIODS
from sqlscore.values import Value, plain_number

Segment = Value | None
"""A value of the `by` column. A period is its first day, in ISO form."""
MOST_FETCHED = 200_000
_RUNS = 2_000
_SUMS = ("rows", "goods", "bads", "rows_squared", "goods_squared", "bads_squared", "records")
_MOST_NUMBER_GROUPS = 200


class AnalysisOptions(SourceOptions, OutcomeOptions, total=False):
    score_column: str | None
    """Another model's score, in place of a card."""
    higher_is_riskier: bool | None
    oversampled: bool | None
    """Whether the rows were sampled like the file behind a card's `true_bad_rate`. By default the counts tell."""


@dataclass(frozen=True)
class Counted:
    overall: Distribution
    segments: dict[Segment, Distribution]
    unscored: dict[Segment, float] = field(default_factory=dict)
    """The rows of each segment in which a score column is missing."""
    unseen: dict[str, float] = field(default_factory=dict)
    """By feature, from the most, the rows with a value that training gives no evidence for."""


@dataclass(frozen=True)
class Scored:
    source: Source
    scorer: ScoreSource
    roles: SourceRoles
    bad_weight: float = 1
    """Multiplies the weight of each bad row, if the rows are oversampled."""
    is_presumed: bool = False
    """Whether only their likeness to the training file says that they are."""

    @property
    def card(self) -> Card | None:
        return self.scorer if isinstance(self.scorer, Card) else None

    def shown(self, score: float | None) -> float | None:
        """Turn a score for which higher is safer into the user's own units, or back."""
        is_negated = isinstance(self.scorer, ScoreColumn) and self.scorer.higher_is_riskier
        return None if score is None else plain_number(-score if is_negated else score)

    def need_outcomes(self, overall: Distribution | None = None) -> None:
        if self.roles.outcome is None:
            remembered = self.card and self.card.roles.outcome
            lack = f"has no column {listing(map(repr, remembered.columns))}" if remembered else "has no known target"
            raise SqlscoreError(
                f"{self.source.description} {lack}. Name it with --target, or its table with --outcomes."
            )
        if overall is not None and overall.bad_rate is None:
            raise SqlscoreError(self.why_no_outcomes)

    @property
    def why_no_outcomes(self) -> str:
        roles = self.roles
        text = f"No row of {self.source.description} has an outcome: each is neither good nor bad"
        if not roles.window:
            return f"{text}."
        return (
            f"{text} or is younger than the outcome window{f' on {roles.as_of}' if roles.as_of else ''}. "
            "If the outcomes were read later, give that day with --as-of."
        )

    def grouping(self, by: str | None) -> Node | None:
        """Split by a column's values, by the periods of a date column, or by a period named such as `month`."""
        if by is None:
            return None
        if by in PERIODS and self.roles.date and not self.source.has(by):
            return period_of(self.source, replace(self.roles, period=by))  # type: ignore[arg-type]
        column = self.source.column(by)
        if column.name == self.roles.date or self.source.holds_dates(by):
            return period_of(self.source, self.roles, by)
        (column,) = self.source.naturally([by])
        if column.storage in NUMBERS:
            return call("NULLIF", column.double, cast("NaN", "DOUBLE"))
        return column.sql if column.storage == "boolean" else call("NULLIF", cast(column.sql, "TEXT"), "")

    def groups(self, by: str, counted: Counted, most: int | None = None) -> list[Group]:
        """Return the segments of `grouping(by)` as they may be shown. The source's own periods stay as they are."""
        if not self.source.has(by) or self.source.column(by).name == self.roles.date:
            return [Group(period, scores) for period, scores in counted.segments.items()]
        is_ordered = self.source.holds_dates(by) or not any(isinstance(each, str | bool) for each in counted.segments)
        return pooled_groups(
            counted.segments, is_ordered, most or (_MOST_NUMBER_GROUPS if is_ordered else limits.GROUPS)
        )

    def observed(self, group: Node | None = None) -> Observed:
        return Observed(self.source, self.roles, group, self.bad_weight)

    def counts(self, group: Node | None = None) -> CteChain:
        return score_counts(self.scorer, self.observed(group), self._has_squares, "by feature")

    @property
    def _has_squares(self) -> bool:
        return self.bad_weight != 1 or (bool(self.roles.weight) and not self.roles.frequency_weights)

    def weighted_back(self, card: Card | None, oversampled: bool | None) -> "Scored":
        """Undo the oversampling that the card was corrected for, if these rows have it too."""
        weight, name = bad_weight(card), self.source.description
        if card is None or weight == 1 or oversampled is False:
            if oversampled:
                raise SqlscoreError("--oversampled needs a card that was fitted with true_bad_rate. Use --weight.")
            return self
        is_presumed = False
        if oversampled:
            self.need_outcomes()
        elif self.roles.outcome is None:
            return self
        else:
            scores = replace(self, scorer=card).distributions().overall
            if (oversampled := is_oversampled(card, scores)) is None:
                raise SqlscoreError(
                    f"The card was fitted on an oversampled file, and the bad rate of {scores.bad_rate:.1%} in {name} "
                    "may be real or sampled. Say which with --oversampled or --not-oversampled."
                )
            if not oversampled:
                return self
            is_presumed = not were_fitted(card, scores.goods.sum(), scores.bads.sum())
            message = f"{name} is oversampled like the card's training file, so each bad counts as {weight:.3g} rows."
            warn(f"{message} If its bad rate is real, say --not-oversampled.")
        return replace(self, bad_weight=weight, is_presumed=is_presumed)

    def distributions(self, group: Node | None = None, edges: Sequence[float] = ()) -> Counted:
        """Count in one scan. If there are too many scores, `edges` and the card's bands stay exact as boundaries."""
        engine, card = self.source.engine, self.card
        progress.step("Counting", engine.percent)
        features = card.features if card else ()
        names = _SUMS if self._has_squares else _SUMS[:3]
        query = self.counts(group).result("SELECT * FROM previous")
        rows = engine.rows(query.limit(MOST_FETCHED + 1, copy=False))
        exact = {}
        if len(rows) > MOST_FETCHED:
            ranked = engine.rows(ranking_query(self.counts(group)).limit(limits.GROUPS + 2, copy=False))
            exact = {(is_overall, _segment(segment)): (auc, ks) for is_overall, segment, auc, ks in ranked}
            _check_groups(len(exact) - 1)
            bounds = [*edges, *(band.lower for band in (card.bands if card else ()) if band.lower is not None)]
            bounds += [card.cutoff] if card and card.cutoff is not None else []
            score = nodes.column(self.source.spelled("score"))
            chance = probability(card.scorecard, score, engine.dialect) if card else cast(None, "DOUBLE")
            runs = max(min(_RUNS, MOST_FETCHED // len(exact)), 100)
            rows = engine.rows(runs_query(self.counts(group), runs, bounds, chance, names))
        unscored = {_segment(row[0]): row[3] for row in rows if row[1] is None}
        if unscored:
            message = f"{sum(unscored.values()):,.0f} rows have no score, and are left out."
            warn(message)
        rows = [row for row in rows if row[1] is not None]
        if not any(row[3] for row in rows):
            raise no_rows(self.source)
        table = np.array([(row[1], row[2] is not None, *row[3:]) for row in rows], dtype=float)
        unseen: Counter[str] = Counter()
        for marks, weight in (row[2:4] for row in rows if row[2] and row[3]):
            unseen.update({f.name: weight for f, mark in zip(features, marks, strict=True) if mark == "1"})
        if not np.isfinite(table[:, 0]).all():
            raise SqlscoreError("Some scores are infinite. Leave those rows out with --where.")
        members: dict[Segment, list[int]] = {}
        for place, row in enumerate(rows):
            members.setdefault(_segment(row[0]), []).append(place)
        _check_groups(len(members))
        return Counted(
            self._distribution(table, exact.get((1, None))),
            {
                segment: self._distribution(table[members[segment]], exact.get((0, segment)))
                for segment in sorted(members, key=lambda each: (each is None, each))
            },
            unscored,
            {name: count(weight) for name, weight in sorted(unseen.items(), key=lambda each: (-each[1], each[0]))},
        )

    def _distribution(self, table: Floats, exact: tuple[float | None, float | None] | None) -> Distribution:
        scores, is_referred, rows, goods, bads = table.T[:5]
        distinct, places = np.unique(scores, return_inverse=True)

        def summed(columns: Floats) -> Floats:
            return np.array([np.bincount(places, each) for each in columns], dtype=float)

        sums = summed(table.T[2:5])
        squares = summed(table.T[5:8]) if self._has_squares else sums
        found = Distribution.counted(distinct, sums, squares, summed(table.T[2:5] * is_referred))
        found = replace(found, records=float(table[:, 8 if self._has_squares else 2].sum()))
        if not (scale := self.card and self.card.scale):
            return replace(found, exact=exact)
        if exact is None:
            return replace(found, chances=np.array([scale.bad_probability(score) for score in found.scores.tolist()]))
        weights = np.maximum(goods + bads, 1e-9 * rows)
        pooled = Distribution.of(scores, weights * np.nan_to_num(table[:, -1]), weights)
        return replace(found, exact=exact, chances=pooled.goods / np.maximum(pooled.bads, 1e-300))

    def bins(self, group: Node | None = None, by_outcome: bool = False) -> dict[Segment, list[Cells]]:
        """Return, for each segment and feature, the rows in each bin. `by_outcome` makes 0 and 1 the segments."""
        if not (card := self.card):
            return {}
        progress.step("Counting bins", self.source.engine.percent)
        counting = (
            self if by_outcome or self.bad_weight != 1 else replace(self, roles=replace(self.roles, outcome=None))
        )
        ctes = bin_counts(card, counting.observed(group), self._has_squares, by_outcome)
        counts: dict[Segment, list[Floats]] = {}
        for raw, place, code, *sums in self.source.engine.rows(ctes.result("SELECT * FROM previous")):
            if (segment := _segment(raw)) not in counts:
                counts[segment] = [np.zeros((len(feature.bins) + 1, 2)) for feature in card.features]
            counts[segment][int(place)][int(code)] = sums
        return {
            segment: [Cells(round_sums(each[:-1, 0]), each[:-1, 1], float(each[IMPLAUSIBLE, 0])) for each in arrays]
            for segment, arrays in counts.items()
        }


def unseen_notice(unseen: Mapping[str, float]) -> str | None:
    if not unseen:
        return None
    named = listing(f"{name} ({plural(rows, 'row')})" for name, rows in unseen.items())
    return f"Some rows have unseen values, for which training gives no evidence, and a cutoff refers them: {named}."


@contextmanager
def open_scored(card: Any, source: Any, options: AnalysisOptions) -> Iterator[Scored]:
    """With a score column there is no card, and the source may come first."""
    check_names(options, AnalysisOptions.__annotations__)
    column = options.get("score_column")
    if source is None:
        card, source = None, card
    if (card is None) == (column is None):
        raise SqlscoreError("Give either a card and a source, or a source and --score-column.")
    if column is None and options.get("higher_is_riskier"):
        raise SqlscoreError("--higher-is-riskier goes with --score-column. On a card, higher is always safer.")
    loaded = None if column else as_card(card)
    reading: Any = {name: value for name, value in options.items() if name in SourceOptions.__annotations__}
    if loaded:
        reading["time_zone"] = zone_for(loaded, options.get("time_zone"))
    with open_source(source, reading) as rows:
        scored = scored_by(loaded or ScoreColumn(str(column), bool(options.get("higher_is_riskier"))), rows, options)
        yield scored.weighted_back(loaded, options.get("oversampled"))


def scored_by(scorer: CardLike | ScoreColumn, rows: Source, options: AnalysisOptions) -> Scored:
    card = None if isinstance(scorer, ScoreColumn) else as_card(scorer)
    return Scored(rows, card or scorer, roles_of(card, rows, options))  # type: ignore[arg-type]


def _segment(value: Any) -> Segment:
    if isinstance(value, datetime.date):
        return value.isoformat()
    return plain_number(value) if isinstance(value, float) else value


def _check_groups(groups: int) -> None:
    if groups > limits.GROUPS:
        raise SqlscoreError(f"That makes more than the limit of {limits.GROUPS:,} groups. Choose a coarser split.")
