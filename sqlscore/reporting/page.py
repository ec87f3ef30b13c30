"""The report as one HTML file that needs nothing else."""

import base64
import datetime
import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from sqlscore.analysis.results import Row
from sqlscore.reporting import plots, summary, tables
from sqlscore.reporting.drawing import Chart, styled
from sqlscore.reporting.evidence import Evidence
from sqlscore.reporting.layout import Table, shown
from sqlscore.stats.distribution import ratio

_MOST_PERIODS = 36
_MOST_ALERTS = 200
_PERIODS_ACROSS = 12
_POINTS_PER_INCH = 72


def render(evidence: Evidence, title: str, sql: str, dialect: str) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sqlscore.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shown": shown, "svg": lambda chart: Markup(chart.svg()), "breakable": _breakable}
    folder = files("sqlscore.reporting") / "templates"
    style, script = ((folder / name).read_text(encoding="utf-8") for name in ("report.css", "slider.js"))
    with styled():
        performance, by_period = (
            [chart for plot in group if (chart := plot(evidence))] for group in (plots.PERFORMANCE, plots.BY_PERIOD)
        )
        trade_off = plots.trade_off(evidence)
    heat = _heat(evidence)
    page = environment.get_template("report.html").render(
        title=title,
        today=datetime.date.today(),
        version=version("sqlscore"),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        evidence=evidence,
        card=evidence.card,
        summary=summary,
        tables=tables,
        features=_features(evidence, heat),
        performance=performance,
        by_period=by_period,
        heat=_blocks(heat),
        periods_left_out=max(len(evidence.periods) - _MOST_PERIODS, 0),
        alerts=_latest(tables.alerts(evidence)),
        trade_off=trade_off,
        slider=trade_off and _slider(evidence, trade_off),
        sql=sql,
        dialect=dialect,
    )
    return page.encode(errors="replace")


def _breakable(name: str) -> Markup:
    """Let a long column name wrap after an underscore, not in the middle of a word."""
    return Markup("_<wbr>").join(name.split("_"))


def _heat(evidence: Evidence) -> list[Row]:
    """Return the latest periods, each with every feature's PSI and its shade."""
    limits = evidence.monitoring["thresholds"] if evidence.monitoring else {}

    def cell(value: float | None, period: Row) -> Row:
        if value is None or period["too_small"]:
            return {"psi": value, "shade": "unjudged"}
        levels = (limits["psi_warning"] / 2, limits["psi_warning"], limits["psi_alert"])
        return {"psi": value, "shade": f"heat{sum(value > level for level in levels)}"}

    empty = [{"psi": None}] * len(evidence.card.features)
    return [
        {"name": period["name"], "cells": [cell(each["psi"], period) for each in period["features"] or empty]}
        for period in evidence.periods[-_MOST_PERIODS:]
    ]


def _latest(alerts: Table) -> Table:
    if len(alerts.rows) <= _MOST_ALERTS:
        return alerts
    note = f"These are the latest {_MOST_ALERTS} of {len(alerts.rows):,}. The workbook has them all."
    return replace(alerts, rows=alerts.rows[-_MOST_ALERTS:], note=note)


def _blocks(periods: Sequence[Row]) -> list[Sequence[Row]]:
    """Split periods into blocks that fit a phone and a sheet of paper."""
    return [periods[start : start + _PERIODS_ACROSS] for start in range(0, len(periods), _PERIODS_ACROSS)]


def _features(evidence: Evidence, heat: Sequence[Row]) -> list[Row]:
    described = tables.features(evidence.card).rows
    found = []
    for index, about in enumerate(described):
        bins = tables.bin_rows(evidence, index)
        goods, bads = (sum(row[key] or 0 for row in bins) for key in ("goods", "bads"))
        longest = {key: max(row[key] or 0 for row in bins) or math.inf for key in ("share", "bad_rate")}
        stability = [{"name": period["name"], **period["cells"][index]} for period in heat]
        found.append(
            about | {"bins": bins, "longest": longest, "bad_rate": ratio(bads, goods + bads), "stability": stability}
        )
    return found


def _slider(evidence: Evidence, chart: Chart) -> dict[str, Any]:
    """Every figure is worked out and formatted here, so that the script has no arithmetic to get wrong."""
    table, (start, why) = tables.cutoffs(evidence), evidence.start
    stops = []
    for index, row in enumerate(table.rows):
        texts = {column.key: column.cell(row) for column in table.columns}
        groups = tables.groups(evidence, index)
        for number, group in enumerate(groups.rows):
            texts |= {f"{number}.{column.key}": column.cell(group) for column in groups.columns[1:]}
        stops.append(texts)
    axes = chart.axes[0]
    left, right = axes.get_xlim()
    scale = axes.get_position().width * chart.get_figwidth() * _POINTS_PER_INCH / (right - left)
    shifts = [round((row["cutoff"] - table.rows[start]["cutoff"]) * scale, 1) for row in table.rows]
    data = {"keys": [*stops[0]], "stops": [[*each.values()] for each in stops], "shifts": shifts}
    return {"table": table, "start": start, "why": why, "now": stops[start], "data": data}
