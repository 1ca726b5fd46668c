"""The one Celery task, and what Celery's signals mean for the job table."""

import importlib
import logging
import os
import threading
import time
from functools import cache

from billiard.exceptions import TimeLimitExceeded
from celery import Task, shared_task, signals
from sqlalchemy import insert, update
from sqlalchemy.exc import SQLAlchemyError

from mr2ct.core.errors import Mr2ctError
from mr2ct_workers.jobs.broker import TASK
from mr2ct_workers.logs import configure_logging
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.leases import WORKER_LOST, claim_oldest, take_back
from mr2ct_workers.store.tables import Job, LiveWorker
from mr2ct_workers.worker.main import worker_name
from mr2ct_workers.worker.warm_models import WarmModels

log = logging.getLogger(__name__)


@cache
def _store() -> JobStore:
    return JobStore(JobSettings())


@cache
def _models() -> WarmModels:
    return WarmModels(_store().settings.device)


@shared_task(name=TASK, bind=True)
def run_next_job(task: Task) -> None:
    from mr2ct_workers.worker.runner import run_job

    try:
        if job := claim_oldest(_store(), f"{worker_name(os.getppid())}/{task.request.id}"):
            run_job(_store(), job, _models())
    except SQLAlchemyError:
        log.exception("the database is away; the sweep will offer the job again")


@signals.task_failure.connect
def _on_child_lost(task_id: str, exception: Exception, **_: object) -> None:
    """In the main process, after the child crashed or was stopped at the time limit."""
    held = Job.worker == f"{worker_name(os.getpid())}/{task_id}"
    if isinstance(exception, TimeLimitExceeded):
        cause = f"The job ran past its time limit of {_store().settings.job_time_limit_s:g} s (MR2CT_JOB_TIME_LIMIT_S)."
        take_back(_store(), held, cause, retry=False)
    else:
        take_back(_store(), held, WORKER_LOST)


@signals.setup_logging.connect
def _on_setup_logging(**_: object) -> None:
    configure_logging(_store().settings.log_level)


@signals.worker_process_init.connect
def _on_child_start(**_: object) -> None:
    importlib.import_module("mr2ct_workers.worker.runner")
    for name in _store().settings.warm_models.replace(",", " ").split():
        try:
            _models().get(name).open()
        except Mr2ctError as error:
            log.error("a model could not be opened", extra={"model": name, "cause": str(error)})
    threading.Thread(target=_keep_showing_life, daemon=True).start()
    log.info("worker ready")


def _keep_showing_life() -> None:
    store, name = _store(), worker_name(os.getppid())
    alive_until = store.database.now + store.settings.lease_s
    while True:
        try:
            if not store.database.change(update(LiveWorker).filter_by(name=name).values(alive_until=alive_until)):
                store.database.change(insert(LiveWorker).values(name=name, alive_until=alive_until))
        except SQLAlchemyError:
            log.warning("the database is away")
        time.sleep(store.settings.lease_s / 4)
