"""Two doses of one plan, side by side. Every difference is synthetic minus real."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.core.strict_model import StrictModel
from mr2ct.dose.analysis import gamma
from mr2ct.dose.analysis.dvh import Dvh, DvhPoints
from mr2ct.dose.structures.roi import Roi, Role
from mr2ct.evaluation.record import LengthDifferences
from mr2ct.imaging.grid import Grid, array_of

TARGET_POINTS = ("d95", "d50", "d5", "d2", "dmean")
ORGAN_POINTS = ("d2", "dmean")
RANKED_GAMMAS = ("gamma 1%/1mm", "gamma 2%/2mm")
RANKED_TARGET = "largest target difference"
CURVE_LEVELS = 121
COVERED_PERCENT = 99.0
HOT_SPOT_OVER_TARGET = 1.3
LISTED_NAMES = 6


class StructureDoses(StrictModel):
    """One structure's dose on both CTs."""

    name: str
    role: Role
    volume_cc: float
    covered_percent: float
    """How much of the structure the real dose's grid covers; the rest is left out."""
    real: DvhPoints
    synthetic: DvhPoints
    difference_percent: dict[str, float]
    """Of the prescription, for each dose point: dmin, d95, dmean and so on."""
    real_curve_percent: list[float]
    synthetic_curve_percent: list[float]

    @property
    def is_covered(self) -> bool:
        """Whether the dose grid covers all of it."""
        return self.covered_percent >= COVERED_PERCENT


class DoseComparison(StrictModel):
    """The figures of a dose against the real CT's. The first structure is the target."""

    prescription_gy: float
    gamma_pass_percent: dict[str, float]
    coronal_gamma_pass_percent: dict[str, float]
    target_difference_percent: float
    """The largest in size of any target's D95, D50, D5, D2 and Dmean differences."""
    organ_difference_percent: float | None
    """The largest in size of any organ's D2 and Dmean differences."""
    range_shift: LengthDifferences | None = None
    curve_doses_gy: list[float]
    structures: list[StructureDoses]
    structures_outside: list[str] = []
    """The targets and organs that the real dose's grid does not reach."""
    largest_dose_gy: float
    """The real dose's, which gamma is normalised to."""

    def summary(self) -> dict[str, float]:
        """The few figures by which two candidates for the synthetic CT are ranked, in percent."""
        gammas = {f"gamma {criterion}": percent for criterion, percent in self.gamma_pass_percent.items()}
        return gammas | {RANKED_TARGET: self.target_difference_percent}

    def blind_spots(self) -> list[str]:
        """What the figures leave out, or are too kind to."""
        found = []
        cut = [each.name for each in self.structures if each.role in ("target", "organ") and not each.is_covered]
        for names, how in ((cut, "Partly"), (self.structures_outside, "Wholly")):
            if names:
                more = f" and {len(names) - LISTED_NAMES} more" if len(names) > LISTED_NAMES else ""
                found.append(
                    f"{how} outside the dose grid, and not judged there: {', '.join(names[:LISTED_NAMES])}{more}."
                )
        if self.organ_difference_percent is None:
            found.append("No organ was judged.")
        hottest_gy = max(each.real.dmax_gy for each in self.structures if each.role == "target")
        if self.largest_dose_gy > HOT_SPOT_OVER_TARGET * hottest_gy:
            found.append(
                f"Gamma is lenient here: its percentages are of {self.largest_dose_gy:.3g} Gy, a dose outside the "
                f"targets, which get at most {hottest_gy:.3g} Gy."
            )
        return found


def compare_doses(
    real: sitk.Image,
    synthetic: sitk.Image,
    structures: Sequence[Roi],
    prescription_gy: float,
    isocentre_mm: Sequence[float],
    within: np.ndarray,
) -> DoseComparison:
    """Compares a dose with the real one, which is axis-aligned. The target is first; gamma counts voxels `within`."""
    levels = np.linspace(0, 1.1 * max(array_of(real).max(), array_of(synthetic).max()), CURVE_LEVELS, dtype=float)
    compared = [_structure_doses(real, synthetic, structure, prescription_gy, levels) for structure in structures]
    if compared[0] is None or not compared[0].is_covered:
        raise InputError(f"The dose does not cover all of the target {structures[0].name!r}. Enlarge its grid.")
    measured = [each for each in compared if each is not None]
    outside = [roi for roi, doses in zip(structures, compared, strict=True) if doses is None]
    searchable = gamma.searchable(synthetic, real)
    return DoseComparison(
        prescription_gy=prescription_gy,
        gamma_pass_percent={
            str(criterion): gamma.pass_percent(real, searchable, criterion, within=within)
            for criterion in gamma.CRITERIA
        },
        coronal_gamma_pass_percent=_coronal_gamma(real, synthetic, isocentre_mm, within),
        target_difference_percent=_largest(measured, "target", TARGET_POINTS) or 0.0,
        organ_difference_percent=_largest(measured, "organ", ORGAN_POINTS),
        curve_doses_gy=levels.round(4).tolist(),
        structures=measured,
        structures_outside=[each.name for each in outside if each.role in ("target", "organ")],
        largest_dose_gy=array_of(real).max(),
    )


def _coronal_gamma(
    real: sitk.Image, synthetic: sitk.Image, isocentre_mm: Sequence[float], within: np.ndarray
) -> dict[str, float]:
    """Gamma pass rates in the coronal plane nearest the isocentre. Empty if that is no plane, or has no dose."""
    y = Grid.of(real).nearest_voxel(isocentre_mm)[1]
    plane, inside, peak_gy = real[:, y : y + 1, :], within[:, y : y + 1], float(array_of(real).max())
    if real.GetSize()[2] == 1 or not (array_of(plane)[inside] >= gamma.CUTOFF_PERCENT / 100 * peak_gy).any():
        return {}
    other = Grid.of(plane).resample(synthetic)
    return {
        str(criterion): gamma.pass_percent(plane, other, criterion, normalisation_gy=peak_gy, within=inside)
        for criterion in gamma.CRITERIA
    }


def _structure_doses(
    real: sitk.Image, synthetic: sitk.Image, structure: Roi, prescription_gy: float, levels: np.ndarray
) -> StructureDoses | None:
    first, second = Dvh.of_each([real, synthetic], structure)
    if not first.volume_cc:
        return None
    real_points, synthetic_points = first.points(), second.points()
    return StructureDoses(
        name=structure.name,
        role=structure.role,
        volume_cc=structure.volume_cc,
        covered_percent=100 * first.volume_cc / structure.volume_cc,
        real=real_points,
        synthetic=synthetic_points,
        difference_percent=_differences_percent(real_points, synthetic_points, prescription_gy),
        real_curve_percent=first.percent_receiving(levels).round(2).tolist(),
        synthetic_curve_percent=second.percent_receiving(levels).round(2).tolist(),
    )


def _differences_percent(real: DvhPoints, synthetic: DvhPoints, prescription_gy: float) -> dict[str, float]:
    return {
        name.removesuffix("_gy"): 100 * (getattr(synthetic, name) - dose_gy) / prescription_gy
        for name, dose_gy in real
        if name.endswith("_gy")
    }


def _largest(measured: Sequence[StructureDoses], role: Role, points: Sequence[str]) -> float | None:
    differences = [abs(each.difference_percent[point]) for each in measured if each.role == role for point in points]
    return max(differences, default=None)
