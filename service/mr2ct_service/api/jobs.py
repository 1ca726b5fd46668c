"""Submit, poll, list and search jobs."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from mr2ct.core.errors import UsageError
from mr2ct_service.api.access import AnyCaller, TheGateway, authenticate
from mr2ct_service.api.paging import page
from mr2ct_service.api.problems import problems
from mr2ct_service.api.schemas import JobPage, JobQuery, JobSearch, JobView, Wait, job_view
from mr2ct_service.api.uploads import UPLOAD_PROBLEMS, IdempotencyKey, ModelName, SeriesId, received, upload_body
from mr2ct_service.gateway import Gateway
from mr2ct_workers.jobs.submission import JobRequest, admit, submit
from mr2ct_workers.jobs.worklist import JobFilter, attention_counts
from mr2ct_workers.store.tables import UNFINISHED, Job

router = APIRouter(tags=["jobs"], dependencies=[Depends(authenticate)], responses=problems(401, 422, 503))

Reuse = Annotated[bool, Query(description="If this MR was submitted so before and is still stored, give that job")]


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
    reuse: Reuse = False,
    idempotency_key: IdempotencyKey = None,
) -> JobView:
    """Upload one MR series: a ZIP or one file as the body, or any number of files as multipart.

    The answer comes once the upload and the job are on disk.
    """
    job_request = JobRequest(model, caller.name, series or None, idempotency_key)
    admit_job = partial(admit, gateway.store, job_request, Job)
    async with received(request, gateway, caller.name, admit_job, model=model) as upload:
        job = await run_in_threadpool(submit, gateway.store, upload, job_request, reuse=reuse)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return await run_in_threadpool(job_view, gateway.store, job)


@router.get("/v1/jobs")
def list_jobs(request: Request, gateway: TheGateway, query: Annotated[JobQuery, Query()]) -> JobPage:
    """Jobs, newest first."""
    if any(name.startswith("patient") for name in request.query_params):  # ignoring it would list other patients
        raise UsageError('Keep patients out of URLs: POST /v1/jobs/search with {"patient": "..."}.')
    return _job_page(gateway, query)


@router.post("/v1/jobs/search", responses=problems(400, 413))
def search_jobs(gateway: TheGateway, search: JobSearch) -> JobPage:
    """The same list, also by patient. The filters are in the body, so that no URL or proxy's log holds a name."""
    return _job_page(gateway, search)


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


def _job_page(gateway: Gateway, query: JobQuery) -> JobPage:
    wanted = JobFilter(**query.model_dump(exclude={"limit", "cursor"}))
    jobs, next_cursor = page(gateway.worklist.find(wanted, query.limit + 1, query.cursor), query.limit)
    views = [job_view(gateway.store, job) for job in jobs]
    return JobPage(jobs=views, next_cursor=next_cursor, attention_counts=attention_counts(gateway.store))
