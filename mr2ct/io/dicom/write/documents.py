"""Writes documents about a CT with highdicom: a Structured Report, and a picture as a Secondary Capture.

The same content gives the same bytes, so a document can be made whenever it is asked for, and sent again.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian
from pydicom.valuerep import PersonName

from mr2ct.core.version import __version__
from mr2ct.io.dicom.read.source import inherit
from mr2ct.io.dicom.write.ct import anatomy
from mr2ct.io.dicom.write.derived import item
from mr2ct.io.dicom.write.encoding import encode_elements, file_bytes
from mr2ct.io.dicom.write.text import holds

CONTAINS = "CONTAINS"
_OWN_SCHEME = "99MR2CT"
_UTF_8 = "ISO_IR 192"
_UIDS = "StudyInstanceUID SeriesInstanceUID SOPClassUID SOPInstanceUID".split()
_PATIENT_AND_STUDY = (
    "PatientID PatientName PatientBirthDate PatientSex AccessionNumber StudyID StudyDate StudyTime".split()
)


@dataclass(frozen=True)
class Document:
    """What sets a document apart from its CT. `content` is all that it says, from which its UIDs are made."""

    description: str
    series_offset: int
    written_at: datetime
    content: str

    def uid(self, of: str) -> str:
        """A UID that changes when the content does."""
        sources = [of, self.description, self.content, __version__]
        return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, repr(sources)).int}"


def concept(meaning: str) -> hd.sr.CodedConcept:
    """A concept of mr2ct's own coding scheme. The standard has no codes for the checks of a synthetic CT."""
    return hd.sr.CodedConcept(meaning.lower().replace(" ", "-"), _OWN_SCHEME, meaning)


def container(name: str, items: Sequence[hd.sr.ContentItem], relationship: str | None = CONTAINS) -> hd.sr.ContentItem:
    """A section of a Structured Report."""
    section = hd.sr.ContainerContentItem(concept(name), is_content_continuous=False, relationship_type=relationship)
    section.ContentSequence = hd.sr.ContentSequence(items)
    return section


def structured_report(ct: Dataset, document: Document, title: str, items: Sequence[hd.sr.ContentItem]) -> bytes:
    """An Enhanced SR file of these items, about the series of which `ct` is a slice's header."""
    series = hd.sr.CodedConcept("112002", "DCM", "Series Instance UID")
    references = [
        hd.sr.UIDRefContentItem(series, ct.SeriesInstanceUID, CONTAINS),
        hd.sr.ImageContentItem(concept("First slice"), ct.SOPClassUID, ct.SOPInstanceUID, relationship_type=CONTAINS),
    ]
    root = container(title, [*references, *items], relationship=None)
    # highdicom is shown only the UIDs. It would refuse much that real headers hold, so `_file` adds the patient.
    evidence = item(**dict.fromkeys(_PATIENT_AND_STUDY), **{keyword: ct[keyword].value for keyword in _UIDS})
    report = hd.sr.EnhancedSR([evidence], root, is_complete=True, is_final=True, **_identity(ct, document))
    report.CodingSchemeIdentificationSequence = [item(CodingSchemeDesignator=_OWN_SCHEME, CodingSchemeName="mr2ct")]
    return _file(report, ct, document, [element.value for element in root.iterall() if element.VR == "UT"])


def secondary_capture(ct: Dataset, document: Document, picture: np.ndarray) -> bytes:
    """A Secondary Capture file of an RGB picture that names the patient."""
    capture = hd.sc.SCImage(
        picture, "RGB", 8, "PATIENT", ct.StudyInstanceUID, patient_orientation=("L", "P"), **_identity(ct, document)
    )
    # highdicom demands an orientation, and a page has none.
    capture.update(item(PatientOrientation=None, ConversionType="SYN", BurnedInAnnotation="YES"))
    capture.update(anatomy(ct))
    capture["PixelData"].VR = "OB"
    del capture.DateOfSecondaryCapture, capture.TimeOfSecondaryCapture
    return _file(capture, ct, document, [])


def _identity(ct: Dataset, document: Document) -> dict[str, Any]:
    return {
        "series_instance_uid": document.uid("series"),
        "series_number": ct.SeriesNumber + document.series_offset,
        "series_description": document.description,
        "sop_instance_uid": document.uid("instance"),
        "instance_number": 1,
        "manufacturer": "mr2ct",
        "software_versions": f"mr2ct {__version__}",
    }


def _file(dataset: Dataset, ct: Dataset, document: Document, texts: Sequence[str]) -> bytes:
    """Adds the CT's patient and study. Only if their character set cannot hold the texts, all becomes UTF-8."""
    inherited = inherit(ct)
    del inherited.FrameOfReferenceUID, inherited.PositionReferenceIndicator
    if not all(holds(ct, text) for text in texts):
        inherited = item(**{keyword: _decoded(ct[keyword].value) for keyword in inherited.dir() if keyword in ct})
        inherited.SpecificCharacterSet = _UTF_8
    local = document.written_at.astimezone()
    dataset.InstanceCreationDate = dataset.ContentDate = dataset.SeriesDate = local.strftime("%Y%m%d")
    dataset.InstanceCreationTime = dataset.ContentTime = dataset.SeriesTime = local.strftime("%H%M%S")
    dataset.pop("ContributingEquipmentSequence", None)  # highdicom's own, which holds the present time
    for element in inherited.elements():
        dataset[element.tag] = element
    elements = encode_elements(dataset, ExplicitVRLittleEndian)
    return file_bytes(dataset.SOPClassUID, dataset.SOPInstanceUID, ExplicitVRLittleEndian, elements)


def _decoded(value: object) -> object:
    return str(value) if isinstance(value, PersonName) else value
