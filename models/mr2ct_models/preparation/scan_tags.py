"""`tags.json`: what training needs of a patient's DICOM tags, kept beside the prepared NIfTI files."""

import hashlib
from pathlib import Path

from pydantic import BaseModel, ValidationError

from mr2ct.core.errors import InputError, describe
from mr2ct.io.dicom.read.acquisition import Acquisition

TAGS_FILE = "tags.json"


class ScanTags(BaseModel):
    """`person` is a pseudonym of the Patient ID, and never goes into a bundle. Both are absent for NIfTI."""

    person: str = ""
    acquisition: Acquisition | None = None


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


def write_tags(folder: Path, tags: ScanTags) -> None:
    """Writes the tags into a patient's folder, unless they are empty."""
    if tags != ScanTags():
        (folder / TAGS_FILE).write_text(tags.model_dump_json(indent=1), "utf-8")
