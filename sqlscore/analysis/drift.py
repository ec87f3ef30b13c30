"""How the score's bands and the features' bins have filled, against a reference."""

from collections.abc import Iterator, Sequence

import numpy as np

from sqlscore.analysis.alerts import Alert, Thresholds, features_behind, shift_level
from sqlscore.analysis.results import Row
from sqlscore.card.features import Feature
from sqlscore.errors import listing
from sqlscore.stats.distribution import Cells, psi, ratio
from sqlscore.stats.tests import differs


def drift(feature: Feature, before: Cells, now: Cells) -> Row:
    """The `drift` query computes the same figures in SQL."""
    points = np.array([bin.points for bin in feature.bins])
    was, mean = (ratio(each.rows @ points, each.rows.sum()) for each in (before, now))
    return {
        "feature": feature.name,
        "psi": psi(before.rows, now.rows),
        "points_shift": None if was is None or mean is None else mean - was,
        **{
            f"{kind}_share": ratio(_split(feature, now, kind).rows[0], now.rows.sum()) for kind in ("missing", "unseen")
        },
    }


def _split(feature: Feature, cells: Cells, kind: str) -> Cells:
    """Return the rows that are missing, or unseen, and all the others."""
    chosen = np.array([bin.monitored_as == kind for bin in feature.bins])
    moved = (ratio(cells.implausible, cells.rows[~chosen].sum()) or 0) if kind == "unseen" else 0
    shares = np.array([chosen + moved * ~chosen, (1 - moved) * ~chosen])
    return Cells(shares @ cells.rows, shares @ cells.squares)


def shift_alerts(
    period: str | None, bands: tuple[Cells, Cells], features: Sequence[tuple[Feature, Cells, Cells]], limits: Thresholds
) -> Iterator[Alert]:
    """`bands` and each of `features` hold the reference's counts, and then the period's."""
    drifts, index = [drift(*each) for each in features], psi(*(each.rows for each in bands))
    if level := shift_level(index, differs(*bands), limits):
        behind = features_behind(drifts, limits)
        cause = f", moved most by {listing(behind, 5)}" if behind else ""
        yield Alert(period, level, "score_psi", f"The score's PSI is {index:.3f}{cause}.", behind)
    for (feature, before, now), row in zip(features, drifts, strict=True):
        if shift_level(row["psi"], True, limits) and (level := shift_level(row["psi"], differs(before, now), limits)):
            message = f"{feature.name} has a PSI of {row['psi']:.3f}, and {row['points_shift']:+.1f} points on average."
            yield Alert(period, level, "feature_psi", message, [feature.name])
        for kind, jump in (("missing", limits.missing_jump), ("unseen", limits.unseen_jump)):
            if (share := row[f"{kind}_share"] or 0) <= jump:
                continue
            earlier = _split(feature, before, kind)
            was = ratio(earlier.rows[0], before.rows.sum()) or 0
            if share - was > jump and differs(earlier, _split(feature, now, kind)):
                message = f"{feature.name} is {kind} in {share:.1%} of rows, up from {was:.1%}."
                yield Alert(period, "alert", kind, message, [feature.name])  # type: ignore[arg-type]


def unscored_alerts(period: str | None, before: Cells, now: Cells, limits: Thresholds) -> Iterator[Alert]:
    """Each holds the rows without a score, and those with one."""
    was, share = (ratio(each.rows[0], each.rows.sum()) or 0 for each in (before, now))
    if share - was > limits.missing_jump and differs(before, now):
        yield Alert(period, "alert", "missing", f"The score is missing in {share:.1%} of rows, up from {was:.1%}.")
