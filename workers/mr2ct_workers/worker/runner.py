"""Runs one claimed job: convert, publish, and then draw the report."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import mr2ct
from mr2ct.core.errors import DeviceError, InputError, Mr2ctError
from mr2ct.io.dicom.read.parts import lenient_values
from mr2ct.result.files import REPORT_FILE
from mr2ct.result.reading import read_qa
from mr2ct_workers.errors import DISK_FULL, MEMORY_ADVICE, is_database_unreachable, is_disk_full, is_out_of_memory
from mr2ct_workers.jobs.labels import JobLabel, label_from_all_headers, label_from_header, write_label
from mr2ct_workers.jobs.results import PREVIEW_FILE, publish
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.leases import Lease, LeaseLostError
from mr2ct_workers.store.storage import flush, remove_tree
from mr2ct_workers.store.tables import Job, State, Work
from mr2ct_workers.worker.preview import write_preview
from mr2ct_workers.worker.warm_models import WarmModels

log = logging.getLogger(__name__)


def run_job(store: JobStore, job: Job, models: WarmModels) -> None:
    """Converts a leased job and records its outcome. Only a failed GPU or an unreachable database is raised."""
    scratch = store.storage.scratch(job.lease_id)
    log.info("job started", extra={"job": job.id, "attempt": job.attempts})
    with suppress(LeaseLostError), Lease(store, job) as lease:
        failure = None
        try:
            _convert_and_report(store, job, models.get(job.model), lease, scratch)
        except (LeaseLostError, DeviceError):
            raise
        except Exception as error:
            if is_database_unreachable(error) and not is_disk_full(error):
                raise
            failure = error
        finally:
            remove_tree(scratch)
        state, message = _outcome_of(failure) if failure else (None, None)
        label = _label_of_refused(store, job) if state == State.REJECTED else None
        with lease.row() as row:
            row.work = Work.DONE
            if state and not row.finished:
                row.finish(state, message)
                if label:
                    write_label(store.storage.job(job.id), label)
        # A refusal's text may quote the data, so only its class is logged.
        fields = {"job": job.id, "state": row.state, "verdict": row.verdict}
        log.log(logging.WARNING if failure else logging.INFO, "job ended", extra=fields, exc_info=failure)


def _convert_and_report(store: JobStore, job: Job, model: mr2ct.Model, lease: Lease, scratch: Path) -> None:
    """A job that is finished already lost its worker before the report: it is converted again only to draw that."""
    folder = store.storage.job(job.id)
    output = scratch / "result"
    if not folder.input.exists():
        raise Mr2ctError("The worker cannot see the upload. The gateway and all workers must share one data folder.")
    if job.finished and model.sha256 != job.model_sha256:
        return
    conversion = mr2ct.convert(
        folder.input,
        output,
        model,
        series=job.series,
        reference=folder.reference if folder.reference.exists() and not job.finished else None,
        settings=store.settings,
        progress=lease.report_progress,
        hold=True,
        report=False,
    )
    if not job.finished:
        mr = conversion.series
        with lenient_values():
            label = label_from_header(mr.header, mr.description if mr.header else None)
        publish(store, lease, output, conversion.qa, label)
    write_preview(conversion.synthesis, conversion.findings.image.regions, scratch / PREVIEW_FILE)
    flush(scratch / PREVIEW_FILE)
    with lease.row():
        (scratch / PREVIEW_FILE).rename(folder.result / PREVIEW_FILE)
    while True:
        qa = read_qa(folder.result)
        replace(conversion, qa=qa).write_report(scratch)
        flush(scratch / REPORT_FILE)
        with lease.row():
            if qa.withheld == read_qa(folder.result).withheld:  # else it was released while the report was drawn
                (scratch / REPORT_FILE).rename(folder.result / REPORT_FILE)
                return


def _label_of_refused(store: JobStore, job: Job) -> JobLabel | None:
    """A label with the series to choose from. A route's or a batch's job has its whole label from the start."""
    if job.source_key or job.batch_id:
        return None
    return label_from_all_headers(store.storage.job(job.id), job.series, store.settings)


def _outcome_of(error: Exception) -> tuple[State, str]:
    if is_out_of_memory(error):
        return State.FAILED, f"The worker ran out of memory. {MEMORY_ADVICE}"
    if isinstance(error, Mr2ctError):
        return State.REJECTED if isinstance(error, InputError) else State.FAILED, str(error).replace("\0", "")
    if is_disk_full(error):
        return State.FAILED, DISK_FULL
    return State.FAILED, f"The worker failed with {type(error).__name__}. Its log says where."
