"""Compares the bone of the two scans, voxel by voxel."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mr2ct.evaluation.cone_beam.pair import AlignedPair
from mr2ct.imaging.hounsfield import BONE_FROM_HU

# A voxel is missing from one scan only if it is clearly bone in the other, and nothing near it is even faintly so.
_CLEAR_HU = 300
_FAINT_HU = 130
BONE_EXCESS_HU = 170  # above the soft tissue nearby, in a cone-beam CT


@dataclass(frozen=True, eq=False)
class BoneMasks:
    """The bone in each scan where both can show it, and the bone that only one of them has."""

    synthetic: np.ndarray
    cone_beam: np.ndarray
    missing: np.ndarray
    false: np.ndarray


def bone_masks(pair: AlignedPair) -> BoneMasks:
    """Returns the masks. `missing` is bone that the synthetic CT lacks, and `false` bone that only it has."""
    within = pair.region & pair.cone_beam.bone_field & pair.outline
    excess_hu = pair.cone_beam.excess_hu
    near = ndimage.generate_binary_structure(3, 2)

    def alone(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return within & (first > _CLEAR_HU) & ~ndimage.binary_dilation(second > _FAINT_HU, near)

    return BoneMasks(
        synthetic=within & (pair.hu >= BONE_FROM_HU),
        cone_beam=within & (excess_hu >= BONE_EXCESS_HU),
        missing=alone(excess_hu, pair.hu),
        false=alone(pair.hu, excess_hu),
    )
