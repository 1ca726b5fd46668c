"""The files of a job's result, and how a worker's output becomes them."""

from pathlib import Path
from typing import TYPE_CHECKING

from mr2ct.core.errors import WithheldError
from mr2ct.result.files import CT_FOLDER, CT_NIFTI, QA_FILE, RTSTRUCT_FILE, UNCERTAINTY_FILE, WITHHELD_FOLDER
from mr2ct_workers.jobs.archive import pack
from mr2ct_workers.jobs.labels import JobLabel, write_label
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.leases import Lease
from mr2ct_workers.store.storage import file_sha256, files_in, flush, flush_tree, remove_tree
from mr2ct_workers.store.tables import Job, State

if TYPE_CHECKING:
    from mr2ct.qa.record import QaRecord

PREVIEW_FILE = "preview.gz"


def ct_files(folder: Path) -> list[Path]:
    """The CT's slices, or its one NIfTI file."""
    return files_in(folder / CT_FOLDER) or list(folder.glob(CT_NIFTI))


def companion_files(folder: Path) -> list[Path]:
    """The files that leave with the CT and are withheld with it: its structure set, or its NIfTI masks."""
    masks = [path for path in folder.glob("*.nii.gz") if path.name not in (CT_NIFTI, UNCERTAINTY_FILE)]
    return [*folder.glob(RTSTRUCT_FILE), *sorted(masks)]


def hashes_of(folder: Path) -> tuple[str, dict[str, str]]:
    """The SHA-256 of `ct.zip`, and that of each companion file. Whatever changes those files must record them anew."""
    packed, ct_sha256 = pack(ct_files(folder), folder)
    packed.close()
    return ct_sha256, {path.name: file_sha256(path) for path in companion_files(folder)}


def publish(store: JobStore, lease: Lease[Job], output: Path, qa: "QaRecord", label: JobLabel) -> None:
    """Moves what `convert` wrote into the job's folder and finishes the job, if the lease still holds."""
    from mr2ct.result.release import require_accepted

    flush_tree(output)
    hashes = hashes_of(output / WITHHELD_FOLDER if qa.withheld else output)
    with lease.row() as job:
        job.verdict = qa.verdict
        job.qa_json = (output / QA_FILE).read_text("utf-8")
        job.reasons = "\n".join(f"{one.name}: {one.message}" for one in qa.checks if one.level != "pass") or None
        job.study_uid = qa.provenance.study_uid
        job.series_uid = qa.provenance.ct_series_uid
        job.model_sha256 = qa.provenance.model_sha256
        job.ct_sha256, job.file_hashes = hashes
        job.progress = 100
        try:
            require_accepted(qa, set())
            job.finish(State.SUCCEEDED)
        except WithheldError as error:
            job.finish(State.REJECTED, str(error))
        folder = store.storage.job(job.id)
        write_label(folder, label)
        # The row is locked, so no other worker is here. What an earlier one left was never committed or served.
        remove_tree(folder.result)
        output.rename(folder.result)
        flush(folder.path)
