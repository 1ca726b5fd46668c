"""Which CTs a route still has to send, and the record of each try. It lives on the job, so it outlasts a restart."""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from sqlalchemy import or_, select

from mr2ct.core.errors import Mr2ctError
from mr2ct.result.files import RTSTRUCT_FILE
from mr2ct_workers.jobs.archive import zip_sha256
from mr2ct_workers.jobs.results import ct_files
from mr2ct_workers.routing.inbox import OpenSeries
from mr2ct_workers.routing.routes import Destination, Route
from mr2ct_workers.store.job_store import JobStore, find_job
from mr2ct_workers.store.storage import locked
from mr2ct_workers.store.tables import AuditEntry, Job, State

log = logging.getLogger(__name__)

LONGEST_PAUSE_S = 300
_JOBS_PER_ROUND = 50

Connect = Callable[[Route, Destination], AbstractContextManager[Callable[[Path], None]]]


class DeliveryError(Mr2ctError):
    """The message is shown on the job."""


class FileRefusedError(DeliveryError):
    """The destination certainly did not store the file."""


class _NoLongerDueError(Exception):
    """The job was erased, or more of its series has come."""


def deliver_due(store: JobStore, route: Route, connect: Connect, first_pause_s: float) -> None:
    """Of several gateways, only the one that holds the route's lock sends."""
    due = (
        select(Job.id)
        .where(Job.route == route.ae_title, Job.erased_at.is_(None), Job.delivery_due_at <= time.time())
        .where(Job.state == State.SUCCEEDED, Job.superseded_by.is_(None))
        .where(or_(Job.verdict == "pass", Job.approved_by.is_not(None)))
        .order_by(Job.delivery_due_at, Job.number)
    )
    folder = store.storage.root / "routes" / hashlib.sha256(str(route.ae_title).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(BlockingIOError), locked(folder, wait=False):
        with store.database.read() as session:
            job_ids = session.scalars(due.limit(_JOBS_PER_ROUND)).all()
        for job_id in job_ids:
            with suppress(_NoLongerDueError):
                _deliver(store, route, job_id, connect, first_pause_s)


def may_leave(store: JobStore, job: Job) -> bool:
    """The inbox is looked at before the table is, because a series leaves the one only after changing the other."""
    more_has_come = job.source_key is not None and OpenSeries.of(store, job.source_key).path.exists()
    return not more_has_come and store.job(job.id).cleared


def outline_file(store: JobStore, job: Job) -> Path:
    return store.storage.job(job.id).result / RTSTRUCT_FILE


def whole_ct(store: JobStore, job: Job) -> list[Path]:
    with suppress(FileNotFoundError):
        files = ct_files(store.storage.job(job.id).result)
        if zip_sha256(files) == job.ct_sha256:
            return files
    raise DeliveryError("The CT's files in the storage folder are missing or changed, so they are not given out.")


def _deliver(store: JobStore, route: Route, job_id: str, connect: Connect, first_pause_s: float) -> None:
    job, errors = store.job(job_id), []

    def require_due() -> None:
        if not may_leave(store, job):
            raise _NoLongerDueError

    for destination in route.send_to:
        if str(destination) in job.delivered_to:
            continue
        require_due()
        try:
            outline = [outline_file(store, job)] if destination.outline else []
            files = [*whole_ct(store, job), *outline]
            with connect(route, destination) as send:
                for path in files:
                    require_due()
                    send(path)
        except DeliveryError as error:
            errors.append(f"{destination}: {error}")
            log.warning("sending failed and will be retried", extra={"job": job.id, "destination": str(destination)})
        else:
            _record_sent(store, job, route, destination)
    with store.database.write() as session:
        row = find_job(session, job_id, lock=True)
        pause_s = min(first_pause_s * 2 ** min(row.delivery_attempts, 30), LONGEST_PAUSE_S)
        row.delivery_attempts += 1
        row.delivery_error = " ".join(errors) or None
        row.delivery_due_at, row.delivered_at = (time.time() + pause_s, None) if errors else (None, time.time())


def _record_sent(store: JobStore, job: Job, route: Route, destination: Destination) -> None:
    with store.database.write() as session:
        row = find_job(session, job.id, lock=True)
        row.delivered_to = [*row.delivered_to, str(destination)]
        detail = {"destination": str(destination), "ct_sha256": job.ct_sha256}
        session.add(AuditEntry(actor=f"route:{route.ae_title}", action="send", job_id=job.id, detail=detail))
    log.info("CT sent", extra={"job": job.id, "destination": str(destination)})
