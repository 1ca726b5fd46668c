"""Gamma analysis (Low et al. 1998), by PyMedPhys."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.core.errors import InputError
from mr2ct.dose.libraries import load

CUTOFF_PERCENT = 10.0
# PyMedPhys searches in steps. Steps fine enough for a steep edge take minutes in 3D, so the points that coarse steps
# fail get a second chance, down the dose's gradient.
STEPS_PER_DISTANCE = 5
DESCENTS = 5


@dataclass(frozen=True)
class Criterion:
    dose_percent: float
    distance_mm: float

    def __str__(self) -> str:
        return f"{self.dose_percent:g}%/{self.distance_mm:g}mm"


CRITERIA = (Criterion(1, 1), Criterion(2, 2), Criterion(3, 3))


def pass_percent(
    reference: sitk.Image,
    evaluated: sitk.Image,
    criterion: Criterion,
    *,
    normalisation_gy: float | None = None,
    cutoff_percent: float = CUTOFF_PERCENT,
    local: bool = False,
    within: np.ndarray | None = None,
) -> float:
    """The share of the reference's voxels above the cut-off, and `within`, whose gamma is 1 or less.

    Both images are axis-aligned, on any grids. If they are one voxel thick, the search stays in that plane.
    Percentages are of `normalisation_gy`, by default the reference's maximum.
    """
    flat = tuple(axis for axis, size in enumerate(reference.GetSize()[::-1]) if size == 1)
    if flat != tuple(axis for axis, size in enumerate(evaluated.GetSize()[::-1]) if size == 1):
        raise InputError("One dose is a plane and the other is not, or they lie in different planes.")
    doses = [sitk.GetArrayFromImage(image).astype(np.float64).squeeze(flat) for image in (reference, evaluated)]
    axes = [_axes(image) for image in (reference, evaluated)]
    normalisation_gy = normalisation_gy or float(doses[0].max())
    counted = (doses[0] >= cutoff_percent / 100 * normalisation_gy) & (doses[0] > 0)
    if within is not None:
        counted &= within.squeeze(flat)
    if not counted.any():
        raise InputError(f"The real CT's dose is nowhere above the gamma cut-off of {cutoff_percent:g} %.")
    with np.errstate(all="ignore"):
        gamma = load("pymedphys").gamma(
            axes[0],
            np.where(counted, doses[0], 0),
            axes[1],
            doses[1],
            criterion.dose_percent,
            criterion.distance_mm,
            lower_percent_dose_cutoff=cutoff_percent / 2,
            interp_fraction=STEPS_PER_DISTANCE,
            max_gamma=1.01,
            local_gamma=local,
            global_normalisation=normalisation_gy,
            skip_once_passed=True,
            ram_available=2**28,
        )
    failed = np.nonzero(counted & ~(gamma <= 1))
    points_mm = np.array([axis[index] for axis, index in zip(axes[0], failed, strict=True)])
    first_mm, spacing_mm = np.array([(axis[0], axis[1] - axis[0]) for axis in axes[1]]).T[..., None]
    tolerance_gy = criterion.dose_percent / 100 * (doses[0][failed] if local else normalisation_gy)

    def dose_error(offset: np.ndarray) -> np.ndarray:
        indices = (points_mm + offset * criterion.distance_mm - first_mm) / spacing_mm
        return (ndimage.map_coordinates(doses[1], indices, order=1, cval=np.nan) - doses[0][failed]) / tolerance_gy

    failures = np.count_nonzero(~_passes_by_descent(dose_error, points_mm.shape))
    return float(100 * (1 - failures / np.count_nonzero(counted)))


def _passes_by_descent(dose_error: Callable[[np.ndarray], np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Gauss-Newton steps, in units of the criterion. A point passes only at a place where gamma really is 1 or less."""
    offset, passed = np.zeros(shape), np.zeros(shape[1], bool)
    nudges = 0.05 * np.eye(shape[0])[..., None]
    for _ in range(DESCENTS):
        error = dose_error(offset)
        passed |= error**2 + (offset**2).sum(axis=0) <= 1
        slope = np.array([dose_error(offset + nudge) - dose_error(offset - nudge) for nudge in nudges]) / 0.1
        offset = np.nan_to_num(slope * ((slope * offset).sum(axis=0) - error) / ((slope**2).sum(axis=0) + 1))
    return passed


def _axes(image: sitk.Image) -> tuple[np.ndarray, ...]:
    geometry = zip(image.GetOrigin(), image.GetSpacing(), image.GetSize(), strict=True)
    return tuple(origin + spacing * np.arange(size) for origin, spacing, size in geometry if size > 1)[::-1]
