"""From a request's body to a staged upload on disk, in constant memory."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from typing import Annotated, Any

from fastapi import Header, HTTPException, Query, Request
from fastapi.concurrency import contextmanager_in_threadpool
from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool

from mr2ct.bundle.channels import Channels
from mr2ct.io.exports import open_export
from mr2ct_service.api.middleware import too_large
from mr2ct_service.api.multipart import MultipartWriter
from mr2ct_service.gateway import Gateway
from mr2ct_workers.errors import DISK_FULL
from mr2ct_workers.jobs.catalogue import channels_of
from mr2ct_workers.jobs.submission import Upload, staging

_WRITE_BYTES = 1 << 20

ModelName = Annotated[str, Query(max_length=100, description="A name from /v1/models", examples=["brain-t1"])]
SeriesId = Annotated[
    str | None,
    Query(
        max_length=600,
        pattern=r"^[\w.-]*(, ?[\w.-]+)*$",
        description="An ID from `mr2ct inspect`, a series number or a UID. For several channels, put commas between.",
    ),
]
IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="Repeating a request with the same key gives the first answer")
]
UPLOAD_PROBLEMS = (400, 408, 409, 413, 422, 429, 507)


def upload_body(**file_fields: str) -> dict[str, Any]:
    """Describes an upload for an endpoint's `openapi_extra`, since the framework never sees these bodies."""
    binary = {"type": "string", "format": "binary"}
    fields = {name: {"type": "array", "items": binary, "description": text} for name, text in file_fields.items()}
    content = {
        "application/zip": {"schema": binary},
        "multipart/form-data": {"schema": {"type": "object", "properties": fields}},
    }
    return {"requestBody": {"required": True, "content": content}}


@asynccontextmanager
async def received(
    request: Request,
    gateway: Gateway,
    submitter: str,
    admit: Callable[[], None],
    *,
    model: str | None = None,
    on_break: Callable[[Upload], None] | None = None,
) -> AsyncIterator[Upload]:
    """Checks the limits and writes the body to a staging folder, which is removed unless the block submits it.

    `admit` raises if the request is refused whatever its body. `model` says which files are named after channels.
    `on_break` is shown what had arrived of a body that is then refused or cut off.
    """
    request.state.max_body_bytes = gateway.settings.max_upload_bytes
    declared_bytes = int(request.headers.get("content-length", 0))
    if declared_bytes > gateway.settings.max_upload_bytes:
        raise too_large(gateway.settings.max_upload_bytes)
    await run_in_threadpool(admit)
    gateway.submission_rate.count(submitter)
    await run_in_threadpool(_require_space, gateway, declared_bytes)
    channels = await run_in_threadpool(channels_of, model) if model else ()

    async with contextmanager_in_threadpool(staging(gateway.store)) as upload:
        try:
            await _write_body(request, gateway, upload, channels)
        except BaseException:
            if on_break:
                await run_in_threadpool(on_break, upload)
            raise
        await run_in_threadpool(_check_archives, gateway, upload)
        yield upload


async def _write_body(request: Request, gateway: Gateway, upload: Upload, channels: Channels) -> None:
    media_type, options = parse_options_header(request.headers.get("content-type"))
    if media_type.startswith(b"multipart/"):
        parts = MultipartWriter(options.get(b"boundary", b""), upload, gateway.settings.max_files, channels)
        with closing(parts):
            await _stream_body(request, gateway, parts.write)
            parts.require_complete()
    else:
        with (upload.input / "upload").open("xb") as file:
            await _stream_body(request, gateway, file.write)
            if not file.tell():
                raise HTTPException(400, "The body is empty. Send a ZIP, or files as multipart/form-data.")


async def _stream_body(request: Request, gateway: Gateway, write: Callable[[bytes], object]) -> None:
    def write_out(pieces: list[bytes]) -> None:
        _require_space(gateway, 0)
        for piece in pieces:
            write(piece)

    pieces, size = [], 0
    try:
        async for piece in request.stream():
            pieces.append(piece)
            size += len(piece)
            if size >= _WRITE_BYTES:
                full, pieces, size = pieces, [], 0
                await run_in_threadpool(write_out, full)
    finally:  # also what came before a break, which says whose series it was
        await run_in_threadpool(write_out, pieces)


def _require_space(gateway: Gateway, size_bytes: int) -> None:
    """Refuses an upload short of a full disk, so that the database can still record erasures."""
    if gateway.store.storage.free_bytes() < size_bytes + gateway.settings.min_free_bytes:
        raise HTTPException(507, DISK_FULL)


def _check_archives(gateway: Gateway, upload: Upload) -> None:
    """Enforces the limits on the count of files and their unpacked size, by listing them."""
    for folder in (upload.input, upload.reference):
        if folder.exists():
            with open_export(folder, gateway.settings):
                pass
