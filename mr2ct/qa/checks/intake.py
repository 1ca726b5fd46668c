"""Faults of the export itself, which the network would turn into plausible anatomy."""

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.imaging.signal import foreground_level
from mr2ct.io.series import Series
from mr2ct.qa.record import Check, Level, verdict_of

_SAMPLES_ACROSS = 64
_BLANK_SHARE = 0.4
_DARK_SHARE = 0.8  # anatomy can darken much from one thick slice to the next, as at the lungs
_NEGATIVE_SHARE = 0.05
_RAISED_FLOOR = 0.15


def require_volume(image: sitk.Image) -> None:
    """Refuses a single slice, and a stack in which a slice is blank where tissue runs through it."""
    if 1 in image.GetSize():
        raise InputError("The MR is a single slice, which makes no planning CT. Export the whole series.")
    voxels = _sample(image)
    level, flat = foreground_level(voxels, 50), voxels == voxels.min(axis=(1, 2), keepdims=True)
    bright = (voxels > 0.5 * level) & ~flat
    tissue = bright.sum(axis=(1, 2))
    interrupted = bright[:-1] & np.logical_or.accumulate(bright[::-1])[::-1][1:]
    blank, dark = ((interrupted & lost[1:]).sum(axis=(1, 2)) for lost in (flat, voxels < 0.25 * level))
    mostly_lost = (blank > _BLANK_SHARE * tissue[:-1]) | (dark > _DARK_SHARE * tissue[:-1])
    damaged = np.flatnonzero(mostly_lost & (tissue[:-1] > 0.1 * tissue.max()))
    if len(damaged):
        raise InputError(
            f"Slice {damaged[0] + 2} of {len(voxels)} is blank, wholly or in part, between slices that show tissue. "
            "Export the series again from the scanner."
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
