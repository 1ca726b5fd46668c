"""Runs one claimed job: converts, publishes, and then draws the report."""

from dataclasses import replace
from pathlib import Path

import mr2ct
from mr2ct.core.atomic_files import flush
from mr2ct.core.errors import Mr2ctError
from mr2ct.io.dicom.read.parts import lenient_values
from mr2ct.result.files import REPORT_FILE
from mr2ct.result.reading import read_qa
from mr2ct.result.release import restamp_report
from mr2ct_workers.jobs.labels import label_from_all_headers, label_from_header, write_label
from mr2ct_workers.jobs.results import PREVIEW_FILE, publish, settled_result
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.leases import Lease
from mr2ct_workers.store.tables import Job
from mr2ct_workers.worker.preview import write_preview


def convert_and_report(store: JobStore, job: Job, model: mr2ct.Model, lease: Lease[Job], scratch: Path) -> None:
    """Converts the job's MR. A finished job that lost its worker before the report is converted again for that."""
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
    replace(conversion, qa=read_qa(folder.result)).write_report(scratch)
    with settled_result(store, job.id) as result, lease.row():
        restamp_report(scratch, read_qa(result))  # it may have been approved while the report was drawn
        (scratch / REPORT_FILE).rename(result / REPORT_FILE)


def list_series_to_choose(store: JobStore, job: Job, lease: Lease[Job]) -> None:
    """Labels a refused upload from all its headers. A route's or a batch's job has its whole label from the start."""
    if not (job.source_key or job.batch_id or job.finished):
        label = label_from_all_headers(store.storage.job(job.id), job.model, job.series, store.settings)
        with lease.row():
            write_label(store.storage.job(job.id), label)
