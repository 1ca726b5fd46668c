"""DICOMweb: STOW-RS in and WADO-RS out. The base URL ends in a model's name or a route's AE title."""

import re
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path as FilePath
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Path, Query, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from sqlalchemy import select
from starlette.concurrency import run_in_threadpool

from mr2ct.core.errors import InputError
from mr2ct_service.api.access import AnyCaller, TheGateway
from mr2ct_service.api.problems import problems
from mr2ct_service.api.uploads import received
from mr2ct_service.gateway import Gateway
from mr2ct_workers.errors import ConflictError, NotFoundError
from mr2ct_workers.jobs.submission import JobRequest, require_model
from mr2ct_workers.routing.closing import close_now
from mr2ct_workers.routing.deliveries import DeliveryError, may_leave, outline_file, whole_ct
from mr2ct_workers.routing.inbox import OpenSeries, Origin, Transfer
from mr2ct_workers.routing.routes import Route
from mr2ct_workers.store.storage import files_in
from mr2ct_workers.store.tables import Job

if TYPE_CHECKING:
    from mr2ct.io.dicom.read.transfer import Identity

router = APIRouter(prefix="/dicom-web/{name}", tags=["DICOMweb"], responses=problems(401, 403, 404, 422, 503))

_DICOM_JSON = "application/dicom+json"
_EXPLICIT_LITTLE_ENDIAN = "1.2.840.10008.1.2.1"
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
_WADO: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "The instances", "content": {"multipart/related": {}}}, **problems(406, 409)},
}

Uid = Annotated[str, Path(max_length=64, pattern=r"^[0-9.]+$")]
Complete = Annotated[
    bool, Query(description="Each series is whole, so its job is made now and named in `Location` and `Link`")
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
    async with received(request, gateway, JobRequest(origin.route.model, origin.submitted_by)) as upload:
        return await run_in_threadpool(_store, gateway, origin, upload.path, study, complete)


def _store(gateway: Gateway, origin: Origin, folder: FilePath, study: str | None, complete: bool) -> Response:
    from mr2ct.io.dicom.read.transfer import identify, stow_answer

    transfer = Transfer(gateway.store, origin, gateway.settings.max_upload_bytes)
    sorted_out: dict[OpenSeries, list[tuple[FilePath, Identity]]] = {}
    refused: list[Identity | None] = []
    for path in files_in(folder):
        try:
            identity = identify(path)
        except InputError:
            transfer.lost_an_instance = True
            refused.append(None)
            continue
        if study in (None, identity.study_uid):
            sorted_out.setdefault(transfer.series_of(identity), []).append((path, identity))
        else:
            refused.append(identity)
    for series, instances in sorted_out.items():
        transfer.add(series, instances)
    transfer.finish()

    jobs = [job for series in sorted_out if complete and (job := close_now(gateway.store, series))]
    links = {"Link": ", ".join(f'</v1/jobs/{job.id}>; rel="monitor"' for job in jobs[:100])}
    stored = [identity for instances in sorted_out.values() for _, identity in instances]
    status = 409 if not stored else 202 if refused else 200
    headers = {"Location": f"/v1/jobs/{jobs[0].id}", **links} if jobs else None
    return JSONResponse(stow_answer(stored, refused), status, headers, _DICOM_JSON)


class _Retrieval:
    def __init__(
        self, gateway: TheGateway, caller: AnyCaller, route: TheRoute, study: Uid, accept: Annotated[str, Header()] = ""
    ) -> None:
        self._store, self._caller, self._route, self._study = gateway.store, caller, route, study
        syntaxes = set(re.findall(r'transfer-syntax="?([*\d.]+)', accept))
        if accept and not re.search(r"\*/\*|multipart/(related|\*)", accept, re.IGNORECASE):
            raise HTTPException(406, 'Accept multipart/related; type="application/dicom".')
        if syntaxes and not syntaxes & {"*", _EXPLICIT_LITTLE_ENDIAN}:
            raise HTTPException(406, "The instances are given uncompressed. Ask for transfer-syntax=*.")

    def answer(self, series: str | None = None, instance: str | None = None) -> Response:
        files = [file for job in self._cleared_jobs(series) for file in self._files(job, series, instance)]
        if not files:
            raise NotFoundError("There is no such instance.")
        boundary = secrets.token_hex(16)
        media_type = f'multipart/related; type="application/dicom"; boundary={boundary}'
        return StreamingResponse(_multipart(files, boundary), media_type=media_type)

    def _cleared_jobs(self, series: str | None) -> list[Job]:
        query = select(Job).filter_by(study_uid=self._study, model=self._route.model, erased_at=None)
        with self._store.database.read() as session:
            jobs = session.scalars(query.where(Job.series_uid.is_not(None)).order_by(Job.number)).all()
        named = [job for job in jobs if series in (None, job.series_uid) or self._is_outline(job, series)]
        if not named:
            raise NotFoundError("This model has made no such synthetic CT.")
        if cleared := [job for job in named if may_leave(self._store, job)]:
            return cleared
        raise ConflictError("Only a CT that passed or was approved, and was not superseded, is given over DICOMweb.")

    def _is_outline(self, job: Job, series: str | None) -> bool:
        from mr2ct.io.dicom.read.transfer import identify

        path = outline_file(self._store, job)
        return path.exists() and identify(path).series_uid == series

    def _files(self, job: Job, series: str | None, instance: str | None) -> list[FilePath]:
        from mr2ct.io.dicom.read.transfer import identify

        try:
            ct = whole_ct(self._store, job) if series in (None, job.series_uid) else []
        except DeliveryError as error:
            raise ConflictError(str(error)) from None
        files = ct if series == job.series_uid else [*ct, outline_file(self._store, job)]
        if instance:
            files = [path for path in files if identify(path).sop_instance_uid == instance]
        if files:
            self._store.audit(self._caller.name, "download", job.id, file="WADO-RS", ct_sha256=job.ct_sha256)
        return files


Retrieval = Annotated[_Retrieval, Depends()]


@router.get("/studies/{study}", **_WADO)
def retrieve_study(retrieval: Retrieval) -> Response:
    """WADO-RS: each of the study's synthetic CTs that passed or was approved, with its outline. Never the MR."""
    return retrieval.answer()


@router.get("/studies/{study}/series/{series}", **_WADO)
def retrieve_series(retrieval: Retrieval, series: Uid) -> Response:
    """WADO-RS: one synthetic CT, or one outline."""
    return retrieval.answer(series)


@router.get("/studies/{study}/series/{series}/instances/{instance}", **_WADO)
def retrieve_instance(retrieval: Retrieval, series: Uid, instance: Uid) -> Response:
    """WADO-RS: one slice, or one outline."""
    return retrieval.answer(series, instance)


def _multipart(files: Sequence[FilePath], boundary: str) -> Iterator[bytes]:
    for path in files:
        content = path.read_bytes()
        head = f"--{boundary}\r\nContent-Type: application/dicom\r\nContent-Length: {len(content)}\r\n\r\n"
        yield b"".join([head.encode(), content, b"\r\n"])
    yield f"--{boundary}--\r\n".encode()
