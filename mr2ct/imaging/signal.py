"""The signal level of an MR, whose values have no unit."""

import numpy as np

from mr2ct.core.errors import InputError

_SAMPLED_VOXELS = 500_000


def foreground_level(voxels: np.ndarray, percentile: float) -> float:
    """A percentile of the voxels above the mean, from an even sample of a large volume."""
    step = max(1, int((voxels.size / _SAMPLED_VOXELS) ** (1 / 3)))
    sample = voxels[::step, ::step, ::step].ravel()
    bright = sample[sample > sample.mean(dtype=np.float64)]
    level = float(np.percentile(bright, percentile)) if bright.size else 0.0
    if not level > 0:
        raise InputError("The MR is blank, or its values are not positive. Export the scanner's magnitude images.")
    return level
