"""A real and a synthetic CT of one patient, brought onto one grid.

What is compared depends on the real CT and on where the synthetic CT ends, and never on what the synthetic CT holds.
"""

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.core.errors import InputError
from mr2ct.evaluation.input_ct import InputCt
from mr2ct.imaging import registration
from mr2ct.imaging.grid import Grid, array_of, axis_aligned, box_around
from mr2ct.imaging.hounsfield import AIR_BELOW_HU, AIR_HU
from mr2ct.imaging.outline import SKIN_HU, outline_without_supports

LOWEST_HU = -1024.0
MARGIN_MM = 6.0
LONGEST_CROWN_MM = 150.0
FALSE_OBJECT_HU = 100.0
DISPLACEMENT_GRID_MM = 6.0


@dataclass(frozen=True, eq=False)
class AlignedCts:
    """Both CTs in HU and their masks, indexed (z, y, x), on the real CT's own voxels and cropped to the patient."""

    grid: Grid
    real: np.ndarray
    synthetic: np.ndarray
    """Air where it has no data."""
    compared: np.ndarray
    """Where the real CT has data, between the two ends of the synthetic CT."""
    real_body: np.ndarray
    synthetic_body: np.ndarray
    to_synthetic: sitk.Transform | None
    """From a point of the real CT to the synthetic CT as it was given; None if they were taken as aligned."""
    notes: tuple[str, ...]

    def cropped_to(self, mask: np.ndarray, margin_mm: float = MARGIN_MM) -> "AlignedCts":
        """The part within a margin of a mask's box."""
        box = box_around(mask, [int(np.ceil(margin_mm / mm)) for mm in self.grid.spacing[::-1]])
        arrays = ("real", "synthetic", "compared", "real_body", "synthetic_body")
        return replace(self, grid=self.grid.cropped(box), **{name: getattr(self, name)[box].copy() for name in arrays})

    def shortened(self, margin_mm: float = 0.0) -> "AlignedCts":
        """The pair without the slices that lie more than a margin beyond the ends of the synthetic CT."""
        slices = self.compared.any(axis=(1, 2), keepdims=True)
        return self.cropped_to(np.broadcast_to(slices, self.grid.shape), margin_mm)

    def without_supports(self) -> tuple[sitk.Image, sitk.Image]:
        """Both CTs with air for the couch and supports, which no MR shows. What the synthetic CT makes up stays."""
        images = []
        made_up = self.synthetic > np.maximum(self.real, AIR_HU) + FALSE_OBJECT_HU
        for hu, body in ((self.real, self.real_body), (self.synthetic, self.synthetic_body | self.real_body | made_up)):
            partly_skin = ndimage.maximum_filter(body, (1, 3, 3)) & (hu < AIR_BELOW_HU)
            images.append(self.grid.image(np.where(body | partly_skin, hu, AIR_HU)))
        return images[0], images[1]


def align(
    real: InputCt,
    synthetic: InputCt,
    *,
    register: bool | None = None,
    to_synthetic: sitk.Transform | None = None,
    fill: bool = False,
) -> AlignedCts:
    """Aligns two CTs by `to_synthetic`, or else registers them rigidly if asked or if their frames differ.

    With `fill`, the real CT's slices stand in beyond the ends of the synthetic one.
    """
    real_image, synthetic_image = _in_hu(real.image, "real"), _in_hu(synthetic.image, "synthetic")
    frames = real.frame_of_reference_uid, synthetic.frame_of_reference_uid
    field = synthetic.field or Grid.of(synthetic_image)
    notes = []
    if to_synthetic is not None:
        notes.append("The CTs are aligned by the given rigid registration; its error is part of every figure.")
    elif register or (register is None and all(frames) and frames[0] != frames[1]):
        to_synthetic = _register(real_image, synthetic_image, field)
        notes.append("The real CT was registered rigidly; the error left by that is part of every figure.")

    real_image = axis_aligned(real_image, np.nan)
    grid, real_hu = Grid.of(real_image), array_of(real_image)
    scanned = np.isfinite(real_hu)
    real_hu[~scanned] = AIR_HU
    real_body = outline_without_supports(real_hu, grid)
    synthetic_hu = np.where(scanned, grid.values(synthetic_image, AIR_HU, to_synthetic), AIR_HU)
    synthetic_body = outline_without_supports(synthetic_hu, grid)

    field = field if to_synthetic is None else field.moved(to_synthetic.GetInverse())
    beyond = _beyond_the_ends(grid, field, real_body, scanned, fill)
    _require_overlap(real_body & ~beyond, synthetic_body, to_synthetic is not None)
    if (percent := 100 * np.count_nonzero(real_body & beyond) / np.count_nonzero(real_body)) >= 0.5:
        in_dose = "is filled in from the real CT" if fill else "is missing from the synthetic CT"
        notes.append(
            f"{percent:.0f} % of the real CT's body lies beyond the ends of the synthetic CT. Image figures leave it "
            f"out; for a dose calculated here, it {in_dose}."
        )
    if fill:
        synthetic_hu[beyond] = np.where(real_body, real_hu, AIR_HU)[beyond]
        synthetic_body[beyond] = real_body[beyond]
    compared = scanned & ~beyond
    whole = AlignedCts(grid, real_hu, synthetic_hu, compared, real_body, synthetic_body, to_synthetic, tuple(notes))
    return whole.cropped_to(real_body | (synthetic_hu > SKIN_HU))


