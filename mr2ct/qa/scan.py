"""The coarse copy of a conversion that the checks work on. Arrays are (z, y, x); points are LPS millimetres."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.imaging.grid import Box, Grid, bounding_box, cell_means
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.imaging.signal import foreground_level

CELL_MM = 2.4
_HIGHEST_NOISE_FLOOR = 0.35


@dataclass(frozen=True, eq=False)
class Voxels:
    """Voxels on a grid along the LPS axes."""

    voxels: np.ndarray
    grid: Grid

    def at(self, points_mm: np.ndarray, order: int = 1) -> np.ndarray:
        """Values at points of shape (..., 3), and zero outside. A single plane has the same values at any distance."""
        return ndimage.map_coordinates(self.voxels, self._indices(points_mm), np.float32, order)

    def slope_at(self, points_mm: np.ndarray) -> np.ndarray:
        """The change per millimetre along x, y and z, at the voxels nearest to points of shape (n, 3)."""
        nearest = np.rint(self._indices(points_mm)).astype(int)
        inside = (nearest >= 0).all(axis=0) & np.less(nearest.T, self.voxels.shape).all(axis=1)
        return self._slopes.take(np.ravel_multi_index(nearest, self.voxels.shape, "clip"), axis=0) * inside[:, None]

    @cached_property
    def tissue_points_mm(self) -> np.ndarray:
        """A sample of the voxels with signal."""
        return self.grid.points(2 * np.argwhere(self.voxels[::2, ::2, ::2] > 0.3)[:, ::-1])

    def shrunk(self, cell_mm: float) -> "Voxels":
        """A copy that is averaged over cells of about this size."""
        cell = _cell(self.grid, cell_mm)
        return Voxels(cell_means(self.voxels, cell[::-1].tolist()), _coarse_grid(self.grid, cell, (cell - 1) / 2))

    def _indices(self, points_mm: np.ndarray) -> np.ndarray:
        scale = np.where(np.array(self.grid.size) > 1, 1 / np.array(self.grid.spacing), 0)
        return np.array([(points_mm[..., axis] - self.grid.origin[axis]) * scale[axis] for axis in (2, 1, 0)])

    @cached_property
    def _slopes(self) -> np.ndarray:
        slopes = [
            np.gradient(self.voxels, step, axis=2 - axis) if count > 1 else np.zeros_like(self.voxels)
            for axis, (step, count) in enumerate(zip(self.grid.spacing, self.grid.size, strict=True))
        ]
        return np.stack(slopes, axis=-1).reshape(-1, 3)


@dataclass(frozen=True, eq=False)
class Scan:
    """A conversion on a grid of 2 to 3 mm.

    `signal` is the MR without its noise floor, with typical tissue at 1. `noise_floor` is on that scale.
    `hu` is sampled, which keeps the CT's histogram. `mean_hu` is averaged over each cell, which keeps its thicknesses.
    """

    grid: Grid
    signal: np.ndarray
    hu: np.ndarray
    mean_hu: np.ndarray
    body: np.ndarray
    spread_hu: np.ndarray
    noise_floor: float = 0.0

    @classmethod
    def of(cls, mr: sitk.Image, ct: sitk.Image, body: sitk.Image, uncertainty: sitk.Image) -> "Scan":
        """Shrinks four images that share a grid. The MR is averaged against its noise."""
        fine = Grid.of(mr)
        cell = _cell(fine, CELL_MM)
        every = tuple(slice(None, None, int(step)) for step in cell[::-1])
        hu, inside, spread = (sitk.GetArrayViewFromImage(image)[every] for image in (ct, body, uncertainty))
        inside = inside > 0
        signal, floor = _without_noise_floor(cell_means(sitk.GetArrayViewFromImage(mr), cell[::-1].tolist()), inside)
        patient_hu = np.where(sitk.GetArrayViewFromImage(body), sitk.GetArrayViewFromImage(ct), np.float32(AIR_HU))
        mean_hu = cell_means(patient_hu, cell[::-1].tolist())
        grid = _coarse_grid(fine, cell, np.zeros(3))
        return cls(grid, signal, np.where(inside, hu, AIR_HU), mean_hu, inside, spread * inside, floor)

    @property
    def mr(self) -> Voxels:
        """The signal with its grid."""
        return Voxels(self.signal, self.grid)

    def window(self, width_mm: float) -> list[int]:
        """The size in voxels of a cube this wide."""
        return [max(1, round(width_mm / step)) for step in self.grid.spacing[::-1]]

    def volume_ml(self, mask: np.ndarray) -> float:
        """The volume of a mask on this grid."""
        return np.count_nonzero(mask) * self.grid.voxel_ml

    def box_around(self, centre_mm: np.ndarray, reach_mm: float) -> Box:
        """The voxels within this distance of a point along each axis."""
        return box_between(self.grid, centre_mm - reach_mm, centre_mm + reach_mm)


def box_between(grid: Grid, lowest_mm: np.ndarray, highest_mm: np.ndarray) -> Box:
    """The voxels between two corners. It is never empty: a box beside the grid shrinks to the nearest voxels."""
    ends = (np.array([lowest_mm, highest_mm]) - grid.origin) / grid.spacing
    first, last = np.clip(ends, 0, np.array(grid.size) - 1).round().astype(int)
    return tuple(slice(int(first[axis]), int(last[axis]) + 1) for axis in (2, 1, 0))


def offsets_mm(grid: Grid, centre_mm: np.ndarray) -> list[np.ndarray]:
    """Each voxel's x, y and z from a point, as arrays that broadcast to (z, y, x)."""
    steps = (
        np.arange(grid.size[axis]) * grid.spacing[axis] + grid.origin[axis] - centre_mm[axis] for axis in (2, 1, 0)
    )
    return list(np.meshgrid(*(one.astype(np.float32) for one in steps), indexing="ij", sparse=True))[::-1]


