"""The card: plain data that decides every score."""

import hashlib
from typing import Any

import msgspec

from sqlscore.card.features import Bin, Count, Estimate, Feature, Formula, Points
from sqlscore.card.record import Record
from sqlscore.card.scale import Scale
from sqlscore.card.settings import ReasonBasis, Settings
from sqlscore.card.values import FeatureType, InputType, Value, Window, decimal_places, exact_sum
from sqlscore.output import StrPath

FORMAT_VERSION = 2
PSI_FLOOR = 0.0001
"""No share in a PSI is less than this, so that an empty bin gives a finite figure."""


class Target(Record, frozen=True):
    """Which values of a column mean bad, good and neither. Any other value, unless it is missing, is an error."""

    column: str
    type: FeatureType
    bad: tuple[Value, ...]
    good: tuple[Value, ...]
    indeterminate: tuple[Value, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [self.column]


class Conditions(Record, frozen=True):
    """A row is bad if it meets `bad`, and otherwise good if it meets `good`. Any other row is indeterminate."""

    bad: Formula
    good: Formula
    known: dict[str, tuple[str, ...]] = {}
    """The values that the fit met in each text column of the conditions. Any other is an error."""

    @property
    def columns(self) -> list[str]:
        return list(self.bad.inputs | self.good.inputs)


class Band(Record, frozen=True):
    """The scores from `lower` up to the next band. The first band has no lower bound."""

    lower: int | float | None
    rows: Count
    goods: Count
    bads: Count


class Baseline(Record, frozen=True):
    """The rows in each band and in each feature's bins that PSI compares with, in place of the training counts."""

    bands: tuple[Count, ...]
    bins: dict[str, tuple[Count, ...]]
    effective_rows: Count


class Sample(Record, frozen=True):
    """How the card did on some rows. `records` is their number as stored, and `rows` the sum of their weights."""

    records: int
    rows: Count
    goods: Count
    bads: Count
    effective_rows: Count
    auc: float | None
    auc_error: float | None
    ks: float | None
    ks_error: float | None


class RegressionSample(Record, frozen=True):
    """The regression saw this weighted sample of the training rows. All counts still come from every row."""

    rows: int
    share_of_goods: float
    share_of_bads: float


class Training(Sample, frozen=True):
    left_out: dict[str, int] = {}
    regression_sample: RegressionSample | None = None


class HeldOut(Sample, frozen=True):
    """Rows that no bin or coefficient saw. `psi` compares their scores with the training rows'."""

    name: str
    psi: float | None


class Dropped(Record, frozen=True):
    name: str
    rule: str
    reason: str


class Card(Record, frozen=True, kw_only=True):
    """A score is `base_points` plus the points of one bin of each feature. Higher is safer."""

    format_version: int
    scale: Scale | None
    """Without one, as in a card that was imported and not yet calibrated, the probability is NULL."""
    base_points: Points
    clamp: tuple[Points, Points] | None = None
    cutoff: Points | None = None
    features: tuple[Feature, ...]
    reason_basis: ReasonBasis = "best"
    target: Target | None = None
    conditions: Conditions | None = None
    weight: str | None = None
    frequency_weights: bool = False
    date: str | None = None
    key: str | None = None
    outcome_window: Window | None = None
    time_zone: str = "UTC"
    """A timestamp with a zone is dated by the calendar of this one."""
    protected: tuple[str, ...] = ()
    """Columns that are never fitted, only reported on."""
    intercept: Estimate | None = None
    training: Training | None = None
    held_out: tuple[HeldOut, ...] = ()
    """The last of these is what monitoring expects of the card."""
    bands: tuple[Band, ...] = ()
    baseline: Baseline | None = None
    dropped: tuple[Dropped, ...] = ()
    warnings: tuple[str, ...] = ()
    settings: Settings | None = None

    @property
    def outcome(self) -> Target | Conditions | None:
        return self.target or self.conditions

    @property
    def inputs(self) -> list[str]:
        """The columns that scoring reads."""
        return list(self.input_types)

    @property
    def input_types(self) -> dict[str, InputType]:
        return {name: type for feature in self.features for name, type in feature.inputs.items()}

    @property
    def decimals(self) -> int:
        """The most decimal places that any points have."""
        points = {bin.points for feature in self.features for bin in feature.bins}
        return max(map(decimal_places, {self.base_points, *points, *(self.clamp or ())}))

    @property
    def has_whole_scores(self) -> bool:
        return not self.decimals and not any(feature.line for feature in self.features)

    @property
    def score_range(self) -> tuple[float, float]:
        """The lowest and the highest score that any row can get."""
        ends = zip(*(feature.points_range for feature in self.features), strict=True)
        low, high = (self.clamped(exact_sum([self.base_points, *end])) for end in ends)
        return low, high

    def clamped(self, score: float) -> float:
        return min(max(score, self.clamp[0]), self.clamp[1]) if self.clamp else score

    @property
    def reference(self) -> Baseline:
        """What PSI compares with: a baseline that was set, or else the training counts."""
        bands = tuple(band.rows for band in self.bands)
        bins = {feature.name: tuple(bin.rows for bin in feature.bins) for feature in self.features}
        return self.baseline or Baseline(bands, bins, self.training.effective_rows if self.training else sum(bands))

    @property
    def expected(self) -> Sample | None:
        """The figures that monitoring compares with: held-out ones if there are any, since training ones flatter."""
        return next((sample for sample in reversed(self.held_out) if sample.auc is not None), self.training)

    @property
    def fingerprint(self) -> str:
        """Identifies all that can change a row's score, probability, reasons or decision, and nothing else."""
        features = [
            [
                *(feature.name, feature.type, feature.exact, feature.line, feature.reason, feature.reason_baseline),
                feature.formula and (feature.formula.sql, sorted(feature.formula.inputs.items())),
                round(feature.mean_points, 4) if self.reason_basis == "average" else None,
                [(bin.kind, _rule(bin), bin.values, bin.points, bin.seen, bin.reason) for bin in feature.bins],
                *([feature.plausible] if feature.plausible else []),
                *self._formula_context(feature.formula),
            ]
            for feature in self.features
        ]
        scale = self.scale and (self.scale.base_score, self.scale.odds, self.scale.pdo)
        content = _as_floats(msgspec.to_builtins([scale, self.base_points, self.clamp, self.cutoff, features]))
        return hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:12]

    def _formula_context(self, formula: Formula | None) -> list[str]:
        types = formula.inputs.values() if formula else ()
        folded = ["folded"] if formula and "text" in types and not formula.exact else []
        return folded + ([self.time_zone] if "date" in types and self.time_zone != "UTC" else [])

    def save(self, path: StrPath) -> None:
        from sqlscore.card.storage import save

        save(self, path)

    def __repr__(self) -> str:
        return f"<Card {self.fingerprint}: {len(self.features)} features, scores {self.score_range}>"

    def _repr_html_(self) -> str:
        from sqlscore.card.table import to_html

        return to_html(self)


def _rule(bin: Bin) -> str:
    return "(unseen)" if bin.kind == "unseen" else bin.label


def _as_floats(content: Any) -> Any:
    """Make 20 and 20.0 hash alike."""
    if isinstance(content, list | tuple):
        return [_as_floats(item) for item in content]
    return float(content) if type(content) is int else content
