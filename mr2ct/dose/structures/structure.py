"""Targets and organs, each as a mask on a grid of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError, LimitError
from mr2ct.imaging.grids import box_around, grid_around, image_like, points_mm, values

Role = Literal["target", "organ", "body", "other"]

FINEST_PIXEL_MM = 0.2
VOXELS_PER_STRUCTURE = 1_000_000
WIDEST_STRUCTURE_MM = 3000.0
SAME_PLANE_MM = 0.05


@dataclass(frozen=True)
class Structure:
    """Only targets and organs count towards a verdict."""

    name: str
    role: Role
    mask: sitk.Image

    @property
    def voxel_cc(self) -> float:
        return float(np.prod(self.mask.GetSpacing())) / 1000

    @property
    def centre_mm(self) -> np.ndarray:
        return points_mm(np.argwhere(values(self.mask)).mean(axis=0), self.mask)


def from_mask(name: str, role: Role, mask: sitk.Image) -> Structure:
    inside = values(mask) != 0
    if not inside.any():
        raise InputError(f"The structure {name!r} is empty.")
    return Structure(name, role, image_like(inside, mask)[box_around(inside)[::-1]])


def shell(name: str, role: Role, centre_mm: np.ndarray, inner_mm: float, outer_mm: float) -> Structure:
    """With an inner radius of 0, a sphere."""
    grid = grid_around(centre_mm + np.array([[-outer_mm], [outer_mm]]), [outer_mm / 25] * 3)
    voxels = points_mm(np.moveaxis(np.indices(grid.GetSize()[::-1]), 0, -1), grid)
    radius_mm = np.linalg.norm(voxels - centre_mm, axis=-1)
    return Structure(name, role, image_like((radius_mm >= inner_mm) & (radius_mm <= outer_mm), grid))


def moved(structure: Structure, transform: sitk.Transform) -> Structure:
    """The same voxels, carried along by a rigid transform."""
    mask = sitk.Image(structure.mask)
    origin = np.array(mask.GetOrigin())
    axes = np.reshape(mask.GetDirection(), (3, 3)).T
    mask.SetOrigin(transform.TransformPoint(origin.tolist()))
    turned = [np.subtract(transform.TransformPoint((origin + axis).tolist()), mask.GetOrigin()) for axis in axes]
    mask.SetDirection(np.transpose(turned).ravel().tolist())
    return replace(structure, mask=mask)


@dataclass(frozen=True)
class Slabs:
    """The planes that a structure set is drawn in, each standing for the slab halfway to its neighbours."""

    axes: np.ndarray
    """Rows: two directions in the plane, then its normal."""
    planes_mm: np.ndarray
    below_mm: np.ndarray
    above_mm: np.ndarray

    @classmethod
    def of(cls, contours: Sequence[np.ndarray]) -> "Slabs":
        areas = [
            np.cross(points - points[0], np.roll(points, -1, axis=0) - points[0]).sum(axis=0) for points in contours
        ]
        normal = max(areas, key=np.linalg.norm)
        if not normal.any():
            raise InputError("The structure set's contours enclose nothing.")
        normal = normal / np.linalg.norm(normal) * np.sign(normal[np.abs(normal).argmax()])
        first = np.eye(3)[np.flatnonzero(np.abs(normal) < 0.7)[0]]
        first -= normal * (first @ normal)
        first /= np.linalg.norm(first)
        if max(np.ptp(points @ normal) for points in contours) > 0.5:
            raise InputError("The structure set's contours do not lie in parallel planes.")
        heights = np.sort([(points @ normal).mean() for points in contours])
        planes = heights[np.diff(heights, prepend=-np.inf) > SAME_PLANE_MM]
        if len(planes) < 2:
            raise InputError("All of the structure set's contours lie in one plane, so they have no volume.")
        gaps = np.diff(planes)
        # A gap much wider than those beside it is the space between two structures, not a thick slice.
        beside = np.pad(gaps, 1, mode="reflect")
        before, after = beside[:-2], beside[2:]
        is_space = gaps > 1.5 * np.maximum(before, after)
        above, below = np.where(is_space, before, gaps) / 2, np.where(is_space, after, gaps) / 2
        axes = np.array([first, np.cross(normal, first), normal])
        return cls(axes, planes, np.r_[above[0], below], np.r_[above, below[-1]])

    def structure(self, name: str, role: Role, contours: Sequence[np.ndarray]) -> Structure:
        """Contours of one plane combine by the even-odd rule, so one inside another is a hole."""
        local = [points @ self.axes.T for points in contours]
        planes = np.array([np.abs(self.planes_mm - points[:, 2].mean()).argmin() for points in local])
        bottoms, tops = self.planes_mm - self.below_mm, self.planes_mm + self.above_mm
        low = np.r_[np.concatenate(local).min(axis=0)[:2], bottoms[planes.min()]]
        high = np.r_[np.concatenate(local).max(axis=0)[:2], tops[planes.max()]]
        if (high - low).max() > WIDEST_STRUCTURE_MM:
            raise LimitError(f"The structure {name!r} is over {WIDEST_STRUCTURE_MM / 1000:g} m across.")
        pixel_mm = max(FINEST_PIXEL_MM, float(np.cbrt(np.prod(high - low) / VOXELS_PER_STRUCTURE)))
        thinnest_mm = max(float((tops - bottoms)[planes].min()), FINEST_PIXEL_MM)
        grid = grid_around(np.array([low, high]), [pixel_mm, pixel_mm, thinnest_mm / np.ceil(thinnest_mm / pixel_mm)])
        x, y, z = (
            origin + spacing * np.arange(size)
            for origin, spacing, size in zip(grid.GetOrigin(), grid.GetSpacing(), grid.GetSize(), strict=True)
        )
        inside = np.zeros((len(z), len(y), len(x)), bool)
        for plane, points in zip(planes, local, strict=True):
            inside[(z >= bottoms[plane]) & (z < tops[plane])] ^= _inside_polygon(points, x, y)
        grid.SetOrigin((np.array(grid.GetOrigin()) @ self.axes).tolist())
        grid.SetDirection(self.axes.T.ravel().tolist())
        return Structure(name, role, image_like(inside, grid))


def _inside_polygon(points: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Counts the edges to the left of each pixel centre. scikit-image tests every edge at every pixel instead."""
    start, end = points, np.roll(points, -1, axis=0)
    row, edge = np.nonzero((start[:, 1] <= y[:, None]) != (end[:, 1] <= y[:, None]))
    along = (y[row] - start[edge, 1]) / (end[edge, 1] - start[edge, 1])
    crossings = np.zeros((len(y), len(x) + 1), np.uint8)
    np.add.at(crossings, (row, np.searchsorted(x, start[edge, 0] + along * (end[edge, 0] - start[edge, 0]))), 1)
    return np.cumsum(crossings[:, :-1], axis=1, dtype=np.uint8) % 2 == 1
