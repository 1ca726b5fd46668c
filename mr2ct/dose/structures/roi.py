"""A region of interest: a target or an organ, as a mask on a grid of its own."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.imaging.grid import Grid, array_of, box_around

Role = Literal["target", "organ", "body", "other"]

DOSE_SAMPLES = 100_000


@dataclass(frozen=True, eq=False)
class Roi:
    """A named mask, indexed (z, y, x). Only targets and organs count towards a verdict."""

    name: str
    role: Role
    grid: Grid
    voxels: np.ndarray

    @classmethod
    def from_mask(cls, name: str, role: Role, mask: sitk.Image) -> "Roi":
        """The voxels of an image that are not zero."""
        inside = array_of(mask) != 0
        if not inside.any():
            raise InputError(f"The structure {name!r} is empty.")
        box = box_around(inside)
        return cls(name, role, Grid.of(mask).cropped(box), inside[box].copy())

    @classmethod
    def shell(cls, name: str, role: Role, centre_mm: np.ndarray, inner_mm: float, outer_mm: float) -> "Roi":
        """The space between two spheres. With an inner radius of 0, a ball."""
        grid = Grid.around(centre_mm + np.array([[-outer_mm], [outer_mm]]), [outer_mm / 25] * 3)
        points_mm = grid.points(np.indices(grid.size).T)
        radius_mm = np.linalg.norm(points_mm - centre_mm, axis=-1)
        return cls(name, role, grid, np.ascontiguousarray((radius_mm >= inner_mm) & (radius_mm <= outer_mm)))

    @property
    def mask(self) -> sitk.Image:
        """The voxels as an image."""
        return self.grid.image(self.voxels)

    @cached_property
    def volume_cc(self) -> float:
        """The volume of the mask."""
        return np.count_nonzero(self.voxels) * self.grid.voxel_ml

    @property
    def centre_mm(self) -> np.ndarray:
        """The centre of mass."""
        return self.grid.points(np.argwhere(self.voxels).mean(axis=0)[::-1])

    @cached_property
    def sample_points_mm(self) -> np.ndarray:
        """Points spread evenly through the structure, at which doses are read. Each stands for the same volume."""
        inside, scatter = np.flatnonzero(self.voxels), _scatter()
        picked = inside[((np.arange(DOSE_SAMPLES) + scatter[:, 3]) * len(inside) / DOSE_SAMPLES).astype(int)]
        indices = np.column_stack(np.unravel_index(picked, self.voxels.shape)[::-1])
        # Column by column in memory, which makes arithmetic on rows of three several times as fast.
        return np.asfortranarray(self.grid.points(indices + scatter[:, :3] - 0.5), np.float32)

    def moved(self, rigid: sitk.Transform) -> "Roi":
        """The same voxels, carried along by a rigid transform."""
        return replace(self, grid=self.grid.moved(rigid))


@cache
def _scatter() -> np.ndarray:
    """Rows of four numbers from 0 to 1 that fill their range more evenly than random ones."""
    return np.outer(np.arange(1, DOSE_SAMPLES + 1), np.sqrt([2, 3, 5, 7])) % 1
