"""Check a job's CT against the patient's cone-beam CT."""

from functools import partial

from fastapi import APIRouter, Depends, Request, Response
from starlette.concurrency import run_in_threadpool

from mr2ct.result.files import CONE_BEAM_FILE, REPORT_FILE
from mr2ct_service.api.access import AnyCaller, TheGateway, authenticate
from mr2ct_service.api.problems import problems
from mr2ct_service.api.results import download_of, report_answer, require_result
from mr2ct_service.api.schemas import ConeBeamList, ConeBeamView, Wait
from mr2ct_service.api.uploads import UPLOAD_PROBLEMS, SeriesId, received, upload_body
from mr2ct_service.keys import Caller
from mr2ct_workers.errors import ConflictError
from mr2ct_workers.jobs.cone_beam import admit_check, find_check, list_checks, submit_check
from mr2ct_workers.store.job_store import JobStore

router = APIRouter(
    prefix="/v1/jobs/{id}/cbct",
    tags=["cone-beam CT"],
    dependencies=[Depends(authenticate)],
    responses=problems(401, 404, 422, 503),
)


@router.post(
    "",
    status_code=202,
    responses=problems(*UPLOAD_PROBLEMS),
    openapi_extra=upload_body(files="The cone-beam CT; any field name will do"),
)
async def submit_cbct(
    request: Request,
    response: Response,
    gateway: TheGateway,
    caller: AnyCaller,
    id: str,
    series: SeriesId = None,
    wait: Wait = 0,
) -> ConeBeamView:
    """Upload a cone-beam CT, for a worker to compare with the job's CT. The same upload again gives the same check."""
    async with received(request, gateway, caller.name, partial(admit_check, gateway.store, id)) as upload:
        check = await run_in_threadpool(submit_check, gateway.store, id, upload, series or None, caller.name)
    response.headers["Location"] = f"/v1/jobs/{id}/cbct/{check.id}"
    return await get_cbct_check(gateway, id, check.id, wait)


@router.get("")
def list_cbct_checks(gateway: TheGateway, id: str) -> ConeBeamList:
    """The job's cone-beam checks, newest first."""
    return ConeBeamList(checks=[ConeBeamView.model_validate(check) for check in list_checks(gateway.store, id)])


@router.get("/{check_id}")
async def get_cbct_check(gateway: TheGateway, id: str, check_id: str, wait: Wait = 0) -> ConeBeamView:
    """The check now, or with `wait` as soon as it has finished."""
    check = await run_in_threadpool(find_check, gateway.store, id, check_id)
    if wait and not check.finished:
        await gateway.watcher.wait([check_id], wait)
        check = await run_in_threadpool(find_check, gateway.store, id, check_id)
    return ConeBeamView.model_validate(check)


@router.get("/{check_id}/cbct.json", **download_of("application/json", 409))
def download_cbct_figures(gateway: TheGateway, caller: AnyCaller, id: str, check_id: str) -> Response:
    """The couch shift, the figures and each check's level."""
    return Response(_read(gateway.store, caller, id, check_id, CONE_BEAM_FILE), media_type="application/json")


@router.get("/{check_id}/report.html", **download_of("text/html", 409))
def download_cbct_report(gateway: TheGateway, caller: AnyCaller, id: str, check_id: str) -> Response:
    """The report. If the CT has been withheld since, a submitter gets it without pictures."""
    return report_answer(_read(gateway.store, caller, id, check_id, REPORT_FILE), caller, gateway.store.job(id))


def _read(store: JobStore, caller: Caller, job_id: str, check_id: str, name: str) -> str:
    check = find_check(store, job_id, check_id)
    require_result(store.job(job_id))
    if check.verdict is None:
        raise ConflictError(f"This check is {check.state} and has no result. {check.error or ''}".strip())
    try:
        text = (store.storage.job(job_id).cone_beam(check_id).result / name).read_text("utf-8")
    except FileNotFoundError:
        raise ConflictError(f"This check's {name} is missing from the storage folder.") from None
    store.audit(caller.name, "download", job_id, file=name, check=check_id)
    return text
