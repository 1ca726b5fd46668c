"""Finds skin markers in the MR. A network that has learnt to leave them out shows no trace of them in the CT."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from mr2ct.imaging.grid import Grid
from mr2ct.imaging.outline import SMALLEST_BODY_PART_ML, SMALLEST_OBJECT_ML, DetachedObject
from mr2ct.imaging.signal import foreground_level

_SEARCH_STEP_MM = 2.0
_SAME_OBJECT_MM = 8.0
_MOST_MARKERS = 50


def with_markers(
    detached: Sequence[DetachedObject], mr: np.ndarray, body: np.ndarray, grid: Grid
) -> list[DetachedObject]:
    """The CT's detached objects, and what outshines typical tissue outside its body. The largest come first."""
    seen = _bright_objects(mr, body, grid)
    centres_mm = np.reshape([one.centre_lps_mm for one in seen], (-1, 3))
    only_in_ct = [
        one for one in detached if (np.linalg.norm(centres_mm - one.centre_lps_mm, axis=1) > _SAME_OBJECT_MM).all()
    ]
    return sorted([*seen, *only_in_ct], key=lambda one: -one.volume_ml)


def _bright_objects(mr: np.ndarray, body: np.ndarray, grid: Grid) -> list[DetachedObject]:
    """They are looked for in a sample of the voxels, and then measured on all."""
    level = foreground_level(mr, 50)
    steps = [max(1, int(_SEARCH_STEP_MM / spacing)) for spacing in grid.spacing[::-1]]
    sample = tuple(slice(None, None, step) for step in steps)
    bright = (mr[sample] > level) & ~body[sample]
    if not bright.any():
        return []
    labels, _ = ndimage.label(bright)
    pieces, counts = ndimage.find_objects(labels), np.bincount(labels[bright])[1:]
    found = []
    for index in np.argsort(-counts)[:_MOST_MARKERS]:
        box = tuple(
            slice(max(0, (side.start - 1) * step), min(length, side.stop * step + 1))
            for side, step, length in zip(pieces[index], steps, mr.shape, strict=True)
        )
        voxels = (mr[box] > level) & ~body[box]
        volume_ml = np.count_nonzero(voxels) * grid.voxel_ml
        if SMALLEST_OBJECT_ML <= volume_ml < SMALLEST_BODY_PART_ML and _is_solid(voxels):
            found.append(DetachedObject(grid.cropped(box).centre_of(voxels), round(volume_ml, 3)))
    return found


def _is_solid(voxels: np.ndarray) -> bool:
    """Whether it has an inside, unlike noise or a film of bright skin along the outline."""
    return bool(ndimage.binary_erosion(voxels, np.ones((1, 2, 2))).sum() > 0.3 * voxels.sum())
