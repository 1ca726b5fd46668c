"""Targets for when the user gives none. Each comes with the sentence that states it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.dose.structures.structure import Structure, from_mask, shell
from mr2ct.evaluation.pair import Pair
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.grids import image_like, resample_mask, values
from mr2ct.imaging.hounsfield import AIR_BELOW_HU
from mr2ct.imaging.outline import deepest_point

TARGET_RADIUS_MM = 20.0
SMALLEST_RADIUS_MM = 5.0
SHELL_MM = 10.0
HIGH_DOSE_PERCENT = 80
INSIDE_FRACTION = 0.8


def spherical_target(pair: Pair) -> tuple[list[Structure], str]:
    tissue = pair.real_body & pair.shared
    centre_mm, depth_mm = deepest_point(tissue & (values(pair.real) >= AIR_BELOW_HU), Grid.of(pair.real))
    radius_mm = min(TARGET_RADIUS_MM, float(np.floor(depth_mm / 2)))
    if radius_mm < SMALLEST_RADIUS_MM:
        raise InputError("The body is too thin to place a target in. Give one with --structures.")
    structures = [
        shell("Sphere", "target", centre_mm, 0, radius_mm),
        shell("Shell", "organ", centre_mm, radius_mm, radius_mm + SHELL_MM),
    ]
    return structures, (
        f"No structures were given. The target is a sphere of {radius_mm:g} mm radius at the point deepest in tissue, "
        f"({', '.join(f'{mm:.1f}' for mm in centre_mm)}) mm; a {SHELL_MM:g} mm shell round it stands in for an organ."
    )


def high_dose_region(dose: sitk.Image) -> tuple[list[Structure], str]:
    dose_gy = values(dose)
    if dose_gy.max() <= 0:
        raise InputError("The plan's beams miss the patient. Check that the plan belongs to the real CT.")
    region = from_mask("High dose", "target", image_like(dose_gy >= HIGH_DOSE_PERCENT / 100 * dose_gy.max(), dose))
    return [region], f"No structures were given. The target is the real CT's {HIGH_DOSE_PERCENT} % isodose volume."


def check_inside(target: Structure, pair: Pair) -> None:
    inside = resample_mask(image_like(pair.real_body & pair.shared, pair.real), target.mask)[values(target.mask) > 0]
    if inside.mean() < INSIDE_FRACTION:
        raise InputError(
            f"Only {100 * inside.mean():.0f} % of the target {target.name!r} lies in the body where both scans have "
            "data. Check that the structures belong to the real CT."
        )


def inside_drawn_body(pair: Pair, structures: Sequence[Structure]) -> Pair:
    """No threshold tells a solid support from the patient who lies on it, but the clinic's body outline does."""
    drawn = [resample_mask(each.mask, pair.real) for each in structures if each.role == "body"]
    if not drawn:
        return pair
    body = pair.real_body & np.any(drawn, axis=0)
    if not (body & pair.shared).any():
        raise InputError("The body structure lies outside the patient. Check that it belongs to the real CT.")
    return replace(pair, real_body=body)


def with_body(structures: Sequence[Structure], pair: Pair) -> list[Structure]:
    if any(each.role == "body" for each in structures):
        return list(structures)
    return [*structures, from_mask("Body", "body", image_like(pair.real_body, pair.real))]
