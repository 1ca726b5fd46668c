"""A generous guess at where the patient is, from the MR, so that the network can skip the air.

The MR cannot give the outline itself, since bone and air are equally dark in it.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from mr2ct.imaging.grid import cell_means
from mr2ct.imaging.outline import between
from mr2ct.imaging.signal import foreground_level

_CELL_MM = 2.5
_MARGIN_CELLS = 2


def search_region(mr: np.ndarray, spacing_mm: Sequence[float]) -> np.ndarray:
    """The mask in which the network starts: signal above the noise, all that lies between such signal, and a margin."""
    cell = [max(1, round(_CELL_MM / step)) for step in spacing_mm[::-1]]
    coarse = cell_means(mr, cell)
    level = foreground_level(mr, 50)
    # Zeros are padding, or masked by the scanner, and say nothing of the noise.
    dark = coarse[(coarse > 0) & (coarse < 0.25 * level)]
    noise = float(np.median(dark)) if dark.size else 0.0
    region = coarse > np.clip(2 * noise, 0.05 * level, 0.2 * level)
    region = between(region, 0) | between(region, 1) | between(region, 2)
    region = ndimage.maximum_filter(region, 2 * _MARGIN_CELLS + 1)
    for axis in (2, 1, 0):
        region = region.repeat(cell[axis], axis)
    return region[: mr.shape[0], : mr.shape[1], : mr.shape[2]]
