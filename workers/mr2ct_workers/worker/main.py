"""The worker's main process: Celery, with one child that runs one job at a time. Start one for each GPU."""

import os
import signal
import socket
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from multiprocessing import get_context

from billiard import active_children
from billiard.pool import Pool
from celery.concurrency.prefork import TaskPool

import mr2ct_models
from mr2ct_workers.jobs.broker import celery_app
from mr2ct_workers.logs import configure_logging
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.job_store import JobStore


class _UnlockedPool(Pool):
    """Billiard's child waits for a task while holding a lock. Killed then, it would block each successor for good.

    A single child needs no locks.
    """

    def _setup_queues(self) -> None:
        super()._setup_queues()
        self._inqueue._rlock = self._outqueue._wlock = nullcontext()

    @staticmethod
    def _help_stuff_finish(*_arguments: object) -> None:
        """With one task at a time, the pipe is never full."""


class OneChildPool(TaskPool):
    BlockingPool = _UnlockedPool


def worker_name(pid: int) -> str:
    return f"{pid}@{socket.gethostname()}"


def run_worker(settings: JobSettings) -> int:
    """Work until told to stop. `settings` must be the environment's, which is where the child reads its own."""
    configure_logging(settings.log_level)
    JobStore.open(settings).database.engine.dispose()
    require_device(settings)
    # Billiard's tracker process cleans up after a kill, and would say so in a line that is not JSON.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:semaphore_tracker")
    app = celery_app(settings)
    app.conf.imports = ["mr2ct_workers.worker.tasks"]
    app.set_default()
    worker = app.Worker(
        hostname=worker_name(os.getpid()),
        pool=OneChildPool,
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return worker.exitcode or 0


def require_device(settings: JobSettings) -> None:
    """Raise DeviceError if CUDA was asked for and does not work. Tried in a process that gives the GPU back."""
    if settings.device == "cuda":
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
            pool.submit(_open_on_cuda, mr2ct_models.names()[0]).result()


def _open_on_cuda(name: str) -> None:
    mr2ct_models.load(name, device="cuda").open()


def die_with_parent() -> None:
    """End this worker and its child once stdin closes, as it does however the parent that holds the pipe ends."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        try:
            for child in active_children():
                os.kill(child.pid, signal.SIGKILL)
        finally:
            os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
