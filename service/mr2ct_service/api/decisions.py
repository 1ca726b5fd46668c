"""What people decide about a job: approve, reject, dismiss, choose a series, erase."""

from fastapi import APIRouter, Depends, HTTPException, Response

from mr2ct_service.api.access import AnyCaller, Approver, TheGateway, authenticate
from mr2ct_service.api.problems import problems
from mr2ct_service.api.schemas import Approval, ChosenSeries, JobView, Rejection, SeriesChoices, job_view, utc_text
from mr2ct_service.keys import Caller, Role
from mr2ct_workers.jobs.decisions import approve, dismiss, reject
from mr2ct_workers.jobs.erasure import erase
from mr2ct_workers.jobs.series_choice import choose_series, series_choices
from mr2ct_workers.store.tables import Job

router = APIRouter(tags=["decisions"], dependencies=[Depends(authenticate)], responses=problems(401, 404, 422, 503))


@router.post("/v1/jobs/{id}/approve", responses=problems(400, 403, 409, 413))
def approve_job(gateway: TheGateway, caller: Approver, id: str, approval: Approval) -> JobView:
    """Release a CT that was withheld, awaits review or is on hold. It can be downloaded as soon as this answers."""
    job = approve(gateway.store, id, caller.name, approval.checks, approval.reason)
    view = job_view(gateway.store, job)
    if job.approved_at and (job.approved_by, job.approval_reason) != (caller.name, approval.reason):
        view.notice = _second_decision(f"{job.approved_by} had already approved this CT", job.approved_at)
    return view


@router.post("/v1/jobs/{id}/reject", responses=problems(400, 403, 409, 413))
def reject_job(gateway: TheGateway, caller: Approver, id: str, rejection: Rejection) -> JobView:
    """Withhold a CT for good, whatever its verdict. From then on it gets 409, and no route sends any more of it."""
    job = reject(gateway.store, id, caller.name, rejection.reason)
    view = job_view(gateway.store, job)
    if job.rejected_at and (job.rejected_by, job.rejection_reason) != (caller.name, rejection.reason):
        view.notice = _second_decision(f"{job.rejected_by} had already rejected this CT", job.rejected_at)
    return view


@router.post("/v1/jobs/{id}/dismiss", responses=problems(403, 409))
def dismiss_job(gateway: TheGateway, caller: AnyCaller, id: str) -> JobView:
    """Take a refusal, a series that was passed over, a recall or a cone-beam alert off the worklist."""
    _require_own(caller, gateway.store.job(id))
    return job_view(gateway.store, dismiss(gateway.store, id, caller.name))


@router.get("/v1/jobs/{id}/series")
def list_series(gateway: TheGateway, id: str) -> SeriesChoices:
    """The series of a job that was refused for holding several."""
    return SeriesChoices(series=series_choices(gateway.store, gateway.store.job(id)))


@router.post("/v1/jobs/{id}/series", status_code=202, responses=problems(400, 403, 409, 413, 429, 507))
def convert_series(
    gateway: TheGateway, caller: AnyCaller, id: str, chosen: ChosenSeries, response: Response
) -> JobView:
    """Make a new job of one of those series, without uploading again. A repeat gives the same new job."""
    refused = _require_own(caller, gateway.store.job(id))
    job = choose_series(gateway.store, refused, chosen.series, caller.name)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job_view(gateway.store, job)


@router.delete("/v1/jobs/{id}", responses=problems(403))
def erase_job(gateway: TheGateway, caller: AnyCaller, id: str) -> JobView:
    """Cancel the job if it has not finished, and erase its images. The QA figures, hashes and audit record stay."""
    _require_own(caller, gateway.store.job(id))
    return job_view(gateway.store, erase(gateway.store, id, caller.name))


def _require_own(caller: Caller, job: Job) -> Job:
    if caller.role != Role.APPROVER and job.submitted_by != caller.name:
        raise HTTPException(403, "A submitter's key changes only its own jobs.")
    return job


def _second_decision(first: str, at: float) -> str:
    return f"{first}, on {utc_text(at)}. That decision stands, and yours was not recorded."
