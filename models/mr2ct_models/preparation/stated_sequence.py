"""Holds the tags of training scans against the sequence that a model states."""

from collections import defaultdict
from collections.abc import Iterable

from mr2ct.core.errors import InputError
from mr2ct.io.dicom.read.acquisition import Acquisition
from mr2ct.io.dicom.read.contrast import contrast_named, special_image_named
from mr2ct.qa.derive import fat_suppression_named
from mr2ct_models.preparation.cases import Case
from mr2ct_models.preparation.scan_tags import tags_of

_LISTED_PATIENTS = 10


def contradiction(mr: Acquisition | None, sequence: str) -> str | None:
    """What the tags describe, if that is clearly not the stated sequence."""
    if mr is None:
        return None
    contrast, special_image = contrast_named(sequence), special_image_named(sequence)
    if (contrast or special_image) and mr.special_image not in (None, special_image):
        return mr.special_image
    # Short times alone do not prove T1, but they do rule out T2 and its like.
    if contrast and mr.contrast not in (None, contrast):
        return f"a {mr.contrast} scan"
    if special_image and not mr.special_image and mr.contrast and not mr.contrast_is_guessed:
        return f"an ordinary {mr.contrast} scan"
    if mr.contrast and fat_suppression_named(sequence) not in (None, mr.parameters.fat_suppressed):
        return f"a scan {'with' if mr.parameters.fat_suppressed else 'without'} fat suppression"
    return None


def objection(cases: Iterable[Case], sequence: str) -> str | None:
    """A sentence on the patients whose tags contradict the sequence, or None if there are none."""
    patients = defaultdict(list)
    for case in cases:
        if case.mr and (found := contradiction(tags_of(case.mr).acquisition, sequence)):
            patients[found].append(case.patient)
    findings = [
        f"{found} for {len(names)} of the patients ({', '.join(names[:_LISTED_PATIENTS])})"
        for found, names in patients.items()
    ]
    return (
        f"The model states the sequence {sequence!r}, but the tags describe {'; '.join(findings)}."
        if findings
        else None
    )


def refuse_other_sequences(cases: Iterable[Case], sequence: str, way_out: str) -> None:
    """Raises if any scan's tags contradict the sequence, since the model's checks would then expect the wrong one."""
    if found := objection(cases, sequence):
        raise InputError(f"{found} {way_out}, or take those patients out.")
