"""Check `distortion`: whether the MR's geometry can be trusted, by its tags and the site's record."""

from datetime import date

from mr2ct.bundle.limits import Level, QaLimits
from mr2ct.io.dicom.read.acquisition import Acquisition
from mr2ct.qa.judge import Reading, measurements
from mr2ct.qa.record import Check
from mr2ct.qa.site_record import SiteRecord, Vouched

LARGEST_VOUCHED_DISTORTION_MM = 2.0

_CORRECTIONS: dict[str, tuple[Level, str]] = {
    "3D": ("pass", "The scanner corrected gradient distortion in 3D."),
    "2D": ("review", "The scanner corrected gradient distortion within each slice only."),
    "unknown": ("review", "The MR does not say whether gradient distortion was corrected."),
    "none": ("fail", "The MR is flagged as not corrected for gradient distortion. Export the corrected series."),
}


def check_distortion(mr: Acquisition, site: SiteRecord, limits: QaLimits) -> Check:
    """Judges the gradient correction and the fat–water shift. The site's latest measurement can settle a doubt."""
    level, message = _CORRECTIONS[mr.correction]
    if level == "review" and (vouched := site.vouches_for(mr.scanner or "")):
        level, sentence = _judge_measurement(vouched)
        message += f" {sentence}"
    measured = []
    if shift_mm := mr.fat_water_shift_mm:
        measured = measurements([Reading("fat_water_shift_mm", shift_mm, "")], limits)
        message += f" Fat is shifted {shift_mm:.1f} mm against water."
        if any(one.level != "pass" for one in measured):
            level = "review" if level == "pass" else level
            message += " That moves the skin: raise the readout bandwidth."
    return Check(
        name="distortion", level=level, value=mr.correction, limit="3D", message=message, measurements=measured
    )


def _judge_measurement(entry: Vouched) -> tuple[Level, str]:
    if entry.distortion_mm is None or not (entry.on and entry.expires):
        return "review", "The record's `vouched` entry for this scanner needs `distortion_mm`, `on` and `expires`."
    measured = f"The site measured {entry.distortion_mm:g} mm of distortion on {entry.on}"
    if entry.distortion_mm > LARGEST_VOUCHED_DISTORTION_MM:
        return "review", f"{measured}, which is over {LARGEST_VOUCHED_DISTORTION_MM:g} mm."
    if entry.on > date.today():
        return "review", f"{measured}, which is in the future. Correct the record."
    if entry.expires < date.today():
        return "review", f"{measured}, but that expired on {entry.expires}. Measure again, and update the record."
    return "pass", f"{measured}, and vouches for this scanner until {entry.expires}."
