"""Stand-ins for a synthetic CT that need no model. A comparison that cannot tell them from the real CT is blind."""

from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk

from mr2ct.imaging.grids import image_like, values
from mr2ct.imaging.hounsfield import AIR_HU, BULK_HU, tissue_masks

if TYPE_CHECKING:
    from mr2ct.evaluation.pair import Pair


def all_water(pair: "Pair") -> sitk.Image:
    """The real CT's outline, filled with water."""
    return image_like(np.where(pair.real_body, 0.0, AIR_HU), pair.real)


def bulk_density(pair: "Pair") -> sitk.Image:
    """One value for each tissue class, drawn from the real CT: what bulk densities give with perfect contours."""
    tissues = tissue_masks(values(pair.real), pair.real_body)
    return image_like(np.select(list(tissues.values()), [BULK_HU[name] for name in tissues], AIR_HU), pair.real)


BASELINES = {"water": all_water, "bulk-density": bulk_density}
