"""What a person or the service decides about a job: approve, reject, dismiss, hold and supersede.

Each decision and its entry in the audit record are one transaction. A repeat changes nothing, so a client may retry.
"""

import logging
import time
from collections.abc import Collection
from pathlib import Path

from sqlalchemy.orm import Session

from mr2ct.core.errors import UsageError, WithheldError
from mr2ct.result.files import QA_FILE, ct_home
from mr2ct_workers.errors import ConflictError
from mr2ct_workers.jobs.clearance import DamagedResultError
from mr2ct_workers.jobs.results import hashes_of, is_unchanged, settled_result, stored_qa
from mr2ct_workers.store.job_store import JobStore, audit_job, find_job
from mr2ct_workers.store.tables import Attention, Job, State

log = logging.getLogger(__name__)


def approve(store: JobStore, job_id: str, approver: str, checks: Collection[str], reason: str) -> Job:
    """Clears a CT that was withheld, awaits review or is on hold, and writes the approval into its headers.

    `checks` must name every check that failed.
    """
    _require_undecided(store.job(job_id))
    try:
        with settled_result(store, job_id) as result:
            job = _require_undecided(store.job(job_id))
            return job if job.cleared else _approve(store, job, result, approver, checks, reason)
    except FileNotFoundError:
        _require_undecided(store.job(job_id))
        raise DamagedResultError from None


def _approve(store: JobStore, seen: Job, result: Path, approver: str, checks: Collection[str], reason: str) -> Job:
    """Drafts, commits and installs an approval, under the folder's lock. `seen` is the job as its approver saw it."""
    # Not at start-up, as this brings in the imaging libraries.
    from mr2ct.qa.record import check_names
    from mr2ct.result.release import install_draft, new_approval, released, require_accepted, write_draft

    qa = stored_qa(store, seen)
    try:
        require_accepted(qa, check_names(checks))
    except WithheldError as error:
        raise UsageError(str(error)) from None
    if not is_unchanged(seen, ct_home(result), *hashes_of(ct_home(result))):  # new hashes must not vouch for damage
        raise DamagedResultError
    approval = new_approval(approver, reason)
    draft = write_draft(result, released(qa, approval))
    hashes = hashes_of(draft)
    with store.database.write() as session:
        job = _require_undecided(find_job(session, seen.id, lock=True))
        if job.hold != seen.hold:
            raise ConflictError(f"The CT was put on hold just now. {job.hold} If you still approve, do so again.")
        job.ct_sha256, job.file_hashes = hashes
        job.qa_json = (draft / QA_FILE).read_text("utf-8")
        accepted = sorted(set(checks))
        detail = {"checks": accepted, "reason": reason, "verdict": job.verdict, "ct_sha256": job.ct_sha256}
        detail |= {"earlier_ct_sha256": seen.ct_sha256} | ({"hold": job.hold} if job.hold else {})
        audit_job(session, job, approver, "approve", **detail)
        job.state = State.SUCCEEDED
        job.error = None
        job.hold = None
        job.approved_by = approver
        job.approved_at = approval.at.timestamp()
        job.approval_reason = reason
        job.accepted_checks = ", ".join(accepted) or None
    install_draft(result)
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
