"""A worker holds a job on a lease. Once it has lost the lease, nothing that it does reaches the job."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, and_, case, select, update
from sqlalchemy.exc import SQLAlchemyError

from mr2ct_workers.errors import MEMORY_ADVICE
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import Job, State, Work, new_id

log = logging.getLogger(__name__)
WORKER_LOST = (
    f"The worker stopped while it held this job. The image may be damaged, or memory may be short. {MEMORY_ADVICE}"
)


class LeaseLostError(Exception):
    """The job was cancelled, or given to another worker."""


def worker_name(pid: int) -> str:
    """The name under which a process of this host holds its leases."""
    return f"{pid}@{socket.gethostname()}"


def claim_oldest(store: JobStore, worker: str) -> Job | None:
    """Leases the oldest waiting job to a worker."""
    oldest = select(Job).where(Job.work == Work.WAITING).order_by(Job.number).limit(1)
    with store.database.write() as session:
        job = session.scalar(oldest.with_for_update(skip_locked=True))
        if job is None:
            return None
        job.work = Work.LEASED
        job.worker = worker
        job.lease_id = new_id()
        job.attempts += 1
        job.lease_until = session.scalar(select(store.database.now + store.settings.lease_s))
        if not job.finished:
            job.state = State.RUNNING
            job.started_at = time.time()
        return job


def take_back(
    store: JobStore, which: ColumnElement[bool], cause: str, *, retry: bool = True, count_attempt: bool = True
) -> None:
    """Ends leases whose worker is gone. The job goes back to the head of the queue, or fails after its last attempt.

    `count_attempt` is false when the job is not at fault, as when the operator stops the service.
    """
    leased = select(Job).where(Job.work == Work.LEASED, which)
    with store.database.read() as session:
        if session.scalar(leased.limit(1)) is None:
            return
    with store.database.write() as session:
        for job in session.scalars(leased.with_for_update(skip_locked=True)):
            if not count_attempt:
                job.attempts -= 1
            again = retry and job.attempts < store.settings.max_attempts
            job.work = Work.WAITING if again else Work.DONE
            if not job.finished and again:
                job.state = State.QUEUED
                job.progress = 0
                job.stage = None
            elif not job.finished:
                job.finish(State.FAILED, f"{cause} It was tried {job.attempts} times." if retry else cause)
            log.warning("job taken back", extra={"job": job.id, "cause": cause, "state": job.state})
    store.work_added.set()


class Lease:
    """While it is entered, a thread renews the lease and passes the job's progress on to the table."""

    def __init__(self, store: JobStore, job: Job) -> None:
        self._store = store
        self._mine = and_(Job.id == job.id, Job.work == Work.LEASED, Job.lease_id == job.lease_id)
        self._progress: tuple[int, str | None] = (0, None)
        self._lost = False
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._keep_renewing, daemon=True)

    def __enter__(self) -> "Lease":
        self._thread.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._leaving.set()
        self._thread.join()

    def report_progress(self, percent: float, stage: str) -> None:
        """Notes the progress for the next renewal, or stops the conversion if the lease is lost."""
        if self._lost:
            raise LeaseLostError
        self._progress = (min(int(percent), 99), stage)

    @contextmanager
    def row(self) -> Iterator[Job]:
        """The job's row, locked for a change. Waits out a short absence of the database."""
        self._await_database()
        with self._store.database.write() as session:
            job = session.scalar(select(Job).where(self._mine).with_for_update())
            if job is None:
                raise LeaseLostError
            yield job

    def _await_database(self) -> None:
        give_up_at = time.monotonic() + 4 * self._store.settings.lease_s
        while time.monotonic() < give_up_at:
            try:
                self._store.database.engine.connect().close()
                return
            except SQLAlchemyError:
                time.sleep(0.25)

    def _keep_renewing(self) -> None:
        lease_s = self._store.settings.lease_s
        while not self._leaving.wait(min(0.25, lease_s / 4)):
            percent, stage = self._progress
            running = Job.state == State.RUNNING
            renewal = {
                Job.lease_until: self._store.database.now + lease_s,
                Job.progress: case((running, percent), else_=Job.progress),
                Job.stage: case((running, stage), else_=Job.stage),
            }
            try:
                self._lost = not self._store.database.change(update(Job).where(self._mine).values(renewal))
            except SQLAlchemyError:
                log.warning("a lease was not renewed, as the database is unreachable")
