"""Downloads. Each is entered in the audit record before its first byte is sent."""

import html
import re
from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse
from sqlalchemy import select
from starlette.concurrency import run_in_threadpool

from mr2ct.result.files import QA_FILE, REPORT_FILE, RTSTRUCT_FILE, UNCERTAINTY_FILE
from mr2ct_service.api.access import AnyCaller, TheGateway
from mr2ct_service.api.problems import problems
from mr2ct_workers.errors import ConflictError
from mr2ct_workers.jobs.archive import zip_chunks, zip_size
from mr2ct_workers.jobs.results import ct_files
from mr2ct_workers.store.job_store import JobStore, find_job
from mr2ct_workers.store.tables import AuditEntry, Job, Work

router = APIRouter(tags=["results"], responses=problems(401, 404, 409, 422, 503))

_REPORT_WAIT_S = 60
_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; sandbox allow-modals"


def _download(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"description": "The file", "content": {media_type: {}}}}}


def require_result(job: Job) -> Job:
    if job.erased_at:
        raise ConflictError("This job's images were erased.")
    return _require_qa(job)


def require_ct(job: Job) -> Job:
    if not require_result(job).has_ct:
        raise ConflictError(f"{job.error} An approver does so with POST /v1/jobs/{job.id}/approve.")
    return job


def _require_qa(job: Job) -> Job:
    if job.verdict is None:
        raise ConflictError(f"This job is {job.state} and has no result. {job.error or ''}".strip())
    return job


@router.get("/v1/jobs/{id}/ct.zip", **_download("application/zip"))
def download_ct(gateway: TheGateway, caller: AnyCaller, id: str) -> Response:
    """The CT's DICOM slices, or ct.nii.gz for NIfTI input. Its SHA-256 is the job's `ct_sha256`."""
    job = require_ct(gateway.store.job(id))
    try:
        files = ct_files(gateway.store.storage.job(id).result)
        size = zip_size(files)
    except FileNotFoundError:
        files = []
    require_ct(gateway.store.job(id))  # an erasure that began meanwhile has made the list short
    if not files:
        raise ConflictError("The CT's files are missing from the storage folder.")
    gateway.store.audit(caller.name, "download", id, file="ct.zip", ct_sha256=job.ct_sha256)
    headers = {"Content-Disposition": 'attachment; filename="ct.zip"'} | ({"Content-Length": str(size)} if size else {})
    return StreamingResponse(zip_chunks(files), media_type="application/zip", headers=headers)


@router.get("/v1/jobs/{id}/rtstruct.dcm", **_download("application/dicom"))
def download_structures(gateway: TheGateway, caller: AnyCaller, id: str) -> Response:
    """The body outline, and any structure for a density override, on the CT's slices. Withheld with the CT."""
    job = require_ct(gateway.store.job(id))
    return _file(gateway.store, job, caller.name, RTSTRUCT_FILE, "application/dicom")


@router.get("/v1/jobs/{id}/uncertainty.nii.gz", **_download("application/gzip"))
def download_uncertainty(gateway: TheGateway, caller: AnyCaller, id: str) -> Response:
    """The map of the model's disagreement with itself."""
    job = require_result(gateway.store.job(id))
    return _file(gateway.store, job, caller.name, UNCERTAINTY_FILE, "application/gzip")


@router.get("/v1/jobs/{id}/qa.json", **_download("application/json"))
def download_qa(gateway: TheGateway, caller: AnyCaller, id: str) -> Response:
    """The checks, the verdict and the provenance. Given for a withheld CT too, and kept after erasure."""
    with gateway.store.database.read() as session:
        qa_json = _require_qa(find_job(session, id)).qa_json
    gateway.store.audit(caller.name, "download", id, file=QA_FILE)
    return Response(qa_json, media_type="application/json")


@router.get("/v1/jobs/{id}/report.html", **_download("text/html"))
async def download_report(gateway: TheGateway, caller: AnyCaller, id: str) -> Response:
    """The report. It is drawn just after the job ends, and this request waits for that."""
    job = require_result(await run_in_threadpool(gateway.store.job, id))
    if job.work != Work.DONE:
        await gateway.watcher.wait([id], _REPORT_WAIT_S, for_report=True)
    return await run_in_threadpool(_report, gateway.store, id, caller.name)


def _file(store: JobStore, job: Job, actor: str, name: str, media_type: str) -> Response:
    path = store.storage.job(job.id).result / name
    if not path.exists():
        raise ConflictError(f"This job has no {name}.")
    store.audit(actor, "download", job.id, file=name)
    return FileResponse(path, media_type=media_type, filename=name)


def _report(store: JobStore, job_id: str, actor: str) -> Response:
    job = require_result(store.job(job_id))
    try:
        report = (store.storage.job(job_id).result / REPORT_FILE).read_text("utf-8")
    except FileNotFoundError:
        cause = "could not be drawn; qa.json holds the checks" if job.work == Work.DONE else "is not drawn yet"
        raise ConflictError(f"The report {cause}.") from None
    if job.approved_by:
        note = _approval_note(store, job)
        report = re.sub(r"(?=<(header|main|h1)\b)|\Z", lambda _: note, report, count=1)
    store.audit(actor, "download", job_id, file=REPORT_FILE)
    return HTMLResponse(report, headers={"Content-Security-Policy": _REPORT_POLICY})


def _approval_note(store: JobStore, job: Job) -> str:
    """The report was drawn before anyone approved, so this heads it."""
    with store.database.read() as session:
        entry = session.scalars(select(AuditEntry).filter_by(job_id=job.id, action="approve")).one()
    text = (
        f"Approved and released by {entry.actor} on {datetime.fromtimestamp(entry.at, UTC):%Y-%m-%d %H:%M} UTC. "
        f"Checks accepted: {', '.join(entry.detail['checks']) or 'none named'}. "
        f"Reason: {entry.detail['reason']}"
    )
    return f'<p style="border: 2px solid; padding: .6em 1em; font-weight: 600">{html.escape(text)}</p>'