def position_mm(grid: Grid, voxels: np.ndarray) -> tuple[float, ...]:
    """Where the largest value lies."""
    return tuple(grid.points(np.array(np.unravel_index(voxels.argmax(), voxels.shape))[::-1]).round(1).tolist())


def sphere_points(count: int) -> np.ndarray:
    """Unit vectors spread evenly over the sphere."""
    height, turn = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - height**2)
    return np.column_stack([ring * np.cos(turn), ring * np.sin(turn), height])


def _cell(grid: Grid, cell_mm: float) -> np.ndarray:
    return np.clip(np.round(cell_mm / np.array(grid.spacing)), 1, grid.size).astype(int)


def _coarse_grid(fine: Grid, cell: np.ndarray, first: np.ndarray) -> Grid:
    size, spacing = -(-np.array(fine.size) // cell), cell * fine.spacing
    return replace(
        fine, size=tuple(size.tolist()), spacing=tuple(spacing.tolist()), origin=tuple(fine.points(first).tolist())
    )


def _without_noise_floor(signal: np.ndarray, body: np.ndarray) -> tuple[np.ndarray, float]:
    """The signal without the noise that adds to it in quadrature, and that noise. Zeros are padding, and ignored."""
    if signal.min() == signal.max():
        return np.ones_like(signal), 0.0
    signal = signal - min(float(signal.min()), 0.0)
    signal /= foreground_level(signal, 50)
    air = signal[::2, ::2, ::2][~body[::2, ::2, ::2]]
    if np.count_nonzero(air) > 0.3 * air.size:
        floor = min(float(np.median(air[air > 0])), _HIGHEST_NOISE_FLOOR)
        return np.sqrt(np.maximum(np.square(signal) - floor**2, 0)), floor
    return signal, 0.0


def largest_piece(mask: np.ndarray) -> np.ndarray:
    """The largest connected part of a mask."""
    largest = np.zeros_like(mask)
    if box := bounding_box(mask):
        labels, _ = ndimage.label(mask[box])
        largest[box] = labels == np.bincount(labels[mask[box]]).argmax()
    return largest
