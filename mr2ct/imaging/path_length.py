"""Water-equivalent path lengths through a CT."""

import numpy as np
import SimpleITK as sitk

from mr2ct.imaging.calibration import GENERIC_CURVE, Curve
from mr2ct.imaging.grid import Grid, sample
from mr2ct.imaging.hounsfield import AIR_HU

STEP_MM = 0.5


def towards_source(gantry_deg: np.ndarray) -> np.ndarray:
    """Unit vectors (..., 3) from the isocentre to the source. Head first supine, 0° is anterior and 90° is left."""
    angle = np.radians(gantry_deg)
    return np.stack([np.sin(angle), -np.cos(angle), np.zeros_like(angle)], axis=-1)


def path_lengths_mm(
    ct: sitk.Image, point_mm: np.ndarray, directions: np.ndarray, curve: Curve = GENERIC_CURVE
) -> np.ndarray:
    """The water-equivalent length from a point to the CT's edge, along each unit vector of `directions` (n, 3)."""
    reach_mm = np.linalg.norm(Grid.of(ct).outer_corners() - point_mm, axis=1).max()
    distances_mm = np.arange(STEP_MM / 2, reach_mm, STEP_MM)
    hu = sample(ct, point_mm + directions[:, None, :] * distances_mm[:, None], outside=AIR_HU)
    return curve(hu).sum(axis=1, dtype=np.float64) * STEP_MM
