"""Loss curves, as a table and as a picture."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from mr2ct.core.csv_tables import write_rows

Point = tuple[int, str, float]
"""A step, the name of a term, and its mean since the last point."""


def write_curves(folder: Path, history: Sequence[Point]) -> None:
    """Writes `losses.csv` and `curves.png` into a run's folder."""
    write_rows(folder / "losses.csv", [("step", "term", "value"), *history])
    names = list(dict.fromkeys(name for _, name, _ in history))
    columns = min(3, len(names))
    rows = -(-len(names) // columns)
    figure = Figure((4 * columns, 2.6 * rows), layout="constrained")
    for number, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, number, title=name, xlabel="step")
        axes.plot(*zip(*((step, value) for step, term, value in history if term == name), strict=True), ".-")
    figure.savefig(folder / "curves.png", dpi=80)
