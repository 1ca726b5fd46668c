"""Reads tissue out of a cone-beam CT, whose values are neither calibrated nor even across the field."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from mr2ct.core.errors import InputError
from mr2ct.evaluation.cone_beam.field import depth_in_field_mm
from mr2ct.imaging.grid import Grid, array_of, box_around
from mr2ct.imaging.hounsfield import AIR_HU

SPACING_MM = 2.0
MARGIN_MM = 30.0  # around the field, in which to follow the synthetic CT's skin
# Where the field cuts the body, its rim fades to air, or is as bright as bone.
_RIM_MM = 8.0
_BRIGHT_RIM_MM = 22.0
_CONTENT = 0.15
_SHADING_STEP = 4  # voxels
_SHADING_WINDOW = 7  # steps
_BLANK = "The cone-beam CT shows no patient: it is blank, or has too few slices. Export the reconstructed series."


@dataclass(frozen=True, eq=False)
class ConeBeam:
    """A cone-beam CT on an axial grid of 2 mm.

    `signal` is 0 in air and 1 in typical soft tissue; `fine_signal` is the same at the scan's own resolution. `level`
    is the signal of the soft tissue nearby, which follows the shading. `field` marks the voxels that can be trusted,
    and `bone_field` those among them in which a bright voxel is bone.
    """

    grid: Grid
    fine_signal: sitk.Image
    signal: np.ndarray
    level: np.ndarray
    field: np.ndarray
    bone_field: np.ndarray

    @property
    def solid(self) -> np.ndarray:
        """The voxels that are not air or lung."""
        return self.signal > 0.5 * self.level

    @property
    def excess_hu(self) -> np.ndarray:
        """How far each voxel lies above the soft tissue nearby, roughly in HU."""
        return (self.signal - self.level) * -AIR_HU

    @property
    def centre_mm(self) -> np.ndarray:
        """The middle of the tissue in the field."""
        return self.grid.points(np.argwhere(self.solid & self.field).mean(axis=0)[::-1])


def read_cone_beam(image: sitk.Image) -> ConeBeam:
    """Finds the air, the soft tissue, the shading and the field of a cone-beam CT from its own voxels alone."""
    scan = Grid.of(image)
    values = array_of(image).astype(np.float32, copy=False)
    is_padding = _padding(values)
    fine = scan.image(_signal(values, is_padding))
    whole = scan.respaced((SPACING_MM,) * 3)
    content = ndimage.binary_opening(averaged(fine, whole, 0) > _CONTENT)
    if not content.any():
        raise InputError(_BLANK)
    measured = content.copy()
    if is_padding.any():
        measured |= ndimage.binary_opening(averaged(scan.image((~is_padding).astype(np.float32)), whole, 0) > 0.1)
    depth = whole.image(np.minimum(depth_in_field_mm(measured, whole), 1e3, dtype=np.float32))
    corners = whole.cropped(box_around(content | (array_of(depth) > 0))).outer_corners()
    grid = Grid.around(np.array([corners.min(axis=0) - MARGIN_MM, corners.max(axis=0) + MARGIN_MM]), whole.spacing)
    signal = averaged(fine, grid, 0)
    depth_mm = grid.values(depth) * grid.covered_by(scan)
    cone_beam = ConeBeam(grid, fine, signal, _soft_tissue_level(signal), depth_mm > _RIM_MM, depth_mm > _BRIGHT_RIM_MM)
    if not (cone_beam.solid & cone_beam.bone_field).any():
        raise InputError(_BLANK)
    return cone_beam


def averaged(image: sitk.Image, grid: Grid, outside: float) -> np.ndarray:
    """Returns an image on a coarser grid, with the voxels in between averaged and not skipped."""
    sides = zip(image.GetSpacing(), image.GetSize(), strict=True)
    factors = [int(np.clip(round(grid.spacing[0] / spacing - 0.1), 1, size)) for spacing, size in sides]
    return grid.values(sitk.BinShrink(image, factors), outside)


def _padding(values: np.ndarray) -> np.ndarray:
    """The voxels that have the one value with which the corners of the slices are filled, if there is one."""
    corners = values[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    padding = np.median(corners)
    if np.mean(corners == padding) <= 0.5:
        return np.zeros(values.shape, bool)
    return values == padding


def _signal(values: np.ndarray, is_padding: np.ndarray) -> np.ndarray:
    """The values scaled so that air and padding are 0 and the median tissue is 1."""
    some = np.s_[:: 1 + len(values) // 60, ::2, ::2]
    measured = values[some][~is_padding[some]]
    if not measured.size:
        raise InputError(_BLANK)
    padding = values.flat[is_padding.argmax()] if is_padding.any() else -np.inf
    lowest, high, highest = np.percentile(measured, [2, 90, 99])
    # Where air is clipped to the padding's value, or the field holds none, the padding is the better guess at air.
    # That is not so on the scale of some machines, where water is near 1000, and air near 0.
    water_is_1000 = lowest > -300 and high > 500 and padding < -500
    air = padding if -1100 <= padding < lowest and not water_is_1000 else lowest
    roughly_tissue = np.median(measured[measured >= air + 0.2 * (highest - air)])
    is_tissue = measured >= (air + roughly_tissue) / 2
    if np.mean(~is_tissue) > 0.3:
        air = np.median(measured[~is_tissue])
    tissue = np.median(measured[is_tissue])
    if not tissue > air:
        raise InputError(_BLANK)
    signal = np.maximum((values - air) / (tissue - air), 0, dtype=np.float32)
    if padding > air:  # tissue may have the padding's value too, but not over a whole patch
        signal[ndimage.binary_opening(is_padding, np.ones((1, 3, 3), bool), border_value=1)] = 0
    return signal


def _soft_tissue_level(signal: np.ndarray) -> np.ndarray:
    """The median of the tissue within about 3 cm. A second pass leaves out the bone that the first one shows."""
    coarse = signal[::_SHADING_STEP, ::_SHADING_STEP, ::_SHADING_STEP]
    tissue = ndimage.minimum_filter(signal, 3)[::_SHADING_STEP, ::_SHADING_STEP, ::_SHADING_STEP] > 0.25
    if not tissue.any():
        raise InputError(_BLANK)
    level = _local_median(coarse, tissue)
    level = _local_median(coarse, tissue & (coarse <= level + 0.15))
    smooth = Grid(coarse.shape[::-1], (float(_SHADING_STEP),) * 3, (0, 0, 0)).image(ndimage.gaussian_filter(level, 0.7))
    return Grid(signal.shape[::-1], (1.0, 1.0, 1.0), (0, 0, 0)).values(smooth, outside=1)


def _local_median(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The median over the mask around each of its voxels. Any other voxel gets that of the nearest."""
    padded = np.pad(np.where(mask, values, np.inf), _SHADING_WINDOW // 2, constant_values=np.inf)
    windows = sliding_window_view(padded, (_SHADING_WINDOW,) * 3)
    medians = np.zeros_like(values)
    for plane, inside, result in zip(windows, mask, medians, strict=True):
        ordered = np.sort(plane[inside].reshape(-1, _SHADING_WINDOW**3))
        result[inside] = ordered[np.arange(len(ordered)), np.isfinite(ordered).sum(axis=1) // 2]
    return medians[tuple(ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True))]
