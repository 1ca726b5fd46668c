"""Starts a worker's process, restarts it whenever it ends, and puts the job that it held back in the queue."""

import logging
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context

from sqlalchemy import delete
from sqlalchemy.exc import SQLAlchemyError

import mr2ct_models
from mr2ct_workers.logs import configure_logging
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.leases import WORKER_LOST, take_back, worker_name
from mr2ct_workers.store.tables import LiveWorker

log = logging.getLogger(__name__)

GPU_FAILED_STATUS = 75
_GPU_FAILED = "The GPU failed while it ran this job. Run `mr2ct doctor` on the worker's host."
_COMMAND = [sys.executable, "-P", "-m", "mr2ct_workers.worker.process"]


def run_worker(settings: JobSettings) -> None:
    """Keeps one worker running until SIGTERM or Ctrl-C, and then lets it finish its job."""
    configure_logging(settings.log_level)
    store = JobStore.open(settings)
    require_device(settings)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with supervised_worker(store, finish_job=True):
        threading.Event().wait()


@contextmanager
def supervised_worker(store: JobStore, *, finish_job: bool) -> Iterator[None]:
    """Keeps one worker running for the length of the block. It reads its settings from the environment."""
    stopping = threading.Event()
    thread = threading.Thread(target=_supervise, args=(store, stopping, finish_job), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def require_device(settings: JobSettings) -> None:
    """Raises DeviceError if CUDA was asked for and does not work. It is tried in a process that gives the GPU back."""
    if settings.device == "cuda":
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
            pool.submit(_open_on_cuda, mr2ct_models.names()[0]).result()


def _open_on_cuda(name: str) -> None:
    mr2ct_models.load(name, device="cuda").open()


def _supervise(store: JobStore, stopping: threading.Event, finish_job: bool) -> None:
    while not stopping.is_set():
        # Leaving the block closes the pipe, which ends the worker at once.
        with subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, start_new_session=True) as worker:
            while worker.poll() is None and not stopping.wait(0.1):
                pass
            if finish_job:
                worker.terminate()
                worker.wait()
        with suppress(SQLAlchemyError):  # the lease will expire anyway
            _take_job_back(store, worker_name(worker.pid), worker.returncode, stopping.is_set())
        if not stopping.wait(2 if worker.returncode == GPU_FAILED_STATUS else 0.2):
            log.error("the worker ended and is restarted", extra={"status": worker.returncode})


def _take_job_back(store: JobStore, worker: str, exit_status: int, stopped: bool) -> None:
    if exit_status == -signal.SIGALRM:
        cause = f"The job ran past its time limit of {store.settings.job_time_limit_s:g} s (MR2CT_JOB_TIME_LIMIT_S)."
        take_back(store, cause, worker=worker, retry=False)
    else:
        cause = _GPU_FAILED if exit_status == GPU_FAILED_STATUS else WORKER_LOST
        take_back(store, cause, worker=worker, count_attempt=not stopped)
    store.database.change(delete(LiveWorker).filter_by(name=worker))
