"""Where the patient is: a generous guess from the MR before the network runs, and the outline from its result.

The MR alone cannot give the outline, since bone and air are equally dark in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mr2ct.imaging.grid import Grid, bounding_box, cell_means
from mr2ct.imaging.outline import SKIN_HU, fill_holes
from mr2ct.imaging.signal import foreground_level

_CELL_MM = 2.5
_MARGIN_CELLS = 2
_SMALLEST_OBJECT_ML = 0.05
_SMALLEST_BODY_PART_ML = 30.0


@dataclass(frozen=True)
class DetachedObject:
    """Something apart from the body, such as a marker. It is air in the CT."""

    centre_lps_mm: tuple[float, ...]
    volume_ml: float


def search_region(mr: np.ndarray, spacing_mm: Sequence[float]) -> np.ndarray:
    """Where the network starts: signal above the noise, all that lies between such signal, and a margin."""
    cell = [max(1, round(_CELL_MM / step)) for step in spacing_mm[::-1]]
    coarse = cell_means(mr, cell)
    level = foreground_level(mr, 50)
    # Zeros are padding, or masked by the scanner, and say nothing of the noise.
    dark = coarse[(coarse > 0) & (coarse < 0.25 * level)]
    noise = float(np.median(dark)) if dark.size else 0.0
    region = coarse > np.clip(2 * noise, 0.05 * level, 0.2 * level)
    region = _between(region, 0) | _between(region, 1) | _between(region, 2)
    region = ndimage.maximum_filter(region, 2 * _MARGIN_CELLS + 1)
    for axis in (2, 1, 0):
        region = region.repeat(cell[axis], axis)
    return region[: mr.shape[0], : mr.shape[1], : mr.shape[2]]


def outline(hu: np.ndarray, grid: Grid) -> tuple[np.ndarray, list[DetachedObject]]:
    """The body with its cavities filled, and what lies apart from it. A second limb is body too."""
    solid = hu > SKIN_HU
    box = bounding_box(solid)
    if box is None:
        return solid, []
    filled = fill_holes(solid[box])
    labels, _ = ndimage.label(filled)
    voxel_ml = float(np.prod(grid.spacing)) / 1000
    pieces = ndimage.find_objects(labels)
    volumes_ml = [np.count_nonzero(labels[piece] == label) * voxel_ml for label, piece in enumerate(pieces, 1)]
    # A single slice has no volume to tell a marker from a limb by.
    smallest_ml = 0.0 if 1 in hu.shape else min(_SMALLEST_BODY_PART_ML, max(volumes_ml))
    detached = []
    for label, (piece, volume_ml) in enumerate(zip(pieces, volumes_ml, strict=True), 1):
        if volume_ml >= smallest_ml:
            continue
        voxels = labels[piece] == label
        filled[piece] &= ~voxels
        if volume_ml >= _SMALLEST_OBJECT_ML:
            index = np.argwhere(voxels).mean(axis=0) + [a.start + b.start for a, b in zip(box, piece, strict=True)]
            detached.append(
                DetachedObject(tuple(grid.points(index[::-1]).round(1).tolist()), round(float(volume_ml), 3))
            )
    solid[box] = filled
    return solid, sorted(detached, key=lambda one: -one.volume_ml)


def _between(mask: np.ndarray, axis: int) -> np.ndarray:
    after_first = np.logical_or.accumulate(mask, axis)
    return after_first & np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)
