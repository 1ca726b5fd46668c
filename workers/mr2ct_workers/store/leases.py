"""A worker holds a task on a lease. Once it has lost the lease, nothing that it does reaches the task."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, Self, TypeVar

from sqlalchemy import and_, case, select, update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from mr2ct_workers.errors import MEMORY_ADVICE
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import TASK_TABLES, State, Task, Work, new_id

log = logging.getLogger(__name__)
Leased = TypeVar("Leased", bound=Task)
WORKER_LOST = (
    f"The worker stopped while it held this job. The image may be damaged, or memory may be short. {MEMORY_ADVICE}"
)


class LeaseLostError(Exception):
    """The task was cancelled, or given to another worker."""


def worker_name(pid: int) -> str:
    """The name under which a process of this host holds its leases."""
    return f"{pid}@{socket.gethostname()}"


def claim_oldest(store: JobStore, worker: str) -> Task | None:
    """Leases the oldest waiting task to a worker."""
    queues = [select(table).where(table.work == Work.WAITING).order_by(table.number) for table in TASK_TABLES]
    with store.database.write() as session:
        firsts = [
            task for queue in queues if (task := session.scalar(queue.limit(1).with_for_update(skip_locked=True)))
        ]
        if not firsts:
            return None
        task = min(firsts, key=lambda first: first.created_at)
        task.work = Work.LEASED
        task.worker = worker
        task.lease_id = new_id()
        task.attempts += 1
        task.lease_until = session.scalar(select(store.database.now + store.settings.lease_s))
        if not task.finished:
            task.state = State.RUNNING
            task.started_at = time.time()
        return task


def take_back(
    store: JobStore, cause: str, *, worker: str | None = None, retry: bool = True, count_attempt: bool = True
) -> None:
    """Ends the leases of a worker that is gone, or else all that have expired.

    The task goes back to the head of the queue, or fails after its last attempt. `count_attempt` is false when the
    task is not at fault, as when the operator stops the service.
    """
    for table in TASK_TABLES:
        ended = table.worker == worker if worker else table.lease_until < store.database.now
        leased = select(table).where(table.work == Work.LEASED, ended)
        with store.database.read() as session:
            if session.scalar(leased.limit(1)) is None:
                continue
        with store.database.write() as session:
            for task in session.scalars(leased.with_for_update(skip_locked=True)):
                if not count_attempt:
                    task.attempts -= 1
                if retry and task.attempts < store.settings.max_attempts:
                    _requeue(task)
                else:
                    task.end(State.FAILED, f"{cause} It was tried {task.attempts} times." if retry else cause)
                log.warning("job taken back", extra={"job": task.id, "cause": cause, "state": task.state})
        store.work_added.set()


def _requeue(task: Task) -> None:
    task.work = Work.WAITING
    if not task.finished:
        task.state = State.QUEUED
        task.progress = 0
        task.stage = None


class Lease(Generic[Leased]):
    """While it is entered, a thread renews the lease and passes the task's progress on to the table."""

    def __init__(self, store: JobStore, task: Leased) -> None:
        self._store = store
        self._table = table = type(task)
        self._mine = and_(table.id == task.id, table.work == Work.LEASED, table.lease_id == task.lease_id)
        self._progress: tuple[int, str | None] = (0, None)
        self._lost = False
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._keep_renewing, daemon=True)

    def __enter__(self) -> Self:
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
    def row(self) -> Iterator[Leased]:
        """The task's row, locked for a change. Waits out a short absence of the database."""
        self._await_database()
        with self._store.database.write() as session:
            yield self.row_in(session)

    def row_in(self, session: Session) -> Leased:
        """The task's row, locked in the caller's transaction."""
        task = session.scalar(select(self._table).where(self._mine).with_for_update())
        if task is None:
            raise LeaseLostError
        return task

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
        table = self._table
        while not self._leaving.wait(min(0.25, lease_s / 4)):
            percent, stage = self._progress
            running = table.state == State.RUNNING
            renewal = {
                table.lease_until: self._store.database.now + lease_s,
                table.progress: case((running, percent), else_=table.progress),
                table.stage: case((running, stage), else_=table.stage),
            }
            try:
                self._lost = not self._store.database.change(update(table).where(self._mine).values(renewal))
            except SQLAlchemyError:
                log.warning("a lease was not renewed, as the database is unreachable")
