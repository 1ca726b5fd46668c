"""A job's cone-beam checks: one for each cone-beam CT that is submitted, such as one a treatment day."""

import logging
import time
from collections.abc import Sequence

from mr2ct.core.atomic_files import flush, flush_tree
from mr2ct.core.errors import InputError, UsageError
from mr2ct_workers.errors import ConflictError, NotFoundError
from mr2ct_workers.jobs.submission import Upload, require_room
from mr2ct_workers.store.job_store import JobStore, audit_job, checks_of, count_waiting, find_job
from mr2ct_workers.store.storage import content_sha256
from mr2ct_workers.store.tables import ConeBeamCheck, Job, State, new_id

log = logging.getLogger(__name__)

MAX_CHECKS_PER_JOB = 200


def admit_check(store: JobStore, job_id: str) -> None:
    """Refuses, before the cone-beam CT is received, what would be refused after it."""
    _require_usable_ct(store.job(job_id))
    require_room(store, store.waiting_count() + 1)


def submit_check(store: JobStore, job_id: str, upload: Upload, series: str | None, actor: str) -> ConeBeamCheck:
    """Queues a check against the uploaded cone-beam CT. The same upload again gives its check, unless that failed."""
    if upload.reference.exists():
        raise UsageError("A cone-beam check takes no reference CT. Send the cone-beam CT in a field of another name.")
    if not any(upload.input.iterdir()):
        raise InputError("The upload holds no cone-beam CT. Send a ZIP as the body, or files as multipart/form-data.")
    check = ConeBeamCheck(
        id=new_id(), job_id=job_id, series=series, submitted_by=actor, input_sha256=content_sha256(upload.input)
    )
    flush_tree(upload.path)
    with store.database.write() as session:
        job = _require_usable_ct(find_job(session, job_id, lock=True))
        earlier = checks_of(session, job_id)
        for old in earlier:
            if (old.input_sha256, old.series) == (check.input_sha256, series) and old.state != State.FAILED:
                return old
        if len(earlier) >= MAX_CHECKS_PER_JOB:
            raise ConflictError(f"A job takes {MAX_CHECKS_PER_JOB} cone-beam CTs. For more, use `mr2ct check-cbct`.")
        require_room(store, count_waiting(session) + 1)
        # The job's row is locked, so an erasure comes after this and takes the folder with it.
        place = store.storage.job(job_id).cone_beam(check.id).path
        place.parent.mkdir(exist_ok=True)
        upload.path.rename(place)
        for folder in place.parents[:2]:
            flush(folder)
        session.add(check)
        job.cbct_at = time.time()
        audit_job(session, job, actor, "cbct-submit", check=check.id, input_sha256=check.input_sha256)
    store.work_added.set()
    log.info("cone-beam CT accepted", extra={"job": job_id, "check": check.id, "actor": actor})
    return check


def list_checks(store: JobStore, job_id: str) -> Sequence[ConeBeamCheck]:
    """A job's checks, newest first."""
    with store.database.read() as session:
        return checks_of(session, find_job(session, job_id).id)


def find_check(store: JobStore, job_id: str, check_id: str) -> ConeBeamCheck:
    """One of a job's checks, or `NotFoundError`."""
    for check in list_checks(store, job_id):
        if check.id == check_id:
            return check
    raise NotFoundError("This job has no such cone-beam check.")


def _require_usable_ct(job: Job) -> Job:
    if job.why_withheld:
        raise ConflictError(job.why_withheld)
    return job
