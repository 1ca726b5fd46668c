"""Runs one claimed job: convert, publish, and then draw the report."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import mr2ct
from mr2ct.core.errors import DeviceError, InputError, Mr2ctError, WithheldError
from mr2ct.io.dicom.read.parts import lenient_values
from mr2ct.result.files import QA_FILE, REPORT_FILE, WITHHELD_FOLDER
from mr2ct.result.reading import read_qa
from mr2ct.result.release import require_accepted
from mr2ct_workers.errors import DISK_FULL, MEMORY_ADVICE, is_database_unreachable, is_disk_full, is_out_of_memory
from mr2ct_workers.jobs.archive import zip_sha256
from mr2ct_workers.jobs.results import PATIENT_FILE, PREVIEW_FILE, Patient, ct_files
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.leases import Lease, LeaseLostError, end
from mr2ct_workers.store.storage import flush, flush_tree, remove_tree
from mr2ct_workers.store.tables import Job, State, Work
from mr2ct_workers.worker.preview import write_preview
from mr2ct_workers.worker.warm_models import WarmModels

log = logging.getLogger(__name__)


def run_job(store: JobStore, job: Job, models: WarmModels) -> None:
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
        with lease.row() as row:
            row.work = Work.DONE
            if failure and not row.finished:
                end(row, *_outcome_of(failure))
        # A refusal's text may quote the data, so only its class is logged.
        fields = {"job": job.id, "state": row.state, "verdict": row.verdict}
        log.log(logging.WARNING if failure else logging.INFO, "job ended", extra=fields, exc_info=failure)


def _convert_and_report(store: JobStore, job: Job, model: mr2ct.Model, lease: Lease, scratch: Path) -> None:
    """A job that is finished already lost its worker before the report: it is converted again only to draw that."""
    folder, output = store.storage.job(job.id), scratch / "result"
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
        _publish(conversion, output, folder.result, lease)
    write_preview(conversion.synthesis, scratch / PREVIEW_FILE)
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


def _publish(conversion: mr2ct.Conversion, output: Path, result: Path, lease: Lease) -> None:
    qa = conversion.qa
    if source := conversion.series.source:
        with lenient_values():
            patient = Patient(
                id=source.patient_id, name=source.patient_name, series_description=conversion.series.description
            )
        (output / PATIENT_FILE).write_text(patient.model_dump_json(), "utf-8")
    with ThreadPoolExecutor(1) as pool:  # one waits for the disk while the other computes
        flushing = pool.submit(flush_tree, output)
        ct_sha256 = zip_sha256(ct_files(output / WITHHELD_FOLDER if qa.withheld else output))
        flushing.result()
    with lease.row() as row:
        row.verdict, row.qa_json = qa.verdict, (output / QA_FILE).read_text("utf-8")
        row.reasons = "\n".join(f"{c.name}: {c.message}" for c in qa.checks if c.level != "pass") or None
        row.study_uid, row.series_uid = qa.provenance.study_uid, qa.provenance.ct_series_uid
        row.model_sha256, row.ct_sha256, row.progress = qa.provenance.model_sha256, ct_sha256, 100
        try:
            require_accepted(qa, set())
            end(row, State.SUCCEEDED, None)
        except WithheldError as error:
            end(row, State.REJECTED, str(error))
        # The row is locked, so no other worker is here. What an earlier one left was never committed or served.
        remove_tree(result)
        output.rename(result)
        flush(result.parent)


def _outcome_of(error: Exception) -> tuple[State, str]:
    if is_out_of_memory(error):
        return State.FAILED, f"The worker ran out of memory. {MEMORY_ADVICE}"
    if isinstance(error, Mr2ctError):
        return State.REJECTED if isinstance(error, InputError) else State.FAILED, str(error).replace("\0", "")
    if is_disk_full(error):
        return State.FAILED, DISK_FULL
    return State.FAILED, f"The worker failed with {type(error).__name__}. Its log says where."
