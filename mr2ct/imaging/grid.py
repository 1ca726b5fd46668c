"""Voxel grids in LPS millimetres. Arrays are indexed (z, y, x); points, sizes and spacings run (x, y, z)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.core.errors import LimitError
from mr2ct.core.settings import Settings

IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)

Box = tuple[slice, ...]


@dataclass(frozen=True)
class Grid:
    """Where an image's voxels lie. `origin` is the centre of the first one."""

    size: tuple[int, ...]
    spacing: tuple[float, ...]
    origin: tuple[float, ...]
    direction: tuple[float, ...] = IDENTITY

    @classmethod
    def of(cls, image: sitk.Image) -> "Grid":
        """The grid of an image."""
        return cls(image.GetSize(), image.GetSpacing(), image.GetOrigin(), image.GetDirection())

    @classmethod
    def around(cls, points_mm: np.ndarray, spacing_mm: Sequence[float]) -> "Grid":
        """The axis-aligned grid whose box starts at the points' lowest corner and holds them all."""
        low, high = points_mm.min(axis=0), points_mm.max(axis=0)
        size = np.maximum(np.ceil((high - low) / spacing_mm - 1e-3), 1).astype(int)
        origin = low + np.divide(spacing_mm, 2)
        return cls(tuple(size.tolist()), tuple(map(float, spacing_mm)), tuple(origin.tolist()))

    @property
    def axes(self) -> np.ndarray:
        """The unit vector of each index axis, as columns."""
        return np.reshape(self.direction, (3, 3))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array on this grid: (z, y, x)."""
        return self.size[::-1]

    @property
    def voxel_ml(self) -> float:
        """The volume of one voxel."""
        return math.prod(self.spacing) / 1000

    def points(self, indices: np.ndarray) -> np.ndarray:
        """Positions of (x, y, z) indices."""
        return (np.asarray(indices) * self.spacing) @ self.axes.T + self.origin

    def indices(self, points_mm: np.ndarray) -> np.ndarray:
        """Fractional (x, y, z) indices of positions."""
        return (np.asarray(points_mm) - self.origin) @ self.axes / self.spacing

    def nearest_voxel(self, point_mm: Sequence[float]) -> tuple[int, ...]:
        """The (z, y, x) index of the voxel nearest to a point."""
        index = np.clip(self.indices(np.array(point_mm)).round(), 0, np.subtract(self.size, 1))
        return tuple(index.astype(int).tolist()[::-1])

    def centre_of(self, mask: np.ndarray) -> tuple[float, ...]:
        """The centre of a mask that is not empty, to 0.1 mm."""
        return tuple(self.points(np.argwhere(mask).mean(axis=0)[::-1]).round(1).tolist())

    def corners(self) -> np.ndarray:
        """Centres of the eight corner voxels."""
        return self.points(np.array(list(product(*((0, count - 1) for count in self.size)))))

    def outer_corners(self) -> np.ndarray:
        """The eight corners of the box that the voxels fill."""
        return self.points(np.array(list(product(*((-0.5, count - 0.5) for count in self.size)))))

    def cropped(self, box: Box) -> "Grid":
        """The grid of `voxels[box]`."""
        origin = self.points(np.array([side.start for side in box[::-1]]))
        return replace(self, size=tuple(side.stop - side.start for side in box[::-1]), origin=tuple(origin.tolist()))

    def respaced(self, spacing_mm: Sequence[float]) -> "Grid":
        """An axis-aligned grid of another spacing that covers this one."""
        return Grid.around(self.outer_corners(), spacing_mm)

    def moved(self, rigid: sitk.Transform) -> "Grid":
        """The same voxels, carried along by a rigid transform."""
        origin = rigid.TransformPoint(self.origin)
        tips = [rigid.TransformPoint(tip.tolist()) for tip in self.axes.T + self.origin]
        return replace(self, origin=origin, direction=tuple(np.subtract(tips, origin).T.ravel().tolist()))

    def image(self, voxels: np.ndarray) -> sitk.Image:
        """An array as an image on this grid. A mask becomes 0 and 1."""
        image = sitk.GetImageFromArray(voxels.view(np.uint8) if voxels.dtype == bool else voxels)
        image.SetSpacing(self.spacing)
        image.SetOrigin(self.origin)
        image.SetDirection(self.direction)
        return image

    def resample(self, image: sitk.Image, outside: float = 0.0, interpolator: int = sitk.sitkLinear) -> sitk.Image:
        """An image on this grid, in its own pixel type."""
        return sitk.Resample(
            image, self.size, sitk.Transform(), interpolator, self.origin, self.spacing, self.direction, outside
        )

    def values(self, image: sitk.Image, outside: float = 0.0, transform: sitk.Transform | None = None) -> np.ndarray:
        """An image's values on this grid, linear and as float32. `transform` maps a point of the grid to the image."""
        return self._sampled(image, transform, sitk.sitkLinear, outside, sitk.sitkFloat32)

    def inside(self, mask: sitk.Image, transform: sitk.Transform | None = None) -> np.ndarray:
        """Which of this grid's voxels lie in a mask. `transform` maps a point of the grid to the mask."""
        return self._sampled(mask != 0, transform, sitk.sitkNearestNeighbor, 0, sitk.sitkUInt8).view(bool)

    def covered_by(self, other: "Grid", transform: sitk.Transform | None = None) -> np.ndarray:
        """Which of this grid's voxels lie in another grid's box."""
        return self.inside(other.image(np.ones(other.shape, bool)), transform)

    def _sampled(
        self, image: sitk.Image, transform: sitk.Transform | None, interpolator: int, outside: float, pixel_type: int
    ) -> np.ndarray:
        geometry = self.origin, self.spacing, self.direction
        transform = transform or sitk.Transform()
        return array_of(sitk.Resample(image, self.size, transform, interpolator, *geometry, outside, pixel_type))


