"""What a person or the service decides about a job: approve, reject, dismiss, hold and supersede.

Each decision and its entry in the audit record are one transaction. A repeat changes nothing, so a client may retry.
"""

import logging
import time
from collections.abc import Collection

from sqlalchemy.orm import Session

from mr2ct.core.errors import UsageError, WithheldError
from mr2ct.result.files import QA_FILE
from mr2ct_workers.errors import ConflictError
from mr2ct_workers.store.job_store import JobStore, audit_job, find_job
from mr2ct_workers.store.storage import flush_tree, locked
from mr2ct_workers.store.tables import Attention, Job, State

log = logging.getLogger(__name__)


def approve(store: JobStore, job_id: str, approver: str, checks: Collection[str], reason: str) -> Job:
    """Clears a CT that was withheld, awaits review or is on hold. `checks` must name every check that failed."""
    # Imported before the row is locked, and not at start-up: it brings in the imaging libraries.
    from mr2ct.result.release import release

    folder = store.storage.job(_require_undecided(store.job(job_id)).id)
    try:
        with locked(folder.path), store.database.write() as session:
            job = _require_undecided(find_job(session, job_id, lock=True))
            if job.cleared:
                return job
            qa = release(folder.result, checks)
            if not set(checks) >= set(qa.accepted):  # its files were released before: it is on hold, or after a crash
                raise UsageError(f"Name each failed check: {', '.join(qa.accepted)}.")
            flush_tree(folder.result)
            accepted = sorted(set(checks))
            detail = {"checks": accepted, "reason": reason, "verdict": job.verdict, "ct_sha256": job.ct_sha256}
            audit_job(session, job, approver, "approve", **detail, **({"hold": job.hold} if job.hold else {}))
            job.state = State.SUCCEEDED
            job.error = None
            job.hold = None
            job.qa_json = (folder.result / QA_FILE).read_text("utf-8")
            job.approved_by = approver
            job.approved_at = time.time()
            job.approval_reason = reason
            job.accepted_checks = ", ".join(accepted) or None
    except WithheldError as error:
        raise UsageError(str(error)) from None
    except FileNotFoundError:
        raise ConflictError("The job's files are missing from the storage folder. Submit the series again.") from None
    log.info("job approved", extra={"job": job.id, "actor": approver})
    return job


def reject(store: JobStore, job_id: str, approver: str, reason: str) -> Job:
    """Withholds a CT for good, also one that passed or was approved. Sending stops before the next file."""
    with store.database.write() as session:
        job = find_job(session, job_id, lock=True)
        if job.rejected_by:
            return job
        _require_undecided(job)
        job.state = State.REJECTED
        job.error = f"{approver} rejected this CT: {reason}"
        job.rejected_by = approver
        job.rejected_at = time.time()
        job.rejection_reason = reason
        audit_job(session, job, approver, "reject", reason=reason, verdict=job.verdict, ct_sha256=job.ct_sha256)
    log.info("job rejected", extra={"job": job.id, "actor": approver})
    return job


def dismiss(store: JobStore, job_id: str, actor: str) -> Job:
    """Takes a refusal, a series that was passed over, a recall or a cone-beam alert off the worklist."""
    with store.database.write() as session:
        job = find_job(session, job_id, lock=True)
        if job.attention in (Attention.APPROVAL, Attention.WITHHELD, Attention.STUCK):
            raise ConflictError("This job has a CT that still needs a decision. Approve, reject or erase it.")
        if job.attention:
            audit_job(session, job, actor, "dismiss", attention=job.attention)
        if job.attention == Attention.CBCT:
            job.cbct_alert = False
        elif job.attention:
            job.dismissed_by = actor
            job.dismissed_at = time.time()
    return job


def hold(session: Session, job: Job, actor: str, reason: str) -> None:
    """Keeps a job's CT from every door until a person approves it, whatever its verdict is or will be."""
    if reason not in (job.hold or ""):
        job.hold = f"{job.hold} {reason}" if job.hold else reason
        audit_job(session, job, actor, "hold", reason=reason)


def supersede(session: Session, old: Job, new: Job) -> None:
    """Withdraws a job for good in favour of a later one of the same series."""
    old.superseded_by = new.id
    if not old.finished:
        old.end(State.CANCELLED, "The series arrived again, so a later job has taken its place.")
    audit_job(session, old, new.submitted_by, "supersede", by=new.id)


def _require_undecided(job: Job) -> Job:
    if job.verdict is None or job.erased_at or job.superseded_by or job.rejected_by:
        raise ConflictError(str(job.why_withheld))
    return job
