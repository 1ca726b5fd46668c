"""Whether a CT may leave. Every door gets the CT's files from `may_leave`, and from nowhere else."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from mr2ct.result.files import companion_files, ct_files
from mr2ct_workers.errors import ConflictError
from mr2ct_workers.jobs.archive import pack_zip
from mr2ct_workers.jobs.results import is_unchanged, settled_result, stored_qa
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.storage import file_sha256
from mr2ct_workers.store.tables import Job


class DamagedResultError(ConflictError):
    """The CT may leave, but what is stored is not what was checked."""

    def __init__(self) -> None:
        super().__init__(
            "The CT's files in the storage folder are missing or changed, so they are not given out. "
            "Erase this job and submit the series again."
        )


@dataclass(frozen=True)
class Outgoing:
    """A CT that may leave, with its companion files by name. As a context manager it closes `ct_zip`."""

    store: JobStore
    job: Job
    unattended: bool
    ct: list[Path]
    ct_zip: IO[bytes]
    companions: dict[str, Path]

    def confirm(self) -> None:
        """Raises `ConflictError` if the CT has been withdrawn since. A door that sends many files asks before each."""
        if _require_permission(self.store, self.job, self.unattended).ct_sha256 != self.job.ct_sha256:
            raise ConflictError("The CT was approved meanwhile, which changed its headers. Ask for it again.")

    def document(self, name: str) -> bytes:
        """Makes `checks.dcm` or `report.dcm`. It has the same UIDs each time, until the CT is approved again."""
        if self.job.series_uid is None:
            raise ConflictError(f"This job has no {name}, since its MR was not DICOM.")
        from mr2ct.result.documents import document_bytes

        content = document_bytes(name, stored_qa(self.store, self.job), self.ct[0])
        self.confirm()
        return content

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.ct_zip.close()


def may_leave(store: JobStore, job_id: str, *, unattended: bool) -> Outgoing:
    """Returns a job's CT, whole and unchanged, or raises `ConflictError` with the reason that it may not leave.

    An `unattended` door (C-STORE, WADO-RS) gets only a cleared CT. A download, whose caller reads the verdict beside
    it, may also be one that awaits review.
    """
    job = _require_permission(store, store.job(job_id), unattended)
    outgoing = None
    with suppress(FileNotFoundError), settled_result(store, job_id) as result:
        outgoing = _verified(store, store.job(job_id), result, unattended)
    _require_permission(store, job, unattended)  # it may have been withdrawn while it was read
    if outgoing is None:
        raise DamagedResultError
    return outgoing


def _require_permission(store: JobStore, job: Job, unattended: bool) -> Job:
    # The inbox is looked at first, because a series leaves it only after it has changed the table.
    if job.source_key and store.storage.arriving(job.source_key):
        raise ConflictError("This series is arriving again, and may replace this job. Try again in a moment.")
    job = store.job(job.id)
    if job.why_withheld:
        raise ConflictError(job.why_withheld)
    if unattended and not job.cleared:
        raise ConflictError("This CT awaits review. Only one that passed or was approved is given out this way.")
    return job


def _verified(store: JobStore, job: Job, result: Path, unattended: bool) -> Outgoing | None:
    ct = ct_files(result)
    companions = {path.name: path for path in companion_files(result)}
    file_hashes = {name: file_sha256(path) for name, path in companions.items()}
    ct_zip, ct_sha256 = pack_zip(ct, store.storage.root)
    if is_unchanged(job, result, ct_sha256, file_hashes):
        return Outgoing(store, job, unattended, ct, ct_zip, companions)
    ct_zip.close()
    return None
