"""Line charts and box plots, drawn by matplotlib for a self-contained page."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#777777")
PAGE_WIDTH_IN = 7.2
LONGEST_LABEL = 28

# Names of structures stay plain text, and the browser sets them, since it has a font for every script.
house_style = partial(
    matplotlib.rc_context,
    {
        "font.size": 8,
        "text.parse_math": False,
        "svg.fonttype": "none",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "grid.color": "#d8dee6",
        "legend.frameon": False,
    },
)


@dataclass(frozen=True)
class Line:
    """One curve of a chart. A band is an outline to fill."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    label: str = ""
    style: Literal["solid", "dashed", "band"] = "solid"


def line_chart(lines: Sequence[Line], x_label: str, y_label: str, height_in: float = 2.3) -> str:
    """The chart as a data URI."""
    with house_style():
        figure = Figure((PAGE_WIDTH_IN, height_in))
        axes = figure.add_axes((0.1, 0.42 / height_in, 0.66, 1 - 0.5 / height_in), xlabel=x_label, ylabel=y_label)
        axes.grid()
        legend: dict[str, Artist] = {}
        for line in lines:
            if line.style == "band":
                legend[line.label] = axes.fill(line.x, line.y, color=line.colour, alpha=0.4)[0]
            else:
                legend[line.label] = axes.plot(line.x, line.y, color=line.colour, ls=line.style, linewidth=1)[0]
        legend.pop("", None)
        axes.legend(legend.values(), map(short_label, legend), loc="upper left", bbox_to_anchor=(1, 1))
        return figure_uri(figure)


def box_plot(rows: Mapping[str, Sequence[float]], unit: str) -> str:
    """A box for each row, with whiskers to the extremes and every value as a dot, as a data URI."""
    height_in = 0.5 + 0.2 * len(rows)
    with house_style():
        figure = Figure((PAGE_WIDTH_IN, height_in))
        axes = figure.add_axes((0.27, 0.42 / height_in, 0.7, 1 - 0.47 / height_in), xlabel=unit)
        axes.grid(axis="x")
        labels = list(map(short_label, rows))
        axes.boxplot(list(rows.values()), tick_labels=labels, orientation="horizontal", whis=(0, 100), widths=0.6)
        places = np.repeat(np.arange(1, len(rows) + 1), [len(values) for values in rows.values()])
        axes.plot(np.concatenate(list(rows.values())), places, ".", color=COLOURS[1], markersize=3)
        axes.invert_yaxis()
        return figure_uri(figure)


def figure_uri(figure: Figure) -> str:
    """A figure as an SVG data URI. Call it inside `house_style`."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def short_label(label: str) -> str:
    """A name that fits a legend, without the control characters that XML cannot hold."""
    label = "".join(filter(str.isprintable, label))
    return label if len(label) <= LONGEST_LABEL else f"{label[: LONGEST_LABEL - 9]}…{label[-8:]}"
