"""From one structure's contours to its mask. Each contour stands for the slab halfway to its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mr2ct.core.errors import InputError, LimitError
from mr2ct.imaging.grid import Grid

FINEST_PIXEL_MM = 0.2
MOST_VOXELS = 8_000_000
WIDEST_STRUCTURE_MM = 3000.0
THICKEST_SLICE_MM = 10.5
SAME_PLANE_MM = 0.3
OUT_OF_PLANE_MM = 0.5
# The share of a contour that may stick out of another, by rounding, while it still counts as inside.
ROUNDING_SHARE = 0.02


@dataclass(frozen=True)
class ContourStack:
    """A structure's contours, sorted into their own parallel planes."""

    axes: np.ndarray
    """Rows: two directions in the plane, then its normal."""
    heights_mm: np.ndarray
    planes: list[list[np.ndarray]]
    """For each height, its polygons as (points, 2) along the first two axes."""

    @classmethod
    def of(cls, contours: Sequence[np.ndarray]) -> "ContourStack":
        """Sorts polygons of (points, 3) in LPS millimetres."""
        axes = _plane_axes(contours)
        local = sorted((points @ axes.T for points in contours), key=lambda points: points[:, 2].mean())
        if np.ptp(np.concatenate(local), axis=0).max() > WIDEST_STRUCTURE_MM:
            raise LimitError(f"A structure is over {WIDEST_STRUCTURE_MM / 1000:g} m across.")
        if max(np.ptp(points[:, 2]) for points in local) > OUT_OF_PLANE_MM:
            raise InputError("its contours do not lie in parallel planes")
        heights_mm = np.array([points[:, 2].mean() for points in local])
        gaps_mm = np.diff(heights_mm)
        # Contours a fraction of a millimetre apart are of one slice, unless all the slices are that close.
        usual_mm = np.percentile(gaps_mm[gaps_mm > 0.02], 75) if (gaps_mm > 0.02).any() else np.inf
        firsts = 1 + np.flatnonzero(gaps_mm > min(SAME_PLANE_MM, usual_mm / 4))
        groups = np.split(np.arange(len(local)), firsts)
        planes = [[local[index][:, :2] for index in group] for group in groups]
        return cls(axes, np.array([np.median(heights_mm[group]) for group in groups]), planes)

    @property
    def slice_mm(self) -> float | None:
        """The usual distance between its planes. None if it has no two that are neighbours."""
        gaps_mm = np.diff(self.heights_mm)
        gaps_mm = gaps_mm[gaps_mm <= THICKEST_SLICE_MM]
        return float(np.median(gaps_mm)) if len(gaps_mm) else None

    def rasterise(self, slice_mm: float, voxel_count: int, *, exclusive_or: bool) -> tuple[Grid, np.ndarray, bool]:
        """A grid, a mask of about `voxel_count` voxels on it, and whether overlapping contours were joined.

        `slice_mm` is the thickness of a plane that has no neighbour.
        """
        bottoms_mm, tops_mm = self._slabs_mm(slice_mm)
        grid = self._grid(bottoms_mm, tops_mm, voxel_count)
        x, y, z = (grid.origin[axis] + grid.spacing[axis] * np.arange(grid.size[axis]) for axis in range(3))
        inside, joined = np.zeros(grid.shape, bool), False
        for polygons, bottom_mm, top_mm in zip(self.planes, bottoms_mm, tops_mm, strict=True):
            masks = [_inside_polygon(points, x, y) for points in polygons]
            plane, overlap = (np.logical_xor.reduce(masks), False) if exclusive_or else _union_with_holes(masks)
            inside[(z >= bottom_mm) & (z < top_mm)] = plane
            joined |= overlap
        placed = replace(grid, origin=tuple(np.array(grid.origin) @ self.axes), direction=tuple(self.axes.T.ravel()))
        return placed, inside, joined

    def _slabs_mm(self, slice_mm: float) -> tuple[np.ndarray, np.ndarray]:
        gaps_mm = np.diff(self.heights_mm)
        possible_mm = np.where(gaps_mm <= THICKEST_SLICE_MM, gaps_mm, np.nan)
        beside_mm = np.pad(possible_mm, 1, constant_values=np.nan)
        # A gap much wider than those beside it is the space between two parts, not a thick slice.
        steps_mm = np.where(gaps_mm > 1.5 * np.fmax(beside_mm[:-2], beside_mm[2:]), np.nan, possible_mm)
        below_mm, above_mm = np.r_[np.nan, steps_mm], np.r_[steps_mm, np.nan]
        either_mm = np.nan_to_num(np.fmax(below_mm, above_mm), nan=slice_mm)
        below_mm, above_mm = (np.where(np.isnan(each), either_mm, each) for each in (below_mm, above_mm))
        return self.heights_mm - below_mm / 2, self.heights_mm + above_mm / 2

    def _grid(self, bottoms_mm: np.ndarray, tops_mm: np.ndarray, voxel_count: int) -> Grid:
        """A grid whose voxels fill the structure's box exactly, so that a thin plate keeps its thickness."""
        points = np.concatenate([points for polygons in self.planes for points in polygons])
        low, high = np.r_[points.min(axis=0), bottoms_mm[0]], np.r_[points.max(axis=0), tops_mm[-1]]
        extent_mm = np.maximum(high - low, 1e-3)
        areas_mm2 = [sum(np.abs(_signed_area(points)) for points in polygons) for polygons in self.planes]
        voxel_mm3 = max(np.dot(areas_mm2, tops_mm - bottoms_mm) / voxel_count, extent_mm.prod() / MOST_VOXELS)
        thinnest_mm = max((tops_mm - bottoms_mm).min(), FINEST_PIXEL_MM)
        # The ends of uneven slabs fall on quarters of the thinnest.
        parts = 1 if np.ptp(tops_mm - bottoms_mm) < 0.05 else 4
        depth_mm = thinnest_mm / max(parts, np.ceil(thinnest_mm / max(np.cbrt(voxel_mm3), FINEST_PIXEL_MM)))
        pixel_mm = max(np.sqrt(voxel_mm3 / depth_mm), FINEST_PIXEL_MM)
        counts = np.maximum(np.round(extent_mm / (pixel_mm, pixel_mm, depth_mm)), 1)
        return Grid.around(np.array([low, low + extent_mm]), extent_mm / counts)


