"""Sends each route's cleared CTs, and keeps on the job what each destination holds, so that it outlasts a crash."""

import hashlib
import logging
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from mr2ct.core.errors import Mr2ctError
from mr2ct.result.files import CHECKS_DICOM, REPORT_DICOM
from mr2ct_workers.errors import ConflictError
from mr2ct_workers.jobs.clearance import DamagedResultError, Outgoing, may_leave
from mr2ct_workers.routing.routes import Destination, Route
from mr2ct_workers.store.job_store import JobStore, audit_job, find_job
from mr2ct_workers.store.storage import locked
from mr2ct_workers.store.tables import Job

log = logging.getLogger(__name__)

LONGEST_PAUSE_S = 300
_JOBS_PER_ROUND = 50
_AWAITS_SENDING = Job.awaits_sending == True  # noqa: E712 (uses the index)

Connect = Callable[[Route, Destination], AbstractContextManager[Callable[[Path | bytes], None]]]
"""Connects to a destination, and yields a function that sends one file or its bytes. Both raise `DeliveryError`."""


class DeliveryError(Mr2ctError):
    """A destination did not take the CT. The message is shown on the job."""


class FileRefusedError(DeliveryError):
    """The destination certainly did not store the file."""


def deliver_due(store: JobStore, route: Route, connect: Connect, first_pause_s: float) -> None:
    """Tries once each CT of the route whose time has come. Of several gateways, only the one with its lock sends."""
    due = select(Job.id).where(_AWAITS_SENDING, Job.route == route.ae_title, Job.delivery_due_at <= time.time())
    folder = store.storage.root / "routes" / hashlib.sha256(str(route.ae_title).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(BlockingIOError), locked(folder, wait=False):
        with store.database.read() as session:
            job_ids = session.scalars(due.order_by(Job.delivery_due_at, Job.number).limit(_JOBS_PER_ROUND)).all()
        for job_id in job_ids:
            with suppress(ConflictError):  # it was withdrawn or approved anew, or its series is arriving again
                _record_attempt(store, job_id, _deliver(store, route, job_id, connect), first_pause_s)


def flag_unrouted(store: JobStore, sending_routes: Collection[str]) -> None:
    """Marks as stuck each cleared CT whose route has left the routes file, or has no destination any more."""
    unrouted = select(Job).where(_AWAITS_SENDING, Job.route.not_in(sending_routes), Job.delivery_error.is_(None))
    with store.database.read() as session:
        if session.scalar(unrouted.limit(1)) is None:
            return
    with store.database.write() as session:
        for job in session.scalars(unrouted.with_for_update()):
            job.delivery_error = f"The routes file has no destination for {job.route}. Add one, and restart."


def _deliver(store: JobStore, route: Route, job_id: str, connect: Connect) -> list[str]:
    """Returns an error for each destination that still lacks the CT."""
    errors = []
    try:
        with may_leave(store, job_id, unattended=True) as outgoing:
            for destination in route.send_to:
                try:
                    if str(destination) not in outgoing.job.delivered_to:
                        _Sending(outgoing, route, destination).run(connect)
                except DeliveryError as error:
                    errors.append(f"{destination}: {error}")
                    log.warning("sending failed", extra={"job": job_id, "destination": str(destination)})
            outgoing.confirm()
    except DamagedResultError as error:
        errors.append(str(error))
    except OSError as error:
        errors.append(f"The CT cannot be read from the storage folder: {error.strerror}.")
    return errors


def _documents(outgoing: Outgoing, destination: Destination) -> list[bytes]:
    wanted = {CHECKS_DICOM: destination.checks, REPORT_DICOM: destination.report}
    try:
        return [outgoing.document(name) for name in wanted if wanted[name]]
    except (ConflictError, SQLAlchemyError):
        raise
    except Exception as error:  # one such CT must not hold up the route's others
        log.exception("a document could not be made", extra={"job": outgoing.job.id})
        raise DeliveryError("Its `checks` or `report` could not be made. The gateway's log says where.") from error


def _record_attempt(store: JobStore, job_id: str, errors: list[str], first_pause_s: float) -> None:
    with store.database.write() as session:
        job = find_job(session, job_id, lock=True)
        job.delivery_error = " ".join(errors) or None
        if errors:
            pause_s = min(first_pause_s * 2 ** min(job.delivery_attempts, 30), LONGEST_PAUSE_S)
            job.delivery_due_at = time.time() + pause_s
        else:
            job.delivery_due_at = None
            job.delivered_at = time.time()
        job.delivery_attempts += 1


class _Sending:
    """One try at one destination. A file is counted before it goes, so the record never says less than the truth."""

    def __init__(self, outgoing: Outgoing, route: Route, destination: Destination) -> None:
        self._outgoing = outgoing
        self._route = route
        self._destination = destination
        companions = outgoing.companions.values() if destination.outline else []
        self._files: list[Path | bytes] = [*outgoing.ct, *companions, *_documents(outgoing, destination)]
        # Files go in the same order each time, so the destination holds as many as the furthest try brought.
        self._held_before, _ = outgoing.job.sent_files.get(str(destination), (0, 0))
        self._sent = 0

    def run(self, connect: Connect) -> None:
        try:
            with connect(self._route, self._destination) as send:
                for file in self._files:
                    self._count_next_file()
                    send(file)
        except (DeliveryError, ConflictError) as error:
            if self._sent:
                self._record_stop(error)
            raise
        self._record_sent()
        log.info("CT sent", extra={"job": self._outgoing.job.id, "destination": str(self._destination)})

    def _count_next_file(self) -> None:
        """Under the job's lock, so that a decision to withdraw the CT comes either before this file or after it."""
        with self._outgoing.store.database.write() as session:
            job = find_job(session, self._outgoing.job.id, lock=True)
            self._outgoing.confirm()
            if str(self._destination) not in job.sent_files:
                audit_job(session, job, self._actor, "send-start", **self._detail)
            self._sent += 1
            self._store_count(job)

    def _record_stop(self, error: Exception) -> None:
        """A try that gets no further than an earlier one is left out of the audit record, which it would flood."""
        if isinstance(error, FileRefusedError):
            self._sent -= 1
        with self._outgoing.store.database.write() as session:
            job = find_job(session, self._outgoing.job.id, lock=True)
            self._store_count(job)
            if self._sent > self._held_before or isinstance(error, ConflictError):
                audit_job(session, job, self._actor, "send-stop", **self._detail)

    def _record_sent(self) -> None:
        with self._outgoing.store.database.write() as session:
            job = find_job(session, self._outgoing.job.id, lock=True)
            job.delivered_to = [*job.delivered_to, str(self._destination)]
            audit_job(session, job, self._actor, "send", **self._detail)

    def _store_count(self, job: Job) -> None:
        job.sent_files = job.sent_files | {
            str(self._destination): [max(self._sent, self._held_before), len(self._files)]
        }

    @property
    def _actor(self) -> str:
        return f"route:{self._route.ae_title}"

    @property
    def _detail(self) -> dict[str, str | None]:
        return {"destination": str(self._destination), "ct_sha256": self._outgoing.job.ct_sha256}
