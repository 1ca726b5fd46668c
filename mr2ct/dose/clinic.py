"""Compares two doses that the clinic's own planning system calculated."""

from collections.abc import Iterator

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError, UsageError
from mr2ct.dose.analysis.comparison import compare_doses
from mr2ct.dose.analysis.dvh import Dvh
from mr2ct.dose.analysis.gamma import CUTOFF_PERCENT
from mr2ct.dose.engines.grid import covering
from mr2ct.dose.inputs import Inputs
from mr2ct.dose.options import DoseOptions
from mr2ct.dose.result import ComparedDoses, Validation
from mr2ct.dose.structures.roi import Roi
from mr2ct.dose.structures.targets import high_dose_region, inside_drawn_body
from mr2ct.evaluation.alignment import AlignedCts, deformed
from mr2ct.evaluation.figures import measure
from mr2ct.evaluation.traceability import equipment
from mr2ct.imaging.grid import Grid, array_of, axis_aligned
from mr2ct.io.dicom.rt.dose import Dose
from mr2ct.qa.provenance import BeamType

# Of the largest dose. Storing a dose in 16 bits rounds it by a third of this.
ROUNDING = 5e-5
# A prescription may lie this far above the target's D5, and this far below its median, as in radiosurgery.
PRESCRIPTION_RANGE = (0.4, 1.1)


def compare_clinic_doses(inputs: Inputs, options: DoseOptions) -> ComparedDoses:
    """Compares the two doses without rescaling either. With the two CTs as well, it adds the image figures."""
    real, synthetic = inputs.doses
    _require_comparable(real, synthetic, options.radiation)
    if inputs.files.deformable and not inputs.real:
        raise UsageError("A deformable registration needs the two CTs (--cts).")
    to_synthetic = _registration(inputs)
    _require_recalculated(real.image, synthetic.image, to_synthetic)
    beam = options.radiation or real.beam_type
    method = ["Both doses come from the clinic's planning system, and neither was rescaled."]
    caveats = [*_export_caveats(inputs), *inputs.structure_set.notes]

    first = axis_aligned(real.image, 0.0)
    second = _in_real_frame(synthetic.image, to_synthetic)
    if to_synthetic is not None:
        method.append("The synthetic CT's dose was moved rigidly into the real CT's frame of reference.")
    structures = inputs.structures(to_synthetic, beam)
    if not structures:
        structures, placed = high_dose_region(first)
        method.append(placed)
    prescription_gy = _prescription_gy(first, structures[0], inputs.files.prescription_gy)
    if inputs.files.prescription_gy is None:
        method.append(
            f"No prescription was given, so the target's median dose, {prescription_gy:.2f} Gy, stands for it."
        )

    cts = image = None
    if inputs.real:
        cts = inside_drawn_body(inputs.aligned, structures, drawn_on_real=inputs.structures_drawn_on_real)
        image = measure(cts, inputs.mask, options.curve, deformed(cts) if inputs.files.deformable else None)
        if inputs.ct_frames[0] not in (None, real.frame_of_reference_uid):
            cts = None  # nothing says where the dose lies in it
    within = _real_body(inputs, cts, structures, Grid.of(first))
    caveats += _difference_caveats(first, second, within)

    centre_mm = structures[0].centre_mm.tolist()
    compared = compare_doses(first, second, structures, prescription_gy, centre_mm, within)
    sources = inputs.traceability(
        " and ".join(dict.fromkeys(_planning_system(dose) for dose in (real, synthetic))),
        options.curve_name or "the planning system’s; not named (--curve-name)",
    )
    validation = Validation.of(
        compared, options.tolerances, caveats, sources, image, {}, beam=beam, method=method, isocentre_mm=centre_mm
    )
    return ComparedDoses(validation, {"real": first, "synthetic": second}, within, structures, cts)


def _require_comparable(real: Dose, synthetic: Dose, beam: BeamType | None) -> None:
    if real.kind != synthetic.kind:
        raise InputError(
            f"The doses are of different kinds ({real.kind[:40]}; {synthetic.kind[:40]}). Export both alike."
        )
    if real.beams and synthetic.beams and real.beams != synthetic.beams:
        raise InputError(f"One dose is of {real.beams} beams and the other of {synthetic.beams}. Export them all.")
    if len({beam, real.beam_type, synthetic.beam_type} - {None}) > 1:
        named = " and ".join(dict.fromkeys(dose.beam_type or "unstated" for dose in (real, synthetic)))
        raise InputError(f"The doses are of {named} plans. Both must be of the kind that --beam names.")
    if {"WATER"} in (real.densities, synthetic.densities):
        raise InputError(
            "A dose was calculated as if in water, so it says nothing about the CT's HU. "
            "Switch the heterogeneity correction on, and recalculate."
        )


def _registration(inputs: Inputs) -> sitk.Transform | None:
    """From the real dose's frame to the synthetic dose's. Images and doses share one registration."""
    frames = inputs.frames
    if (
        frames[0] != frames[1]
        and (frames[0] == inputs.ct_frames[1] or frames[1] == inputs.ct_frames[0])
        and all(frames)
    ):
        raise InputError("The real CT's dose and the synthetic CT's are swapped. Give the real CT's first.")
    if inputs.registration or frames[0] == frames[1] or inputs.files.register_scans is False:
        return inputs.registration
    if not inputs.real or frames != inputs.ct_frames:
        raise InputError(
            "The doses lie in different frames of reference. Give the planning system's registration "
            "(--registration), or the two DICOM CTs of those frames (--cts), or --no-register if they are aligned."
        )
    return inputs.aligned.to_synthetic


