"""Long polling. However many clients wait, one loop asks the database about all of their tasks."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool

from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import TASK_TABLES, UNFINISHED, Work

_INTERVAL_S = 0.04
LONGEST_WAIT_S = 300


@dataclass(eq=False)
class _Waiter:
    task_ids: Collection[str]
    for_report: bool
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Watcher:
    """Lets requests wait for jobs and cone-beam checks."""

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._waiters: set[_Waiter] = set()
        self._polling: asyncio.Task[None] | None = None

    async def wait(self, task_ids: Collection[str], timeout_s: float, *, for_report: bool = False) -> None:
        """Returns once all of these tasks have finished, and drawn their reports if asked, or after the timeout."""
        waiter = _Waiter(task_ids, for_report)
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
                states = await run_in_threadpool(self._states_of_active_tasks)
                for waiter in waiters:
                    active = [states[task_id] for task_id in waiter.task_ids if task_id in states]
                    if not any(waiter.for_report or state in UNFINISHED for state in active):
                        waiter.done.set()
            await asyncio.sleep(_INTERVAL_S)

    def _states_of_active_tasks(self) -> dict[str, str]:
        states: dict[str, str] = {}
        with self._store.database.read() as session:
            for table in TASK_TABLES:
                active = select(table.id, table.state).where(table.work.in_([Work.WAITING, Work.LEASED]))
                states.update(session.execute(active).all())
        return states
