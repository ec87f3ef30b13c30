"""A feature: its bins, each a rule with its points and the training counts behind them."""

from typing import Annotated, Literal

from msgspec import Meta

from sqlscore import limits
from sqlscore.card.record import Record
from sqlscore.card.settings import Reason
from sqlscore.card.values import FeatureType, Value, printed

Count = Annotated[int, Meta(ge=0, le=2**53)] | Annotated[float, Meta(ge=0, le=1e150)]
Points = Annotated[int, Meta(ge=-limits.POINTS, le=limits.POINTS)]
BinKind = Literal["missing", "value", "range", "unseen"]
Trend = Literal["rising", "falling", "peak", "valley"]


class Bin(Record, frozen=True, kw_only=True):
    """A range holds `lower <= x < upper`, and is open-ended where a bound is None. Counts are weighted."""

    kind: BinKind
    lower: int | float | None = None
    upper: int | float | None = None
    values: tuple[Value, ...] = ()
    points: Points
    rows: Count
    goods: Count
    bads: Count
    woe: float
    seen: bool = True
    """False for a fallback that no training row needed. Rows that land here are counted and reported."""
    reason: Reason | None = None

    @property
    def bad_rate(self) -> float | None:
        return self.bads / self.rows if self.rows else None

    @property
    def label(self) -> str:
        """The rule in words. It is for people, and is never parsed."""
        if self.kind == "range":
            lower = "(-inf" if self.lower is None else f"[{printed(self.lower)}"
            return f"{lower}, {'inf' if self.upper is None else printed(self.upper)})"
        return " | ".join(map(printed, self.values)) if self.kind == "value" else f"({self.kind})"


class Estimate(Record, frozen=True):
    """A coefficient of the regression on bad."""

    value: float
    standard_error: float
    p_value: float


class NumberStyle(Record, frozen=True):
    """How the training file wrote this column, which settles a lone `1.234` at scoring time."""

    decimal: Literal[".", ","]
    separator: str
    thousands: bool = False


class Feature(Record, frozen=True, kw_only=True):
    name: str
    type: FeatureType
    exact: bool = False
    style: NumberStyle | None = None
    trend: Trend | None = None
    iv: float | None = None
    coefficient: Estimate | None = None
    reason: Reason | None = None
    bins: tuple[Bin, ...]

    def of_kind(self, kind: BinKind) -> list[Bin]:
        return [bin for bin in self.bins if bin.kind == kind]

    @property
    def values(self) -> list[Value]:
        return [value for bin in self.bins for value in bin.values]

    @property
    def mean_points(self) -> float:
        """The average points of the training rows."""
        rows = sum(bin.rows for bin in self.bins)
        return sum(bin.rows * bin.points for bin in self.bins) / rows if rows else 0.0

    def reason_of(self, bin: Bin) -> Reason:
        return bin.reason or self.reason or Reason(self.name)
