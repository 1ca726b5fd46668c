"""CTs and masks on the grid that dose is calculated on."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.imaging.calibration import Curve
from mr2ct.imaging.grid import Grid, array_of, box_around


def averaged_onto(image: sitk.Image, grid: Grid, outside: float) -> sitk.Image:
    """The image's mean over each of the grid's voxels, so that a thin bone between two sample points still counts."""
    voxels = array_of(image)
    for axis, width in enumerate(np.divide(grid.spacing, image.GetSpacing())[::-1]):
        reach = int(np.ceil(width / 2))
        weights = np.clip(width / 2 + 0.5 - np.abs(np.arange(-reach, reach + 1)), 0, 1)
        voxels = ndimage.convolve1d(voxels, weights / weights.sum(), axis, mode="nearest")
    return grid.image(grid.values(Grid.of(image).image(voxels), outside))


def relative_density(ct: sitk.Image, curve: Curve, grid: Grid) -> sitk.Image:
    """Electron density or stopping power, whichever the curve gives, relative to water."""
    return averaged_onto(Grid.of(ct).image(curve(array_of(ct))), grid, outside=0.0)


def covering(masks: Sequence[sitk.Image], grid: Grid, margin_mm: float) -> np.ndarray:
    """The grid's voxels within a margin of any mask."""
    inside = np.zeros(grid.shape, bool)
    for mask in masks:
        inside |= grid.inside(mask)
    if margin_mm and inside.any():
        box = box_around(inside, [int(margin_mm / mm) + 1 for mm in grid.spacing[::-1]])
        inside[box] = ndimage.distance_transform_edt(~inside[box], grid.spacing[::-1]) <= margin_mm
    return inside
