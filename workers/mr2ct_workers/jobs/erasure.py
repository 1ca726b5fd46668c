"""Cancel and erase. The images go; the row, the QA figures, the hashes and the audit record stay."""

import logging
import time
from contextlib import suppress

from mr2ct_workers.store.job_store import JobStore, find_job
from mr2ct_workers.store.leases import end
from mr2ct_workers.store.storage import locked, remove_tree
from mr2ct_workers.store.tables import AuditEntry, Job, State, Work

log = logging.getLogger(__name__)


def erase(store: JobStore, job_id: str, actor: str) -> Job:
    with store.database.write() as session:
        job = find_job(session, job_id, lock=True)
        if job.erased_at is None:
            if not job.finished:
                end(job, State.CANCELLED, None)
            job.work, job.erased_at = Work.DONE, time.time()
            detail = {"state": job.state, "input_sha256": job.input_sha256, "ct_sha256": job.ct_sha256}
            session.add(AuditEntry(actor=actor, action="erase", job_id=job.id, detail=detail))
            log.info("job erased", extra={"job": job.id, "actor": actor})
    remove_tree(store.storage.scratch(job.lease_id))
    remove_files(store, job.id)
    return job


def remove_files(store: JobStore, job_id: str) -> None:
    """The second half of erasing, which the sweep repeats if a crash came between the two."""
    folder = store.storage.job(job_id).path
    with suppress(FileNotFoundError), locked(folder):
        for content in folder.glob("*/"):
            remove_tree(content)
    remove_tree(folder)  # NFS cannot remove the lock file while it is open
    with store.database.write() as session:
        find_job(session, job_id, lock=True).files_stored = False
