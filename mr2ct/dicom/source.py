"""What objects derived from a series take over from it."""

from dataclasses import dataclass

from pydicom import Dataset
from pydicom.datadict import dictionary_VR, tag_for_keyword
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag
from pydicom.uid import generate_uid

from mr2ct.dicom.instances import read_instance
from mr2ct.dicom.parts import TRUNCATED
from mr2ct.dicom.stack import Stack
from mr2ct.errors import InputError

_TYPE_2 = (
    "PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime ReferringPhysicianName StudyID "
    "AccessionNumber PositionReferenceIndicator"
).split()  # fmt: skip
_OPTIONAL = (
    "SpecificCharacterSet IssuerOfPatientID PatientBirthTime PatientAge PatientSize PatientWeight StudyDescription "
    "StudyInstanceUID FrameOfReferenceUID InstitutionName"
).split()  # fmt: skip


@dataclass(frozen=True)
class Source:
    """`header` is the first slice's, without pixels. `inherited` holds patient, study and frame of reference byte for
    byte, with new UIDs where the series had none. `instances` are (SOP class UID, SOP instance UID) pairs.
    """

    header: Dataset
    inherited: Dataset
    instances: tuple[tuple[str, str], ...]

    @property
    def frame_of_reference_uid(self) -> str | None:
        return str(self.header.get("FrameOfReferenceUID") or "") or None

    @property
    def series_uid(self) -> str:
        return str(self.header.get("SeriesInstanceUID") or "")


def read_source(stack: Stack) -> Source:
    headers = [copies[0].instance.header for copies in stack.slices]
    try:
        header = read_instance(stack.slices[0][0].instance.file, whole=True).header
        inherited = inherit(header)
        instances = dict.fromkeys(
            (str(one.get("SOPClassUID", "")), str(one.get("SOPInstanceUID", ""))) for one in headers
        )
    except Exception as error:  # pydicom raises errors of many classes on damaged bytes
        raise InputError(TRUNCATED) from error
    return Source(header, inherited, tuple(pair for pair in instances if all(pair) and "".join(pair).isascii()))


def inherit(header: Dataset) -> Dataset:
    """Values that nothing has decoded yet stay raw, so a name survives even a wrongly declared character set."""
    inherited = Dataset()
    for keyword in _TYPE_2 + _OPTIONAL:
        tag = Tag(tag_for_keyword(keyword) or 0)
        element = header.get_item(tag)
        if element is None or not element.value:
            if keyword in _TYPE_2:
                setattr(inherited, keyword, None)
        elif isinstance(element, RawDataElement):
            value = bytes(element.value)
            value += (b"\0" if dictionary_VR(tag) == "UI" else b" ") * (len(value) % 2)
            if value.strip(b"\0 ") or keyword in _TYPE_2:
                inherited[tag] = RawDataElement(tag, dictionary_VR(tag), len(value), value, 0, False, True)
        else:
            setattr(inherited, keyword, element.value)
    for keyword in ("StudyInstanceUID", "FrameOfReferenceUID"):
        if keyword not in inherited:
            setattr(inherited, keyword, generate_uid(None))
    return inherited
