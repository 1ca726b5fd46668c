"""Tissue maps of an abdominal CT, from which training simulates MR. Arrays are (z, y, x) of an LPS grid.

Diagnostic CTs hold contrast agent, which a planning CT does not. It is told from bone by position and shape, taken
out of the CT, and kept as a map of what would be bright in an MR after contrast.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

IN_PLANE = ndimage.generate_binary_structure(2, 1)[None]
CORTEX_HU = 240
MARROW_HU = 70
FAT_HU = -105


class Tissues(NamedTuple):
    """Fat, muscle, organ and marrow are shares of a voxel; what is left of it is gas or cortical bone."""

    fat: np.ndarray
    muscle: np.ndarray
    organ: np.ndarray
    marrow: np.ndarray
    canal: np.ndarray
    """The spinal canal, from 1 at its middle to 0 at its wall."""
    uptake: np.ndarray
    """How much brighter than unenhanced tissue the CT is, in hundreds of HU."""
    depth_mm: np.ndarray
    """Below the skin; 0 outside the body."""


def separate_tissues(hu: np.ndarray, pixel_mm: float) -> tuple[Tissues, np.ndarray]:
    """The tissue maps, and the CT as it would be without contrast agent or couch."""
    body = ndimage.binary_fill_holes(_largest(ndimage.binary_opening(hu > -500, IN_PLANE, 2)), IN_PLANE)
    body |= _largest(ndimage.binary_fill_holes(hu > -500, IN_PLANE) & ndimage.binary_dilation(body, IN_PLANE, 2))
    hu = np.where(ndimage.binary_dilation(body, IN_PLANE, 2), hu, -1000).astype(np.float32)
    smooth = ndimage.gaussian_filter(hu, (0, 0.5, 0.5))
    # The convex hull of lean tissue follows the body wall under the fat.
    lean = ndimage.binary_opening(smooth > 0, IN_PLANE)
    wall_depth_mm = ndimage.uniform_filter1d([_depth_in_hull(plane) for plane in lean], 5, axis=0) * pixel_mm
    spine, skeleton, canal = _skeleton(hu, wall_depth_mm, pixel_mm)

    bone = np.where(skeleton, np.clip((hu - 55) / 55, 0, 1), 0)
    solid = np.clip((hu + 950) / 830, 0, 1)
    soft = solid * (1 - bone)
    # The edge of gas passes through the HU of fat without being fat.
    beside_gas = ndimage.binary_dilation((hu < -400) & body, iterations=1)
    fat = np.where(beside_gas, 0.4, 1) * np.clip((25 - smooth) / 115, 0, 1)
    muscle = ndimage.gaussian_filter(((wall_depth_mm < 13) | _beside(spine, pixel_mm)).astype(np.float32), 1)
    tissues = Tissues(
        fat=soft * fat,
        muscle=soft * (1 - fat) * muscle,
        organ=soft * (1 - fat) * (1 - muscle),
        marrow=bone * np.exp(-np.clip(hu - 150, 0, None) / 220),
        canal=canal * (1 - bone),
        uptake=np.where(skeleton, 0, np.clip((smooth - 50) / 100, -0.5, 1.5) * (smooth > 0)),
        depth_mm=np.stack([ndimage.distance_transform_edt(plane, pixel_mm) for plane in body]),
    )
    unenhanced = np.where(hu > 35, 35 + 24 * np.tanh((hu - 35) / 30), hu)
    return tissues, np.where(skeleton, hu, unenhanced)


def with_added_fat(hu: np.ndarray, pixel_mm: float, thickness_mm: float) -> np.ndarray:
    """The CT on a wider grid, with this much more fat under the skin in front and a third as much behind."""
    margin = round(thickness_mm / pixel_mm) + 2
    hu = np.pad(hu, ((0, 0), (margin, margin), (margin, margin)), constant_values=-1000)
    body = ndimage.binary_fill_holes(_largest(ndimage.binary_opening(hu > -500, IN_PLANE, 2)), IN_PLANE)
    under_skin = ndimage.binary_erosion(body, IN_PLANE, 3)
    away_mm = np.stack([ndimage.distance_transform_edt(~plane, pixel_mm) for plane in body])
    layer_mm = thickness_mm * np.interp(np.linspace(0, 1, hu.shape[1]), (0.5, 0.85), (1, 1 / 3))[:, None]
    filled = np.clip((layer_mm - ndimage.gaussian_filter(away_mm, 1)) / pixel_mm + 0.5, 0, 1)
    return np.where(under_skin, hu, filled * (FAT_HU + 1000) - 1000).astype(np.float32)


def _largest(mask: np.ndarray) -> np.ndarray:
    labels, _ = ndimage.label(mask)
    return mask & (labels == np.bincount(labels[mask], minlength=1).argmax())


def _depth_in_hull(plane: np.ndarray) -> np.ndarray:
    """Pixels from the edge of a mask's convex hull; negative outside it."""
    points = np.argwhere(plane & ~ndimage.binary_erosion(plane))
    if len(points) < 3:
        return np.full(plane.shape, -1.0, np.float32)
    rows, columns = np.ogrid[: plane.shape[0], : plane.shape[1]]
    sides = ConvexHull(points, qhull_options="QJ").equations
    return 1e-3 - np.max([a * rows + (b * columns + c) for a, b, c in sides], axis=0).astype(np.float32)


