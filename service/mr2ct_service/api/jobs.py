"""Submit, poll, list, approve and erase jobs."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from mr2ct_service.api.access import AnyCaller, Approver, TheGateway, authenticate
from mr2ct_service.api.paging import page
from mr2ct_service.api.problems import problems
from mr2ct_service.api.schemas import Approval, Cursor, JobPage, JobView, PageSize, TextFilter, Wait, job_view
from mr2ct_service.api.uploads import UPLOAD_PROBLEMS, IdempotencyKey, ModelName, received, upload_body
from mr2ct_service.keys import Role
from mr2ct_workers.jobs.approval import approve
from mr2ct_workers.jobs.erasure import erase
from mr2ct_workers.jobs.submission import JobRequest, submit
from mr2ct_workers.store.tables import UNFINISHED, Job, State

router = APIRouter(tags=["jobs"], dependencies=[Depends(authenticate)], responses=problems(401, 422, 503))

SeriesId = Annotated[
    str | None,
    Query(max_length=128, pattern=r"^[\w.-]*$", description="An ID from `mr2ct inspect`, a series number or a UID"),
]


@router.post(
    "/v1/jobs",
    status_code=202,
    responses=problems(*UPLOAD_PROBLEMS),
    openapi_extra=upload_body(files="The MR; any field name will do", reference="A real CT to compare with"),
)
async def submit_job(
    request: Request,
    response: Response,
    gateway: TheGateway,
    caller: AnyCaller,
    model: ModelName,
    series: SeriesId = None,
    idempotency_key: IdempotencyKey = None,
) -> JobView:
    """Upload one MR series: a ZIP or one file as the body, or any number of files as multipart.

    The answer comes once the upload and the job are on disk.
    """
    job_request = JobRequest(model, caller.name, series or None, idempotency_key)
    async with received(request, gateway, job_request) as upload:
        job = await run_in_threadpool(submit, gateway.store, upload, job_request)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return await run_in_threadpool(job_view, gateway.store, job)


@router.get("/v1/jobs")
def list_jobs(
    gateway: TheGateway,
    series_uid: TextFilter = None,
    study_uid: TextFilter = None,
    state: State | None = None,
    batch_id: TextFilter = None,
    limit: PageSize = 50,
    cursor: Cursor = None,
) -> JobPage:
    """Jobs, newest first. `series_uid` is the synthetic CT's."""
    filters = {"series_uid": series_uid, "study_uid": study_uid, "state": state, "batch_id": batch_id}
    jobs, next_cursor = page(gateway.store, Job, limit, cursor, **filters)
    return JobPage(jobs=[job_view(gateway.store, job) for job in jobs], next_cursor=next_cursor)


@router.get("/v1/jobs/{id}", responses=problems(404))
async def get_job(gateway: TheGateway, id: str, wait: Wait = 0) -> JobView:
    """The job now, or with `wait` as soon as it has finished."""

    def look() -> JobView:
        return job_view(gateway.store, gateway.store.job(id))

    view = await run_in_threadpool(look)
    if wait and view.state in UNFINISHED:
        await gateway.watcher.wait([id], wait)
        view = await run_in_threadpool(look)
    return view


@router.post("/v1/jobs/{id}/approve", responses=problems(400, 403, 404, 409, 413))
def approve_job(gateway: TheGateway, caller: Approver, id: str, approval: Approval) -> JobView:
    """Release a CT that was withheld or awaits review. It can be downloaded as soon as this answers."""
    return job_view(gateway.store, approve(gateway.store, id, caller.name, approval.checks, approval.reason))


@router.delete("/v1/jobs/{id}", responses=problems(403, 404))
def erase_job(gateway: TheGateway, caller: AnyCaller, id: str) -> JobView:
    """Cancel the job if it has not finished, and erase its images. The QA figures, hashes and audit record stay."""
    if caller.role != Role.APPROVER and gateway.store.job(id).submitted_by != caller.name:
        raise HTTPException(403, "A submitter's key erases only its own jobs.")
    return job_view(gateway.store, erase(gateway.store, id, caller.name))
