"""One upload of many patients, and one status to poll."""

from collections import Counter
from functools import partial

from fastapi import APIRouter, Depends, Request, Response
from starlette.concurrency import run_in_threadpool

from mr2ct_service.api.access import AnyCaller, TheGateway, authenticate
from mr2ct_service.api.problems import problems
from mr2ct_service.api.schemas import BatchView, SkippedSeries, Wait, job_view
from mr2ct_service.api.uploads import UPLOAD_PROBLEMS, IdempotencyKey, ModelName, received, upload_body
from mr2ct_workers.jobs.batches import find_batch, submit_batch
from mr2ct_workers.jobs.labels import read_label
from mr2ct_workers.jobs.submission import JobRequest, admit
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import Batch, State

router = APIRouter(tags=["batches"], dependencies=[Depends(authenticate)], responses=problems(401, 422, 503))


@router.post(
    "/v1/batches",
    status_code=202,
    responses=problems(*UPLOAD_PROBLEMS),
    openapi_extra=upload_body(files="The export; any field name will do"),
)
async def create_batch(
    request: Request,
    response: Response,
    gateway: TheGateway,
    caller: AnyCaller,
    model: ModelName,
    idempotency_key: IdempotencyKey = None,
) -> BatchView:
    """Upload an export of many series. Each that fits the model becomes a job; the others are listed as skipped."""
    job_request = JobRequest(model, caller.name, idempotency_key=idempotency_key)
    admit_batch = partial(admit, gateway.store, job_request, Batch)
    async with received(request, gateway, caller.name, admit_batch, model=model) as upload:
        batch = await run_in_threadpool(submit_batch, gateway.store, upload, job_request)
    response.headers["Location"] = f"/v1/batches/{batch.id}"
    return await run_in_threadpool(_batch_view, gateway.store, batch.id)


@router.get("/v1/batches/{id}", responses=problems(404))
async def get_batch(gateway: TheGateway, id: str, wait: Wait = 0) -> BatchView:
    """The batch now, or with `wait` as soon as all of its jobs have finished."""
    view = await run_in_threadpool(_batch_view, gateway.store, id)
    if wait and not view.finished:
        await gateway.watcher.wait([job.id for job in view.jobs], wait)
        view = await run_in_threadpool(_batch_view, gateway.store, id)
    return view


def _batch_view(store: JobStore, batch_id: str) -> BatchView:
    batch, jobs = find_batch(store, batch_id)
    counts = Counter(job.state for job in jobs)
    return BatchView(
        id=batch.id,
        model=batch.model,
        finished=all(job.finished for job in jobs),
        total=len(jobs),
        counts={state: counts[state] for state in State if state != State.SKIPPED},
        jobs=[job_view(store, job) for job in jobs],
        skipped=[_skipped_view(store, series) for series in batch.skipped],
        submitted_by=batch.submitted_by,
        created_at=batch.created_at,
    )


def _skipped_view(store: JobStore, stored: dict[str, str]) -> SkippedSeries:
    view = SkippedSeries.model_validate(stored)
    if view.job_id and (label := read_label(store.storage.job(view.job_id))):
        view.patient_id = label.id
        view.patient_name = label.name
    return view
