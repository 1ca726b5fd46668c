"""The page is static and holds no data, so it needs no key. All that it shows comes through the API."""

import asyncio
import time
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse
from starlette.concurrency import run_in_threadpool

from mr2ct_service.api.access import AnyCaller, TheGateway
from mr2ct_service.api.problems import problems
from mr2ct_service.api.results import may_see_pictures, require_result
from mr2ct_service.keys import Caller
from mr2ct_workers.errors import ConflictError
from mr2ct_workers.jobs.results import PREVIEW_FILE
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import Work

router = APIRouter(tags=["review"])

_STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_PREVIEW_WAIT_S = 5


@router.get("/", include_in_schema=False)
def review_page() -> Response:
    """The page itself."""
    return review_file("index.html")


@router.get("/review/{name}", include_in_schema=False)
def review_file(name: str) -> Response:
    """One of the page's files."""
    path = next((path for path in _STATIC.iterdir() if path.name == name), None)
    if path is None:
        raise HTTPException(404, "The review page has no such file.")
    return FileResponse(path, media_type=_MEDIA_TYPES.get(path.suffix), headers={"Content-Security-Policy": _POLICY})


@router.get("/v1/me", responses=problems(401, 503))
async def whose_key(caller: AnyCaller) -> Caller:
    """The name and role of the key."""
    return caller


@router.get(
    "/v1/jobs/{id}/preview",
    response_class=Response,
    responses={
        200: {"description": "The volume", "content": {"application/octet-stream": {}}},
        **problems(401, 403, 404, 409, 422, 503),
    },
)
async def download_preview(gateway: TheGateway, caller: AnyCaller, id: str) -> Response:
    """What the review page draws, in a form that may change. Of a withheld CT, only an approver gets it."""
    give_up_at = time.monotonic() + _PREVIEW_WAIT_S
    while not (path := await run_in_threadpool(_find_preview, gateway.store, caller, id)):
        if time.monotonic() > give_up_at:
            raise HTTPException(503, "The slices are not drawn yet.", {"Retry-After": "1"})
        await asyncio.sleep(0.05)
    await run_in_threadpool(gateway.store.audit, caller.name, "view", id)
    return FileResponse(path, media_type="application/octet-stream", headers={"Content-Encoding": "gzip"})


def _find_preview(store: JobStore, caller: Caller, job_id: str) -> Path | None:
    job = require_result(store.job(job_id))
    if not may_see_pictures(caller, job):
        raise HTTPException(403, "This CT is withheld, so only an approver can look at it.")
    path = store.storage.job(job.id).result / PREVIEW_FILE
    if path.exists():
        return path
    if job.work == Work.DONE:
        raise ConflictError("The preview could not be drawn. The worker's log says where it failed.")
    return None
