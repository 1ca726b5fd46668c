"""Curves from HU to density or stopping power, relative to water."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from mr2ct.core.csv_tables import read_rows
from mr2ct.core.errors import InputError


@dataclass(frozen=True)
class Curve:
    """A calibration curve: linear between its points, and flat beyond its ends."""

    name: str
    hu: tuple[float, ...]
    values: tuple[float, ...]

    def __call__(self, hu: np.ndarray) -> np.ndarray:
        """The curve's value at each HU."""
        return np.interp(hu, self.hu, self.values).astype(np.float32)


# The table that matRad and pyRadPlan use, for electron density and for proton stopping power alike.
GENERIC_CURVE = Curve(
    "pyRadPlan’s generic curve",
    (-1024, -999, -90, -45, 0, 100, 350, 3000),
    (0.001, 0.001, 0.95, 0.99, 1, 1.095, 1.199, 2.505),
)
# Mass density in g/cm³, by the lines of Schneider, Bortfeld and Schlegel, Phys Med Biol 45:459 (2000).
SCHNEIDER_DENSITY = Curve(
    "Schneider’s curve", (-1000, -98, 14, 23, 100, 101, 3071), (0.00121, 0.93, 1.03, 1.03, 1.12, 1.077, 2.835)
)

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?\d{1,2}[.,]\d{3}")


def read_curve(path: Path) -> Curve:
    """Reads a CSV of HU and values, under any title and header. The column that reaches air's HU is the HU."""
    rows = [(line, _cells(cells)) for line, cells in read_rows(path, "calibration curve") if cells[0][:1] != "#"]
    while rows and not any(_NUMBER.fullmatch(cell) for cell in rows[0][1]):
        del rows[0]
    if len(rows) < 2:
        raise InputError("The calibration curve needs at least two rows of two columns: HU and the value, as in 0,1.0.")
    for line, cells in rows:
        if len(cells) != 2 or not all(_NUMBER.fullmatch(cell) for cell in cells):
            raise InputError(
                f"Line {line} of the calibration curve holds {' | '.join(cells)[:60]!r}. "
                "Give two plain numbers on each line: HU and the value."
            )
    columns = np.array([[float(cell.replace(",", ".")) for cell in cells] for _, cells in rows]).T
    hu_column = int(columns.min(axis=1).argmin())
    for line, cells in rows:
        if _GROUPED.fullmatch(cells[hu_column]) and float(cells[hu_column].replace(",", ".")) != 0:
            raise InputError(
                f"Line {line} of the calibration curve has {cells[hu_column]} HU, which could be thousands or "
                "a fraction. Write HU without a thousands mark and with fewer than three decimals."
            )
    hu, values = np.unique(columns[[hu_column, 1 - hu_column]], axis=1).tolist()
    curve = Curve(path.name, tuple(hu), tuple(values))
    _check(curve)
    return curve


def _cells(cells: list[str]) -> list[str]:
    """Columns may be set apart by spaces alone, and a further column may name the material."""
    cells = [cell.replace("−", "-") for cell in cells if cell]
    if len(cells) == 1 and all(map(_NUMBER.fullmatch, cells[0].split())):
        return cells[0].split()
    numbers = list(filter(_NUMBER.fullmatch, cells))
    return numbers if len(numbers) == 2 else cells


def _check(curve: Curve) -> None:
    if not np.isfinite([curve.hu, curve.values]).all() or curve.hu[0] > -900 or curve.hu[-1] < 800:
        raise InputError(
            f"The calibration curve runs from {curve.hu[0]:g} to {curve.hu[-1]:g} HU. "
            "It must reach from air (−900 HU or below) to bone (800 HU or above), with water at 0."
        )
    for (hu, value), (next_hu, next_value) in pairwise(zip(curve.hu, curve.values, strict=True)):
        if hu == next_hu:
            raise InputError(f"The calibration curve has two values at {hu:g} HU. Keep one.")
        # Stoichiometric curves do dip a little between soft tissue and bone.
        if next_value < value - 0.1:
            raise InputError(f"The calibration curve falls from {value:g} to {next_value:g} at {next_hu:g} HU.")
    water = float(curve(np.zeros(1))[0])
    if not 0.9 <= water <= 1.1 or min(curve.values) < 0 or max(curve.values) > 25:
        raise InputError(
            f"The calibration curve gives {water:g} at 0 HU and spans {min(curve.values):g} to {max(curve.values):g}. "
            "Its values must be relative to water (or in g/cm³): about 1 at 0 HU, and from 0 to 25."
        )
