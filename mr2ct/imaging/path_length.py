"""Water-equivalent path lengths through a CT."""

import numpy as np
import SimpleITK as sitk

from mr2ct.imaging.calibration import GENERIC_CURVE, Curve
from mr2ct.imaging.grids import corners_mm, sample

STEP_MM = 0.5


def towards_source(gantry_deg: np.ndarray) -> np.ndarray:
    """Unit vectors (..., 3) in LPS. For a patient head first supine, 0° is anterior and 90° is left."""
    angle = np.radians(gantry_deg)
    return np.stack([np.sin(angle), -np.cos(angle), np.zeros_like(angle)], axis=-1)


def path_lengths_mm(
    ct: sitk.Image, point_mm: np.ndarray, directions: np.ndarray, curve: Curve = GENERIC_CURVE
) -> np.ndarray:
    """From a point out to the edge of the CT, along each unit vector of `directions` (n, 3)."""
    reach_mm = np.linalg.norm(corners_mm(ct) - point_mm, axis=1).max()
    distances_mm = np.arange(STEP_MM / 2, reach_mm, STEP_MM)
    hu = sample(ct, point_mm + directions[:, None, :] * distances_mm[:, None], outside=-1000.0)
    return curve(hu).sum(axis=1, dtype=np.float64) * STEP_MM
