"""Downloads. Each is entered in the audit record before its first byte is sent."""

import os
from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Path, Response
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse
from starlette.concurrency import run_in_threadpool

from mr2ct.result.files import CHECKS_DICOM, QA_FILE, REPORT_DICOM, REPORT_FILE, RTSTRUCT_FILE, UNCERTAINTY_FILE
from mr2ct_service.api.access import AnyCaller, TheGateway
from mr2ct_service.api.problems import problems
from mr2ct_service.api.report import with_decisions, without_pictures
from mr2ct_service.keys import Caller, Role
from mr2ct_workers.errors import ConflictError
from mr2ct_workers.jobs.clearance import Outgoing, may_leave
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import Job, Work

router = APIRouter(tags=["results"], responses=problems(401, 404, 409, 422, 503))

_CHUNK_BYTES = 2**20
_REPORT_WAIT_S = 60
_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; sandbox allow-modals"

MaskName = Annotated[str, Path(max_length=40, pattern=r"^[a-z-]+$", examples=["body"])]


def download_of(media_type: str, *refusals: int) -> dict[str, Any]:
    """Describes an answer that is a file, for an endpoint's decorator."""
    file = {"description": "The file", "content": {media_type: {}}}
    return {"response_class": Response, "responses": {200: file, **problems(*refusals)}}


def require_result(job: Job) -> Job:
    """Refuses a job that has no result, or no longer has its images."""
    if job.erased_at or job.verdict is None:
        raise ConflictError(str(job.why_withheld))
    return job


def may_see_pictures(caller: Caller, job: Job) -> bool:
    """Whether the caller may look at the CT. One that is withheld is shown only to those who can decide on it."""
    return caller.role == Role.APPROVER or not job.why_withheld


def report_answer(report: str, caller: Caller, job: Job) -> Response:
    """A report that pictures the job's CT, as far as the caller may see that."""
    shown = report if may_see_pictures(caller, job) else without_pictures(report)
    return HTMLResponse(shown, headers={"Content-Security-Policy": _REPORT_POLICY})


@router.get("/v1/jobs/{id}/ct.zip", **download_of("application/zip"))
def download_ct(gateway: TheGateway, caller: AnyCaller, id: str) -> Response:
    """The CT's DICOM slices, or ct.nii.gz for NIfTI input. Its SHA-256 is the job's `ct_sha256`."""
    outgoing = may_leave(gateway.store, id, unattended=False)
    gateway.store.audit(caller.name, "download", id, file="ct.zip", ct_sha256=outgoing.job.ct_sha256)
    size_bytes = outgoing.ct_zip.seek(0, os.SEEK_END)
    headers = {"Content-Disposition": 'attachment; filename="ct.zip"', "Content-Length": str(size_bytes)}
    return StreamingResponse(_chunks(outgoing), media_type="application/zip", headers=headers)


@router.get("/v1/jobs/{id}/rtstruct.dcm", **download_of("application/dicom"))
def download_structures(gateway: TheGateway, caller: AnyCaller, id: str) -> Response:
    """The body outline and the other structures, on the CT's slices. Withheld with the CT."""
    return _companion(gateway.store, id, caller, RTSTRUCT_FILE, "application/dicom")


@router.get("/v1/jobs/{id}/checks.dcm", **download_of("application/dicom"))
def download_checks(gateway: TheGateway, caller: AnyCaller, id: str) -> Response:
    """The verdict, the approvals and the checks as a DICOM Structured Report. Withheld with the CT."""
    return _document(gateway.store, id, caller, CHECKS_DICOM)


@router.get("/v1/jobs/{id}/report.dcm", **download_of("application/dicom"))
def download_first_page(gateway: TheGateway, caller: AnyCaller, id: str) -> Response:
    """The report's first page as a DICOM Secondary Capture. Withheld with the CT."""
    return _document(gateway.store, id, caller, REPORT_DICOM)


@router.get("/v1/jobs/{id}/uncertainty.nii.gz", **download_of("application/gzip"))
def download_uncertainty(gateway: TheGateway, caller: AnyCaller, id: str) -> Response:
    """The map of the model's disagreement with itself."""
    path = gateway.store.storage.job(require_result(gateway.store.job(id)).id).result / UNCERTAINTY_FILE
    if not path.exists():
        raise ConflictError(f"This job has no {UNCERTAINTY_FILE}.")
    gateway.store.audit(caller.name, "download", id, file=UNCERTAINTY_FILE)
    return FileResponse(path, media_type="application/gzip", filename=UNCERTAINTY_FILE)


@router.get("/v1/jobs/{id}/{mask}.nii.gz", **download_of("application/gzip"))
def download_mask(gateway: TheGateway, caller: AnyCaller, id: str, mask: MaskName) -> Response:
    """For NIfTI input: the outline as `body`, or another structure such as `signal-void`. Withheld with the CT."""
    return _companion(gateway.store, id, caller, f"{mask}.nii.gz", "application/gzip")


@router.get("/v1/jobs/{id}/qa.json", **download_of("application/json"))
def download_qa(gateway: TheGateway, caller: AnyCaller, id: str) -> Response:
    """The checks, the verdict and the provenance. Given for a withheld CT too, and kept after erasure."""
    if (qa_json := gateway.store.qa_json(id)) is None:
        raise ConflictError(str(gateway.store.job(id).why_withheld))
    gateway.store.audit(caller.name, "download", id, file=QA_FILE)
    return Response(qa_json, media_type="application/json")


@router.get("/v1/jobs/{id}/report.html", **download_of("text/html"))
async def download_report(gateway: TheGateway, caller: AnyCaller, id: str) -> Response:
    """The report. It is drawn just after the job ends, and this request waits for that.

    While the CT is withheld, a submitter gets it without pictures.
    """
    job = require_result(await run_in_threadpool(gateway.store.job, id))
    if job.work != Work.DONE:
        await gateway.watcher.wait([id], _REPORT_WAIT_S, for_report=True)
    return await run_in_threadpool(_report, gateway.store, id, caller)


def _chunks(outgoing: Outgoing) -> Iterator[bytes]:
    with outgoing:
        outgoing.ct_zip.seek(0)
        while chunk := outgoing.ct_zip.read(_CHUNK_BYTES):
            yield chunk


def _companion(store: JobStore, job_id: str, caller: Caller, name: str, media_type: str) -> Response:
    with may_leave(store, job_id, unattended=False) as outgoing:
        if name not in outgoing.companions:
            raise ConflictError(f"This job has no {name}. Its structures are in: {', '.join(outgoing.companions)}.")
        return _attachment(store, job_id, caller, name, outgoing.companions[name].read_bytes(), media_type)


def _document(store: JobStore, job_id: str, caller: Caller, name: str) -> Response:
    with may_leave(store, job_id, unattended=False) as outgoing:
        return _attachment(store, job_id, caller, name, outgoing.document(name), "application/dicom")


def _attachment(store: JobStore, job_id: str, caller: Caller, name: str, content: bytes, media_type: str) -> Response:
    store.audit(caller.name, "download", job_id, file=name)
    return Response(content, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def _report(store: JobStore, job_id: str, caller: Caller) -> Response:
    job = require_result(store.job(job_id))
    try:
        report = with_decisions((store.storage.job(job_id).result / REPORT_FILE).read_text("utf-8"), job)
    except FileNotFoundError:
        cause = "could not be drawn; qa.json holds the checks" if job.work == Work.DONE else "is not drawn yet"
        raise ConflictError(f"The report {cause}.") from None
    store.audit(caller.name, "download", job_id, file=REPORT_FILE)
    return report_answer(report, caller, job)
