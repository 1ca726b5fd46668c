"""Runs one claimed task, and turns whatever goes wrong into its outcome."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from mr2ct.core.errors import DeviceError, InputError, Mr2ctError
from mr2ct_workers.errors import DISK_FULL, MEMORY_ADVICE, is_database_unreachable, is_disk_full, is_out_of_memory
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.leases import Lease, LeaseLostError
from mr2ct_workers.store.storage import remove_tree
from mr2ct_workers.store.tables import ConeBeamCheck, Job, State, Task, Work
from mr2ct_workers.worker.cone_beam import check_against_cbct, remove_cbct
from mr2ct_workers.worker.conversion import convert_and_report, list_series_to_choose
from mr2ct_workers.worker.warm_models import WarmModels

log = logging.getLogger(__name__)


def run_task(store: JobStore, task: Task, models: WarmModels) -> None:
    """Runs a leased task and records its outcome. Only a failed GPU or an unreachable database is raised."""
    scratch = store.storage.scratch(task.lease_id)
    log.info("job started", extra={"job": task.id, "attempt": task.attempts})
    with suppress(LeaseLostError), Lease(store, task) as lease:
        failure = None
        try:
            _run(store, task, models, lease, scratch)
        except (LeaseLostError, DeviceError):
            raise
        except Exception as error:
            if is_database_unreachable(error) and not is_disk_full(error):
                raise
            failure = error
        finally:
            remove_tree(scratch)
        with lease.row() as row:
            row.work = Work.DONE
            if failure:
                row.end(*_outcome_of(failure))
        if isinstance(task, ConeBeamCheck):
            remove_cbct(store, task)
        # A refusal's text may quote the data, so only its class is logged.
        fields = {"job": task.id, "state": row.state, "verdict": row.verdict}
        log.log(logging.WARNING if failure else logging.INFO, "job ended", extra=fields, exc_info=failure)


def _run(store: JobStore, task: Task, models: WarmModels, lease: Lease[Any], scratch: Path) -> None:
    if isinstance(task, ConeBeamCheck):
        check_against_cbct(store, task, lease, scratch)
    elif isinstance(task, Job):
        try:
            convert_and_report(store, task, models.get(task.model), lease, scratch)
        except InputError:
            list_series_to_choose(store, task, lease)
            raise


def _outcome_of(error: Exception) -> tuple[State, str]:
    if is_out_of_memory(error):
        return State.FAILED, f"The worker ran out of memory. {MEMORY_ADVICE}"
    if isinstance(error, Mr2ctError):
        return State.REJECTED if isinstance(error, InputError) else State.FAILED, str(error)
    if is_disk_full(error):
        return State.FAILED, DISK_FULL
    return State.FAILED, f"The worker failed with {type(error).__name__}. Its log says where."
