"""Compares two doses that the clinic's own planning system calculated."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.dose.analysis.comparison import compare_doses
from mr2ct.dose.analysis.dvh import Dvh
from mr2ct.dose.analysis.gamma import CUTOFF_PERCENT
from mr2ct.dose.analysis.tolerances import Tolerances
from mr2ct.dose.engines.plan import Radiation, covering
from mr2ct.dose.result import Outcome, Validation
from mr2ct.dose.structures.structure import Structure
from mr2ct.dose.structures.targets import high_dose_region
from mr2ct.evaluation.pair import DIFFERENT_IDS
from mr2ct.imaging.grids import axis_aligned, corners_mm, grid_around, image_like, resample, values
from mr2ct.io.dicom.rt.dose import Dose

MOST_FINE_VOXELS = 40_000_000
SAME_DOSE = "The two doses are equal in every voxel. Was the plan copied without being recalculated?"


def compare_clinic_doses(
    real: Dose,
    synthetic: Dose,
    structures: Sequence[Structure],
    to_synthetic: sitk.Transform | None,
    prescription_gy: float | None,
    radiation: Radiation | None,
    tolerances: Tolerances,
) -> Outcome:
    """Structures are in the real dose's frame, the target first. Neither dose is rescaled."""
    if real.kind != synthetic.kind:
        raise InputError(
            f"The doses are of different kinds ({real.kind[:40]}; {synthetic.kind[:40]}). Export both alike."
        )
    method = ["Both doses come from the clinic's planning system, and neither was rescaled."]
    if np.array_equal(values(real.image), values(synthetic.image)):
        method.append(SAME_DOSE)
    if real.patient.id != synthetic.patient.id:
        method.append(DIFFERENT_IDS)
    first, second = axis_aligned(real.image, 0.0), axis_aligned(synthetic.image, 0.0)
    within = np.isfinite(resample(synthetic.image, first, np.nan, to_synthetic))
    if to_synthetic is not None:
        second = _moved_onto(synthetic.image, first, to_synthetic)
        method.append("The synthetic CT's dose was moved rigidly into the real CT's frame of reference.")
    counted = values(first) >= CUTOFF_PERCENT / 100 * values(first).max()
    if (outside := 100 * (1 - within[counted].mean())) > 50:
        raise InputError("The two dose grids hardly overlap. Check that they belong to one plan and one frame.")
    if outside >= 0.5:
        method.append(
            f"{outside:.0f} % of the real dose above the cut-off lies outside the other grid, and is left out."
        )
    if bodies := [each.mask for each in structures if each.role == "body"]:
        within &= covering(bodies, first, 0)
    if not structures:
        structures, placed = high_dose_region(first)
        method.append(placed)
    if prescription_gy is None:
        target = Dvh.of(first, structures[0])
        if not target.volume_cc or target.dose_gy(50) < CUTOFF_PERCENT / 100 * values(first).max():
            raise InputError(f"The target {structures[0].name!r} gets next to no dose. Check that it is this plan's.")
        prescription_gy = target.dose_gy(50)
        method.append(
            f"No prescription was given, so the target's median dose, {prescription_gy:.2f} Gy, stands for it."
        )
    centre_mm = structures[0].centre_mm.tolist()
    compared = compare_doses(first, second, structures, prescription_gy, centre_mm, within)
    validation = Validation.of(compared, tolerances, beam=radiation, method=method, isocentre_mm=centre_mm)
    return Outcome(validation, {"real": first, "synthetic": second}, None, real.patient)


def _moved_onto(dose: sitk.Image, grid: sitk.Image, transform: sitk.Transform) -> sitk.Image:
    """At half the spacing where that fits in memory, since interpolating twice blurs the edges of a field."""
    if 8 * grid.GetNumberOfPixels() <= MOST_FINE_VOXELS and min(grid.GetSize()) > 1:
        grid = grid_around(corners_mm(grid), [spacing / 2 for spacing in grid.GetSpacing()])
    return image_like(resample(dose, grid, 0.0, transform), grid)
