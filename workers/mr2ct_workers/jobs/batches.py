"""One upload of many series becomes one job for each that fits the model."""

import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select

from mr2ct.core.errors import LimitError, UsageError
from mr2ct_workers.errors import NotFoundError
from mr2ct_workers.jobs.labels import write_label
from mr2ct_workers.jobs.split import Split, SplitSeries
from mr2ct_workers.jobs.submission import JobRequest, Upload, enqueue, new_job, replay
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.storage import JobFolder, content_sha256
from mr2ct_workers.store.tables import Batch, Job, State, new_id

_SPLITS_AT_ONCE = threading.Semaphore(2)


def submit_batch(store: JobStore, upload: Upload, request: JobRequest) -> Batch:
    """Queues a job for each series, with a copy of that series alone, so that each can be erased by itself."""
    if upload.reference.exists():
        raise UsageError("A batch takes no reference CT. Submit each pair as a job of its own.")
    request_sha256 = request.fingerprint(content_sha256(upload.input))
    if earlier := replay(store, request, Batch, request_sha256):
        return earlier
    split = _split(store, upload, request.model)
    batch = Batch(
        id=new_id(),
        model=request.model,
        submitted_by=request.submitted_by,
        skipped=[],
        idempotency_key=request.stored_key,
        request_sha256=request_sha256,
    )
    jobs = []
    for series in split.series:
        folder = JobFolder(upload.staging_folder / series.folder)
        own_request = replace(request, series=series.series, idempotency_key=None)
        if series.skip_reason:
            job = _skipped_job(folder, own_request, series)
            facts = {"series": series.id, "series_uid": series.series_uid, "description": series.description}
            batch.skipped.append({**facts, "reason": series.skip_reason, "job_id": job.id})
        else:
            job = new_job(store, folder, own_request, series.label)
        job.batch_id = batch.id
        jobs.append((job, folder))
    return enqueue(store, request, batch, jobs)


def _skipped_job(folder: JobFolder, request: JobRequest, series: SplitSeries) -> Job:
    folder.path.mkdir()
    write_label(folder, series.label)
    job = Job(id=new_id(), model=request.model, series=request.series, submitted_by=request.submitted_by)
    job.input_sha256 = job.request_sha256 = content_sha256(folder.input)
    job.end(State.SKIPPED, series.skip_reason)
    return job


def find_batch(store: JobStore, batch_id: str) -> tuple[Batch, Sequence[Job]]:
    """A batch and its jobs, without those that only record a skipped series."""
    with store.database.read() as session:
        batch = session.get(Batch, batch_id) if batch_id.isalnum() else None
        if batch is None:
            raise NotFoundError("There is no such batch.")
        jobs = session.scalars(select(Job).where(Job.batch_id == batch_id).order_by(Job.number))
        return batch, [job for job in jobs if job.state != State.SKIPPED]


def _split(store: JobStore, upload: Upload, model: str) -> Split:
    """Sorts an upload into series, in a process of its own: reading every header would slow the gateway."""
    limit_s = store.settings.job_time_limit_s
    try:
        with _SPLITS_AT_ONCE:
            process = subprocess.run(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "mr2ct_workers.jobs.split",
                    str(upload.input),
                    str(upload.staging_folder),
                    model,
                ],
                capture_output=True,
                check=True,
                timeout=limit_s,
                pass_fds=[upload.lock_descriptor],
            )
    except subprocess.TimeoutExpired:
        raise LimitError(f"Sorting the upload took over {limit_s:g} s. Send fewer series at a time.") from None
    return Split.model_validate_json(process.stdout).unless_refused()
