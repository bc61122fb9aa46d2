"""Charts as SVG."""

import io
import math
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

# Lines differ in dashes as well as in colour. Text stays text, and the same data gives the same bytes.
_LOOKS = (
    ("#b3261e", "-"),
    ("#1f5fa8", "--"),
    ("#5f6b78", ":"),
    ("#1b7a4b", "-."),
    ("#8a4fb0", (0, (6, 1, 1, 1, 1, 1))),
    ("#b86a00", (0, (8, 3))),
    ("#1c2430", (0, (1, 3))),
    ("#00808a", (0, (3, 1))),
)
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "stockade",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Line(NamedTuple):
    label: str
    x: Sequence[float]
    y: Sequence[float]
    band: tuple[Sequence[float], Sequence[float]] | None = None


def line_chart(
    lines: Sequence[Line],
    x_label: str,
    y_label: str,
    *,
    log_x: bool = False,
    log_y: bool = False,
    whole_x: bool = False,
    shares: bool = False,
    steps: bool = False,
    floor: float | None = None,
) -> str:
    with matplotlib.rc_context(_STYLE):
        figure = Figure((8, 3.6), layout="constrained")
        axes = figure.subplots()
        for number, line in enumerate(lines):
            colour, dashes = _LOOKS[number % len(_LOOKS)]
            label = "\n".join(textwrap.fill(part, 30, max_lines=3) for part in line.label.splitlines())
            axes.plot(
                line.x, line.y, color=colour, linestyle=dashes, label=label, drawstyle="steps-post" if steps else None
            )
            if line.band:
                axes.fill_between(line.x, *line.band, color=colour, alpha=0.15, linewidth=0)
        axes.set(xlabel=x_label, ylabel=y_label, xscale="log" if log_x else "linear")
        plain = log_x or axes.get_xlim()[1] < 1000
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}") if plain else EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter(NullFormatter())
        if whole_x:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if log_y:
            axes.set_yscale("log")
            low, high = axes.get_ylim()
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1e4 * low else (1,)))
            axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
            axes.yaxis.set_minor_formatter(NullFormatter())
        axes.set_ylim(bottom=floor)
        if shares:
            axes.set_ylim(-0.02, 1.02)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(color="#e4e7eb")
        if lines:
            figure.legend(loc="outside right center", frameon=False)
        return _drawn(figure)


class Bar(NamedTuple):
    label: str
    start: float
    finish: float
    kind: str  # Bars of one kind share a colour.
    note: str


def gantt_chart(bars: Sequence[Bar], x_label: str) -> str:
    with matplotlib.rc_context(_STYLE):
        figure = Figure((8, 0.9 + 0.24 * len(bars)), layout="constrained")
        axes, kinds = figure.subplots(), sorted({bar.kind for bar in bars})
        for row, bar in enumerate(bars):
            axes.barh(row, bar.finish - bar.start, left=bar.start, color=_LOOKS[kinds.index(bar.kind)][0])
            axes.annotate(bar.note, (bar.finish, row), (4, 0), textcoords="offset points", va="center", fontsize=8)
        axes.set_yticks(range(len(bars)), [_shortened(bar.label, 39) for bar in bars])
        axes.set(
            xlabel=x_label,
            ylim=(len(bars) - 0.4, -0.6),
            xlim=(0, 1.12 * max(bar.finish for bar in bars)),
            axisbelow=True,
        )
        axes.grid(axis="x", color="#e4e7eb")
        return _drawn(figure)


class Stack(NamedTuple):
    label: str
    parts: Sequence[float]
    mark: float


def stacked_chart(bars: Sequence[Stack], parts: Sequence[str], mark: str, x_label: str) -> str:
    with matplotlib.rc_context(_STYLE):
        figure = Figure((8, 1 + 0.36 * len(bars)), layout="constrained")
        axes, rows = figure.subplots(), range(len(bars))
        for number, (part, hatch) in enumerate(zip(parts, ("", "xxx", "///"), strict=False)):
            widths, starts = [bar.parts[number] for bar in bars], [sum(bar.parts[:number]) for bar in bars]
            axes.barh(rows, widths, 0.7, starts, label=part, color=_LOOKS[number][0], hatch=hatch, edgecolor="white")
        axes.plot([bar.mark for bar in bars], rows, "D", color="#1c2430", label=mark, clip_on=False)
        axes.set_yticks(rows, [bar.label for bar in bars])
        axes.set(xlabel=x_label, ylim=(len(bars) - 0.4, -0.6), xlim=(0, None), axisbelow=True)
        axes.grid(axis="x", color="#e4e7eb")
        figure.legend(loc="outside right center", frameon=False)
        return _drawn(figure)


def paths_chart(panels: Mapping[str, Sequence[Sequence[str]]], labels: Sequence[str]) -> str:
    """Each panel has some paths, drawn step by step, with a row for each place that they visit."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure((9, 2.7 * math.ceil(len(panels) / 3) + 0.4), layout="constrained")
        grid = figure.subplots(math.ceil(len(panels) / 3), 3, squeeze=False)
        for axes, (title, paths) in zip(grid.flat, panels.items(), strict=False):
            way_along = {place: step / (len(path) - 1) for path in paths for step, place in enumerate(path)}
            rows = sorted(way_along, key=way_along.__getitem__)
            for path, (colour, dashes), marker in zip(paths, _LOOKS, "ox", strict=False):
                axes.plot(list(map(rows.index, path)), color=colour, linestyle=dashes, marker=marker, clip_on=False)
            axes.set_yticks(range(len(rows)), [_shortened(row, 24) for row in rows], fontsize=8)
            axes.set_title("\n".join(_shortened(line, 32) for line in title.splitlines()), fontsize=9)
            axes.set(xticks=[], frame_on=False, ylim=(max(len(rows), 1) - 0.5, -0.5))
            axes.grid(axis="y", color="#e4e7eb")
        drawn: Any = next((axes.lines for axes in grid.flat if axes.lines), [])
        figure.legend(drawn, labels[: len(drawn)], loc="outside lower center", frameon=False, ncols=len(labels))
        return _drawn(figure)


def _shortened(label: str, most: int) -> str:
    return label[:most] + "…" * (len(label) > most)


def _drawn(figure: Figure) -> str:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, with fonts of its own.
        figure.savefig(
            drawing := io.StringIO(), format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return "<svg" + drawing.getvalue().partition("<svg")[2]
