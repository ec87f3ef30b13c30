"""The summary of the rows that a fit decides from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sqlscore.card.development import Dropped, RegressionSample
from sqlscore.card.roles import ColumnRoles
from sqlscore.card.scorecard import Scorecard
from sqlscore.config.settings import Settings
from sqlscore.fitting.counts import Totals
from sqlscore.fitting.fine_classes import FineClasses
from sqlscore.stats.distribution import Distribution, Floats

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
