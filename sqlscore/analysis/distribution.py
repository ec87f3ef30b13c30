"""Goods and bads by score, and the figures that follow from them exactly."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sqlscore.card.model import Band
from sqlscore.card.values import plain_number

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def steady(counts: ArrayLike) -> Floats:
    """Round sums of weights to 11 digits, beyond which they depend on the order of addition."""
    values = np.asarray(counts, dtype=float)
    scale = 10.0 ** (10 - np.floor(np.log10(np.where(values > 0, values, 1))).clip(-200, 10))
    return np.asarray(np.round(values * scale) / scale)


def count(weight: float) -> int | float:
    return plain_number(float(steady(weight)))


@dataclass(frozen=True)
class Distribution:
    """Distinct scores in rising order, so from the riskiest."""

    scores: Floats
    goods: Floats
    bads: Floats

    @classmethod
    def of(cls, scores: ArrayLike, goods: ArrayLike, bads: ArrayLike) -> "Distribution":
        distinct, places = np.unique(np.asarray(scores, dtype=float), return_inverse=True)
        return cls(distinct, *(steady(np.bincount(places, np.asarray(each, float))) for each in (goods, bads)))

    @property
    def auc(self) -> float:
        """The chance that a good row scores above a bad one, with ties as half."""
        bads_below = np.cumsum(self.bads) - self.bads / 2
        return float(self.goods @ bads_below / (self.goods.sum() * self.bads.sum()))

    @property
    def ks(self) -> float:
        return float(np.abs(np.cumsum(self.bads) / self.bads.sum() - np.cumsum(self.goods) / self.goods.sum()).max())

    def bands(self, number: int = 10) -> tuple[Band, ...]:
        """Cut bands of about equal size. Equal scores share a band, so there may be fewer than asked."""
        rows = self.goods + self.bads
        below = (np.cumsum(rows) - rows)[1:] / rows.sum()
        nearest = [np.abs(below - share).round(9).argmin() + 1 for share in np.arange(1, number) / number if len(below)]
        starts = np.unique([0, *nearest])
        goods, bads = np.add.reduceat(self.goods, starts), np.add.reduceat(self.bads, starts)
        return tuple(
            Band(plain_number(self.scores[start]) if start else None, count(good + bad), count(good), count(bad))
            for start, good, bad in zip(starts, goods, bads, strict=True)
        )
