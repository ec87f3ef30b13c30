"""What all charts share: size, colours, axes, and SVG whose text stays text."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

# Blue and orange stay apart under every common colour blindness. Dashes and markers repeat the difference.
BLUE, ORANGE, INK, GREY, RULE = "#0072b2", "#d55e00", "#1c2733", "#66727f", "#e3e8ed"
WIDTH, HEIGHT = 4.6, 3.35
_STYLE: Any = {
    "svg.fonttype": "none",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 10.5,
    "text.parse_math": False,
    "text.usetex": False,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "lines.linewidth": 1.8,
    "lines.markersize": 4.5,
}


class Chart(Figure):
    """A Matplotlib figure. A notebook shows it as SVG, so that any script appears in the reader's fonts."""

    title = ""
    note = ""

    def svg(self) -> str:
        text = io.StringIO()
        with styled(), matplotlib.rc_context({"svg.hashsalt": self.title}):
            self.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        svg = text.getvalue()
        # Each figure numbers its groups alike, and a page may not repeat an id.
        svg = re.sub(r'<g id="[\w.]+_\d+"', "<g", svg[svg.index("<svg") :])
        return svg.replace("'DejaVu Sans', sans-serif", "system-ui, sans-serif")

    def _repr_svg_(self) -> str:
        return self.svg()


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the reader's fonts draw the text, not ours
        yield


def new_chart(title: str, x: str, y: str, note: str = "") -> tuple[Chart, Axes]:
    """The margins are fixed, since measuring the text would double the time that a chart takes."""
    chart = Chart(figsize=(WIDTH, HEIGHT))
    chart.title, chart.note = title, note
    axes = chart.add_axes((0.165, 0.16, 0.785, 0.72), xlabel=x, ylabel=y)
    axes.set_title("", y=1)
    axes.xaxis.set_label_coords(0.5, -0.135)
    axes.yaxis.set_label_coords(-0.155, 0.5)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y")
    return chart, axes


def short_label(text: str, most: int) -> str:
    text = "".join(char if char.isprintable() else " " for char in text)
    return text if len(text) <= most else text[: most - 1] + "…"


def percents(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_formatter(FuncFormatter(lambda share, _: f"{share * 100:.6g}%"))


def legend(axes: Axes) -> None:
    """Above the plot, where it can hide no data."""
    spacing = {"handlelength": 1.5, "handletextpad": 0.4, "columnspacing": 1, "borderpad": 0, "borderaxespad": 0}
    axes.legend(loc="lower center", bbox_to_anchor=(0.44, 1.04), ncols=3, frameon=False, fontsize=10, **spacing)
