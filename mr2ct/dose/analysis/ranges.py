"""How far a proton beam's end moves between two doses."""

import numpy as np
import SimpleITK as sitk

from mr2ct.imaging.grid import Grid, sample

DISTAL_LEVEL = 0.8
RAY_SPACING_MM = 3.0
STEP_MM = 0.5
# Rays that only graze the field have no distal edge of their own.
WEAKEST_RAY = 0.5


def range_shifts_mm(real: sitk.Image, synthetic: sitk.Image, axes: np.ndarray) -> np.ndarray:
    """Synthetic minus real R80 along rays through one beam's dose; positive where the synthetic CT lets it go deeper.

    The columns of `axes` point across the field, along the beam, and across it again.
    """
    corners = Grid.of(real).outer_corners() @ axes
    across, along, up = (
        np.arange(low, high, step)
        for low, high, step in zip(
            corners.min(axis=0), corners.max(axis=0), (RAY_SPACING_MM, STEP_MM, RAY_SPACING_MM), strict=True
        )
    )
    starts = np.stack(np.meshgrid(across, [0.0], up), axis=-1).reshape(-1, 3) @ axes.T

    def profiles(dose: sitk.Image, rays: np.ndarray, depths_mm: np.ndarray) -> np.ndarray:
        return sample(dose, rays[:, None] + depths_mm[:, None] * axes[:, 1])

    peaks = profiles(real, starts, along[::8]).max(axis=1)
    starts = starts[(peaks >= WEAKEST_RAY * peaks.max()) & (peaks > 0)]
    return _distal_mm(profiles(synthetic, starts, along)) - _distal_mm(profiles(real, starts, along))


def _distal_mm(profiles: np.ndarray) -> np.ndarray:
    """Where each profile last falls through the level. 0 for one without dose, which must not go uncounted."""
    profiles = np.pad(profiles, ((0, 0), (0, 1)))
    level = DISTAL_LEVEL * profiles.max(axis=1)
    last = profiles.shape[1] - 1 - (profiles > level[:, None])[:, ::-1].argmax(axis=1)
    rays = np.arange(len(profiles))
    above, below = profiles[rays, last], profiles[rays, np.minimum(last + 1, profiles.shape[1] - 1)]
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(STEP_MM * (last + (above - level) / (above - below)))
