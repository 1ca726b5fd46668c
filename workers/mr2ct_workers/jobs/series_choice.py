"""A job that was refused for holding several series becomes a job of one of them, with no new upload."""

import shutil

from mr2ct.core.errors import UsageError
from mr2ct_workers.errors import ConflictError
from mr2ct_workers.jobs.decisions import dismiss
from mr2ct_workers.jobs.labels import SeriesChoice, read_label
from mr2ct_workers.jobs.submission import JobRequest, enqueue, find_reusable, new_job, staging
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import Job, State


def series_choices(store: JobStore, job: Job) -> list[SeriesChoice]:
    """The series to choose from, if this job was refused and holds several."""
    if job.state != State.REJECTED or job.verdict or job.erased_at or job.superseded_by:
        return []
    label = read_label(store.storage.job(job.id))
    return label.choices if label else []


def choose_series(store: JobStore, refused: Job, series: str, actor: str) -> Job:
    """Returns a new job of one series, which keeps the refused job's route. A repeat returns the same new job."""
    request = JobRequest(refused.model, actor, series)
    request_sha256 = request.fingerprint("chosen from", refused.id)
    if earlier := find_reusable(store, request_sha256):
        return earlier
    choices = [choice.series for choice in series_choices(store, refused)]
    if not choices:
        raise ConflictError("This job has no series to choose from. Only one that was refused for holding several has.")
    if series not in choices:
        raise UsageError(f"The job holds no series with that ID. Choose one of: {', '.join(choices[:20])}.")
    source = store.storage.job(refused.id)
    with staging(store) as upload:
        try:
            shutil.copytree(source.input, upload.input, dirs_exist_ok=True)
            if source.reference.exists():
                shutil.copytree(source.reference, upload.reference)
        finally:
            if store.job(refused.id).erased_at:  # so the copy may be short
                raise ConflictError("This job's images were erased.")
        job = new_job(store, upload, request)
        job.request_sha256 = request_sha256
        for inherited in ("source_key", "route", "delivery_due_at", "study_uid", "hold", "transfer_broken"):
            setattr(job, inherited, getattr(refused, inherited))
        enqueue(store, request, job, [(job, upload)])
    dismiss(store, refused.id, actor)
    return job
