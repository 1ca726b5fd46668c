"""Voxel grids in LPS millimetres. Arrays are indexed (z, y, x); SimpleITK's sizes and spacings run (x, y, z)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import LimitError
from mr2ct.core.settings import Settings

IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)

Box = tuple[slice, ...]


@dataclass(frozen=True)
class Grid:
    size: tuple[int, ...]
    spacing: tuple[float, ...]
    origin: tuple[float, ...]
    direction: tuple[float, ...] = IDENTITY

    @classmethod
    def of(cls, image: sitk.Image) -> "Grid":
        return cls(image.GetSize(), image.GetSpacing(), image.GetOrigin(), image.GetDirection())

    @property
    def axes(self) -> np.ndarray:
        """The unit vector of each index axis, as columns."""
        return np.reshape(self.direction, (3, 3))

    def points(self, indices: np.ndarray) -> np.ndarray:
        """Positions of (x, y, z) indices."""
        return (np.asarray(indices) * self.spacing) @ self.axes.T + self.origin

    def corners(self) -> np.ndarray:
        """Centres of the eight corner voxels."""
        return self.points(np.array(list(product(*((0, count - 1) for count in self.size)))))

    def cropped(self, box: Box) -> "Grid":
        """The grid of `voxels[box]`."""
        origin = self.points(np.array([side.start for side in box[::-1]]))
        return replace(self, size=tuple(side.stop - side.start for side in box[::-1]), origin=tuple(origin.tolist()))

    def image(self, voxels: np.ndarray) -> sitk.Image:
        image = sitk.GetImageFromArray(voxels.view(np.uint8) if voxels.dtype == bool else voxels)
        image.SetSpacing(self.spacing)
        image.SetOrigin(self.origin)
        image.SetDirection(self.direction)
        return image

    def resample(self, image: sitk.Image, outside: float = 0.0, interpolator: int = sitk.sitkLinear) -> sitk.Image:
        return sitk.Resample(
            image, self.size, sitk.Transform(), interpolator, self.origin, self.spacing, self.direction, outside
        )


def bounding_box(mask: np.ndarray) -> Box | None:
    """The smallest box around a mask's voxels, or None if it has none."""
    box = []
    for _ in range(mask.ndim):
        occupied = np.flatnonzero(mask.reshape(len(mask), -1).any(axis=1))
        if not len(occupied):
            return None
        box.append(slice(int(occupied[0]), int(occupied[-1]) + 1))
        mask = np.logical_or.reduce(mask)
    return tuple(box)


def cell_means(voxels: np.ndarray, cell: Sequence[int]) -> np.ndarray:
    for axis, width in enumerate(cell):
        rows = np.moveaxis(voxels, axis, 0)
        total = rows[::width].copy(order="K")
        for offset in range(1, width):
            total[: len(rows[offset::width])] += rows[offset::width]
        total[-1] *= width / (len(rows) - (len(total) - 1) * width)
        voxels = np.moveaxis(total, 0, axis)
    return voxels / np.float32(np.prod(cell))


def check_voxel_count(size: Sequence[int], settings: Settings) -> None:
    if math.prod(size) > settings.max_voxels:
        raise LimitError(
            f"A volume of {' × '.join(map(str, size))} voxels is past the limit of {settings.max_voxels:,}. "
            "Check its spacing, or export a smaller region."
        )
