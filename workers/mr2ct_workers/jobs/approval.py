"""A person releases a CT that was withheld or awaits review."""

import logging
import time
from collections.abc import Collection

from mr2ct.core.errors import UsageError, WithheldError
from mr2ct.result.files import QA_FILE
from mr2ct_workers.errors import ConflictError
from mr2ct_workers.store.job_store import JobStore, find_job
from mr2ct_workers.store.storage import flush_tree
from mr2ct_workers.store.tables import AuditEntry, Job, State

log = logging.getLogger(__name__)


def approve(store: JobStore, job_id: str, approver: str, checks: Collection[str], reason: str) -> Job:
    """Every failed check must be named. A repeat changes nothing, so a client may retry."""
    # Imported before the row is locked, and not at start-up: it brings in the imaging libraries.
    from mr2ct.result.release import release

    with store.database.write() as session:
        job = find_job(session, job_id, lock=True)
        if job.verdict is None or job.erased_at:
            raise ConflictError(f"This job is {'erased' if job.erased_at else job.state}: it has no CT to approve.")
        if job.superseded_by:
            raise ConflictError(
                f"This series arrived again, changed or with more slices. Review job {job.superseded_by} instead."
            )
        if job.cleared:
            return job
        result = store.storage.job(job.id).result
        try:
            qa = release(result, checks)
        except WithheldError as error:
            raise UsageError(str(error)) from None
        if not set(checks) >= set(qa.accepted):  # released on disk by an approval that a crash kept from the table
            raise UsageError(f"Name each failed check: {', '.join(qa.accepted)}.")
        flush_tree(result)
        job.state, job.error, job.qa_json = State.SUCCEEDED, None, (result / QA_FILE).read_text("utf-8")
        job.approved_by, job.approved_at = approver, time.time()
        detail = {"checks": sorted(set(checks)), "reason": reason, "verdict": job.verdict, "ct_sha256": job.ct_sha256}
        session.add(AuditEntry(actor=approver, action="approve", job_id=job.id, detail=detail))
    log.info("job approved", extra={"job": job.id, "actor": approver})
    return job