def _skeleton(hu: np.ndarray, wall_depth_mm: np.ndarray, pixel_mm: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The vertebral column, all bone (what is dense along that column or in the body wall), and the spinal canal."""
    # Cortex is thin and dense, whereas contrast agent fills whole vessels and bowel loops.
    cortex = np.clip(ndimage.white_tophat(np.clip(hu, 50, None), (1, *[round(8 / pixel_mm)] * 2)), 0, 150)
    canal_mm = _spinal_canal_mm(hu, cortex, pixel_mm)
    rows_mm, columns_mm = np.indices(hu.shape[1:]) * pixel_mm
    behind_mm, aside_mm = rows_mm - canal_mm[:, :1, None], abs(columns_mm - canal_mm[:, 1:, None])
    in_front = (np.hypot(behind_mm + 22, aside_mm) < 25) & (behind_mm < -6)
    rim = in_front & (ndimage.gaussian_filter1d(cortex, 2, axis=0) > 30)
    rim = _largest(ndimage.binary_dilation(rim, IN_PLANE)) & rim
    bodies = np.stack([_depth_in_hull(plane) >= 0 for plane in rim])
    arch = (aside_mm < 22) & (behind_mm > -12) | (aside_mm < 45) & (behind_mm > -2)
    spine = bodies | arch & ndimage.binary_dilation((cortex > 60) & (hu > 170))
    spine = ndimage.binary_fill_holes(spine, IN_PLANE)

    labels, count = ndimage.label((hu > CORTEX_HU) & ~spine)
    parts = np.arange(1, count + 1)
    hard = (ndimage.maximum(hu, labels, parts) > 450) & (ndimage.mean(cortex, labels, parts) > 110)
    in_wall = ndimage.mean(wall_depth_mm, labels, parts) < np.where(hard, 32, 10)
    at_the_back = hard & (ndimage.mean(behind_mm, labels, parts) > -12)
    ribs = ndimage.binary_dilation(np.isin(labels, parts[in_wall | at_the_back]))
    bone = (ndimage.binary_fill_holes(ribs, IN_PLANE) | spine) & (hu > MARROW_HU)
    return spine, bone, np.clip(1 - np.hypot(behind_mm, aside_mm) / 12, 0, 1)


def _spinal_canal_mm(hu: np.ndarray, cortex: np.ndarray, pixel_mm: float) -> np.ndarray:
    """Per slice, the (row, column) of the place near the midline that has cortex all round and none inside."""
    _, middle_row, middle_column = ndimage.center_of_mass(hu > -500)
    rows, columns = np.indices(hu.shape[1:])
    likely = (abs(columns - middle_column) * pixel_mm < 45) & (rows > middle_row)
    around = ndimage.gaussian_filter(cortex, (5, 13 / pixel_mm, 13 / pixel_mm))
    inside = ndimage.gaussian_filter(np.clip(hu - 60, 0, 200), (2, 3 / pixel_mm, 3 / pixel_mm))
    track = np.array([np.unravel_index(each.argmax(), each.shape) for each in (around - 0.3 * inside) * likely], float)
    return ndimage.gaussian_filter1d(ndimage.median_filter(track, (15, 1), mode="mirror"), 2, axis=0) * pixel_mm


def _beside(spine: np.ndarray, pixel_mm: float) -> np.ndarray:
    """Where the psoas and the muscles of the back lie: behind the middle of the spine, or within 6 mm of it."""
    near = ndimage.binary_dilation(spine, IN_PLANE, round(6 / pixel_mm))
    column = ndimage.maximum_filter1d(spine, 15, axis=0)
    through = np.cumsum(column.sum(axis=2), axis=1)
    behind = (through > 0.65 * through[:, -1:])[:, :, None]
    alongside = ndimage.maximum_filter1d(column.any(axis=1), round(60 / pixel_mm), axis=1)[:, None, :]
    return near | (behind & alongside)
