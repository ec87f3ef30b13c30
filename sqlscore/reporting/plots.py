"""The charts of the score. Each returns None when the counts cannot support it."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes

from sqlscore.analysis.results import Row
from sqlscore.reporting.drawing import BLUE, GREY, INK, ORANGE, Chart, legend, new_chart, percents
from sqlscore.reporting.evidence import Evidence
from sqlscore.reporting.stops import even_scores
from sqlscore.stats.distribution import Distribution, Floats

_BAND_AXIS = "Score band (1 is the riskiest)"
_BY_BANDS = "Drawn through the edges of the training bands."
_BARS = 40


def _values(rows: Sequence[Row], key: str) -> Floats:
    return np.array([row.get(key) for row in rows], dtype=float)


def _below(scores: Distribution, edges: Sequence[float]) -> Floats:
    """Return the shares of rows, goods and bads that score under each edge."""
    whole = np.array(scores.at_or_above(-math.inf))
    return np.asarray((whole - [scores.at_or_above(edge) for edge in edges]) / np.where(whole, whole, 1)).T


def _ranking(evidence: Evidence) -> tuple[list[float], Floats, Floats, Row] | None:
    """Return scores, the shares of goods and of bads under them, and the figures to print beside the curves."""
    scores, training = evidence.judged, evidence.card.training
    if not (scores and scores.has_both):
        return None
    if evidence.has_outcomes:
        edges, figures = even_scores(evidence.card, scores), scores.figures()
    else:
        edges = [*scores.scores.tolist(), max(evidence.card.score_range[1], scores.scores[-1]) + 1e-9]
        figures = {"auc": training and training.auc, "ks": training and training.ks}
    _, goods, bads = _below(scores, edges)
    return edges, goods, bads, figures


def roc(evidence: Evidence) -> Chart | None:
    if not (ranking := _ranking(evidence)):
        return None
    _, goods, bads, figures = ranking
    note = "The nearer the top left corner, the better the ranking." if evidence.has_outcomes else _BY_BANDS
    chart, axes = new_chart("ROC curve", "Goods declined", "Bads declined", note)
    label = "Card" if figures["auc"] is None else f"Card, AUC {figures['auc']:.3f}"
    axes.plot(goods, bads, color=BLUE, label=label, clip_on=False)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="Chance")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    percents(axes.xaxis, axes.yaxis)
    legend(axes)
    return chart


def ks(evidence: Evidence) -> Chart | None:
    if not (ranking := _ranking(evidence)):
        return None
    edges, goods, bads, figures = ranking
    note = "KS is the widest gap between the two curves." if evidence.has_outcomes else _BY_BANDS
    chart, axes = new_chart("Kolmogorov–Smirnov", "Score", "Share scoring lower", note)
    axes.plot(edges, goods, color=BLUE, label="Goods", clip_on=False)
    axes.plot(edges, bads, color=ORANGE, linestyle="--", label="Bads", clip_on=False)
    widest = int(np.abs(bads - goods).argmax())
    label = "Widest gap" if figures["ks"] is None else f"KS {figures['ks']:.3f}"
    axes.plot([edges[widest]] * 2, [goods[widest], bads[widest]], color=INK, linewidth=1.2, marker="_", label=label)
    axes.set_ylim(0, 1)
    percents(axes.yaxis)
    legend(axes)
    return chart


def distribution(evidence: Evidence) -> Chart | None:
    if not (scores := evidence.scores):
        return None
    if evidence.counted:
        edges = even_scores(evidence.card, scores, _BARS)
        shares = np.diff(_below(scores, edges))
        axis, note = "Score", f"In steps of {edges[1] - edges[0]:.6g} points."
    else:
        edges = [index + 0.5 for index in range(len(scores.scores) + 1)]
        shares = np.array([each / (each.sum() or 1) for each in (scores.rows, scores.goods, scores.bads)])
        axis, note = _BAND_AXIS, "The training rows, by band."
    is_split = scores.bad_rate is not None
    note += " Each group totals 100%." * is_split
    chart, axes = new_chart("Score distribution", axis, "Share of group" if is_split else "Share of rows", note)
    series = [(1, "Goods", BLUE, "-"), (2, "Bads", ORANGE, "--")] if is_split else [(0, "All rows", BLUE, "-")]
    x = np.repeat(edges, 2)
    for index, label, colour, dashes in series:
        y = np.array([0, *np.repeat(shares[index], 2), 0])
        axes.fill(x, y, color=colour, alpha=0.16, linewidth=0)
        axes.plot(x, y, color=colour, linestyle=dashes, linewidth=1.4, label=label)
    if not evidence.counted:
        _label_ticks(axes, [str(index) for index in range(1, len(edges))], 12, first=1)
    axes.set_ylim(0)
    percents(axes.yaxis)
    legend(axes)
    return chart


def _label_ticks(axes: Axes, labels: Sequence[str], most: int, first: int = 0) -> None:
    stride = math.ceil(len(labels) / most)
    axes.set_xticks(range(first, first + len(labels), stride), labels[::stride])
    margin = max(0.6, len(labels) * 0.06)
    axes.set_xlim(first - margin, first + len(labels) - 1 + margin)


def _band_chart(evidence: Evidence, title: str, y: str, note: str) -> tuple[Chart, Axes, list[Row]]:
    assert evidence.evaluation
    chart, axes = new_chart(title, _BAND_AXIS, y, note)
    rows = evidence.evaluation["bands"]
    _label_ticks(axes, [str(row["band"]) for row in rows], 12, first=1)
    return chart, axes, rows


def _errors(rows: Sequence[Row]) -> Floats:
    rates = _values(rows, "bad_rate")
    return np.abs([_values(rows, "bad_rate_low") - rates, _values(rows, "bad_rate_high") - rates])


def bad_rates(evidence: Evidence) -> Chart | None:
    if not evidence.evaluation:
        return None
    chart, axes, rows = _band_chart(
        evidence, "Bad rate by band", "Bad rate", "It should fall from each band to the next."
    )
    bands, rates = _values(rows, "band"), _values(rows, "bad_rate")
    axes.bar(bands, np.nan_to_num(rates), color=ORANGE, alpha=0.75, width=0.7, label="Bad rate")
    axes.errorbar(bands, rates, _errors(rows), fmt="none", color=INK, linewidth=1, capsize=2.5, label="95% interval")
    axes.set_ylim(0)
    percents(axes.yaxis)
    legend(axes)
    return chart


def lift(evidence: Evidence) -> Chart | None:
    if not (evidence.evaluation and evidence.evaluation["bads"]):
        return None
    chart, axes, rows = _band_chart(evidence, "Lift", "Lift", "A band's bad rate as a multiple of the overall rate.")
    bands, bads = _values(rows, "band"), _values(rows, "bads")
    known = np.cumsum(_values(rows, "goods") + bads)
    so_far = np.cumsum(bads) / np.where(known, known, np.nan) / evidence.evaluation["bad_rate"]
    axes.bar(bands, np.nan_to_num(_values(rows, "lift")), color=BLUE, alpha=0.6, width=0.7, label="Band")
    axes.plot(bands, so_far, color=INK, marker="o", linewidth=1.2, label="Cumulative")
    axes.axhline(1, color=GREY, linestyle=":", label="Overall")
    legend(axes)
    return chart


def calibration(evidence: Evidence) -> Chart | None:
    bands = evidence.evaluation["bands"] if evidence.evaluation else []
    if not (rows := [row for row in bands if None not in (row["expected_bad_rate"], row["bad_rate"])]):
        return None
    note = "Above the line, a band is riskier than its scores say."
    chart, axes = new_chart("Expected against observed", "Expected bad rate", "Observed bad rate", note)
    expected, observed = _values(rows, "expected_bad_rate"), _values(rows, "bad_rate")
    top = min(1.06 * max(expected.max(), _values(rows, "bad_rate_high").max()), 1.02)
    axes.plot([0, top], [0, top], color=GREY, linestyle=":", label="As expected")
    axes.errorbar(expected, observed, _errors(rows), fmt="o", color=BLUE, linewidth=1, label="Band, 95% interval")
    axes.set(xlim=(0, top), ylim=(0, top))
    percents(axes.xaxis, axes.yaxis)
    legend(axes)
    return chart


def over_time(evidence: Evidence, rows: Sequence[Row], key: str, name: str, title: str) -> tuple[Chart, Axes] | None:
    """Plot one figure by period, hollow where the period is too small to judge."""
    rows = [row for row in rows if row["period"]]
    values = _values(rows, key)
    if np.isnan(values).all():
        return None
    is_small = np.array([row["too_small"] or (key == "ks" and row["too_few_outcomes"]) for row in rows])
    note = "Hollow points rest on too few rows to judge alone." * bool((is_small & ~np.isnan(values)).any())
    chart, axes = new_chart(title, evidence.roles.period.capitalize(), name, note)
    colour, size = ORANGE if key == "bad_rate" else BLUE, 4.5 if len(rows) <= 40 else 2
    axes.plot(values, color=colour, marker="o", markersize=size, label=name)
    axes.plot(np.where(is_small, values, np.nan), "o", color=colour, markersize=size, markerfacecolor="white")
    _label_ticks(axes, [row["name"] for row in rows], 4 if len(rows[0]["name"]) < 10 else 3)
    return chart, axes


def finish(drawn: tuple[Chart, Axes] | None, *levels: tuple[str, float | None]) -> Chart | None:
    """Add the levels that a series is compared with, and start its axis at zero."""
    if not drawn:
        return None
    chart, axes = drawn
    for (name, level), dashes in zip(levels, (":", "--"), strict=False):
        if level is not None:
            axes.axhline(level, color=GREY, linestyle=dashes, linewidth=1.3, label=name)
    top = max(np.nanmax([0, *np.asarray(line.get_ydata(), dtype=float)]) for line in axes.lines)
    axes.set_ylim(0, 1.12 * top or 1)
    legend(axes)
    return chart


def psi_levels(evidence: Evidence) -> list[tuple[str, float]]:
    limits = evidence.monitoring["thresholds"] if evidence.monitoring else {}
    return [
        (f"{level.capitalize()} {limits[key]:g}", limits[key])
        for level in ("warning", "alert")
        if (key := f"psi_{level}") in limits
    ]


def psi_by_period(evidence: Evidence) -> Chart | None:
    return finish(over_time(evidence, evidence.periods, "psi", "PSI", "Score PSI by period"), *psi_levels(evidence))


def ks_by_period(evidence: Evidence) -> Chart | None:
    expected = evidence.monitoring["baseline_ks"] if evidence.monitoring else None
    drawn = over_time(evidence, evidence.periods, "ks", "KS", "KS by period")
    return finish(drawn, (f"Baseline {expected or 0:.3f}", expected))


def bad_rate_by_period(evidence: Evidence) -> Chart | None:
    if drawn := over_time(evidence, evidence.periods, "bad_rate", "Bad rate", "Bad rate by period"):
        percents(drawn[1].yaxis)
    overall = evidence.scores.bad_rate if evidence.scores else None
    return finish(drawn, (f"Overall {overall or 0:.2%}", overall))


def trade_off(evidence: Evidence) -> Chart | None:
    if not (rows := evidence.cutoffs):
        return None
    chart, axes = new_chart("What each cutoff does", "Cutoff", "Share")
    cutoffs = _values(rows, "cutoff")
    series = ("approval_rate", "Approved", BLUE, "-"), ("bads_declined", "Bads declined", ORANGE, "--")
    for key, label, colour, dashes in series:
        if rows[0][key] is not None:
            axes.plot(cutoffs, _values(rows, key), color=colour, linestyle=dashes, label=label, clip_on=False)
    axes.axvline(cutoffs[evidence.start[0]], color=INK, linewidth=1.2, gid="cutoff-line")
    axes.plot([], [], color=INK, linewidth=1.2, label="Cutoff")
    axes.set_ylim(0, 1)
    percents(axes.yaxis)
    legend(axes)
    return chart


Plot = Callable[[Evidence], Chart | None]
PERFORMANCE: tuple[Plot, ...] = (roc, ks, distribution, bad_rates, lift, calibration)
BY_PERIOD: tuple[Plot, ...] = (psi_by_period, ks_by_period, bad_rate_by_period)
