"""Two doses of one plan, side by side. Every difference is synthetic minus real."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.core.strict_model import StrictModel
from mr2ct.dose.analysis import gamma
from mr2ct.dose.analysis.dvh import Dvh, DvhPoints
from mr2ct.dose.structures.structure import Role, Structure
from mr2ct.evaluation.record import LengthDifferences
from mr2ct.imaging.grids import image_like, nearest_index, resample, values

TARGET_POINTS = ("d95", "d50", "d5", "d2", "dmean")
ORGAN_POINTS = ("d2", "dmean")
CURVE_LEVELS = 121
COVERED_FRACTION = 0.99


class StructureDoses(StrictModel):
    name: str
    role: Role
    volume_cc: float
    covered_percent: float
    """How much of the structure the dose grid covers; the rest is left out."""
    real: DvhPoints
    synthetic: DvhPoints
    difference_percent: dict[str, float]
    """Of the prescription, for each dose point: dmin, d95, dmean and so on."""
    real_curve_percent: list[float]
    synthetic_curve_percent: list[float]


class DoseComparison(StrictModel):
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


def compare_doses(
    real: sitk.Image,
    synthetic: sitk.Image,
    structures: Sequence[Structure],
    prescription_gy: float,
    isocentre_mm: Sequence[float],
    within: np.ndarray | None = None,
) -> DoseComparison:
    """The doses are axis-aligned, and the first structure is the target. Gamma counts only voxels `within`."""
    levels = np.linspace(0, 1.1 * max(values(real).max(), values(synthetic).max()), CURVE_LEVELS, dtype=float)
    compared = [_structure_doses(real, synthetic, structure, prescription_gy, levels) for structure in structures]
    if compared[0] is None or compared[0].covered_percent < 100 * COVERED_FRACTION:
        raise InputError(f"The two doses do not both cover all of the target {structures[0].name!r}.")
    measured = [each for each in compared if each is not None]
    within = np.ones(real.GetSize()[::-1], bool) if within is None else within
    return DoseComparison(
        prescription_gy=prescription_gy,
        gamma_pass_percent={
            str(criterion): gamma.pass_percent(real, synthetic, criterion, within=within)
            for criterion in gamma.CRITERIA
        },
        coronal_gamma_pass_percent=_coronal_gamma(real, synthetic, isocentre_mm, within),
        target_difference_percent=_largest(measured, "target", TARGET_POINTS) or 0.0,
        organ_difference_percent=_largest(measured, "organ", ORGAN_POINTS),
        curve_doses_gy=levels.round(4).tolist(),
        structures=measured,
    )


def _coronal_gamma(
    real: sitk.Image, synthetic: sitk.Image, isocentre_mm: Sequence[float], within: np.ndarray
) -> dict[str, float]:
    """In the real dose's plane nearest the isocentre. Empty if that is not a plane, or has no dose."""
    y = nearest_index(isocentre_mm, real)[1]
    plane, inside, peak_gy = real[:, y : y + 1, :], within[:, y : y + 1], float(values(real).max())
    if real.GetSize()[2] == 1 or not (values(plane)[inside] >= gamma.CUTOFF_PERCENT / 100 * peak_gy).any():
        return {}
    other = image_like(resample(synthetic, plane), plane)
    return {
        str(criterion): gamma.pass_percent(plane, other, criterion, normalisation_gy=peak_gy, within=inside)
        for criterion in gamma.CRITERIA
    }


def _structure_doses(
    real: sitk.Image, synthetic: sitk.Image, structure: Structure, prescription_gy: float, levels: np.ndarray
) -> StructureDoses | None:
    first, second = Dvh.of_each([real, synthetic], structure)
    if not first.volume_cc:
        return None
    volume_cc = np.count_nonzero(values(structure.mask)) * structure.voxel_cc
    return StructureDoses(
        name=structure.name,
        role=structure.role,
        volume_cc=volume_cc,
        covered_percent=100 * first.volume_cc / volume_cc,
        real=first.points(),
        synthetic=second.points(),
        difference_percent=differences_percent(first.points(), second.points(), prescription_gy),
        real_curve_percent=first.percent_receiving(levels).round(2).tolist(),
        synthetic_curve_percent=second.percent_receiving(levels).round(2).tolist(),
    )


def differences_percent(real: DvhPoints, synthetic: DvhPoints, prescription_gy: float) -> dict[str, float]:
    return {
        name.removesuffix("_gy"): 100 * (getattr(synthetic, name) - dose_gy) / prescription_gy
        for name, dose_gy in real
        if name.endswith("_gy")
    }


def _largest(measured: Sequence[StructureDoses], role: Role, points: Sequence[str]) -> float | None:
    differences = [abs(each.difference_percent[point]) for each in measured if each.role == role for point in points]
    return max(differences, default=None)
