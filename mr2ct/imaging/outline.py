"""The patient in a CT. Arrays are (z, y, x) of an axis-aligned grid."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.imaging.grids import box_around, points_mm
from mr2ct.imaging.hounsfield import AIR_BELOW_HU

THINNEST_PART_MM = 5.0
SMALLEST_PART = 0.02


def ct_body(hu: np.ndarray, grid: sitk.Image, touching: np.ndarray | None = None) -> np.ndarray:
    """Tissue with its cavities filled, without thin or small things such as a couch's shell, a mask or cables.

    With `touching`, only the parts that meet that mask.
    """
    solid = hu >= AIR_BELOW_HU
    window = [1, *(2 * round(THINNEST_PART_MM / 2 / spacing) + 1 for spacing in grid.GetSpacing()[1::-1])]
    labels, count = ndimage.label(ndimage.maximum_filter(ndimage.minimum_filter(solid, window), window))
    sizes = np.bincount(labels[solid], minlength=count + 1)
    sizes[0] = 0
    if touching is not None:
        sizes[np.bincount(labels[touching], minlength=count + 1) == 0] = 0
    thick = (sizes > SMALLEST_PART * sizes.max())[labels]
    return np.stack([_filled(plane) for plane in solid & ndimage.maximum_filter(thick, window)])


def _filled(plane: np.ndarray) -> np.ndarray:
    air, _ = ndimage.label(np.pad(~plane, 1, constant_values=True))
    return air[1:-1, 1:-1] != air[0, 0]


def deepest_point(mask: np.ndarray, grid: sitk.Image) -> tuple[np.ndarray, float]:
    """The point furthest inside a mask and its depth in mm, to about 2 mm. Along a limb, the middle such point."""
    steps = np.array([max(1, round(2 / spacing)) for spacing in grid.GetSpacing()[::-1]])
    box = box_around(mask)
    coarse = np.pad(mask[box][:: steps[0], :: steps[1], :: steps[2]], 1)
    depth = ndimage.distance_transform_edt(coarse, steps * grid.GetSpacing()[::-1])[1:-1, 1:-1, 1:-1]
    deepest = np.argwhere(depth >= 0.98 * depth.max())
    middle = deepest[np.linalg.norm(deepest - deepest.mean(axis=0), axis=1).argmin()]
    return points_mm(middle * steps + [side.start for side in box], grid), float(depth[tuple(middle)])


SKIN_HU = -600


def fill_holes(mask: np.ndarray) -> np.ndarray:
    """Fills what is enclosed within an axial slice or, for a single slice, within that."""
    axis = mask.shape.index(1) if 1 in mask.shape else 0
    filled = np.empty_like(mask)
    for plane, result in zip(np.moveaxis(mask, axis, 0), np.moveaxis(filled, axis, 0), strict=True):
        framed = np.ones(np.add(plane.shape, 2), bool)
        framed[1:-1, 1:-1] = ~plane
        result[:] = ndimage.label(framed)[0][1:-1, 1:-1] != 1
    return filled
