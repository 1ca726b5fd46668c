"""Gamma analysis (Low et al. 1998), by PyMedPhys."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.dose.libraries import load
from mr2ct.errors import InputError

CUTOFF_PERCENT = 10.0
# A rough search settles most points, and a fine one those that it leaves in doubt. PyMedPhys's default of 10 steps
# fails too many points on a steep edge, and 20 steps everywhere are slow.
ROUGH_STEPS = 6
DOUBTFUL_GAMMA = 1.2
FINE_STEPS = 20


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
    tolerance_gy = criterion.dose_percent / 100 * (doses[0] if local else normalisation_gy)
    lowest, highest = _doses_in_reach(doses[1], axes[1], axes[0], criterion.distance_mm)
    # A failing point costs thousands of look-ups, so those that cannot pass are not searched.
    searched = counted & (doses[0] + tolerance_gy >= lowest) & (doses[0] - tolerance_gy <= highest)

    def search(points: np.ndarray, steps: int, up_to: float) -> np.ndarray:
        if not points.any():
            return np.full(points.shape, np.nan)
        with np.errstate(all="ignore"):
            return load("pymedphys").gamma(
                axes[0],
                np.where(points, doses[0], 0),
                axes[1],
                doses[1],
                criterion.dose_percent,
                criterion.distance_mm,
                lower_percent_dose_cutoff=cutoff_percent / 2,
                interp_fraction=steps,
                max_gamma=up_to,
                local_gamma=local,
                global_normalisation=normalisation_gy,
                skip_once_passed=True,
                ram_available=2**28,
            )

    rough = search(searched, ROUGH_STEPS, DOUBTFUL_GAMMA)
    fine = search((rough > 1) & (rough < DOUBTFUL_GAMMA), FINE_STEPS, 1.01)
    return float(100 * np.count_nonzero((rough <= 1) | (fine <= 1)) / np.count_nonzero(counted))


def _axes(image: sitk.Image) -> tuple[np.ndarray, ...]:
    geometry = zip(image.GetOrigin(), image.GetSpacing(), image.GetSize(), strict=True)
    return tuple(origin + spacing * np.arange(size) for origin, spacing, size in geometry if size > 1)[::-1]


def _doses_in_reach(
    dose: np.ndarray, axes: tuple[np.ndarray, ...], at: tuple[np.ndarray, ...], distance_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on the interpolated dose within a distance of each point of another grid."""
    window, nearest = [], []
    for axis, wanted in zip(axes, at, strict=True):
        spacing = axis[1] - axis[0]
        window.append(2 * int(np.ceil(distance_mm / spacing + 0.5)) + 1)
        nearest.append(np.clip(np.round((wanted - axis[0]) / spacing), 0, len(axis) - 1).astype(int))
    index = np.ix_(*nearest)
    return ndimage.minimum_filter(dose, window)[index], ndimage.maximum_filter(dose, window)[index]
