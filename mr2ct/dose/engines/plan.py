"""A plan, whoever made it, and the grid that its dose is calculated on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.imaging.calibration import Curve
from mr2ct.imaging.grids import corners_mm, grid_around, image_like, resample, resample_mask, values

Radiation = Literal["photon", "proton"]


@dataclass(frozen=True)
class Plan:
    radiation: Radiation
    beams: tuple[Any, ...]
    """pyRadPlan's beams, with their weights. Their angles are those of a patient head first supine."""
    description: str

    @property
    def isocentre_mm(self) -> np.ndarray:
        return self.beams[0].iso_center

    def shifted(self, shift_mm: np.ndarray) -> "Plan":
        beams = (beam.model_copy(update={"iso_center": beam.iso_center + shift_mm}) for beam in self.beams)
        return replace(self, beams=tuple(beams))


def dose_grid(ct: sitk.Image, spacing_mm: float) -> sitk.Image:
    return grid_around(corners_mm(ct), [spacing_mm] * 3)


def averaged_onto(image: sitk.Image, grid: sitk.Image, outside: float) -> sitk.Image:
    """Averages over each of the grid's voxels, so that a thin bone between two sample points still counts."""
    array = values(image)
    for axis, width in enumerate(np.divide(grid.GetSpacing(), image.GetSpacing())[::-1]):
        reach = int(np.ceil(width / 2))
        weights = np.clip(width / 2 + 0.5 - np.abs(np.arange(-reach, reach + 1)), 0, 1)
        array = ndimage.convolve1d(array, weights / weights.sum(), axis, mode="nearest")
    return image_like(resample(image_like(array, image), grid, outside), grid)


def relative_density(ct: sitk.Image, curve: Curve, grid: sitk.Image) -> sitk.Image:
    """Electron density or stopping power, whichever the curve gives, relative to water."""
    return averaged_onto(image_like(curve(values(ct)), ct), grid, outside=0.0)


def covering(masks: Sequence[sitk.Image], grid: sitk.Image, margin_mm: float) -> np.ndarray:
    """The grid's voxels within a margin of any mask."""
    inside = np.zeros(grid.GetSize()[::-1], bool)
    for mask in masks:
        inside |= resample_mask(mask, grid)
    return ndimage.distance_transform_edt(~inside, grid.GetSpacing()[::-1]) <= margin_mm if inside.any() else inside
