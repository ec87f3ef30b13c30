"""What `screen` prints and draws."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sqlscore.cli.terminal import figure, print_table, say
from sqlscore.fitting.data.audit import PERCENTILES
from sqlscore.fitting.screen import Ranked
from sqlscore.output import StrPath, check_output, replacing
from sqlscore.values import printed

_BAR = 20


def print_audit(columns: Sequence[Ranked]) -> None:
    ranks = (
        (
            *(c.column, figure(c.iv, ".3f"), c.band or "", figure(c.missing, ".1%")),
            *(c.trend or "", figure(c.bins, "d"), c.note or ""),
        )
        for c in columns
    )
    print_table(["Column", ">IV", "Band", ">Missing", "Bad rate", ">Bins", "Note"], ranks)
    say("\nIV under 0.02 is useless, to 0.1 weak, to 0.3 medium, to 0.5 strong, and above 3 suspicious.\n")
    contents = (
        (
            *(c.column, figure(c.missing_rows, ",d"), figure(c.distinct, ",d")),
            *("" if (value := getattr(c, f"p{rank}")) is None else printed(value) for rank in PERCENTILES),
            ", ".join(f"{value} ({rows:,})" for value, rows in (c.special or {}).items()),
        )
        for c in columns
    )
    print_table(["Column", ">Missing", ">Distinct", *(f">{rank}%" for rank in PERCENTILES), "Special values"], contents)
    rows = max((c.rows or 0 for c in columns), default=0)
    say(f"\nCounts are of all {rows:,} rows. Percentiles are of the training rows, without special values.")
    for c in columns:
        if c.repeated is not None:
            repeats = f"repeats an earlier row's value in {c.repeated:,} of them" if c.repeated else "never repeats"
            say(f"{c.column} {repeats}.")


def print_classing(classing: Mapping[str, Any]) -> None:
    """Each bin is followed by its fine classes, and a bar draws the training bad rate."""
    samples, classes = classing["samples"], classing["fine_classes"]
    highest = max(each["counts"]["training"]["bad_rate"] or 0 for each in [*classes, *classing["bins"]]) or 1

    def has_rows(each: Mapping[str, Any]) -> bool:
        return any(counts["rows"] for counts in each["counts"].values())

    def line(label: str, each: Mapping[str, Any], mark: str) -> list[str]:
        counts = [each["counts"][sample] for sample in samples]
        cells = [cell for one in counts for cell in (figure(one["rows"], ",.0f"), figure(one["bad_rate"], ".1%"))]
        bar = mark * round(_BAR * (counts[0]["bad_rate"] or 0) / highest)
        return [label, figure(each.get("woe"), ".3f"), *cells, bar]

    rows = []
    for index, bin in enumerate(classing["bins"]):
        inside = [each for each in classes if each["bin"] == index and has_rows(each)]
        if inside or bin["kind"] == "range":
            rows.append(line(bin["label"], bin, "█"))
            rows += [line(f"  {each['label']}", each, "░") for each in inside if len(inside) > 1]
    say(f"{classing['name']}: IV {classing['iv']:.3f}, {classing['trend']}\n")
    headers = [header for sample in samples for header in (f">{sample.capitalize()}", ">Bad rate")]
    print_table(["Bin and its fine classes", ">WOE", *headers, ""], rows)


def save_chart(classing: Mapping[str, Any], output: str, inputs: Sequence[StrPath]) -> None:
    from sqlscore.reporting.classing import classing_chart
    from sqlscore.reporting.drawing import styled

    chart = classing_chart(classing)
    with replacing(check_output(output, inputs)) as partial, styled():
        if Path(output).suffix.lower() == ".svg":
            partial.write_text(chart.svg(), encoding="utf-8")
        else:
            chart.savefig(partial, format="png", dpi=150)
