"""Volumes that were masked with NaN, as SPM and other research tools write them."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from mr2ct.core.errors import InputError
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.imaging.signal import foreground_level
from mr2ct.io.lost_slices import find_lost_slice

_TISSUE_SHARE = 0.25  # of the usual signal of tissue


def without_nan(voxels: np.ndarray, spacing_mm: Sequence[float], modality: str) -> np.ndarray:
    """Returns the voxels with air for NaN outside the body, and refuses NaN inside it. `spacing_mm` runs (x, y, z)."""
    if np.isfinite(voxels).all():
        return voxels
    missing = np.isnan(voxels)
    if missing.all() or np.isinf(voxels).any():
        raise InputError("The NIfTI volume holds values that are not finite (NaN or Inf). Export the unmasked scan.")
    air = AIR_HU if modality == "CT" else 0
    filled = np.where(missing, np.float32(air), voxels)
    if _lies_in_body(missing, filled - np.float32(air), spacing_mm):
        raise InputError(
            "The NIfTI volume holds values that are not finite (NaN) inside the body. Export the unmasked scan."
        )
    return filled


def _lies_in_body(missing: np.ndarray, signal: np.ndarray, spacing_mm: Sequence[float]) -> bool:
    """Whether some of what is missing is an island within tissue, or cuts through the body."""
    tissue = signal > _TISSUE_SHARE * foreground_level(signal, 50)
    islands = ~_reaches_edge(missing, np.ones((3, 3, 3), bool)) & missing
    if islands.any():
        enclosures = np.zeros(missing.shape, np.uint8)
        for axis in range(3):
            within_plane = ndimage.generate_binary_structure(3, 1)
            np.moveaxis(within_plane, axis, 0)[[0, 2]] = False
            enclosures += ~_reaches_edge(~tissue, within_plane)
        # The air behind an ear is enclosed too, but seldom in all three planes.
        if (islands & (enclosures == 3)).any():
            return True
    return find_lost_slice(signal, spacing_mm) is not None


def _reaches_edge(mask: np.ndarray, connectivity: np.ndarray) -> np.ndarray:
    """The part of a mask that is connected to the edge of the volume, in the directions that `connectivity` allows."""
    labels, count = ndimage.label(mask, connectivity)
    at_edge = np.zeros(count + 1, bool)
    for axis in range(3):
        if np.take(connectivity, 0, axis).any():
            at_edge[np.take(labels, [0, -1], axis)] = True
    at_edge[0] = False
    return at_edge[labels]
