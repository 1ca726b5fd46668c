"""The patient's outline in a CT. Arrays are (z, y, x) of an axis-aligned grid."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mr2ct.imaging.grid import Grid, bounding_box, box_around
from mr2ct.imaging.hounsfield import AIR_HU

SKIN_HU = -600
SMALLEST_OBJECT_ML = 0.05
SMALLEST_BODY_PART_ML = 30.0
THINNEST_BODY_PART_MM = 5.0
# The section of a limb is about its thickness squared, and that of a couch top ten times as much.
FLATTEST_BODY_PART = 4.0


@dataclass(frozen=True)
class DetachedObject:
    """Something apart from the body, such as a marker. It is air in the CT."""

    centre_lps_mm: tuple[float, ...]
    volume_ml: float


def body_outline(hu: np.ndarray, grid: Grid, smallest_share: float = 0.0) -> tuple[np.ndarray, list[DetachedObject]]:
    """The body with its cavities filled, and what lies apart from it, largest first.

    A second limb is body too, unless it is smaller than `smallest_share` of the largest part.
    """
    body = hu > SKIN_HU
    box = bounding_box(body)
    if box is None:
        return body, []
    filled = fill_holes(body[box])
    labels, _ = ndimage.label(filled)
    pieces = ndimage.find_objects(labels)
    volumes_ml = [np.count_nonzero(labels[piece] == label) * grid.voxel_ml for label, piece in enumerate(pieces, 1)]
    smallest_ml = min(max(SMALLEST_BODY_PART_ML, smallest_share * max(volumes_ml)), max(volumes_ml))
    if 1 in hu.shape:  # a single slice has no volume to tell a marker from a limb by
        smallest_ml = 0.0
    detached = []
    for label, (piece, volume_ml) in enumerate(zip(pieces, volumes_ml, strict=True), 1):
        if volume_ml >= smallest_ml:
            continue
        voxels = labels[piece] == label
        filled[piece] &= ~voxels
        if volume_ml >= SMALLEST_OBJECT_ML:
            centre_mm = grid.cropped(box).cropped(piece).centre_of(voxels)
            detached.append(DetachedObject(centre_mm, round(float(volume_ml), 3)))
    body[box] = filled
    return body, sorted(detached, key=lambda one: -one.volume_ml)


def outline_without_supports(hu: np.ndarray, grid: Grid) -> np.ndarray:
    """The `body_outline` of a scanned CT, less what is thin or flat: a couch, a fixation mask, cables.

    A solid support that touches the patient stays. Voxels that are NaN are outside.
    """
    window = [1, *(2 * round(THINNEST_BODY_PART_MM / 2 / spacing) + 1 for spacing in grid.spacing[1::-1])]
    thick = ndimage.maximum_filter(ndimage.minimum_filter(hu > SKIN_HU, window), window)
    labels, _ = ndimage.label(thick)
    parts = [(box, labels[box] == label) for label, box in enumerate(ndimage.find_objects(labels), 1)]
    parts.sort(key=lambda part: np.count_nonzero(part[1]))
    for box, voxels in parts[:-1]:
        if _is_flat(voxels, grid):
            thick[box] &= ~voxels
    # Widening gives back the ears and the tip of the nose.
    return body_outline(np.where(ndimage.maximum_filter(thick, window), hu, AIR_HU), grid)[0]


def _is_flat(part: np.ndarray, grid: Grid) -> bool:
    section = part[part.sum(axis=(1, 2)).argmax()]
    filled = ndimage.binary_fill_holes(np.pad(section, 1))
    thickness_mm = 2 * ndimage.distance_transform_edt(filled, grid.spacing[1::-1]).max()
    return bool(filled.sum() * grid.spacing[0] * grid.spacing[1] > FLATTEST_BODY_PART * thickness_mm**2)


def fill_holes(mask: np.ndarray) -> np.ndarray:
    """Fills what is enclosed within an axial slice or, for a single slice, within that."""
    axis = mask.shape.index(1) if 1 in mask.shape else 0
    filled = np.empty_like(mask)
    for plane, result in zip(np.moveaxis(mask, axis, 0), np.moveaxis(filled, axis, 0), strict=True):
        framed = np.ones(np.add(plane.shape, 2), bool)
        framed[1:-1, 1:-1] = ~plane
        result[:] = ndimage.label(framed)[0][1:-1, 1:-1] != 1
    return filled


def between(mask: np.ndarray, axis: int) -> np.ndarray:
    """What lies from the first to the last voxel of a mask, on each line along an axis."""
    after_first = np.logical_or.accumulate(mask, axis)
    return after_first & np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)


def deepest_point(mask: np.ndarray, grid: Grid) -> tuple[np.ndarray, float]:
    """The point furthest inside a mask and its depth in mm, to about 2 mm. Along a limb, the middle such point."""
    steps = np.array([max(1, round(2 / spacing)) for spacing in grid.spacing[::-1]])
    box = box_around(mask)
    coarse = np.pad(mask[box][:: steps[0], :: steps[1], :: steps[2]], 1)
    depth = ndimage.distance_transform_edt(coarse, steps * grid.spacing[::-1])[1:-1, 1:-1, 1:-1]
    deepest = np.argwhere(depth >= 0.98 * depth.max())
    middle = deepest[np.linalg.norm(deepest - deepest.mean(axis=0), axis=1).argmin()]
    return grid.cropped(box).points((middle * steps)[::-1]), float(depth[tuple(middle)])
