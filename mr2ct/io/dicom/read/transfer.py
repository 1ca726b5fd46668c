"""What the DICOM node and DICOMweb need to receive and send instances. Headers only: nothing here decodes pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from pydicom import Dataset, uid

from mr2ct.core.errors import InputError
from mr2ct.io.dicom.read.instances import read_instance
from mr2ct.io.dicom.read.parts import Part
from mr2ct.io.dicom.read.patient import read_patient
from mr2ct.io.dicom.read.pixels import is_supported
from mr2ct.io.exports import File

UNCOMPRESSED = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)

SUCCESS = 0x0000
DUPLICATE_INSTANCE = 0x0111
OUT_OF_RESOURCES = 0xA700
CANNOT_UNDERSTAND = 0xC000

_MR_CLASSES = (uid.MRImageStorage, uid.EnhancedMRImageStorage, uid.LegacyConvertedEnhancedMRImageStorage)
_LOSSY = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000, uid.HTJ2K)


@dataclass(frozen=True)
class Identity:
    """Whose an instance is, and its UIDs."""

    patient_id: str
    study_uid: str
    series_uid: str
    sop_class_uid: str
    sop_instance_uid: str
    patient_name: str = ""

    @property
    def is_mr(self) -> bool:
        """Whether the instance is a classic or Enhanced MR image."""
        return self.sop_class_uid in _MR_CLASSES


def identify(path: Path) -> Identity:
    """Returns the identity of a received file, or refuses it."""
    file = File(PurePosixPath(path.name), path.stat().st_size, partial(path.open, "rb"))
    try:
        instance = read_instance(file)
        keywords = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
        study, series, sop_class, sop_instance = (str(instance.header.get(keyword) or "") for keyword in keywords)
        patient = read_patient(instance.header)
    except Exception as error:  # pydicom raises errors of many classes on damaged bytes
        raise InputError("The instance is not readable DICOM.") from error
    if not all(text.isascii() and text.isprintable() and 0 < len(text) <= 128 for text in (series, sop_instance)):
        raise InputError("The instance lacks its series or instance UID.")
    return Identity(patient.id, study, series, sop_class, sop_instance, patient.dicom_name)


def readable_syntaxes() -> list[uid.UID]:
    """Returns the transfer syntaxes that can be decoded, in order of preference: uncompressed first, lossy last."""
    decodable = filter(is_supported, dict.fromkeys([*UNCOMPRESSED, *uid.AllTransferSyntaxes]))
    return sorted(decodable, key=lambda syntax: syntax in _LOSSY)


def series_description(part: Part) -> str:
    """Returns a part's SeriesDescription, or ""."""
    return str(part.header.get("SeriesDescription") or "") if part.header else ""


def store_status(status: int, comment: str) -> Dataset:
    """Returns a C-STORE response with a status and its reason."""
    answer = Dataset()
    answer.Status = status
    answer.ErrorComment = comment[:64]
    return answer


def stow_answer(stored: Sequence[Identity], refused: Sequence[Identity | None]) -> dict[str, Any]:
    """Returns the Store Instances Response Module as DICOM JSON. None stands for a part that could not be read."""

    def reference(instance: Identity) -> dict[str, Any]:
        return {
            "00081150": {"vr": "UI", "Value": [instance.sop_class_uid]},
            "00081155": {"vr": "UI", "Value": [instance.sop_instance_uid]},
        }

    failure = {"00081197": {"vr": "US", "Value": [CANNOT_UNDERSTAND]}}
    sequences = {
        "00081198": [reference(instance) | failure for instance in refused if instance],
        "00081199": [reference(instance) for instance in stored],
        "0008119A": [failure for instance in refused if instance is None],
    }
    return {"00081190": {"vr": "UR"}} | {tag: {"vr": "SQ", "Value": items} for tag, items in sequences.items() if items}
