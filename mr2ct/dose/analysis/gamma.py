"""Gamma analysis (Low et al. 1998): a quick search down the dose's gradient, then PyMedPhys for what that fails."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.core.errors import InputError
from mr2ct.dose.libraries import load
from mr2ct.imaging.grid import IDENTITY, Grid, array_of

CUTOFF_PERCENT = 10.0
# PyMedPhys searches in steps. Steps fine enough for a steep edge take minutes in 3D; the descent finds those places.
STEPS_PER_DISTANCE = 3
DESCENTS = 5
NUDGE = 0.05
MOST_FINE_VOXELS = 40_000_000


@dataclass(frozen=True)
class Criterion:
    """A dose difference and a distance to agreement."""

    dose_percent: float
    distance_mm: float

    def __str__(self) -> str:
        return f"{self.dose_percent:g}%/{self.distance_mm:g}mm"


JUDGED = Criterion(2, 2)
CRITERIA = (Criterion(1, 1), JUDGED, Criterion(3, 3))


def searchable(evaluated: sitk.Image, reference: sitk.Image) -> sitk.Image:
    """A dose with its axes along those of the reference, as the search needs them.

    An oblique one is sampled at the reference's voxels and, if that fits in memory, halfway between them: interpolating
    twice blurs the edges of a field.
    """
    upright = sitk.DICOMOrient(evaluated, "LPS")
    if np.allclose(upright.GetDirection(), IDENTITY, atol=1e-4):
        return upright
    grid = Grid.of(reference)
    if 8 * np.prod(grid.size) <= MOST_FINE_VOXELS:
        grid = Grid(tuple(2 * count - 1 for count in grid.size), tuple(mm / 2 for mm in grid.spacing), grid.origin)
    return grid.image(grid.values(evaluated))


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
    search = _Search.of(reference, evaluated, criterion, normalisation_gy, local)
    counted = search.above(cutoff_percent, within)
    if not counted.any():
        raise InputError(f"The real CT's dose is nowhere above the gamma cut-off of {cutoff_percent:g} %.")
    return float(100 * np.mean(search.gamma(counted, good_enough=1, largest=1.01) <= 1))


def gamma_map(
    reference: sitk.Image, evaluated: sitk.Image, criterion: Criterion, within: np.ndarray, largest: float
) -> np.ndarray:
    """Global gamma, up to `largest`, at the reference's voxels above the cut-off and `within`. NaN elsewhere."""
    search = _Search.of(reference, evaluated, criterion, None, False)
    counted = search.above(CUTOFF_PERCENT, within)
    gamma = np.full(counted.shape, np.nan)
    gamma[counted] = search.gamma(counted, good_enough=0, largest=largest)
    return gamma.reshape(within.shape)


@dataclass(frozen=True)
class _Search:
    """Two doses as arrays without their flat axes, each with its voxels' coordinates along the others."""

    reference_gy: np.ndarray
    reference_mm: tuple[np.ndarray, ...]
    evaluated_gy: np.ndarray
    evaluated_mm: tuple[np.ndarray, ...]
    criterion: Criterion
    normalisation_gy: float
    local: bool

    @classmethod
    def of(
        cls, reference: sitk.Image, evaluated: sitk.Image, criterion: Criterion, peak_gy: float | None, local: bool
    ) -> "_Search":
        if [size == 1 for size in reference.GetSize()] != [size == 1 for size in evaluated.GetSize()]:
            raise InputError("One dose is a plane and the other is not, or they lie in different planes.")
        first, second = (array_of(image).astype(np.float64).squeeze() for image in (reference, evaluated))
        return cls(first, _axes(reference), second, _axes(evaluated), criterion, peak_gy or float(first.max()), local)

    def above(self, cutoff_percent: float, within: np.ndarray | None) -> np.ndarray:
        counted = (self.reference_gy >= cutoff_percent / 100 * self.normalisation_gy) & (self.reference_gy > 0)
        return counted if within is None else counted & within.squeeze()

    def gamma(self, counted: np.ndarray, good_enough: float, largest: float) -> np.ndarray:
        """Gamma at the counted voxels, cut off at `largest`. A point's search ends once it is `good_enough`."""
        gamma = self._by_descent(np.nonzero(counted), good_enough)
        failing = counted.copy()
        failing[counted] = gamma > 1
        if failing.any():
            gamma[gamma > 1] = np.fmin(gamma[gamma > 1], self._by_shells(failing, largest))
        return np.minimum(gamma, largest)

    def _by_descent(self, voxels: tuple[np.ndarray, ...], good_enough: float) -> np.ndarray:
        """Gauss-Newton steps, in units of the criterion. Each value is gamma at a real place, so never too low."""
        points_mm = np.array([axis[index] for axis, index in zip(self.reference_mm, voxels, strict=True)])
        first_mm, spacing_mm = np.array([(axis[0], axis[1] - axis[0]) for axis in self.evaluated_mm]).T[..., None]
        wanted_gy = self.reference_gy[voxels]
        scale_gy = wanted_gy if self.local else np.full(wanted_gy.shape, self.normalisation_gy)
        best, active = np.full(wanted_gy.shape, np.inf), np.arange(len(wanted_gy))

        def dose_error(offset: np.ndarray) -> np.ndarray:
            indices = (points_mm[:, active] + offset * self.criterion.distance_mm - first_mm) / spacing_mm
            found_gy = ndimage.map_coordinates(self.evaluated_gy, indices.round(9), order=1, cval=np.nan)
            return (found_gy - wanted_gy[active]) / (self.criterion.dose_percent / 100 * scale_gy[active])

        offset, nudges = np.zeros(points_mm.shape), NUDGE * np.eye(len(points_mm))[..., None]
        for _ in range(DESCENTS):
            error = dose_error(offset)
            best[active] = np.fmin(best[active], np.sqrt(error**2 + (offset**2).sum(axis=0)))
            going_on = best[active] > good_enough
            active, error, offset = active[going_on], error[going_on], offset[:, going_on]
            slope = np.array([dose_error(offset + each) - dose_error(offset - each) for each in nudges]) / (2 * NUDGE)
            offset = np.nan_to_num(slope * ((slope * offset).sum(axis=0) - error) / ((slope**2).sum(axis=0) + 1))
        return best

    def _by_shells(self, voxels: np.ndarray, largest: float) -> np.ndarray:
        with np.errstate(all="ignore"):
            gamma = load("pymedphys").gamma(
                self.reference_mm,
                np.where(voxels, self.reference_gy, 0),
                self.evaluated_mm,
                self.evaluated_gy,
                self.criterion.dose_percent,
                self.criterion.distance_mm,
                lower_percent_dose_cutoff=50 * self.reference_gy[voxels].min() / self.normalisation_gy,
                interp_fraction=STEPS_PER_DISTANCE,
                max_gamma=largest,
                local_gamma=self.local,
                global_normalisation=self.normalisation_gy,
                skip_once_passed=True,
                ram_available=2**28,
            )
        return gamma[voxels]


def _axes(image: sitk.Image) -> tuple[np.ndarray, ...]:
    geometry = zip(image.GetOrigin(), image.GetSpacing(), image.GetSize(), strict=True)
    return tuple(origin + spacing * np.arange(size) for origin, spacing, size in geometry if size > 1)[::-1]
