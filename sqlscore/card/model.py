"""The card: plain data that decides every score."""

import hashlib

import msgspec

from sqlscore.card.features import Count, Estimate, Feature, Points
from sqlscore.card.record import Record
from sqlscore.card.scale import Scale
from sqlscore.card.settings import ReasonBasis, Settings
from sqlscore.card.values import FeatureType, Value
from sqlscore.output import StrPath

FORMAT_VERSION = 1


class Target(Record, frozen=True):
    """Which values of a column mean bad and which mean good. Any other value means neither."""

    column: str
    type: FeatureType
    bad: tuple[Value, ...]
    good: tuple[Value, ...]


class Band(Record, frozen=True):
    """The scores from `lower` up to the next band. The first band has no lower bound."""

    lower: int | float | None
    rows: Count
    goods: Count
    bads: Count


class RegressionSample(Record, frozen=True):
    """The regression saw this weighted sample of the training rows. All counts still come from every row."""

    rows: int
    share_of_goods: float
    share_of_bads: float


class Training(Record, frozen=True):
    """`records` is the number of rows as stored, and `rows` the sum of their weights."""

    records: int
    rows: Count
    goods: Count
    bads: Count
    effective_rows: Count
    auc: float
    ks: float
    left_out: dict[str, int] = {}
    regression_sample: RegressionSample | None = None


class Dropped(Record, frozen=True):
    name: str
    rule: str
    reason: str


class Card(Record, frozen=True, kw_only=True):
    """A score is `base_points` plus the points of one bin of each feature. Higher is safer."""

    format_version: int
    scale: Scale
    base_points: Points
    features: tuple[Feature, ...]
    reason_basis: ReasonBasis = "best"
    target: Target | None = None
    weight: str | None = None
    date: str | None = None
    key: str | None = None
    intercept: Estimate | None = None
    training: Training | None = None
    bands: tuple[Band, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    warnings: tuple[str, ...] = ()
    settings: Settings | None = None

    @property
    def score_range(self) -> tuple[int, int]:
        """The lowest and the highest score that any row can get."""
        points = [[bin.points for bin in feature.bins] for feature in self.features]
        return self.base_points + sum(map(min, points)), self.base_points + sum(map(max, points))

    @property
    def fingerprint(self) -> str:
        """Identifies all that can change a row's score, probability or reasons, and nothing else."""
        features = [
            (
                feature.name,
                feature.type,
                feature.exact,
                feature.reason,
                round(feature.mean_points, 4) if self.reason_basis == "average" else None,
                [(bin.kind, bin.label, bin.values, bin.points, bin.seen, bin.reason) for bin in feature.bins],
            )
            for feature in self.features
        ]
        scale = [float(part) for part in (self.scale.base_score, self.scale.odds, self.scale.pdo)]
        return hashlib.sha256(msgspec.json.encode([scale, self.base_points, features])).hexdigest()[:12]

    def save(self, path: StrPath) -> None:
        from sqlscore.card.storage import save

        save(self, path)

    def __repr__(self) -> str:
        return f"<Card {self.fingerprint}: {len(self.features)} features, scores {self.score_range}>"

    def _repr_html_(self) -> str:
        from sqlscore.card.table import to_html

        return to_html(self)