def array_of(image: sitk.Image) -> np.ndarray:
    """A copy of an image's voxels, indexed (z, y, x)."""
    return sitk.GetArrayFromImage(image)


def axis_aligned(image: sitk.Image, outside: float) -> sitk.Image:
    """The same voxels with their axes along LPS. Only an oblique image is interpolated."""
    image = sitk.DICOMOrient(image, "LPS")
    if np.allclose(image.GetDirection(), IDENTITY, atol=1e-4):
        image.SetDirection(IDENTITY)
        return image
    grid = Grid.of(image).respaced(image.GetSpacing())
    return grid.image(grid.values(image, outside))


def sample(image: sitk.Image, points_mm: np.ndarray, outside: float = 0.0) -> np.ndarray:
    """An image's values at points of shape (..., 3), by linear interpolation."""
    coordinates = np.moveaxis(Grid.of(image).indices(points_mm), -1, 0)[::-1]
    voxels = sitk.GetArrayViewFromImage(image)
    return ndimage.map_coordinates(voxels, coordinates, np.float32, order=1, mode="grid-constant", cval=outside)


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


def box_around(mask: np.ndarray, margin: Sequence[int] = (0, 0, 0)) -> Box:
    """The bounding box of a mask that is not empty, widened by (z, y, x) voxels as far as the array reaches."""
    return tuple(
        slice(max(side.start - extra, 0), min(side.stop + extra, length))
        for side, extra, length in zip(bounding_box(mask) or (), margin, mask.shape, strict=True)
    )


def cell_means(voxels: np.ndarray, cell: Sequence[int]) -> np.ndarray:
    """The mean of each block of (z, y, x) voxels. Blocks at the far edges may be smaller."""
    for axis, width in enumerate(cell):
        rows = np.moveaxis(voxels, axis, 0)
        total = rows[::width].copy(order="K")
        for offset in range(1, width):
            total[: len(rows[offset::width])] += rows[offset::width]
        total[-1] *= width / (len(rows) - (len(total) - 1) * width)
        voxels = np.moveaxis(total, 0, axis)
    return voxels / np.float32(np.prod(cell))


def check_voxel_count(size: Sequence[int], settings: Settings) -> None:
    """Refuses a volume that is past the site's limit."""
    if math.prod(size) > settings.max_voxels:
        raise LimitError(
            f"A volume of {' × '.join(map(str, size))} voxels is past the limit of {settings.max_voxels:,}. "
            "Check its spacing, or export a smaller region."
        )