def deformed(cts: AlignedCts) -> tuple[AlignedCts, float]:
    """The CTs with the synthetic one warped smoothly onto the real one, and the largest shift in the body, in mm."""
    short = cts.shortened()
    images = (short.grid.image(np.where(short.compared, array_of(each), AIR_HU)) for each in short.without_supports())
    spline = registration.deform(*images).transform
    # A spline takes many times as long to evaluate at every voxel as a table of its displacements.
    coarse = cts.grid.respaced([DISPLACEMENT_GRID_MM] * 3)
    shifts = sitk.TransformToDisplacementField(
        spline, sitk.sitkVectorFloat64, coarse.size, coarse.origin, coarse.spacing
    )
    lengths_mm = np.linalg.norm(array_of(shifts), axis=-1)[coarse.inside(cts.grid.image(cts.real_body & cts.compared))]
    warped = cts.grid.values(cts.grid.image(cts.synthetic), np.nan, sitk.DisplacementFieldTransform(shifts))
    warped = np.where(cts.compared & np.isfinite(warped), warped, cts.synthetic)
    body = outline_without_supports(warped, cts.grid)
    return replace(cts, synthetic=warped, synthetic_body=body), float(lengths_mm.max(initial=0))


def _register(real: sitk.Image, synthetic: sitk.Image, field: Grid) -> sitk.Transform:
    """The air that pads the synthetic CT beyond the MR's box is no data to register on."""
    inside = Grid.of(synthetic).covered_by(field)
    if not inside.any():
        raise InputError("The synthetic CT lies outside the MR that it is said to be made from. Check that they match.")
    return registration.register(synthetic[box_around(inside)[::-1]], real).transform.GetInverse()


def _beyond_the_ends(grid: Grid, field: Grid, real_body: np.ndarray, scanned: np.ndarray, fill: bool) -> np.ndarray:
    """The voxels above and below the synthetic CT's box, since an MR is shorter than a CT. Its sides excuse nothing.

    Nor does an end that cuts off the top of the patient, unless that is to be filled in.
    """
    axis = int(np.abs(field.axes[2]).argmax())
    along = field.axes[:, axis]
    x, y, z = (
        (along[index] * (grid.origin[index] + grid.spacing[index] * np.arange(count))).astype(np.float32)
        for index, count in enumerate(grid.size)
    )
    height_mm = z[:, None, None] + y[:, None] + x
    ends_mm = field.outer_corners() @ along
    last_scanned = scanned & ~ndimage.minimum_filter1d(scanned, 3, axis=0, mode="constant")
    beyond = np.zeros(grid.shape, bool)
    for past_mm in (ends_mm.min() - height_mm, height_mm - ends_mm.max()):
        part = real_body & (past_mm > 0)
        is_crown = part.any() and not (part & last_scanned).any() and past_mm[part].max() <= LONGEST_CROWN_MM
        if fill or not is_crown:
            beyond |= past_mm > 0
    return beyond


def _in_hu(image: sitk.Image, which: str) -> sitk.Image:
    hu = array_of(image).astype(np.float32, copy=False)
    if not np.isfinite(hu).all():
        raise InputError(f"The {which} CT holds values that are not numbers.")
    # Only a drawn phantom has neither air nor fat, and it has few values.
    if hu.min() >= 0 and len(np.unique(hu)) > 64:
        raise InputError(
            f"The {which} CT has no value below 0, so it is not in HU. Is it an MR, or stored as HU + 1024?"
        )
    if hu.max() < AIR_BELOW_HU:
        raise InputError(f"The {which} CT holds only air.")
    return Grid.of(image).image(np.maximum(hu, LOWEST_HU))


def _require_overlap(real_body: np.ndarray, synthetic_body: np.ndarray, registered: bool) -> None:
    smaller = min(np.count_nonzero(real_body), np.count_nonzero(synthetic_body))
    if np.count_nonzero(real_body & synthetic_body) <= smaller / 2:
        advice = "Check that they show one patient." if registered else "If they are not aligned, add --register."
        raise InputError(f"The bodies in the two scans hardly overlap. {advice}")
