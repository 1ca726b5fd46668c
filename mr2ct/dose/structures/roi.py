"""A region of interest: a target or an organ, as a mask on a grid of its own."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.imaging.grid import Grid, array_of, box_around

Role = Literal["target", "organ", "body", "other"]

MOST_DOSE_SAMPLES = 1_200_000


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
    def dose_samples(self) -> tuple[Grid, np.ndarray]:
        """The grid and mask at which doses are read: every voxel, or an even part of them in a large structure."""
        steps, count = np.ones(3, int), np.count_nonzero(self.voxels)
        while count / steps.prod() > MOST_DOSE_SAMPLES:
            steps[(steps * self.grid.spacing).argmin()] += 1
        first = np.minimum(steps // 2, np.subtract(self.grid.size, 1))
        voxels = self.voxels[first[2] :: steps[2], first[1] :: steps[1], first[0] :: steps[0]]
        spacing, origin = tuple(steps * self.grid.spacing), tuple(self.grid.points(first))
        return Grid(voxels.shape[::-1], spacing, origin, self.grid.direction), voxels

    def moved(self, rigid: sitk.Transform) -> "Roi":
        """The same voxels, carried along by a rigid transform."""
        return replace(self, grid=self.grid.moved(rigid))
