"""The files of a job's result."""

from pathlib import Path

from pydantic import BaseModel

from mr2ct.result.files import CT_FOLDER, CT_NIFTI
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.storage import files_in
from mr2ct_workers.store.tables import Job

PATIENT_FILE = "patient.json"
PREVIEW_FILE = "preview.gz"


class Patient(BaseModel):
    """Kept beside the images and not in the database, so that erasing them leaves no trace of it."""

    id: str
    name: str
    series_description: str


def read_patient(store: JobStore, job: Job) -> Patient | None:
    if job.verdict is None or job.erased_at:
        return None
    try:
        return Patient.model_validate_json((store.storage.job(job.id).result / PATIENT_FILE).read_bytes())
    except FileNotFoundError:
        return None


def ct_files(result: Path) -> list[Path]:
    """The CT's slices, or its one NIfTI file. Serve them only if the job `has_ct`."""
    return files_in(result / CT_FOLDER) or list(result.glob(CT_NIFTI))
