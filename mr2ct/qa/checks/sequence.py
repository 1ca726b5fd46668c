"""The checks that need only the MR's tags, the model's manifest and the site's record."""

from pydicom import Dataset

from mr2ct.bundle.manifest import Description
from mr2ct.io.dicom.read.acquisition import Acquisition, contrast_named, read_acquisition
from mr2ct.qa.judge import NO_LIMITS, Reading, measurements, review_if_doubted
from mr2ct.qa.record import Check


def other_contrast(header: Dataset, model: Description) -> str | None:
    """Why a series does not fit a model, if its tags clearly say so. It reads no pixels."""
    return _contrast_mismatch(read_acquisition(header), model)


def check_sequence(mr: Acquisition, model: Description) -> Check:
    wanted = model.qa.protocol
    if not wanted:
        return review_if_doubted("sequence", mr.contrast, None, [_contrast_mismatch(mr, model) or NO_LIMITS], "")
    doubts = [_contrast_mismatch(mr, model)]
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
    check = review_if_doubted(
        "sequence", mr.contrast, wanted.contrast, doubts, "The tags describe a scan that the model is for."
    )
    return check.model_copy(update={"measurements": measured})


def _contrast_mismatch(mr: Acquisition, model: Description) -> str | None:
    wanted = model.qa.protocol.contrast if model.qa.protocol else contrast_named(model.sequence)
    if mr.contrast and wanted and mr.contrast != wanted:
        return f"The tags give the contrast as {mr.contrast}, and the model is for {wanted}."
    return None
