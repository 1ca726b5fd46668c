"""Every error as RFC 9457 problem JSON."""

import asyncio
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from mr2ct.core.errors import InputError, LimitError, UsageError
from mr2ct_service.api.invalid_requests import explain
from mr2ct_workers.errors import (
    DISK_FULL,
    BusyError,
    ConflictError,
    NotFoundError,
    is_database_unreachable,
    is_disk_full,
)

log = logging.getLogger(__name__)

_STATUSES = {LimitError: 413, InputError: 422, UsageError: 422, NotFoundError: 404, ConflictError: 409}
_MEANINGS = {
    400: "The request cannot be parsed",
    401: "The key is missing or wrong",
    403: "The key's role does not allow this",
    404: "No such job, batch or check",
    406: "The answer cannot be given in a form that `Accept` allows",
    408: "The upload stalled",
    409: "The job's state, or an earlier use of the idempotency key, does not allow this",
    413: "Past a limit of size",
    415: "The body is of another media type",
    422: "A parameter or the input is refused",
    429: "The queue is full or the key submits too fast: see Retry-After",
    503: "A part of the service cannot be reached: try again",
    507: "The server's storage is full",
}


class Problem(BaseModel):
    """An error. `detail` names the cause and the way out."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Describes these errors, for an endpoint's `responses`."""
    content = {"application/problem+json": {"schema": Problem.model_json_schema()}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    """An error's answer."""
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail.encode(errors="replace").decode())
    return JSONResponse(body.model_dump(), status, headers, media_type="application/problem+json")


def problem_for(error: BaseException) -> JSONResponse:
    """The answer to an exception. One that was not foreseen is logged, and its text is not shown."""
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return problem(422, explain(error))
    if isinstance(error, BusyError):
        return problem(429, str(error), {"Retry-After": str(error.retry_after_s)})
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return problem(status, str(error))
    if isinstance(error, ClientDisconnect):
        return problem(400, "The client hung up.")
    if isinstance(error, asyncio.CancelledError):
        return problem(503, "The gateway is stopping. Try again.", {"Retry-After": "5"})
    if is_disk_full(error):
        return problem(507, DISK_FULL)
    log.error("a request failed", exc_info=error)
    if is_database_unreachable(error):
        return problem(503, "The database cannot be reached. Try again.", {"Retry-After": "2"})
    return problem(500, "The server failed. Its log says where.")


def answer_with_problems(app: FastAPI) -> None:
    """Replaces the framework's own two answers. All other errors reach the middleware."""

    async def answer(_request: Request, error: Exception) -> JSONResponse:
        return problem_for(error)

    app.add_exception_handler(HTTPException, answer)
    app.add_exception_handler(RequestValidationError, answer)