def _plane_axes(contours: Sequence[np.ndarray]) -> np.ndarray:
    # The area vector of each polygon, from its sums of products of consecutive points.
    products = [(points - points[0])[:-1].T @ (points - points[0])[1:] for points in contours]
    normal = max(((each - each.T)[[1, 2, 0], [2, 0, 1]] for each in products), key=np.linalg.norm)
    if not normal.any():
        raise InputError("its contours enclose nothing")
    normal = normal / np.linalg.norm(normal) * np.sign(normal[np.abs(normal).argmax()])
    first = np.eye(3)[np.flatnonzero(np.abs(normal) < 0.7)[0]]
    first -= normal * (first @ normal)
    first /= np.linalg.norm(first)
    return np.array([first, np.cross(normal, first), normal])


def _signed_area(points: np.ndarray) -> float:
    x, y = (points - points[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _union_with_holes(masks: list[np.ndarray]) -> tuple[np.ndarray, bool]:
    """Joins one plane's contours, and says whether any overlap. One wholly inside another is a hole in it."""
    if len(masks) == 1:
        return masks[0], False
    masks = sorted((mask for mask in masks if mask.any()), key=np.count_nonzero, reverse=True) or masks[:1]
    solid, overlap = [False], False  # by label; label 0 is the space outside every contour
    labels = np.zeros(masks[0].shape, np.int32)
    for mask in masks:
        area = int(np.count_nonzero(mask))
        met = [label for label in np.unique(labels[mask]) if label]
        around = [label for label in met if _holds(masks[label - 1], mask, area)]
        solid.append(not solid[around[-1]] if around else True)
        overlap |= not around and int(np.count_nonzero(labels[mask])) > ROUNDING_SHARE * area
        labels[mask] = len(solid) - 1
    return np.array(solid)[labels], overlap


def _holds(outer: np.ndarray, inner: np.ndarray, area: int) -> bool:
    """A contour that was written twice is not inside itself."""
    return bool(np.count_nonzero(inner & ~outer) <= ROUNDING_SHARE * area < np.count_nonzero(outer & ~inner))


def _inside_polygon(points: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Counts the edges to the left of each pixel centre. scikit-image tests every edge at every pixel instead."""
    start, end = points, np.roll(points, -1, axis=0)
    row, edge = np.nonzero((start[:, 1] <= y[:, None]) != (end[:, 1] <= y[:, None]))
    along = (y[row] - start[edge, 1]) / (end[edge, 1] - start[edge, 1])
    crossings = np.zeros((len(y), len(x) + 1), np.uint8)
    np.add.at(crossings, (row, np.searchsorted(x, start[edge, 0] + along * (end[edge, 0] - start[edge, 0]))), 1)
    return np.cumsum(crossings[:, :-1], axis=1, dtype=np.uint8) % 2 == 1
