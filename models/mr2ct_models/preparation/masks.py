"""Where a pair can teach: inside the body in both scans."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.core.errors import InputError
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.imaging.outline import fill_holes
from mr2ct.imaging.signal import foreground_level
from mr2ct.synthesis.body import outline

CLOSING_MM = 5.0


def check_hounsfield(ct: sitk.Image) -> None:
    """Any part of a body has fat or air in it, so a CT in HU has negative values."""
    if sitk.GetArrayViewFromImage(ct).min() > -20:
        raise InputError("The CT has no fat or air, so its values are not HU. Export it with its rescaling applied.")


def mr_body(mr: sitk.Image) -> np.ndarray:
    signal = sitk.GetArrayViewFromImage(mr)
    tissue = np.minimum(signal, ndimage.uniform_filter(signal, (1, 3, 3))) > 0.25 * foreground_level(signal, 50)
    width = [2 * int(CLOSING_MM / spacing) + 1 for spacing in mr.GetSpacing()[::-1]]
    return fill_holes(ndimage.grey_closing(tissue, width))


def ct_body(ct: sitk.Image) -> np.ndarray:
    """Voxels that are NaN, where the CT has no data, are outside."""
    return outline(np.nan_to_num(sitk.GetArrayViewFromImage(ct), nan=AIR_HU), Grid.of(ct))[0]


def pair_mask(mr: sitk.Image, ct: sitk.Image) -> np.ndarray:
    """The MR's outline where the CT has data, less what the CT shows to be outside the body. Both share a grid.

    The MR has no couch or fixation mask in it, and the CT's outline leaves out ghosts and an arm that has moved.
    """
    near_ct_body = ndimage.maximum_filter(ct_body(ct), 3)
    return mr_body(mr) & near_ct_body & np.isfinite(sitk.GetArrayViewFromImage(ct))
