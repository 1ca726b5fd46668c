"""The files of a job's result, and how a worker's output becomes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from mr2ct.core.atomic_files import flush, flush_tree
from mr2ct.core.errors import WithheldError
from mr2ct.result.files import (
    CT_FOLDER,
    DRAFT_FOLDER,
    QA_FILE,
    RTSTRUCT_FILE,
    companion_files,
    ct_files,
    ct_home,
)
from mr2ct_workers.jobs.archive import pack_zip
from mr2ct_workers.jobs.labels import JobLabel, write_label
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.leases import Lease
from mr2ct_workers.store.storage import file_sha256, locked, remove_tree
from mr2ct_workers.store.tables import Job, State

if TYPE_CHECKING:
    from mr2ct.qa.record import QaRecord

PREVIEW_FILE = "preview.gz"


def hashes_of(folder: Path) -> tuple[str, dict[str, str]]:
    """The SHA-256 of `ct.zip`, and that of each companion file. Whatever changes those files must record them anew."""
    packed, ct_sha256 = pack_zip(ct_files(folder), folder)
    packed.close()
    return ct_sha256, {path.name: file_sha256(path) for path in companion_files(folder)}


def is_unchanged(job: Job, home: Path, ct_sha256: str, file_hashes: dict[str, str]) -> bool:
    """Whether these hashes of the files in `home` are those that the job has recorded."""
    if job.file_hashes:
        return (ct_sha256, file_hashes) == (job.ct_sha256, job.file_hashes)
    # Release 0.1.0 recorded no hashes of the companions.
    return ct_sha256 == job.ct_sha256 and (RTSTRUCT_FILE in file_hashes or not (home / CT_FOLDER).exists())


@contextmanager
def settled_result(store: JobStore, job_id: str) -> Iterator[Path]:
    """Yields a job's result folder, locked against an approval, and completes one that a crash has cut short.

    An approval drafts its files, is committed, and only then installs them. So a draft counts if the table has its
    `qa.json`. Raises `FileNotFoundError` if the job's folder is gone.
    """
    folder = store.storage.job(job_id)
    with locked(folder.path):
        draft = folder.result / DRAFT_FOLDER
        if (draft / QA_FILE).exists() and (draft / QA_FILE).read_text("utf-8") == store.qa_json(job_id):
            from mr2ct.result.release import install_draft

            install_draft(folder.result)
        remove_tree(draft)
        yield folder.result


def stored_qa(store: JobStore, job: Job) -> "QaRecord":
    """A job's `qa.json`, with the approval that release 0.1.0 kept only in the table."""
    from mr2ct.qa.record import Approval, QaRecord

    qa = QaRecord.model_validate_json(store.qa_json(job.id) or "")
    if job.approved_at and not qa.approvals:
        at = datetime.fromtimestamp(job.approved_at, UTC)
        approval = Approval(by=str(job.approved_by), at=at, reason=str(job.approval_reason))
        return qa.model_copy(update={"approvals": [approval]})
    return qa


def publish(store: JobStore, lease: Lease[Job], output: Path, qa: "QaRecord", label: JobLabel) -> None:
    """Moves what `convert` wrote into the job's folder and finishes the job, if the lease still holds."""
    from mr2ct.result.release import require_accepted

    flush_tree(output)
    hashes = hashes_of(ct_home(output))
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
