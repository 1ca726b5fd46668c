"""Targets for when the user gives none, each with the sentence that states it, and the body's outline."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.dose.structures.roi import Roi
from mr2ct.evaluation.alignment import AlignedCts
from mr2ct.imaging.grid import array_of
from mr2ct.imaging.hounsfield import AIR_BELOW_HU
from mr2ct.imaging.outline import deepest_point

TARGET_RADIUS_MM = 20.0
SMALLEST_RADIUS_MM = 5.0
SHELL_MM = 10.0
HIGH_DOSE_PERCENT = 80
INSIDE_FRACTION = 0.8
FLESH_HU = (-200, 100)
MOST_FLESH_LEFT_OUT = 0.02


def spherical_target(cts: AlignedCts) -> tuple[list[Roi], str]:
    """A ball at the point deepest in tissue, and a shell round it as an organ."""
    centre_mm, depth_mm = deepest_point(cts.real_body & cts.compared & (cts.real >= AIR_BELOW_HU), cts.grid)
    radius_mm = min(TARGET_RADIUS_MM, float(np.floor(depth_mm / 2)))
    if radius_mm < SMALLEST_RADIUS_MM:
        raise InputError("The body is too thin to place a target in. Give one with --structures.")
    structures = [
        Roi.shell("Sphere", "target", centre_mm, 0, radius_mm),
        Roi.shell("Shell", "organ", centre_mm, radius_mm, radius_mm + SHELL_MM),
    ]
    return structures, (
        f"No structures were given. The target is a sphere of {radius_mm:g} mm radius at the point deepest in tissue, "
        f"({', '.join(f'{mm:.1f}' for mm in centre_mm)}) mm; a {SHELL_MM:g} mm shell round it stands in for an organ."
    )


def high_dose_region(dose: sitk.Image) -> tuple[list[Roi], str]:
    """The volume inside a high isodose, as the target."""
    peak_gy = float(array_of(dose).max())
    if peak_gy <= 0:
        raise InputError("The plan's beams miss the patient. Check that the plan belongs to the real CT.")
    region = Roi.from_mask("High dose", "target", dose >= HIGH_DOSE_PERCENT / 100 * peak_gy)
    return [region], f"No structures were given. The target is the real CT's {HIGH_DOSE_PERCENT} % isodose volume."


def require_in_body(target: Roi, cts: AlignedCts) -> None:
    """Refuses a target that lies mostly outside the patient, or beyond the ends of the synthetic CT."""
    share = target.grid.inside(cts.grid.image(cts.real_body & cts.compared))[target.voxels].mean()
    if share < INSIDE_FRACTION:
        raise InputError(
            f"Only {100 * share:.0f} % of the target {target.name!r} lies in the body where both scans have "
            "data. Check that the structures belong to the real CT."
        )


def inside_drawn_body(cts: AlignedCts, structures: Sequence[Roi], *, drawn_on_real: bool) -> AlignedCts:
    """The CTs with the real patient limited to the clinic's body outline, which leaves out a solid support.

    An outline that may have been drawn on the synthetic CT is not used if it leaves out flesh: it would cut the real
    patient to match.
    """
    drawn = [cts.grid.inside(each.mask) for each in structures if each.role == "body"]
    if not drawn:
        return cts
    body = cts.real_body & np.any(drawn, axis=0)
    if not (body & cts.compared).any():
        raise InputError("The body structure lies outside the patient. Check that it belongs to the real CT.")
    left_out_hu = cts.real[cts.real_body & cts.compared & ~body]
    flesh = np.count_nonzero((left_out_hu > FLESH_HU[0]) & (left_out_hu < FLESH_HU[1]))
    limited = replace(cts, real_body=body, synthetic_body=cts.synthetic_body & (body | ~cts.real_body))
    if flesh <= MOST_FLESH_LEFT_OUT * np.count_nonzero(cts.real_body & cts.compared):
        return limited
    note = (
        f"The body structure leaves out {flesh * cts.grid.voxel_ml:.0f} cm³ that look like soft tissue in the real CT"
    )
    if drawn_on_real:
        return replace(limited, notes=(*cts.notes, f"{note}. They are left out."))
    return replace(cts, notes=(*cts.notes, f"{note}, and does not say that it was drawn on that CT. It is not used."))


def with_body(structures: Sequence[Roi], cts: AlignedCts) -> list[Roi]:
    """The structures, and the real CT's outline if none of them is the body."""
    if any(each.role == "body" for each in structures):
        return list(structures)
    return [*structures, Roi.from_mask("Body", "body", cts.grid.image(cts.real_body))]
