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
from sqlalchemy.orm import Session

from mr2ct.core.atomic_files import flush, flush_tree
from mr2ct.core.errors import InputError
from mr2ct_workers.errors import BusyError, ConflictError
from mr2ct_workers.jobs.catalogue import channels_of, require_model
from mr2ct_workers.jobs.fingerprints import export_sha256
from mr2ct_workers.jobs.labels import JobLabel, label_from_all_headers, label_from_sample, write_label
from mr2ct_workers.jobs.same_series import consequences_of
from mr2ct_workers.store.job_store import JobStore, audit_job, count_waiting
from mr2ct_workers.store.storage import JobFolder, content_sha256, locked, remove_tree
from mr2ct_workers.store.tables import Batch, Job, State, Work, new_id

log = logging.getLogger(__name__)
Row = TypeVar("Row", Job, Batch)


@dataclass(frozen=True)
class JobRequest:
    """What is asked for, and by whom."""

    model: str
    submitted_by: str
    series: str | None = None
    idempotency_key: str | None = None

    @property
    def stored_key(self) -> str | None:
        """A hash of the submitter and the idempotency key, which scripts may build from a patient ID."""
        return _sha256(self.submitted_by, self.idempotency_key) if self.idempotency_key else None

    def fingerprint(self, *content_hashes: str) -> str:
        """A hash of the model, the series and the content."""
        return _sha256(self.model, self.series, *content_hashes)


@dataclass(frozen=True)
class Upload(JobFolder):
    """A job's folder while it is filled. A process that inherits `lock_descriptor` keeps it from the sweep."""

    lock_descriptor: int

    @property
    def staging_folder(self) -> Path:
        """The folder around it, which is removed with it."""
        return self.path.parent


@contextmanager
def staging(store: JobStore) -> Iterator[Upload]:
    """Yields an empty upload, and removes whatever of it the block has not submitted."""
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
                log.warning("an upload is left for the sweep, as the database is unreachable")


def discard_staging(store: JobStore, folder: Path) -> None:
    """Removes a staging folder, and any job folder that left it but never got its row."""
    if moved := {marker.stem for marker in folder.glob("*.moved")}:
        with store.database.read() as session:
            kept = set(session.scalars(select(Job.id).where(Job.id.in_(moved))))
        for job_id in moved - kept:
            remove_tree(store.storage.job(job_id).path)
    remove_tree(folder)


def admit(store: JobStore, request: JobRequest, table: type[Row]) -> None:
    """Refuses, before the upload is received, what would be refused after it."""
    if _earlier(store, request, table) is None:
        require_model(request.model)
        require_room(store, store.waiting_count() + 1)


def submit(store: JobStore, upload: Upload, request: JobRequest, *, reuse: bool = False) -> Job:
    """Queues the upload as a job. A repeat of an idempotency key gives the first job, and queues nothing.

    With `reuse`, so does a repeat of the same MR, however it was exported and packed this time.
    """
    job = new_job(store, upload, request)
    if reuse:
        folders = [folder for folder in (upload.input, upload.reference) if folder.exists()]
        job.request_sha256 = request.fingerprint("export", *(export_sha256(one, store.settings) for one in folders))
    earlier = replay(store, request, Job, job.request_sha256) or (reuse and find_reusable(store, job.request_sha256))
    return earlier or enqueue(store, request, job, [(job, upload)])


def new_job(store: JobStore, folder: JobFolder, request: JobRequest, label: JobLabel | None = None) -> Job:
    """Labels a staged folder, and returns the row for it, which is not stored yet."""
    if not any(folder.input.iterdir()):
        raise InputError("The upload holds no MR. Send a ZIP as the body, or files as multipart/form-data.")
    if label is None and (request.series or channels_of(request.model)):
        label = label_from_all_headers(folder, request.model, request.series, store.settings)
    elif label is None:
        label = label_from_sample(folder, store.settings)
    write_label(folder, label)
    input_sha256 = content_sha256(folder.input)
    return Job(
        id=new_id(),
        model=request.model,
        series=request.series,
        submitted_by=request.submitted_by,
        idempotency_key=request.stored_key,
        input_sha256=input_sha256,
        request_sha256=request.fingerprint(input_sha256, content_sha256(folder.reference)),
        mr_series_uid=label.series_uid,
    )


def find_reusable(store: JobStore, request_sha256: str) -> Job | None:
    """The latest job of the same request, unless it was erased or ended without a CT."""
    query = select(Job).where(Job.request_sha256 == request_sha256).order_by(Job.number.desc()).limit(1)
    with store.database.read() as session:
        job = session.scalar(query)
    return job if job and not job.erased_at and (job.verdict or not job.finished) else None


def replay(store: JobStore, request: JobRequest, table: type[Row], request_sha256: str) -> Row | None:
    """What the request's idempotency key made before, if anything. Refuses a key that was used for something else."""
    earlier = _earlier(store, request, table)
    if earlier and earlier.request_sha256 != request_sha256:
        raise ConflictError("This Idempotency-Key was used for another upload, model or series. Use a new key.")
    return earlier


def enqueue(store: JobStore, request: JobRequest, owner: Row, jobs: Sequence[tuple[Job, JobFolder]]) -> Row:
    """Moves staged folders into place, then adds `owner` (a job, or a batch) and its jobs in one transaction."""
    require_model(request.model)
    consequences = [consequences_of(store, job, folder) for job, folder in jobs]
    for job, folder in jobs:
        if job.state == State.SKIPPED:  # only its label is kept
            remove_tree(folder.input)
        flush_tree(folder.path)
        (folder.path.parent / f"{job.id}.moved").touch()
        folder.path.rename(store.storage.job(job.id).path)
    flush(store.storage.jobs)
    try:
        with store.database.write() as session:
            if waiting := sum(job.work != Work.DONE for job, _ in jobs):
                require_room(store, count_waiting(session) + waiting)
            session.add(owner)
            session.flush()
            for job, _ in jobs:
                session.add(job)
                _audit_arrival(session, job)
            for consequence in consequences:
                consequence.apply(session)
    except IntegrityError:  # the same request came twice at once, and the other one won
        if earlier := replay(store, request, type(owner), owner.request_sha256):
            return earlier
        raise
    store.work_added.set()
    for job, _ in jobs:
        log.info("job accepted", extra={"job": job.id, "state": job.state, "actor": job.submitted_by})
    return owner


def _audit_arrival(session: Session, job: Job) -> None:
    if job.state == State.SKIPPED:
        audit_job(session, job, job.submitted_by, "pass-over", route=job.route or job.model, rule=job.error)
        return
    audit_job(session, job, job.submitted_by, "submit", model=job.model, input_sha256=job.input_sha256)
    if job.hold:
        audit_job(session, job, job.submitted_by, "hold", reason=job.hold)


def _earlier(store: JobStore, request: JobRequest, table: type[Row]) -> Row | None:
    if request.stored_key is None:
        return None
    with store.database.read() as session:
        return session.scalar(select(table).where(table.idempotency_key == request.stored_key))


def require_room(store: JobStore, queue_length: int) -> None:
    """Raises `BusyError` if the queue may not grow to this length."""
    if queue_length > (limit := store.settings.max_queue_length):
        raise BusyError(f"The queue holds at most {limit} jobs (MR2CT_MAX_QUEUE_LENGTH). Try again later.", 30)


def _sha256(*values: str | None) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
