"""Where a stack of parallel slices lies, and the regular grid that holds it."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import SimpleITK as sitk

from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU

# No slice may lie further than this from where the volume puts it.
POSITION_TOLERANCE_MM = 0.1
_STEEPEST_TILT_DEG = 35


@dataclass(frozen=True, eq=False)
class SliceGeometry:
    """Parallel slices in LPS millimetres.

    `positions` holds the first pixel of each slice, in order along the normal. `axes` holds unit vectors as rows: along
    an image row, along a column, and the normal. `pixel_mm` is the spacing along the first two of those.
    """

    positions: np.ndarray
    axes: np.ndarray
    pixel_mm: tuple[float, float]
    single_slice_mm: float = 1.0  # the spacing to state where there is no second slice

    @property
    def steps_mm(self) -> np.ndarray:
        """The distance from each slice to the next, along the normal."""
        return np.diff(self._local[:, 2])

    @property
    def is_even(self) -> bool:
        """Whether every slice lies where one constant step would put it."""
        if len(self.positions) < 3:
            return True
        step_mm = self.steps_mm.mean()
        return bool(np.abs(np.cumsum(self.steps_mm - step_mm)).max() <= min(POSITION_TOLERANCE_MM, step_mm / 5))

    @property
    def drift_mm(self) -> float:
        """How far the slices are shifted against each other within their plane."""
        return float(np.ptp(self._local[:, :2], axis=0).max())

    @property
    def is_sheared(self) -> bool:
        """Whether the slices do not lie straight above each other."""
        return self.drift_mm > 2 * POSITION_TOLERANCE_MM

    @property
    def is_gantry_tilt(self) -> bool:
        """Whether the slices follow a straight couch, and lean against it about the direction of their rows."""
        offsets = self.positions - self.positions[0]
        off_line_mm = np.linalg.norm(np.cross(offsets, self._couch), axis=1).max()
        along_rows_mm = np.ptp(offsets @ self.axes[0])
        upright = self._couch @ self.axes[2] >= math.cos(math.radians(_STEEPEST_TILT_DEG))
        return bool(upright and max(off_line_mm, along_rows_mm) <= 2 * POSITION_TOLERANCE_MM)

    def grid(self, columns: int, rows: int) -> Grid:
        """Returns the grid of the slices themselves or, if they are uneven or tilted, one at their finest step."""
        if self.is_even and not self.is_sheared:
            local = self._local
            middle = (local.min(axis=0) + local.max(axis=0)) / 2
            origin = np.array([middle[0], middle[1], local[0, 2]]) @ self.axes
            step_mm = float(self.steps_mm.mean()) if len(local) > 1 else self.single_slice_mm
            size = (columns, rows, len(local))
            return Grid(size, (*self.pixel_mm, step_mm), tuple(origin), tuple(self.axes.T.ravel()))
        depths_mm, step_mm = self._planes(rows)
        along_column = self.axes[1] - (self.axes[1] @ self._couch) * self._couch
        foreshortening = float(np.linalg.norm(along_column))
        along_column /= foreshortening
        along_row = np.cross(along_column, self._couch)
        axes = np.array([along_row * np.sign(along_row @ self.axes[0]), along_column, self._couch])
        spacing = (self.pixel_mm[0], self.pixel_mm[1] * foreshortening, step_mm)
        origin = self.positions[0] + depths_mm[0] * self._couch
        return Grid((columns, rows, len(depths_mm)), spacing, tuple(origin), tuple(axes.T.ravel()))

    def image(self, voxels: np.ndarray) -> sitk.Image:
        """Returns slices indexed (slice, row, column) as an image on `grid`.

        An uneven or tilted CT is interpolated along the couch alone, since each of its pixels has the next slice's
        straight ahead of it. The wedges at the ends of a tilted stack, which no slice reaches, are air.
        """
        count, rows, columns = voxels.shape
        grid = self.grid(columns, rows)
        if self.is_even and not self.is_sheared:
            return grid.image(voxels)
        slices_mm = self._depths_mm
        first_mm = slices_mm[0] - (slices_mm[1] - slices_mm[0]) / 2
        last_mm = slices_mm[-1] + (slices_mm[-1] - slices_mm[-2]) / 2
        planes_mm, _ = self._planes(rows)
        regular = np.empty(grid.shape, np.float32)
        for row in range(rows):
            wanted_mm = planes_mm - row * self._lean_mm
            index = np.interp(wanted_mm, slices_mm, np.arange(count))
            below = np.minimum(index.astype(int), count - 2)
            weight = (index - below).astype(np.float32)[:, None]
            regular[:, row] = voxels[below, row] * (1 - weight) + voxels[below + 1, row] * weight
            regular[(wanted_mm < first_mm) | (wanted_mm > last_mm), row] = AIR_HU
        return grid.image(regular)

    @property
    def _local(self) -> np.ndarray:
        """The positions as distances along the three axes."""
        return self.positions @ np.linalg.inv(self.axes)

    @property
    def _couch(self) -> np.ndarray:
        """The unit vector from the first slice to the last."""
        travel = self.positions[-1] - self.positions[0]
        return travel / np.linalg.norm(travel) if self.is_sheared else self.axes[2]

    @property
    def _depths_mm(self) -> np.ndarray:
        """How far each slice lies along the couch."""
        return (self.positions - self.positions[0]) @ self._couch

    @property
    def _lean_mm(self) -> float:
        """How much further along the couch each row of a slice lies than the row before."""
        return float(self.pixel_mm[1] * self.axes[1] @ self._couch)

    def _planes(self, rows: int) -> tuple[np.ndarray, float]:
        """The depths of the regular grid's planes, and their step. They fall on the slices of the finest section."""
        slices_mm = self._depths_mm
        steps_mm = np.diff(slices_mm)
        runs = equal_runs(steps_mm)
        sections = [run for run in runs if len(run) > 1] or [max(runs, key=lambda run: steps_mm[run.start])]
        finest = min(sections, key=lambda run: steps_mm[run.start])
        step_mm = float(steps_mm[finest].mean())
        lean_mm = (rows - 1) * self._lean_mm
        ends_mm = np.array([min(lean_mm, 0), slices_mm[-1] + max(lean_mm, 0)])
        first, last = (ends_mm - slices_mm[finest.start]) / step_mm
        planes = np.arange(math.ceil(first - 0.49), math.floor(last + 0.49) + 1)
        return slices_mm[finest.start] + step_mm * planes, step_mm


def equal_runs(steps_mm: np.ndarray) -> list[range]:
    """Returns the index ranges of consecutive steps that are equal, to the tolerance of a position."""
    changes = np.flatnonzero(np.abs(np.diff(steps_mm)) > 1.5 * POSITION_TOLERANCE_MM) + 1
    return [range(start, stop) for start, stop in pairwise([0, *changes.tolist(), len(steps_mm)])]
