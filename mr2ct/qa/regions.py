"""The parts of a CT that the checks mark for the planning system."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from mr2ct.imaging.grid import Grid, bounding_box
from mr2ct.qa.scan import Voxels, box_between, offsets_mm

SIGNAL_VOID = "SIGNAL_VOID"
DOUBT = "DOUBT"
NOT_VALIDATED = "NOT_VALIDATED"
COLOURS = {SIGNAL_VOID: (255, 60, 200), DOUBT: (255, 230, 0), NOT_VALIDATED: (90, 150, 255)}


@dataclass(frozen=True, eq=False)
class Region(ABC):
    """A region by the name of its structure."""

    name: str

    @abstractmethod
    def on(self, grid: Grid, body: np.ndarray) -> np.ndarray:
        """The region as a mask on a grid along the LPS axes. `body` is the outline on that grid."""


@dataclass(frozen=True, eq=False)
class MaskRegion(Region):
    """A region that was found on a coarse grid. It may reach outside the body, where the CT lacks tissue."""

    mask: Voxels

    def on(self, grid: Grid, body: np.ndarray) -> np.ndarray:
        """The mask, resampled."""
        whole = np.zeros(grid.shape, bool)
        if marked := bounding_box(self.mask.voxels):
            corners_mm = self.mask.grid.cropped(marked).outer_corners()
            box = box_between(grid, corners_mm[0] - self.mask.grid.spacing, corners_mm[-1] + self.mask.grid.spacing)
            whole[box] = grid.cropped(box).values(self.mask.grid.image(self.mask.voxels)) > 0.4
        return whole


@dataclass(frozen=True, eq=False)
class BodyBelowPlane(Region):
    """The part of the body that lies under a plane. `up` is the plane's unit normal."""

    point_mm: np.ndarray
    up: np.ndarray

    def on(self, grid: Grid, body: np.ndarray) -> np.ndarray:
        """The voxels of the body that lie under the plane."""
        x, y, z = offsets_mm(grid, self.point_mm)
        up = self.up.astype(np.float32)
        return body & (x * up[0] + y * up[1] < -z * up[2])
