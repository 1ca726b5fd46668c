"""Check `distortion`: whether the MR's geometry can be trusted, by its tags and the site's record."""

from mr2ct.bundle.limits import Level, QaLimits
from mr2ct.io.dicom.read.acquisition import Acquisition
from mr2ct.qa.judge import Reading, measurements
from mr2ct.qa.record import Check
from mr2ct.qa.site_record import SiteRecord

_CORRECTIONS: dict[str, tuple[Level, str]] = {
    "3D": ("pass", "The scanner corrected gradient distortion in 3D."),
    "2D": ("review", "The scanner corrected gradient distortion within each slice only."),
    "unknown": ("review", "The MR does not say whether gradient distortion was corrected."),
    "none": ("fail", "The MR is flagged as not corrected for gradient distortion. Export the corrected series."),
}


def check_distortion(mr: Acquisition, site: SiteRecord, limits: QaLimits) -> Check:
    level, message = _CORRECTIONS[mr.correction]
    if level == "review" and mr.scanner and site.vouches_for(mr.scanner):
        level, message = "pass", f"{message} The site vouches for this scanner."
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
