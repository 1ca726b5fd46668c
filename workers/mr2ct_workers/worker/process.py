"""A worker's process: Celery, running one job at a time. It ends on a fatal fault, and its supervisor restarts it."""

import logging
import os
import signal
import sys
import threading
import time

from sqlalchemy import insert, update
from sqlalchemy.exc import SQLAlchemyError

import mr2ct_models
from mr2ct.core.errors import DeviceError, Mr2ctError
from mr2ct_workers.jobs.broker import TASK, celery_app
from mr2ct_workers.logs import configure_logging
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.leases import claim_oldest, worker_name
from mr2ct_workers.store.tables import LiveWorker
from mr2ct_workers.worker.supervisor import GPU_FAILED_STATUS
from mr2ct_workers.worker.warm_models import WarmModels

log = logging.getLogger("mr2ct_workers.worker.process")


def main() -> int:
    """Opens the warm models, then takes jobs until it is told to stop. Returns the exit status."""
    from celery import signals

    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    store = JobStore(JobSettings())
    configure_logging(store.settings.log_level)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # so that Celery leaves the logging alone
    models = WarmModels(store.settings.device)
    _warm_up(store.settings, models)

    from mr2ct_workers.worker.runner import run_task

    app = celery_app(store.settings)

    @app.task(name=TASK)
    def run_next_job() -> None:
        # SIGALRM ends the process even while a library hangs with Python's interpreter lock in hand.
        signal.setitimer(signal.ITIMER_REAL, store.settings.job_time_limit_s)
        try:
            if task := claim_oldest(store, worker_name(os.getpid())):
                run_task(store, task, models)
        except DeviceError as error:
            _end_for_gpu(error)
        except SQLAlchemyError:
            log.exception("the database is unreachable; the sweep will offer the job again")
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    threading.Thread(target=_send_heartbeats, args=(store,), daemon=True).start()
    log.info("worker ready")
    worker = app.Worker(
        hostname=worker_name(os.getpid()),
        pool="solo",
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return worker.exitcode or 0


def _warm_up(settings: JobSettings, models: WarmModels) -> None:
    """A worker that must use a GPU always opens a model, so that it takes no job while the GPU is out of order."""
    names = settings.warm_models.replace(",", " ").split()
    if settings.device == "cuda" and not names:
        names = mr2ct_models.names()[:1]
    for name in names:
        try:
            models.get(name).open()
        except DeviceError as error:
            _end_for_gpu(error)
        except Mr2ctError as error:
            log.error("a model could not be opened", extra={"model": name, "cause": str(error)})


def _end_for_gpu(error: DeviceError) -> None:
    """Ends without any clean-up, since freeing a session on a failed GPU can hang."""
    log.error("the GPU failed, so this worker ends", extra={"cause": str(error)})
    os._exit(GPU_FAILED_STATUS)


def _end_with_supervisor() -> None:
    """The supervisor holds the other end of stdin, which closes however the supervisor ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _send_heartbeats(store: JobStore) -> None:
    name = worker_name(os.getpid())
    alive_until = store.database.now + store.settings.lease_s
    while True:
        try:
            if not store.database.change(update(LiveWorker).filter_by(name=name).values(alive_until=alive_until)):
                store.database.change(insert(LiveWorker).values(name=name, alive_until=alive_until))
        except SQLAlchemyError:
            log.warning("the database is unreachable")
        time.sleep(store.settings.lease_s / 4)


if __name__ == "__main__":
    sys.exit(main())
