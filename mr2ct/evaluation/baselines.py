"""Controls that need no model. A comparison that cannot tell them from the real CT says little about a model."""

import numpy as np

from mr2ct.evaluation.alignment import AlignedCts
from mr2ct.imaging.hounsfield import AIR_HU, bulk_hu


def all_water(cts: AlignedCts) -> np.ndarray:
    """The real CT's outline, filled with water."""
    return np.where(cts.real_body, 0, AIR_HU).astype(np.float32)


def bulk_density(cts: AlignedCts) -> np.ndarray:
    """The real CT with one value for each tissue class: what bulk densities give with perfect contours."""
    return np.where(cts.real_body, bulk_hu(cts.real), AIR_HU).astype(np.float32)


BASELINES = {"water": all_water, "bulk-density": bulk_density}
