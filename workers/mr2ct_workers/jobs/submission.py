"""From an upload to a job. Every door does the same:

with staging(store) as upload:
    ...  # write files into upload.input, named by number and never after the patient
    job = submit(store, upload, JobRequest(model="brain-t1", submitted_by="dicom:SCANNER1"))

Once `submit` returns, the job outlasts any crash. Whatever was not submitted is removed.
"""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

import mr2ct_models
from mr2ct.core.errors import InputError, UsageError
from mr2ct_workers.errors import BusyError, ConflictError
from mr2ct_workers.store.job_store import JobStore, count_waiting
from mr2ct_workers.store.storage import JobFolder, content_sha256, flush, flush_tree, locked, remove_tree
from mr2ct_workers.store.tables import AuditEntry, Batch, Job, new_id

log = logging.getLogger(__name__)
Row = TypeVar("Row", Job, Batch)


@dataclass(frozen=True)
class JobRequest:
    model: str
    submitted_by: str
    series: str | None = None
    idempotency_key: str | None = None

    @property
    def stored_key(self) -> str | None:
        """Each submitter has keys of their own. They are kept hashed, as scripts build them from patient IDs."""
        return _sha256(self.submitted_by, self.idempotency_key) if self.idempotency_key else None

    def fingerprint(self, *content_hashes: str) -> str:
        return _sha256(self.model, self.series, *content_hashes)


@dataclass(frozen=True)
class Upload(JobFolder):
    lock_descriptor: int

    @property
    def staging_folder(self) -> Path:
        return self.path.parent


@contextmanager
def staging(store: JobStore) -> Iterator[Upload]:
    folder = store.storage.staging / new_id()
    folder.mkdir()
    with locked(folder) as descriptor:
        try:
            upload = Upload(folder / "upload", descriptor)
            upload.input.mkdir(parents=True)
            yield upload
        finally:
            try:
                discard_staging(store, folder)
            except SQLAlchemyError:
                log.warning("an upload is left for the sweep, as the database is away")


def discard_staging(store: JobStore, folder: Path) -> None:
    """Remove a staging folder, and any job folder that left it but never got its row."""
    if moved := {marker.stem for marker in folder.glob("*.moved")}:
        with store.database.read() as session:
            kept = set(session.scalars(select(Job.id).where(Job.id.in_(moved))))
        for job_id in moved - kept:
            remove_tree(store.storage.job(job_id).path)
    remove_tree(folder)


def admit(store: JobStore, request: JobRequest, table: type[Row]) -> None:
    """Refuse, before the upload is received, what would be refused after it."""
    if _earlier(store, request, table) is None:
        require_model(request.model)
        _require_room(store, store.waiting_count() + 1)


def require_model(name: str) -> None:
    if name not in (names := mr2ct_models.names()):
        raise UsageError(f"There is no such model. Choose one of: {', '.join(names)}.")


def submit(store: JobStore, upload: Upload, request: JobRequest) -> Job:
    """Queue the upload as a job. A repeat of an idempotency key gives the first job, and queues nothing."""
    job = new_job(upload, request)
    return replay(store, request, Job, job.request_sha256) or enqueue(store, request, job, [(job, upload)])


def new_job(folder: JobFolder, request: JobRequest) -> Job:
    if not any(folder.input.iterdir()):
        raise InputError("The upload holds no MR. Send a ZIP as the body, or files as multipart/form-data.")
    input_sha256 = content_sha256(folder.input)
    return Job(
        id=new_id(),
        model=request.model,
        series=request.series,
        submitted_by=request.submitted_by,
        idempotency_key=request.stored_key,
        input_sha256=input_sha256,
        request_sha256=request.fingerprint(input_sha256, content_sha256(folder.reference)),
    )


def replay(store: JobStore, request: JobRequest, table: type[Row], request_sha256: str) -> Row | None:
    earlier = _earlier(store, request, table)
    if earlier and earlier.request_sha256 != request_sha256:
        raise ConflictError("This Idempotency-Key was used for another upload, model or series. Use a new key.")
    return earlier


def enqueue(store: JobStore, request: JobRequest, owner: Row, jobs: Sequence[tuple[Job, JobFolder]]) -> Row:
    """Move staged folders into place, then add `owner` (a job, or a batch) and its jobs in one transaction."""
    require_model(request.model)
    for job, folder in jobs:
        flush_tree(folder.path)
        (folder.path.parent / f"{job.id}.moved").touch()
        folder.path.rename(store.storage.job(job.id).path)
    flush(store.storage.jobs)
    try:
        with store.database.write() as session:
            _require_room(store, count_waiting(session) + len(jobs))
            session.add(owner)
            session.flush()
            for job, _ in jobs:
                detail = {"model": job.model, "input_sha256": job.input_sha256}
                session.add_all(
                    [job, AuditEntry(actor=job.submitted_by, action="submit", job_id=job.id, detail=detail)]
                )
    except IntegrityError:  # the same request came twice at once, and the other one won
        if earlier := replay(store, request, type(owner), owner.request_sha256):
            return earlier
        raise
    store.work_added.set()
    for job, _ in jobs:
        log.info("job queued", extra={"job": job.id, "model": job.model, "actor": job.submitted_by})
    return owner


def _earlier(store: JobStore, request: JobRequest, table: type[Row]) -> Row | None:
    if request.stored_key is None:
        return None
    with store.database.read() as session:
        return session.scalar(select(table).where(table.idempotency_key == request.stored_key))


def _require_room(store: JobStore, queue_length: int) -> None:
    if queue_length > (limit := store.settings.max_queue_length):
        raise BusyError(f"The queue holds at most {limit} jobs (MR2CT_MAX_QUEUE_LENGTH). Try again later.", 30)


def _sha256(*values: str | None) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
