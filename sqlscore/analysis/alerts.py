"""When a period's figures deserve a warning or an alert. Nothing that sampling error explains raises either."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from sqlscore.analysis.distribution import Distribution, Floats
from sqlscore.analysis.results import Result, Row
from sqlscore.errors import SqlscoreError, listing

_Z_DROP = 3.09
"""One-sided p = 0.001, since a monitor makes several tests in every period."""
_Z_SHIFT = 3.72
"""p = 0.0001, since it also tests every feature."""


@dataclass(frozen=True)
class Thresholds(Result):
    psi_alert: float = 0.2
    psi_warning: float = 0.1
    auc_drop: float = 0.05
    """As a share of the expected AUC."""
    ks_drop: float = 0.2
    """As a share of the expected KS."""
    ks_gap: float = 0.1
    """Between a period's KS and the overall KS."""
    missing_jump: float = 0.05
    """In the share of all rows."""
    unseen_jump: float = 0.02
    min_rows: float = 100
    min_outcomes: float = 20
    """Goods and bads, each, for AUC and KS to be judged."""

    def __post_init__(self) -> None:
        for each in fields(self):
            if not 0 <= getattr(self, each.name) < math.inf:
                raise SqlscoreError(f"The threshold {each.name} must be a number of 0 or more.")


@dataclass(frozen=True)
class Alert(Result):
    period: str | None
    level: Literal["alert", "warning"]
    kind: Literal["score_psi", "feature_psi", "missing", "unseen", "auc", "ks", "ks_gap", "bad_rate"]
    message: str
    features: Sequence[str] = ()


@dataclass(frozen=True)
class Expectation:
    """The ranking power that a period is compared with."""

    origin: str
    auc: float | None
    auc_error: float | None
    ks: float | None
    ks_error: float | None
    is_training: bool = False


def differs(before: Floats, before_rows: float, now: Floats, now_rows: float) -> bool:
    """Return whether two samples of these effective sizes differ by more than chance, by the G-test."""
    if not (before.sum() and now.sum()):
        return False
    observed = np.array([before / before.sum() * before_rows, now / now.sum() * now_rows])
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    filled = observed > 0
    statistic = 2 * float(observed[filled] @ np.log(observed[filled] / expected[filled]))
    freedom = max(int(filled.any(axis=0).sum()) - 1, 1)
    # Wilson and Hilferty's quantile of chi-square, which spares loading SciPy.
    return statistic > freedom * (1 - 2 / (9 * freedom) + _Z_SHIFT * math.sqrt(2 / (9 * freedom))) ** 3


def shift_level(value: float | None, is_real: bool, limits: Thresholds) -> Literal["alert", "warning"] | None:
    if value is None or not is_real:
        return None
    return "alert" if value > limits.psi_alert else "warning" if value > limits.psi_warning else None


def features_behind(features: Sequence[Row], limits: Thresholds) -> list[str]:
    """Return the features that drifted or moved the mean score most, from the greatest move."""
    moved = sorted((each for each in features if each["psi"]), key=lambda each: -abs(each["points_shift"]))
    most = abs(moved[0]["points_shift"]) if moved else 0
    return [f["feature"] for f in moved if f["psi"] > limits.psi_warning or abs(f["points_shift"]) >= most / 2]


def ranking_alerts(
    period: str | None,
    scores: Distribution,
    expectation: Expectation | None,
    overall_ks: float | None,
    drifted: Sequence[str],
    limits: Thresholds,
) -> Iterator[Alert]:
    for kind, share in (("auc", limits.auc_drop), ("ks", limits.ks_drop)):
        now, before = getattr(scores, kind), getattr(expectation, kind, None)
        if expectation is None or not before:
            continue
        error = math.hypot(getattr(scores, f"{kind}_error"), getattr(expectation, f"{kind}_error") or 0)
        if before - now > max(share * before, _Z_DROP * error):
            message = f"{kind.upper()} is {now:.3f}, down {1 - now / before:.0%} from {before:.3f} {expectation.origin}"
            message += f"; {listing(drifted, 5)} drifted." if drifted else "."
            yield Alert(period, "warning" if expectation.is_training else "alert", kind, message, drifted)  # type: ignore[arg-type]
    if scores.ks is not None and overall_ks is not None:
        gap = scores.ks - overall_ks
        if abs(gap) > max(limits.ks_gap, (_Z_DROP if gap < 0 else _Z_SHIFT + 1) * (scores.ks_error or 0)):
            # A small sample's KS runs high, and a period that ranks better than the rest is no emergency.
            message = f"KS is {scores.ks:.3f}, far {'below' if gap < 0 else 'above'} the overall {overall_ks:.3f}."
            yield Alert(period, "alert" if gap < 0 else "warning", "ks_gap", message, drifted)


def collapse(periods: Sequence[tuple[str, Distribution]]) -> Alert | None:
    """Point out the latest periods if each has under half the bad rate of those before them."""
    known = [
        (period, np.array([each.goods.sum(), each.bads.sum()]), each)
        for period, each in periods
        if each.bad_rate is not None
    ]
    for start in range(1, len(known)):
        before, after = (np.sum([counts for _, counts, _ in part], axis=0) for part in (known[:start], known[start:]))
        rate = before[1] / before.sum()
        sizes = [sum(sum(each.effective_outcomes) for *_, each in part) for part in (known[:start], known[start:])]
        if all((each.bad_rate or 0) < rate / 2 for *_, each in known[start:]) and differs(
            before, sizes[0], after, sizes[1]
        ):
            message = (
                f"The bad rate collapses from {rate:.1%} to {after[1] / after.sum():.1%} from {known[start][0]} on. "
                "These loans may be too young to have gone bad: set --outcome-window."
            )
            return Alert(known[start][0], "warning", "bad_rate", message)
    return None
