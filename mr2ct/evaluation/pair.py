"""A real and a synthetic CT of one patient, brought onto one grid."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.evaluation.input_ct import InputCt
from mr2ct.imaging import registration
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.grids import axis_aligned, box_around, image_like, resample, resample_mask, values
from mr2ct.imaging.hounsfield import AIR_BELOW_HU, AIR_HU
from mr2ct.imaging.outline import outline_without_supports
from mr2ct.io.dicom.read.acquisition import Patient, read_patient
from mr2ct.io.series import read_series

LOWEST_HU = -1024.0
MARGIN_MM = 6.0
DIFFERENT_IDS = "The files have different patient IDs. Check that they are of one patient."


Scan = InputCt


@dataclass(frozen=True)
class Pair:
    """Everything lies on the real CT's own voxels and in its frame, cropped to the patient. Masks are (z, y, x)."""

    real: sitk.Image
    synthetic: sitk.Image
    shared: np.ndarray
    """Where both scans have data."""
    real_body: np.ndarray
    synthetic_body: np.ndarray
    to_synthetic: sitk.Transform | None
    """From a point of the real CT to the synthetic CT as it was given; None if they were taken as aligned."""
    notes: tuple[str, ...]
    patient: Patient | None


def read_mask(path: Path) -> sitk.Image:
    return read_series(path).image != 0


def align(real: InputCt, synthetic: InputCt, *, register: bool | None = None, fill: bool = False) -> Pair:
    """Registers if asked or, by default, if both scans name a frame of reference and the two differ.

    With `fill`, the real CT's slices stand in beyond the ends of the synthetic one.
    """
    real_image, synthetic_image = _in_hu(real.image, "real"), _in_hu(synthetic.image, "synthetic")
    frames = real.frame_of_reference_uid, synthetic.frame_of_reference_uid
    if register is None:
        register = all(frames) and frames[0] != frames[1]
    if synthetic.field and not (inside := _inside(synthetic.field, synthetic_image)).any():
        raise InputError("The qa.json beside the synthetic CT is not that CT's. Move one of them.")
    if synthetic.field and register:
        synthetic_image = synthetic_image[box_around(inside)[::-1]]
    to_synthetic = registration.register(synthetic_image, real_image).transform.GetInverse() if register else None

    grid = axis_aligned(real_image, np.nan)
    real_hu, synthetic_hu = values(grid), resample(synthetic_image, grid, np.nan, to_synthetic)
    scanned = np.isfinite(real_hu)
    shared = scanned & np.isfinite(synthetic_hu)
    if synthetic.field:
        shared &= _inside(synthetic.field, grid, to_synthetic)
    real_hu[~scanned] = AIR_HU
    synthetic_hu[~shared] = AIR_HU
    synthetic_body = outline_without_supports(synthetic_hu, Grid.of(grid))
    real_body = outline_without_supports(real_hu, Grid.of(grid))
    _check_overlap(real_body & shared, synthetic_body, register)

    filled = _beyond_the_ends(shared) if fill else np.zeros_like(shared)
    notes = _notes(real_body, shared, filled, register)
    patients = [read_patient(scan.header) if scan.header else None for scan in (real, synthetic)]
    if len({patient.id for patient in patients if patient}) > 1:
        notes += (DIFFERENT_IDS,)
    synthetic_hu[filled], synthetic_body[filled] = real_hu[filled], real_body[filled]
    real_hu[~(shared | filled)] = AIR_HU
    real_body &= shared | filled
    synthetic_body &= shared | filled
    box = box_around(real_body | synthetic_body, [int(np.ceil(MARGIN_MM / mm)) for mm in grid.GetSpacing()[::-1]])
    grid = grid[box[::-1]]
    return Pair(
        image_like(real_hu[box], grid),
        image_like(synthetic_hu[box], grid),
        shared=shared[box].copy(),
        real_body=real_body[box].copy(),
        synthetic_body=synthetic_body[box].copy(),
        to_synthetic=to_synthetic,
        notes=notes,
        patient=patients[0] or patients[1],
    )


def region_to_measure(pair: Pair, mask: sitk.Image | None) -> np.ndarray:
    """The real CT's body or the given mask, where both scans have data.

    After a registration, the mask may belong to either scan: it is taken where it meets more of the patient.
    """
    if mask is None:
        return pair.real_body & pair.shared
    region = resample_mask(mask, pair.real) & pair.shared
    if pair.to_synthetic is not None:
        moved = resample_mask(mask, pair.real, pair.to_synthetic) & pair.shared
        region = max(region, moved, key=lambda each: np.count_nonzero(each & pair.real_body))
    if not region.any():
        raise InputError("The mask is empty where the two scans overlap. Check that it belongs to this patient.")
    return region


def _inside(field: Grid, grid: sitk.Image, transform: sitk.Transform | None = None) -> np.ndarray:
    return resample_mask(field.image(np.ones(field.size[::-1], bool)), grid, transform)


def _in_hu(image: sitk.Image, which: str) -> sitk.Image:
    hu = values(image)
    if not np.isfinite(hu).all():
        raise InputError(f"The {which} CT holds values that are not numbers.")
    # Only a drawn phantom has neither air nor fat, and it has few values.
    if hu.min() >= 0 and len(np.unique(hu)) > 64:
        raise InputError(
            f"The {which} CT has no value below 0, so it is not in HU. Is it an MR, or stored as HU + 1024?"
        )
    if hu.max() < AIR_BELOW_HU:
        raise InputError(f"The {which} CT holds only air.")
    return image_like(np.maximum(hu, LOWEST_HU), image)


def _check_overlap(real_body: np.ndarray, synthetic_body: np.ndarray, registered: bool) -> None:
    if np.count_nonzero(real_body & synthetic_body) <= 0.5 * min(real_body.sum(), synthetic_body.sum()):
        advice = "Check that they show one patient." if registered else "If they are not aligned, add --register."
        raise InputError(f"The bodies in the two scans hardly overlap. {advice}")


def _beyond_the_ends(shared: np.ndarray) -> np.ndarray:
    """Voxels without data that lie above or below a voxel with data."""
    return ~shared & shared.any(axis=0)


def _notes(real_body: np.ndarray, shared: np.ndarray, filled: np.ndarray, registered: bool) -> tuple[str, ...]:
    notes = (
        ["The real CT was registered rigidly; the error left by that is part of every figure."] if registered else []
    )
    for part, sentence in (
        (filled, "is filled in from the real CT for the dose. Image figures leave it out."),
        (~(shared | filled), "lies beyond the synthetic CT's field of view, and is left out of the comparison."),
    ):
        if (percent := 100 * np.count_nonzero(real_body & part) / np.count_nonzero(real_body)) >= 0.5:
            notes.append(f"{percent:.0f} % of the real CT's body {sentence}")
    return tuple(notes)
