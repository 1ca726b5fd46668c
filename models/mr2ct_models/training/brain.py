"""Finds the brain in a training CT, so that lesions can be drawn into its MR and a teacher's slips taken out."""

import numpy as np
from scipy import ndimage

SOFT_TISSUE_HU = (-20, 130)
BRAIN_HU = 30
_SOLID_HU = -400  # above a fixation mask
# Wider than the foramen magnum and the orbits' fissures, through which the brain touches other soft tissue.
_OPENING_VOXELS = 9
_SMALLEST_RADIUS_VOXELS = 22


def brain_depth(hu: np.ndarray) -> np.ndarray:
    """In the brain, the distance in voxels from its edge. Outside the head, minus that from the skin. Elsewhere 0.

    A single plane will do.
    """
    return (_depth_in_brain(hu.squeeze()) - _distance_from_skin(hu.squeeze())).astype(np.float32).reshape(hu.shape)


def _distance_from_skin(hu: np.ndarray) -> np.ndarray:
    """How far outside the head each voxel lies. The nose and the ears' canals count as part of the head."""
    grown = ndimage.binary_fill_holes(ndimage.distance_transform_edt(hu < _SOLID_HU) < _OPENING_VOXELS)
    outside = ndimage.distance_transform_edt(grown) < _OPENING_VOXELS - 1
    return ndimage.distance_transform_edt(outside & (hu < _SOLID_HU)) if not grown.all() else np.zeros(hu.shape)


def _depth_in_brain(hu: np.ndarray) -> np.ndarray:
    smooth = ndimage.gaussian_filter(hu, 0.7)
    soft = (smooth > SOFT_TISSUE_HU[0]) & (smooth < SOFT_TISSUE_HU[1])
    depth = ndimage.distance_transform_edt(np.pad(soft, 1))[(slice(1, -1),) * soft.ndim]
    if depth.max() < _SMALLEST_RADIUS_VOXELS:
        return np.zeros(hu.shape, np.float32)
    cores, _ = ndimage.label(depth > _OPENING_VOXELS)
    core = cores == cores.flat[depth.argmax()]
    brain = soft & (ndimage.distance_transform_edt(~core) < _OPENING_VOXELS + 1.5)
    return np.where(brain, depth, 0)


def without_specks_in_brain(hu: np.ndarray) -> np.ndarray:
    """Replaces the bone and air that a network drew deep in the brain, as along the falx, with brain."""
    brain = _depth_in_brain(ndimage.median_filter(hu, footprint=np.ones((1, 1, 9)))) > 0
    deep = ndimage.distance_transform_edt(ndimage.binary_fill_holes(ndimage.binary_closing(brain, iterations=3))) > 4
    return np.where(deep & (np.abs(hu - BRAIN_HU) > 30), BRAIN_HU, hu)
