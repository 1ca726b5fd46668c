"""What no real limb or trunk shows in a CT: gas in the middle of bone, and objects on the skin."""

import numpy as np
from scipy import ndimage

from mr2ct.qa.scan import Scan, largest_piece

_GAS_BELOW_HU = -200
_MARROW_FROM_HU = 120
_FAT_BELOW_HU = -30
_ON_SKIN_MM = 10.0


def gas_in_bone(scan: Scan) -> np.ndarray:
    """The largest pocket of gas that has bone all around it, as in a vertebra or the spinal canal."""
    gas = (scan.hu < _GAS_BELOW_HU) & ndimage.minimum_filter(scan.body, scan.window(12))
    # The window is long along the body, since the model may have lost the very vertebra that holds the gas.
    bone_share = (scan.hu > _MARROW_FROM_HU).astype(np.float32)
    for _ in range(2):
        bone_share = ndimage.uniform_filter(bone_share, [scan.window(50)[0] | 1, *(n | 1 for n in scan.window(20)[1:])])
    return largest_piece(_pieces_mostly_in(gas, bone_share > 0.35))  # lung and bowel only touch such places


def object_on_skin(scan: Scan) -> np.ndarray:
    """The largest mass that is not fat, lies at the surface, and is parted from the body's muscle by fat."""
    thick = [max(2, width) for width in scan.window(6)]
    masses = ndimage.minimum_filter(scan.hu > _FAT_BELOW_HU, thick)
    shallow = ~ndimage.minimum_filter(scan.body, [width | 1 for width in scan.window(2 * _ON_SKIN_MM)])
    return ndimage.maximum_filter(largest_piece(_pieces_mostly_in(masses, shallow)), thick)


def _pieces_mostly_in(mask: np.ndarray, place: np.ndarray) -> np.ndarray:
    labels, count = ndimage.label(mask)
    sizes, within = (np.bincount(labels[where], minlength=count + 1) for where in (mask, mask & place))
    return (within > 0.75 * sizes)[labels]
