"""The patient's outline in an MR alone. It is rougher than that of the CT, since bone is as dark as air."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.imaging.outline import fill_holes
from mr2ct.imaging.signal import foreground_level

_CLOSING_MM = 5.0


def mr_body(mr: sitk.Image) -> np.ndarray:
    """The voxels with signal, with narrow gaps closed and cavities filled."""
    signal = sitk.GetArrayViewFromImage(mr)
    tissue = np.minimum(signal, ndimage.uniform_filter(signal, (1, 3, 3))) > 0.25 * foreground_level(signal, 50)
    width = [2 * int(_CLOSING_MM / spacing) + 1 for spacing in mr.GetSpacing()[::-1]]
    return fill_holes(ndimage.grey_closing(tissue, width))
