"""`tags.json`: what training needs of a patient's DICOM tags, kept beside the prepared NIfTI files."""

import hashlib
import math
from pathlib import Path

from pydantic import BaseModel, ValidationError
from pydicom import Dataset

from mr2ct.core.errors import InputError, describe
from mr2ct.io.dicom.read.acquisition import Acquisition, read_acquisition
from mr2ct.io.dicom.read.patient import stated_ages_years
from mr2ct.io.series import choose_part, inspect

TAGS_FILE = "tags.json"


class ScanTags(BaseModel):
    """How an MR was acquired, at what age, and of whom: `person` is a pseudonym, and never goes into a bundle."""

    person: str = ""
    acquisition: Acquisition | None = None
    ages_years: tuple[float, ...] = ()

    @classmethod
    def of(cls, mr: Dataset | None, patient_id: str = "") -> "ScanTags":
        """What is kept of an MR's header. An age is kept to a tenth of a year, which gives no birth date away."""
        if mr is None:
            return cls(person=pseudonym(patient_id))
        ages_years = tuple(math.floor(10 * age) / 10 for age in stated_ages_years(mr))
        return cls(person=pseudonym(patient_id), acquisition=read_acquisition(mr), ages_years=ages_years)


def pseudonym(patient_id: str) -> str:
    """A slow hash of a Patient ID. It has no salt, so that folders which were prepared apart can be joined."""
    return hashlib.scrypt(patient_id.encode(), salt=b"mr2ct", n=2**14, r=8, p=1, dklen=12).hex() if patient_id else ""


def read_tags(folder: Path) -> ScanTags:
    """The tags that `mr2ct prepare` kept in a patient's folder, or empty ones."""
    path = folder / TAGS_FILE
    try:
        return ScanTags.model_validate_json(path.read_bytes()) if path.is_file() else ScanTags()
    except ValidationError as error:
        raise InputError(f"{path} is damaged. Run `mr2ct prepare` again. {describe(error)}") from None


def tags_of(mr: Path) -> ScanTags:
    """A training MR's tags: those kept beside a NIfTI file, or a DICOM export's own."""
    if mr.name.endswith((".nii", ".nii.gz")):
        return read_tags(mr.parent)
    return ScanTags.of(choose_part(inspect(mr), None, "MR").header)


def write_tags(folder: Path, tags: ScanTags) -> None:
    """Writes the tags into a patient's folder, unless they are empty."""
    if tags != ScanTags():
        (folder / TAGS_FILE).write_text(tags.model_dump_json(indent=1), "utf-8")
