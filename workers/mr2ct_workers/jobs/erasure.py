"""Cancel and erase. The images go; the row, the QA figures, the hashes and the audit record stay."""

import logging
import time
from contextlib import suppress

from sqlalchemy.orm import Session

from mr2ct_workers.jobs.patient_index import forget_patient
from mr2ct_workers.store.job_store import JobStore, audit_job, checks_of, find_job
from mr2ct_workers.store.storage import locked, remove_tree
from mr2ct_workers.store.tables import Job, State

log = logging.getLogger(__name__)


def erase(store: JobStore, job_id: str, actor: str) -> Job:
    """Cancels the job if it has not finished, stops any sending, and removes its images and its label."""
    with store.database.write() as session:
        job = find_job(session, job_id, lock=True)
        if job.erased_at is None:
            mark_erased(session, job, actor)
            log.info("job erased", extra={"job": job.id, "actor": actor})
        tasks = [job, *checks_of(session, job.id)]
    for task in tasks:
        remove_tree(store.storage.scratch(task.lease_id))
    remove_files(store, job.id)
    return job


def mark_erased(session: Session, job: Job, actor: str) -> None:
    """Records an erasure, after which no door gives anything out and the sweep removes what is left."""
    for task in (job, *checks_of(session, job.id, lock=True)):
        task.end(State.CANCELLED)
    job.erased_by = actor
    job.erased_at = time.time()
    audit_job(session, job, actor, "erase", state=job.state, input_sha256=job.input_sha256, ct_sha256=job.ct_sha256)


def remove_files(store: JobStore, job_id: str) -> None:
    """Removes an erased job's folder. The sweep repeats this if a crash kept it from happening."""
    folder = store.storage.job(job_id).path
    with suppress(FileNotFoundError), locked(folder):
        for content in folder.glob("*/"):
            remove_tree(content)
    remove_tree(folder)  # NFS cannot remove the lock file while it is open
    forget_patient(store, store.job(job_id))
    with store.database.write() as session:
        find_job(session, job_id, lock=True).files_stored = False
