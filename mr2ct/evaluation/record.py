"""Image figures, as the JSON files hold them. Every difference is synthetic minus real."""

from mr2ct.core.strict_model import StrictModel


class RegionFigures(StrictModel):
    """How far the HU differ in one region of the real CT."""

    volume_cc: float
    mae_hu: float
    mean_error_hu: float
    psnr_db: float | None
    ssim: float
    ncc: float | None


class OutlineDistance(StrictModel):
    """The distances from each skin surface to the other."""

    mean_mm: float
    p95_mm: float
    max_mm: float


class LengthDifferences(StrictModel):
    """The differences in path length, or in proton range, over a set of rays."""

    rays: int
    mean_mm: float
    sd_mm: float
    mean_absolute_mm: float
    max_absolute_mm: float


class Agreement(RegionFigures):
    """The body's figures, then those of each tissue class of the real CT."""

    tissues: dict[str, RegionFigures]
    bone_dice: float | None
    body_dice: float | None
    outline_distance: OutlineDistance | None
    path_length_difference: LengthDifferences


class DeformedAgreement(Agreement):
    """The same figures after a deformable registration, which also hides a synthetic CT's own errors of shape."""

    largest_shift_mm: float


class ImageFigures(Agreement):
    """The agreement of two CTs that are aligned rigidly. `notes` say what weakens it."""

    registered: bool
    notes: list[str]
    deformed: DeformedAgreement | None = None
