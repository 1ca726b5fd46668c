"""Image figures, as the JSON files hold them. Every difference is synthetic minus real."""

from mr2ct.core.strict_model import StrictModel


class RegionFigures(StrictModel):
    volume_cc: float
    mae_hu: float
    mean_error_hu: float
    psnr_db: float | None
    ssim: float
    ncc: float | None


class Outline(StrictModel):
    mean_mm: float
    p95_mm: float
    max_mm: float


class LengthDifferences(StrictModel):
    rays: int
    mean_mm: float
    sd_mm: float
    mean_absolute_mm: float
    max_absolute_mm: float


class ImageFigures(RegionFigures):
    """The body's figures, then those of each tissue class of the real CT."""

    tissues: dict[str, RegionFigures]
    bone_dice: float | None
    body_dice: float | None
    outline_distance: Outline | None
    path_length_difference: LengthDifferences
    registered: bool
    notes: list[str]
