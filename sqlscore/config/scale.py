"""The meaning of a score as odds."""

import math
from typing import Annotated

import msgspec
from msgspec import Meta

from sqlscore.errors import SqlscoreError, listing
from sqlscore.records import Record, converted


class Scale(Record, frozen=True):
    """`base_score` stands for good odds of `odds` to 1, and every `pdo` points more double them."""

    base_score: Annotated[float, Meta(ge=-1e6, le=1e6)]
    odds: Annotated[float, Meta(ge=1e-9, le=1e9)]
    pdo: Annotated[float, Meta(ge=1e-3, le=1e4)]
    range: tuple[int, int] | None = None

    DESCRIPTIVE = ("range",)

    @property
    def factor(self) -> float:
        return self.pdo / math.log(2)

    @property
    def offset(self) -> float:
        return self.base_score - self.factor * math.log(self.odds)

    @property
    def meaning(self) -> str:
        return f"{self.base_score:g} means good odds of {self.odds:g}:1, which double every {self.pdo:g} points."

    def means_the_same_as(self, other: "Scale") -> bool:
        return (self.base_score, self.odds, self.pdo) == (other.base_score, other.odds, other.pdo)

    def bad_probability(self, score: float) -> float:
        return 1 / (1 + math.exp(min((score - self.offset) / self.factor, 700)))

    def score(self, good_odds: float) -> float:
        return self.offset + self.factor * math.log(good_odds)


PRESETS = {
    "bank": Scale(600.0, 50.0, 20.0, (300, 850)),
    "consumer": Scale(500.0, 20.0, 15.0, (200, 800)),
    "card": Scale(650.0, 30.0, 25.0, (400, 900)),
}


def make_scale(scale: str | Scale) -> Scale:
    """Accept a scale, a preset's name, or a base score, odds and PDO as in `600,50,20`."""
    if isinstance(scale, Scale):
        return converted(msgspec.to_builtins(scale), Scale, "The scale is wrong")
    if scale in PRESETS:
        return PRESETS[scale]
    try:
        base_score, odds, pdo = map(float, scale.split(","))
    except ValueError:
        raise SqlscoreError(f"The scale {scale!r} is none of {listing(PRESETS)}, nor like 600,50,20.") from None
    return make_scale(Scale(base_score, odds, pdo))
