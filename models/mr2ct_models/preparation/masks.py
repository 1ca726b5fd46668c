"""Where a pair can teach: inside the body in both scans."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.core.errors import InputError
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.outline import body_outline
from mr2ct.synthesis.mr_body import mr_body


def check_hounsfield(ct: sitk.Image) -> None:
    """Refuses a CT that is not in HU. Any part of a body has fat or air in it, so one in HU has negative values."""
    if sitk.GetArrayViewFromImage(ct).min() > -20:
        raise InputError("The CT has no fat or air, so its values are not HU. Export it with its rescaling applied.")


def pair_mask(mr: sitk.Image, ct: sitk.Image) -> np.ndarray:
    """The MR's outline where the CT has data, less what the CT shows to be outside the body. Both share a grid.

    The MR has no couch or fixation mask in it, and the CT's outline leaves out ghosts and an arm that has moved.
    """
    near_ct_body = ndimage.maximum_filter(body_outline(sitk.GetArrayViewFromImage(ct), Grid.of(ct))[0], 3)
    return mr_body(mr) & near_ct_body & np.isfinite(sitk.GetArrayViewFromImage(ct))