def _require_recalculated(real: sitk.Image, synthetic: sitk.Image, to_synthetic: sitk.Transform | None) -> None:
    """Refuses a copy of the real dose: as it was, in another place, or interpolated onto another grid."""
    real_gy, synthetic_gy = array_of(real), array_of(synthetic)
    to_real = to_synthetic and to_synthetic.GetInverse()
    copies = [Grid.of(synthetic).values(real, np.nan, to_real)]
    if real_gy.shape == synthetic_gy.shape:
        copies.append(real_gy)
    # The outermost voxels are left out, since interpolators differ there.
    inner = tuple(slice(1, -1) if length > 2 else slice(None) for length in synthetic_gy.shape)
    for copy_gy in copies:
        irradiated = np.maximum(copy_gy, synthetic_gy)[inner] >= CUTOFF_PERCENT / 100 * real_gy.max()
        difference_gy = np.abs(copy_gy - synthetic_gy)[inner][irradiated]
        if len(difference_gy) and difference_gy.max() <= ROUNDING * real_gy.max():
            raise InputError(
                "The two doses are the same, so the plan was copied without being recalculated. "
                "Recalculate it on the synthetic CT with fixed monitor units, and export that dose."
            )


def _in_real_frame(dose: sitk.Image, to_synthetic: sitk.Transform | None) -> sitk.Image:
    """The same voxels, moved, and a voxel wider: two grids for one patient seldom end at quite the same place."""
    border = [int(length > 1) for length in dose.GetSize()]
    dose = sitk.ZeroFluxNeumannPad(dose, border, border)
    return dose if to_synthetic is None else Grid.of(dose).moved(to_synthetic.GetInverse()).image(array_of(dose))


def _real_body(inputs: Inputs, cts: AlignedCts | None, structures: list[Roi], grid: Grid) -> np.ndarray:
    """Where gamma counts. An outline of the synthetic CT would hide the dose in whatever that CT lacks."""
    if cts:
        return grid.inside(cts.grid.image(cts.real_body))
    drawn = [each.mask for each in structures if each.role == "body"]
    return covering(drawn, grid, 0) if drawn and not inputs.structures_drawn_on_synthetic else np.ones(grid.shape, bool)


def _prescription_gy(dose: sitk.Image, target: Roi, given_gy: float | None) -> float:
    """The dose that differences are a percentage of. One that is too high would make every difference look small."""
    dvh = Dvh.of(dose, target)
    if not dvh.volume_cc or dvh.dose_gy(50) < CUTOFF_PERCENT / 100 * array_of(dose).max():
        raise InputError(f"The target {target.name!r} gets next to no dose. Check that it is this plan's.")
    if given_gy and not PRESCRIPTION_RANGE[0] * dvh.dose_gy(50) <= given_gy <= PRESCRIPTION_RANGE[1] * dvh.dose_gy(5):
        raise InputError(
            f"The prescription is {given_gy:g} Gy, but the target {target.name!r} gets {dvh.dose_gy(50):.3g} Gy in "
            "this dose. If that is one fraction's, one beam's or another target's, give the prescription for that."
        )
    return given_gy or dvh.dose_gy(50)


def _export_caveats(inputs: Inputs) -> Iterator[str]:
    for side, dose, ct_frame in zip(("real", "synthetic"), inputs.doses, inputs.ct_frames, strict=True):
        if dose.may_lack_beams:
            yield (
                f"The {side} CT's dose is of {dose.beams} beam(s), and no RTPLAN came with it to show that "
                "none is missing."
            )
        if ct_frame and ct_frame != dose.frame_of_reference_uid:
            yield f"The {side} CT's dose is not in that CT's frame of reference. Check that it was calculated on it."
        if dose.densities and "IMAGE" not in dose.densities:
            yield f"The {side} CT's dose says that its densities came from overrides, and not from the image."
    if len({_planning_system(dose) for dose in inputs.doses}) > 1:
        yield "The two doses come from different planning systems or versions."


def _difference_caveats(real: sitk.Image, synthetic: sitk.Image, within: np.ndarray) -> Iterator[str]:
    real_gy = array_of(real)
    counted = within & (real_gy >= CUTOFF_PERCENT / 100 * real_gy.max())
    if not counted.any():
        raise InputError("The real CT's dose lies outside the patient. Check that it belongs to the real CT.")
    ratios = Grid.of(real).values(synthetic)[counted] / real_gy[counted]
    if (outside := 100 * np.mean(ratios == 0)) > 50:
        raise InputError("The two dose grids hardly overlap. Check that they belong to one plan and one frame.")
    if outside >= 0.5:
        yield (
            f"{outside:.0f} % of the irradiated volume has no dose on the synthetic CT, which counts against it. "
            "If only the dose grid was smaller, enlarge it and recalculate."
        )
    if np.ptp(ratios) < 20 * ROUNDING:
        yield "One dose is the other times a constant. Check that the plan was recalculated, and not only rescaled."


def _planning_system(dose: Dose) -> str:
    return equipment(dose.datasets[0]) or "a planning system that does not name itself"
