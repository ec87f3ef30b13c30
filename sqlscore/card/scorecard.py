"""The points table: all that decides a score, its probability and its reasons."""

from sqlscore.card.definitions import Definition
from sqlscore.card.features import BinnedFeature, Feature, Points
from sqlscore.config.scale import Scale
from sqlscore.config.settings import ReasonBasis
from sqlscore.records import Record
from sqlscore.values import InputType, decimal_places, exact_sum


class Scorecard(Record, frozen=True, kw_only=True):
    """A score is `base_points` plus the points of one bin of each feature. Higher is safer."""

    scale: Scale | None
    """Without one, as in a card that was imported and not yet calibrated, the probability is NULL."""
    base_points: Points
    clamp: tuple[Points, Points] | None = None
    reason_basis: ReasonBasis = "best"
    time_zone: str = "UTC"
    """A timestamp with a zone is dated by the calendar of this one."""
    features: tuple[Feature, ...]
    definitions: dict[str, Definition] = {}
    """Those of the inputs that a dataset computed. A dataset that defines one differently is refused."""

    @property
    def is_points_table(self) -> bool:
        """Whether each bin has fixed points. Otherwise scores are continuous, and there are no reasons to give."""
        return all(isinstance(feature, BinnedFeature) for feature in self.features)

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
        return not self.decimals and self.is_points_table

    @property
    def score_range(self) -> tuple[float, float]:
        """The lowest and the highest score that any row can get."""
        ends = zip(*(feature.points_range for feature in self.features), strict=True)
        low, high = (self.clamped(exact_sum([self.base_points, *end])) for end in ends)
        return low, high

    def clamped(self, score: float) -> float:
        return min(max(score, self.clamp[0]), self.clamp[1]) if self.clamp else score
