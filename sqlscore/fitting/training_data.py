"""The summary of the rows that a fit decides from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from sqlscore.card.development import Dropped, RegressionSample
from sqlscore.card.features import Feature
from sqlscore.card.roles import ColumnRoles
from sqlscore.card.scorecard import Scorecard
from sqlscore.config.settings import Settings
from sqlscore.fitting.counts import Totals
from sqlscore.fitting.fine_classes import FineClasses
from sqlscore.stats.distribution import Distribution, Floats

T = TypeVar("T")
TRAINING, VALIDATION, OUT_OF_TIME = "training", "validation", "out-of-time"


@dataclass(frozen=True)
class Rows:
    """Each row as its fine class in every column, in a byte or two."""

    classes: dict[str, NDArray[np.uint8 | np.uint16]]
    bad: NDArray[np.uint8]
    weight: Floats | None
    month: NDArray[np.int32] | None = None
    """Twelve times the year plus the month, from 1. It is 0 for a row with no date."""
    chance: Floats | None = None
    """Where these are a draw from too many rows, each one's chance of being drawn. Its weight makes up for that."""
    draw: RegressionSample | None = None
    _kept: dict[tuple[str, str], tuple[object, object, Any]] = field(default_factory=dict, compare=False, repr=False)

    def kept(self, what: str, name: str, key: object, compute: Callable[[], T]) -> T:
        """Return what was last computed from a column's classes, if they and the key are still the same."""
        classes, known, _ = self._kept.get((what, name), (None, None, None))
        if classes is not self.classes[name] or known != key:
            self._kept[what, name] = self.classes[name], key, compute()
        return cast(T, self._kept[what, name][2])

    def binned(self, classes: FineClasses, feature: Feature) -> NDArray[np.uint8]:
        """Return the index of each row's bin."""
        bins, fine = classes.bins_of(feature), self.classes[feature.name]
        return self.kept("bins", feature.name, bins.tobytes(), lambda: bins.take(fine, mode="wrap"))


@dataclass(frozen=True)
class TrainingData:
    description: str
    settings: Settings
    roles: ColumnRoles
    totals: Totals
    left_out: dict[str, int]
    """The rows that belong to no sample, by cause."""
    columns: dict[str, FineClasses]
    ruled_out: list[Dropped]
    """The columns whose name, type or values show that they are no features."""
    order: list[str]
    """The source's columns, then the derived features."""
    records: dict[str, int]
    """The number of rows in each sample."""
    rows: dict[str, Rows]
    """By sample. One of more than `regression_rows` is absent or, if it is the training sample, drawn from."""
    rejects: Rows | None
    scan: Callable[[Scorecard, str], Distribution]
    """Counts a finished scorecard's scores in the engine, for a sample whose rows are not all here."""
