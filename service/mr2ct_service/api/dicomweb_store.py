"""DICOMweb's way in: STOW-RS. The base URL ends in a model's name or a route's AE title."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path as FilePath
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from mr2ct.core.errors import InputError
from mr2ct_service.api.access import AnyCaller, TheGateway
from mr2ct_service.api.problems import problems
from mr2ct_service.api.uploads import received
from mr2ct_service.gateway import Gateway
from mr2ct_workers.jobs.catalogue import require_model
from mr2ct_workers.jobs.submission import JobRequest, Upload, admit
from mr2ct_workers.routing.closing import close_now
from mr2ct_workers.routing.inbox import OpenSeries, Origin, Transfer
from mr2ct_workers.routing.routes import Route
from mr2ct_workers.store.storage import files_in
from mr2ct_workers.store.tables import Job, State

if TYPE_CHECKING:
    from mr2ct.io.dicom.read.transfer import Identity

router = APIRouter(prefix="/dicom-web/{name}", tags=["DICOMweb"], responses=problems(401, 403, 404, 422, 503))

_DICOM_JSON = "application/dicom+json"
_STOW: dict[str, Any] = {
    "response_class": Response,
    "responses": {
        200: {"description": "Every instance is on disk", "content": {_DICOM_JSON: {}}},
        202: {"description": "Some instances were refused", "content": {_DICOM_JSON: {}}},
        409: {"description": "Every instance was refused", "content": {_DICOM_JSON: {}}},
        **problems(400, 408, 413, 415, 429, 507),
    },
    "openapi_extra": {
        "requestBody": {"content": {"multipart/related": {"schema": {"type": "string", "format": "binary"}}}}
    },
}

Uid = Annotated[str, Path(max_length=64, pattern=r"^[0-9.]+$")]
Complete = Annotated[
    bool,
    Query(
        description="Each series is whole, so its job is made now and named in `Location` and `Link`, "
        "unless it waits for another channel"
    ),
]


async def _route(
    gateway: TheGateway,
    caller: AnyCaller,
    name: Annotated[str, Path(max_length=100, description="A model, or a route's AE title", examples=["brain-t1"])],
) -> Route:
    if route := gateway.routes.get(name):
        if caller.name not in route.keys:
            raise HTTPException(403, "This route does not list the key's name under `keys`.")
        return route
    await run_in_threadpool(require_model, name)
    return Route(model=name)


TheRoute = Annotated[Route, Depends(_route)]


@router.post("/studies", **_STOW)
async def store_instances(
    request: Request, gateway: TheGateway, caller: AnyCaller, route: TheRoute, complete: Complete = False
) -> Response:
    """STOW-RS. A series may come in several requests, so it becomes a job once it has been quiet for a while."""
    return await _stow(request, gateway, Origin(route=route, submitted_by=caller.name), None, complete)


@router.post("/studies/{study}", **_STOW)
async def store_study_instances(
    request: Request, gateway: TheGateway, caller: AnyCaller, route: TheRoute, study: Uid, complete: Complete = False
) -> Response:
    """STOW-RS, refusing instances of any other study."""
    return await _stow(request, gateway, Origin(route=route, submitted_by=caller.name), study, complete)


async def _stow(request: Request, gateway: Gateway, origin: Origin, study: str | None, complete: bool) -> Response:
    media_type = request.headers.get("content-type", "").lower()
    if not media_type.startswith("multipart/related") or re.search(r"application/dicom\+", media_type):
        raise HTTPException(415, 'Send multipart/related; type="application/dicom".')
    admit_job = partial(admit, gateway.store, JobRequest(origin.route.model, origin.submitted_by), Job)
    mark_cut_series = partial(_mark_cut_series, gateway, origin)
    async with received(request, gateway, origin.submitted_by, admit_job, on_break=mark_cut_series) as upload:
        return await run_in_threadpool(_store, gateway, origin, upload.path, study, complete)


def _store(gateway: Gateway, origin: Origin, folder: FilePath, study: str | None, complete: bool) -> Response:
    from mr2ct.io.dicom.read.transfer import identify, stow_answer

    transfer = Transfer(gateway.store, origin, gateway.settings.max_upload_bytes)
    by_series: dict[OpenSeries, list[tuple[FilePath, Identity]]] = {}
    refused: list[Identity | None] = []
    for path in files_in(folder):
        try:
            identity = identify(path)
        except InputError:
            transfer.lost_an_instance = True
            refused.append(None)
            continue
        if study in (None, identity.study_uid):
            by_series.setdefault(transfer.series_of(identity), []).append((path, identity))
        else:
            refused.append(identity)
    for series, instances in by_series.items():
        transfer.add(series, instances)
    transfer.finish()

    closed = [close_now(gateway.store, series) for series in by_series if complete]
    jobs = [job for job in closed if job and job.state != State.SKIPPED]
    links = {"Link": ", ".join(f'</v1/jobs/{job.id}>; rel="monitor"' for job in jobs[:100])}
    stored = [identity for instances in by_series.values() for _, identity in instances]
    status = 409 if not stored else 202 if refused else 200
    headers = {"Location": f"/v1/jobs/{jobs[0].id}", **links} if jobs else None
    return JSONResponse(stow_answer(stored, refused), status, headers, _DICOM_JSON)


def _mark_cut_series(gateway: Gateway, origin: Origin, upload: Upload) -> None:
    """Earlier requests may have brought part of a series whose next request broke off. It must not look whole."""
    from mr2ct.io.dicom.read.transfer import identify

    transfer = Transfer(gateway.store, origin, gateway.settings.max_upload_bytes)
    for path in files_in(upload.path):
        with suppress(InputError):
            transfer.mark_broken(transfer.series_of(identify(path)))
