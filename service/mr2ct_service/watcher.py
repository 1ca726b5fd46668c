"""Long polling. However many clients wait, one query asks the database about all of their jobs."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool

from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import UNFINISHED, Job, Work

_INTERVAL_S = 0.04
LONGEST_WAIT_S = 300


@dataclass(eq=False)
class _Waiter:
    job_ids: Collection[str]
    for_report: bool
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Watcher:
    """Lets requests wait for jobs."""

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._waiters: set[_Waiter] = set()
        self._polling: asyncio.Task[None] | None = None

    async def wait(self, job_ids: Collection[str], timeout_s: float, *, for_report: bool = False) -> None:
        """Returns once all of these jobs have finished, and drawn their reports if asked, or after the timeout."""
        waiter = _Waiter(job_ids, for_report)
        self._waiters.add(waiter)
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(waiter.done.wait(), min(timeout_s, LONGEST_WAIT_S))
        finally:
            self._waiters.remove(waiter)

    async def _poll(self) -> None:
        while waiters := list(self._waiters):
            with suppress(SQLAlchemyError):  # a restart of the database need not end the wait
                states = await run_in_threadpool(self._states_of_active_jobs)
                for waiter in waiters:
                    active = [states[job_id] for job_id in waiter.job_ids if job_id in states]
                    if not any(waiter.for_report or state in UNFINISHED for state in active):
                        waiter.done.set()
            await asyncio.sleep(_INTERVAL_S)

    def _states_of_active_jobs(self) -> dict[str, str]:
        with self._store.database.read() as session:
            rows = session.execute(select(Job.id, Job.state).where(Job.work.in_([Work.WAITING, Work.LEASED])))
            return dict(rows.all())
