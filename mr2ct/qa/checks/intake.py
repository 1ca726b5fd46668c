"""Faults of the export itself, which the network would turn into plausible anatomy."""

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.imaging.signal import foreground_level
from mr2ct.io.lost_slices import find_lost_slice
from mr2ct.io.series import Series
from mr2ct.qa.record import Check, Level, verdict_of

_SAMPLES_ACROSS = 64
_NEGATIVE_SHARE = 0.05
_RAISED_FLOOR = 0.15


def require_volume(image: sitk.Image) -> None:
    """Refuses a single slice, and a volume with a blank slice, in any direction, where tissue runs through it."""
    if 1 in image.GetSize():
        raise InputError("The MR is a single slice, which makes no planning CT. Export the whole series.")
    voxels = sitk.GetArrayViewFromImage(image)
    if lost := find_lost_slice(voxels, image.GetSpacing()):
        name = ("Slice", "Row", "Column")[lost.axis]
        cause = " A slice was probably lost before the volume was reformatted." if lost.axis else ""
        raise InputError(
            f"{name} {lost.index + 1} of {voxels.shape[lost.axis]} is blank, wholly or in part, with tissue on both "
            f"sides.{cause} Export the series again from the scanner."
        )


def with_intake_faults(check: Check, series: Series) -> Check:
    """Raises `anatomy` for a signal that does not start at zero, and `truncation` for slices that never came."""
    if check.name == "anatomy":
        voxels = _sample(series.image)
        level = foreground_level(voxels, 50)
        if (share := np.mean(voxels < -0.03 * level)) > _NEGATIVE_SHARE:
            cause = f"{share:.0%} of the MR's values are negative, as after an offset, padding or z-scoring."
            return _raised(check, "fail", f"{cause} The model needs the scanner's magnitude values.")
        if voxels.min() > _RAISED_FLOOR * level:
            return _raised(check, "review", "Nothing in the MR is dark. If an offset was added to it, bone reads low.")
    if check.name == "truncation" and series.source and (short := series.source.short_count):
        return _raised(check, "review", f"Only {short[0]} of the {short[1]} images that the series states are here.")
    return check


def _raised(check: Check, level: Level, message: str) -> Check:
    worst = verdict_of([check, check.model_copy(update={"level": level})])
    kept = "" if check.level == "pass" else f" {check.message}"
    return check.model_copy(update={"level": worst, "message": message + kept})


def _sample(image: sitk.Image) -> np.ndarray:
    """Every slice, at a few thousand points."""
    columns, rows = (max(1, count // _SAMPLES_ACROSS) for count in image.GetSize()[:2])
    return np.array(sitk.GetArrayViewFromImage(image)[:, ::rows, ::columns])
