"""What objects derived from a series take over from it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydicom import Dataset
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag
from pydicom.uid import generate_uid

from mr2ct.core.errors import InputError
from mr2ct.io.dicom.read.counts import stated_counts
from mr2ct.io.dicom.read.parts import TRUNCATED, Part
from mr2ct.io.dicom.read.patient import Patient, read_patient
from mr2ct.io.dicom.read.stack import Stack

_TYPE_2 = (
    "PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime ReferringPhysicianName StudyID "
    "AccessionNumber PositionReferenceIndicator"
).split()  # fmt: skip
_OPTIONAL = (
    "SpecificCharacterSet IssuerOfPatientID PatientBirthTime PatientAge PatientSize PatientWeight StudyDescription "
    "StudyInstanceUID FrameOfReferenceUID InstitutionName"
).split()  # fmt: skip
_UID = re.compile(r"[0-9.]{1,64}")
_WELL_FORMED = {
    "DA": r"[12]\d{3}(0[1-9]|1[0-2])[0-3]\d",
    "TM": r"[0-2]\d([0-5]\d([0-6]\d(\.\d{1,6})?)?)?",
    "AS": r"\d{3}[DWMY]",
    "DS": r"(?=.{1,16}$)(?=.*[1-9])\d*\.?\d*",
    "PatientSex": r"[MFO]",
}


@dataclass(frozen=True)
class Source:
    """The DICOM series behind a volume.

    `header` is the first slice's, without pixels. `inherited` holds patient, study and frame of reference byte for
    byte, with new UIDs where the series had none. `instances` are (SOP class UID, SOP instance UID) pairs.
    `dropped` names the attributes whose values were malformed, and are not inherited. `short_count` is (present,
    stated) if a tag counts more images than there are.
    """

    header: Dataset
    inherited: Dataset
    instances: tuple[tuple[str, str], ...]
    dropped: tuple[str, ...]
    short_count: tuple[int, int] | None

    @property
    def frame_of_reference_uid(self) -> str | None:
        """The series' own FrameOfReferenceUID, if it has one."""
        return str(self.header.get("FrameOfReferenceUID") or "") or None

    @property
    def patient(self) -> Patient:
        """The patient that the series names."""
        return read_patient(self.header)

    @property
    def series_uid(self) -> str:
        """The SeriesInstanceUID."""
        return str(self.header.get("SeriesInstanceUID") or "")


def read_source(stack: Stack, header: Dataset, part: Part, series: Sequence[Part]) -> Source:
    """Returns the source of one part. `series` holds all the parts of its series, for the tags that count images."""
    headers = [copies[0].instance.header for copies in stack.slices]
    try:
        inherited = inherit(header)
        files = {file for other in series for file in other.files}
        counts = stated_counts(part, series, len(files))
        instances = dict.fromkeys(
            (str(one.get("SOPClassUID", "")), str(one.get("SOPInstanceUID", ""))) for one in headers
        )
    except Exception as error:  # pydicom raises errors of many classes on damaged bytes
        raise InputError(TRUNCATED) from error
    dropped = tuple(keyword for keyword in _TYPE_2 if _is_malformed(header, keyword))
    valid = tuple(pair for pair in instances if all(map(_UID.fullmatch, pair)))
    short_count = next(((present, stated) for present, stated in counts if present < stated), None)
    return Source(header, inherited, valid, dropped, short_count)


def inherit(header: Dataset) -> Dataset:
    """Returns the patient, study and frame of reference of a header, for an object that is derived from it.

    Values that nothing has decoded yet stay raw, so a name survives even a wrongly declared character set.
    """
    inherited = Dataset()
    for keyword in _TYPE_2 + _OPTIONAL:
        tag = Tag(keyword)
        element = header.get_item(tag)
        vr = dictionary_VR(tag)
        if not _is_filled(header, keyword) or _is_malformed(header, keyword):
            if keyword in _TYPE_2:
                setattr(inherited, keyword, None)
        elif isinstance(element, RawDataElement):
            value = bytes(element.value or b"")
            value += (b"\0" if vr == "UI" else b" ") * (len(value) % 2)
            inherited[tag] = RawDataElement(tag, vr, len(value), value, 0, False, True)
        else:
            setattr(inherited, keyword, element.value)
    for keyword in ("StudyInstanceUID", "FrameOfReferenceUID"):
        if keyword not in inherited:
            setattr(inherited, keyword, generate_uid(None))
    return inherited


def _text(header: Dataset, keyword: str) -> str:
    value = header.get_item(keyword).value if keyword in header else None
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value or "")).strip("\0 ")


def _is_filled(header: Dataset, keyword: str) -> bool:
    return bool(_text(header, keyword))


def _is_malformed(header: Dataset, keyword: str) -> bool:
    """Anonymisers leave things like `***` in dates, for which a planning system may refuse the whole CT."""
    pattern = _WELL_FORMED.get(keyword) or _WELL_FORMED.get(dictionary_VR(keyword))
    return bool(pattern and _is_filled(header, keyword) and not re.fullmatch(pattern, _text(header, keyword)))
