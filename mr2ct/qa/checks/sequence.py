"""Check `sequence`: whether the tags describe the kind of scan that the model was trained on."""

from pydicom import Dataset

from mr2ct.bundle.limits import Contrast, Protocol
from mr2ct.bundle.manifest import Description
from mr2ct.io.dicom.read.acquisition import Acquisition, read_acquisition
from mr2ct.io.dicom.read.contrast import contrast_named, special_image_named
from mr2ct.qa.judge import NO_LIMITS, Reading, measurements, review_if_doubted
from mr2ct.qa.record import Check


def other_contrast(header: Dataset, model: Description) -> str | None:
    """Returns why a series does not fit a model, if its tags clearly say so. It reads no pixels."""
    return _mismatch(read_acquisition(header), model)


def check_sequence(mr: Acquisition, model: Description) -> Check:
    """Judges the contrast, the kind of image, fat suppression and the field strength."""
    mismatch = _mismatch(mr, model)
    value = mr.special_image or mr.contrast
    wanted = model.qa.protocol
    if not wanted:
        return review_if_doubted("sequence", value, None, [mismatch or NO_LIMITS], "")
    doubts = [mismatch or _unconfirmed(mr, model), _other_fat_suppression(mr, wanted)]
    field_t = mr.parameters.field_strength_t
    measured = measurements([Reading("field_strength_t", field_t, "")] if field_t else [], model.qa)
    for field in measured:
        if field.level != "pass":
            doubts.append(f"The field is {field.value:g} T, and the model is for {field.limit} T.")
    sound = "Nothing in the tags speaks against this model."
    if wanted.contrast:
        sound = f"The tags give the contrast as {wanted.contrast}, and nothing in them speaks against this model."
    check = review_if_doubted("sequence", value, wanted.contrast, doubts, sound)
    return check.model_copy(update={"measurements": measured})


def _wanted_contrast(model: Description) -> Contrast | None:
    return model.qa.protocol.contrast if model.qa.protocol else contrast_named(model.sequence)


def _mismatch(mr: Acquisition, model: Description) -> str | None:
    if mr.special_image and mr.special_image != special_image_named(model.sequence):
        return f"The tags describe {mr.special_image}, which the model is not for."
    wanted = _wanted_contrast(model)
    if mr.contrast and wanted and mr.contrast != wanted:
        return f"The tags give the contrast as {mr.contrast}, and the model is for {wanted}."
    return None


def _unconfirmed(mr: Acquisition, model: Description) -> str | None:
    """Why tags that do not contradict the model still fall short of confirming it."""
    wanted = _wanted_contrast(model)
    if not wanted:
        special = special_image_named(model.sequence)
        return f"The model is for {special}, and the tags do not describe one." if special != mr.special_image else None
    if not mr.contrast:
        return "The MR does not say which contrast it has."
    if mr.contrast_is_guessed:
        return (
            f"Only the timing suggests {wanted}, and other sequences have such timing too. "
            f'Confirm the contrast, or put "{wanted}" in the name of the series on the scanner.'
        )
    return None


def _other_fat_suppression(mr: Acquisition, wanted: Protocol) -> str | None:
    suppressed = mr.parameters.fat_suppressed
    if not (mr.contrast or mr.special_image) or wanted.fat_suppressed in (None, suppressed):
        return None
    return f"Fat is {'' if suppressed else 'not '}suppressed, unlike in the model's training scans."
