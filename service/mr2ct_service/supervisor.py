"""The workers that `mr2ct serve` starts for itself. They are restarted if they die, and never outlive it."""

import logging
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import delete
from sqlalchemy.exc import SQLAlchemyError

from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.leases import WORKER_LOST, take_back
from mr2ct_workers.store.tables import Job, LiveWorker
from mr2ct_workers.worker.main import worker_name

log = logging.getLogger(__name__)


@contextmanager
def embedded_worker(store: JobStore) -> Iterator[None]:
    stopping = threading.Event()
    thread = threading.Thread(target=_supervise, args=(store, stopping), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _supervise(store: JobStore, stopping: threading.Event) -> None:
    command = [sys.executable, "-P", "-m", "mr2ct_service", "worker", "--die-with-parent"]
    while not stopping.is_set():
        # Leaving the block closes the pipe, which ends the worker.
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as worker:
            while worker.poll() is None and not stopping.wait(0.2):
                pass
        with suppress(SQLAlchemyError):  # the lease will expire anyway
            held = Job.worker.startswith(f"{worker_name(worker.pid)}/", autoescape=True)
            take_back(store, held, WORKER_LOST, blame=not stopping.is_set())
            store.database.change(delete(LiveWorker).filter_by(name=worker_name(worker.pid)))
        if not stopping.wait(0.5):
            log.error("the worker ended and is restarted", extra={"status": worker.returncode})
