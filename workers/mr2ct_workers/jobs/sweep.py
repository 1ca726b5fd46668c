"""The gateway's housekeeping: wake workers, take back expired leases, and remove what nobody owns."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import delete, func, select

from mr2ct_workers.jobs.broker import celery_app, top_up
from mr2ct_workers.jobs.erasure import erase, remove_files
from mr2ct_workers.jobs.submission import discard_staging
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.leases import WORKER_LOST, take_back
from mr2ct_workers.store.storage import locked, remove_tree
from mr2ct_workers.store.tables import TASK_TABLES, Attention, Job, LiveWorker, Work

log = logging.getLogger(__name__)
_ERASURES_PER_SWEEP = 20
_TIME_TO_LOCK_S = 2


class Sweeper:
    """Does the housekeeping of one store."""

    def __init__(self, store: JobStore, *other_chores: Callable[[], None]) -> None:
        self._store = store
        self._other_chores = other_chores
        self._app = celery_app(store.settings)
        self._stopping = threading.Event()
        self._failing: set[str] = set()
        self.broker_reachable = False

    @contextmanager
    def running(self) -> Iterator[None]:
        """Sweeps in the background for the length of the block."""
        # Two threads, so that a broker that hangs does not hold up leases, nor a slow disk the workers.
        for loop in (self._keep_dispatching, self._keep_sweeping):
            threading.Thread(target=loop, daemon=True).start()
        try:
            yield
        finally:
            self._stopping.set()
            self._store.work_added.set()

    def _keep_dispatching(self) -> None:
        while not self._stopping.is_set():
            self._store.work_added.clear()
            self._attempt(self.dispatch)
            self._store.work_added.wait(self._store.settings.sweep_interval_s)

    def _keep_sweeping(self) -> None:
        while not self._stopping.wait(self._store.settings.sweep_interval_s):
            for chore in (self.expire_leases, self.remove_leftovers, self.apply_retention, *self._other_chores):
                self._attempt(chore)

    def _attempt(self, chore: Callable[[], None]) -> None:
        try:
            chore()
        except Exception:
            if chore.__name__ not in self._failing:
                log.exception("housekeeping fails and will be retried", extra={"chore": chore.__name__})
            self._failing.add(chore.__name__)
        else:
            self._failing.discard(chore.__name__)

    def dispatch(self) -> None:
        """Tells the workers of the waiting jobs."""
        waiting = self._store.waiting_count()
        try:
            top_up(self._app, waiting)
        except Exception:
            self.broker_reachable = False
            raise
        self.broker_reachable = True

    def expire_leases(self) -> None:
        """Takes jobs back from workers that have gone silent."""
        database = self._store.database
        if self.expire_leases.__name__ in self._failing:
            database.engine.connect().close()
            self._stopping.wait(1)  # the database is back: let the workers renew first
        take_back(self._store, WORKER_LOST)
        database.change(delete(LiveWorker).where(LiveWorker.alive_until < database.now))

    def remove_leftovers(self) -> None:
        """Removes the scratch and staging folders that a crash has left."""
        storage = self._store.storage
        scratch = set(storage.work.iterdir())  # listed before the leases are, so a new one cannot be mistaken
        with self._store.database.read() as session:
            for table in TASK_TABLES:
                leases = session.scalars(select(table.lease_id).where(table.work == Work.LEASED))
                scratch -= set(map(storage.scratch, leases))
        for folder in scratch:
            remove_tree(folder)
        for folder in storage.staging.iterdir():
            with suppress(BlockingIOError, FileNotFoundError):
                if time.time() - folder.stat().st_mtime > _TIME_TO_LOCK_S:
                    with locked(folder, wait=False):
                        discard_staging(self._store, folder)

    def apply_retention(self) -> None:
        """Erases old jobs, but none whose CT is still to be sent, is on hold, must be recalled, or is in doubt."""
        stored = select(Job.id).where(Job.files_stored == True).limit(_ERASURES_PER_SWEEP)  # noqa: E712 (uses the index)
        days = self._store.settings.retention_days
        cutoff = time.time() - days * 86400
        attention = func.coalesce(Job.attention, "")
        on_hold = Job.hold.is_not(None) & attention.in_([Attention.APPROVAL, Attention.WITHHELD])
        kept = Job.awaits_sending | on_hold | attention.in_([Attention.RECALL, Attention.CBCT])
        unused = [func.coalesce(used_at, 0) < cutoff for used_at in (Job.approved_at, Job.cbct_at)]
        old = stored.where(Job.finished_at < cutoff, *unused, ~kept)
        with self._store.database.read() as session:
            half_erased = session.scalars(stored.where(Job.erased_at > 0)).all()
            expired = session.scalars(old).all() if days else []
        for job_id in half_erased:
            remove_files(self._store, job_id)
        for job_id in expired:
            erase(self._store, job_id, "retention")
