"""The checks that need only the MR's tags, the model's manifest and the site's record."""

from pathlib import Path

from pydicom import Dataset

from mr2ct.dicom.acquisition import Acquisition, contrast_named, read_acquisition
from mr2ct.errors import InputError
from mr2ct.qa.commissioning import SiteRecord, read_record
from mr2ct.qa.judge import NO_LIMITS, Reading, judge, measurements
from mr2ct.qa.limits import Level, QaLimits
from mr2ct.qa.record import Check, CheckName
from mr2ct.synthesis.manifest import Description

_CORRECTIONS: dict[str, tuple[Level, str]] = {
    "3D": ("pass", "The scanner corrected gradient distortion in 3D."),
    "2D": ("review", "The scanner corrected gradient distortion within each slice only."),
    "unknown": ("review", "The MR does not say whether gradient distortion was corrected."),
    "none": ("fail", "The MR is flagged as not corrected for gradient distortion. Export the corrected series."),
}


def other_contrast(header: Dataset, model: Description) -> str | None:
    """Why a series does not fit a model, if its tags clearly say so. It reads no pixels."""
    return _other_contrast(read_acquisition(header), model)


def site_record(path: Path | None) -> tuple[SiteRecord, str]:
    """A record that cannot be read commissions nothing, and the check then says why."""
    try:
        return read_record(path), ""
    except InputError as error:
        return SiteRecord(), str(error)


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


def check_sequence(mr: Acquisition, model: Description) -> Check:
    wanted = model.qa.protocol
    if not wanted:
        return _reviewed("sequence", mr.contrast, None, [_other_contrast(mr, model) or NO_LIMITS], "")
    doubts = [_other_contrast(mr, model)]
    if wanted.contrast and not mr.contrast:
        doubts.append("The MR does not say which contrast it has.")
    if mr.contrast and wanted.fat_suppressed not in (None, mr.fat_suppressed):
        doubts.append(f"Fat is {'' if mr.fat_suppressed else 'not '}suppressed, unlike in the model's training scans.")
    measured = measurements(
        [Reading("field_strength_t", mr.field_strength_t, "")] if mr.field_strength_t else [], model.qa
    )
    doubts += [
        f"The field is {one.value:g} T, and the model is for {one.limit} T." for one in measured if one.level != "pass"
    ]
    check = _reviewed(
        "sequence", mr.contrast, wanted.contrast, doubts, "The tags describe a scan that the model is for."
    )
    return check.model_copy(update={"measurements": measured})


def check_position(mr: Acquisition, limits: QaLimits) -> Check:
    if not limits.protocol:
        return _reviewed("position", mr.position, None, [NO_LIMITS], "")
    wanted, doubt = " or ".join(limits.protocol.positions), None
    if not mr.position:
        doubt = "The MR does not say how the patient lay."
    elif mr.position not in limits.protocol.positions:
        doubt = f"The patient lay {mr.position}, and the model is for {wanted}."
    return _reviewed("position", mr.position, wanted, [doubt], "The patient lay as the model expects.")


def check_resolution(spacing_mm: tuple[float, ...], limits: QaLimits) -> Check:
    voxels = f"The MR's voxels lie {' × '.join(f'{step:.3g}' for step in spacing_mm)} mm apart"
    reading = Reading(
        "slice_spacing_mm", max(spacing_mm), f"{voxels}, which blurs thin bone. Scan with thinner slices."
    )
    return judge("resolution", [reading], limits, f"{voxels}.")


def check_commissioning(mr: Acquisition, sha256: str, precision: str, site: SiteRecord, problem: str) -> Check:
    entry = site.entry(sha256, precision, mr.scanner or "", mr.protocol or "")
    if entry:
        signed = "".join(f" {word} {value}" for word, value in (("on", entry.on), ("by", entry.by)) if value)
        message = f"The site commissioned this model, precision, scanner and protocol{signed}."
        return Check(name="commissioning", level="pass", value="on record", limit="on record", message=message)
    if not (mr.scanner and mr.protocol):
        problem = problem or "The MR does not name its scanner and protocol, so no commissioning record can cover it."
    doubt = problem or (
        f'This site has no commissioning record for this model in {precision} with scanner "{mr.scanner}" '
        f'and protocol "{mr.protocol}".'
    )
    return _reviewed("commissioning", "no record", "on record", [doubt], "")


def check_validation(model: Description) -> Check:
    if not (accuracy := model.accuracy):
        message = f"The model was never measured on real MR/CT pairs of its site ({model.site}): its error is unknown."
        return Check(name="validation", level="fail", value=0, limit="at least 1 patient", message=message)
    message = f"The mean absolute error is {accuracy.mae_hu:g} HU in {accuracy.patients} patients ({accuracy.data})."
    return Check(name="validation", level="pass", value=accuracy.patients, limit="at least 1 patient", message=message)


def _other_contrast(mr: Acquisition, model: Description) -> str | None:
    wanted = model.qa.protocol.contrast if model.qa.protocol else contrast_named(model.sequence)
    if mr.contrast and wanted and mr.contrast != wanted:
        return f"The tags give the contrast as {mr.contrast}, and the model is for {wanted}."
    return None


def _reviewed(name: CheckName, value: str | None, limit: str | None, doubts: list[str | None], sound: str) -> Check:
    doubt = " ".join(filter(None, doubts))
    level: Level = "review" if doubt else "pass"
    return Check(name=name, level=level, value=value or "unknown", limit=limit, message=doubt or sound)
