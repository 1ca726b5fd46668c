"""Hounsfield units: air, and the classes of tissue."""

import numpy as np

AIR_HU = -1000

AIR_BELOW_HU = -400.0
BONE_FROM_HU = 200.0
TISSUE_RANGES_HU = {
    "air": (-np.inf, AIR_BELOW_HU),
    "fat": (AIR_BELOW_HU, -30.0),
    "soft": (-30.0, BONE_FROM_HU),
    "bone": (BONE_FROM_HU, np.inf),
}
BULK_HU = {"air": -1000.0, "fat": -100.0, "soft": 30.0, "bone": 700.0}


def tissue_masks(ct: np.ndarray, body: np.ndarray) -> dict[str, np.ndarray]:
    """The voxels of the body that fall in each class of tissue."""
    return {name: body & (ct >= low) & (ct < high) for name, (low, high) in TISSUE_RANGES_HU.items()}


def bulk_hu(hu: np.ndarray) -> np.ndarray:
    """The CT with one value for each class of tissue."""
    bulk = np.empty(hu.shape, np.int16)
    for name, (low, high) in TISSUE_RANGES_HU.items():
        bulk[(hu >= low) & (hu < high)] = BULK_HU[name]
    return bulk
