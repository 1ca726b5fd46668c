"""What a comparison was made from: the patient, each input, the model, the dose engine and the calibration curve."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset

from mr2ct.core.strict_model import StrictModel
from mr2ct.io.dicom.read.patient import read_patient
from mr2ct.io.dicom.read.tags import Tags

DIFFERENT_IDS = "The files have different patient IDs. Check that they are of one patient."
REAL_CT, SYNTHETIC_CT, MR, REAL_DOSE = "Real CT", "Synthetic CT", "MR", "Dose on the real CT"

_DERIVATION = re.compile(r"with model (.+?), SHA-256 ([0-9a-f]{64})(?:, (\w+), (\w+) tiling)?")


class InputRecord(StrictModel):
    """One input. Whatever a NIfTI file does not say is empty."""

    role: str
    path: str
    files: list[str] = []
    """Those that were used, of a radiotherapy object's folder or ZIP."""
    patient_name: str = ""
    patient_id: str = ""
    study_date: str = ""
    description: str = ""
    series_uid: str = ""
    equipment: str = ""
    voxels_sha256: str = ""
    """The same for a copy under another name, ID or file format."""

    @classmethod
    def of(cls, role: str, path: Path, headers: Sequence[Dataset], image: sitk.Image | None = None) -> "InputRecord":
        """Describes an input by its DICOM headers, if it has any, and by its voxels."""
        header = headers[0] if headers else Dataset()
        patient, tags = read_patient(header), Tags((header,))
        is_image = role in (REAL_CT, SYNTHETIC_CT, MR)
        return cls(
            role=role,
            path=str(path.absolute()),
            files=[] if is_image else [str(each.filename) for each in headers if each.filename != path.name],
            patient_name=patient.name,
            patient_id=patient.id,
            study_date=patient.study_date,
            description=tags.text("RTPlanLabel", "StructureSetLabel", "SeriesDescription"),
            series_uid=tags.text("SeriesInstanceUID"),
            equipment=equipment(header),
            voxels_sha256="" if image is None else _voxels_sha256(image),
        )


class SyntheticOrigin(StrictModel):
    """The model that made a synthetic CT, and the verdict that the CT was given."""

    model_name: str
    model_sha256: str
    precision: str | None
    tiling: str | None
    verdict: str | None
    failed_checks: list[str] = []
    doubted_checks: list[str] = []

    @classmethod
    def in_header(cls, header: Dataset | None) -> "SyntheticOrigin | None":
        """What a slice that mr2ct wrote says of itself. None for any other CT."""
        if header is None:
            return None
        holders = (header, *(header.get("ContributingEquipmentSequence") or []))
        texts = (Tags((each,)).text("DerivationDescription", "ContributionDescription") for each in holders)
        if not (made := _DERIVATION.search(" ".join(texts))):
            return None
        comment = Tags((header,)).text("ImageComments")
        verdict, failed = re.search(r"QA verdict: (\w+)", comment), re.search(r"Accepted failures: ([^.]+)", comment)
        return cls(
            model_name=made[1],
            model_sha256=made[2],
            precision=made[3],
            tiling=made[4],
            verdict=verdict[1] if verdict else None,
            failed_checks=failed[1].split(", ") if failed else [],
        )


class Traceability(StrictModel):
    """Everything that a filed report must name."""

    inputs: list[InputRecord]
    origin: SyntheticOrigin | None = None
    engine: str | None = None
    curve: str

    @property
    def patient(self) -> InputRecord | None:
        """The first input that names the patient."""
        return next((each for each in self.inputs if each.patient_id or each.patient_name), None)

    def caveats(self) -> list[str]:
        """What the inputs' own tags and verdict show to be doubtful."""
        found = [DIFFERENT_IDS] if ids_differ(each.patient_id for each in self.inputs) else []
        if self.origin and self.origin.verdict == "fail":
            found.append(
                f"The synthetic CT failed its own checks: {', '.join(self.origin.failed_checks) or 'unnamed'}."
            )
        # Before commissioning, every CT is doubted for that alone.
        if self.origin and (doubted := [name for name in self.origin.doubted_checks if name != "commissioning"]):
            found.append(f"The synthetic CT's own checks ask for review: {', '.join(doubted)}.")
        return found


def equipment(header: Dataset) -> str:
    """The maker, model and software that wrote a DICOM object."""
    names = (Tags((header,)).text(name) for name in ("Manufacturer", "ManufacturerModelName", "SoftwareVersions"))
    return " ".join(dict.fromkeys(" ".join(names).split()))


def ids_differ(patient_ids: Iterable[str]) -> bool:
    """Whether the IDs that are given are not all the same."""
    return len(set(filter(None, patient_ids))) > 1


def _voxels_sha256(image: sitk.Image) -> str:
    upright = sitk.DICOMOrient(image, "LPS")
    return hashlib.sha256(sitk.GetArrayViewFromImage(upright).astype(np.float32).data).hexdigest()
