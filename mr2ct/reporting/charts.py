"""Line charts and box plots, laid out for the SVG macros in `templates/charts.html`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#777777")


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: np.ndarray
    start: float
    end: float

    @classmethod
    def over(cls, values: ArrayLike, label: str, start: float, end: float) -> "Axis":
        """Round ticks that enclose the values, drawn from one pixel position to another."""
        low, high = float(np.min(values)), float(np.max(values))
        if high - low < 1e-6:
            low, high = low - 1, high + 1
        steps = 10.0 ** np.floor(np.log10((high - low) / 7)) * np.array([1, 2, 5, 10])
        step = steps[steps >= (high - low) / 7][0]
        return cls(label, step * np.arange(np.floor(low / step), np.ceil(high / step) + 1) + 0.0, start, end)

    def place(self, values: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(values, float), self.ticks[[0, -1]], [self.start, self.end]).round(1)


@dataclass(frozen=True)
class Line:
    x: ArrayLike
    y: ArrayLike
    colour: str
    label: str = ""
    style: str = "solid"
    """Or "dashed", or "band" for a filled outline."""


@dataclass(frozen=True)
class LineChart:
    lines: Sequence[Line]
    x: Axis
    y: Axis

    @classmethod
    def of(cls, lines: Sequence[Line], x_label: str, y_label: str) -> "LineChart":
        x, y = (np.concatenate([getattr(line, name) for line in lines]) for name in "xy")
        return cls(lines, Axis.over(x, x_label, 60, 700), Axis.over(y, y_label, 200, 10))

    def points(self, line: Line) -> str:
        return " ".join(f"{x},{y}" for x, y in zip(self.x.place(line.x), self.y.place(line.y), strict=True))


@dataclass(frozen=True)
class BoxPlot:
    """Quartiles, whiskers to the extremes, and every value as a dot."""

    rows: Mapping[str, Sequence[float]]
    x: Axis

    @classmethod
    def of(cls, rows: Mapping[str, Sequence[float]], label: str) -> "BoxPlot":
        return cls(rows, Axis.over(np.concatenate(list(rows.values())), label, 210, 700))

    def quartiles(self, values: Sequence[float]) -> np.ndarray:
        return self.x.place(np.percentile(values, [0, 25, 50, 75, 100]))
