"""What surrounds every request: a bound on its body, errors as problems, safe headers, the log and the metrics."""

import asyncio
import logging
import time
from contextlib import suppress
from http import HTTPMethod

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mr2ct_service.api.problems import problem_for

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 64 * 1024
_LINGER_S = 30
_LINGER_IDLE_S = 2
_DEFAULT_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff", "referrer-policy": "no-referrer"}


def too_large(limit_bytes: int) -> HTTPException:
    """The refusal of a body that is past its limit."""
    return HTTPException(413, f"The request's body is past the limit of {limit_bytes:,} bytes.")


class RequestGuard:
    """The ASGI middleware."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answers one request, with a problem if the app raises."""
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        exchange = _Exchange(scope, receive, send)
        started = time.perf_counter()
        try:
            await self.app(scope, exchange.receive, exchange.send)
        except (Exception, asyncio.CancelledError) as error:
            if exchange.status:
                raise
            await problem_for(error)(scope, exchange.receive, exchange.send)
        finally:
            _record(scope, exchange.status, time.perf_counter() - started)


class _Exchange:
    """One request and its answer. An endpoint that takes uploads sets a higher `request.state.max_body_bytes`."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._receive = receive
        self._send = send
        self._idle_s = scope["app"].state.gateway.settings.upload_idle_s
        self._state = scope.setdefault("state", {})
        self._state["max_body_bytes"] = MAX_BODY_BYTES
        headers = Headers(scope=scope)
        self._body_unread = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"
        self._received_bytes = 0
        self.status = 0

    async def receive(self) -> Message:
        if not self._body_unread:
            return await self._receive()
        try:
            message = await self._next_piece(self._idle_s)
        except TimeoutError:
            raise HTTPException(408, f"Nothing of the body came for {self._idle_s:g} s.") from None
        self._received_bytes += len(message.get("body", b""))
        if self._received_bytes > self._state["max_body_bytes"]:
            raise too_large(self._state["max_body_bytes"])
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            headers = MutableHeaders(scope=message)
            for name, value in _DEFAULT_HEADERS.items():
                headers.setdefault(name, value)
        elif self._body_unread and not message.get("more_body"):
            # A simple client reads the answer only once it has sent everything. If the connection closed now,
            # it would report a broken pipe in place of the refusal.
            await self._send({**message, "more_body": True})
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_S):
                    while self._body_unread:
                        await self._next_piece(_LINGER_IDLE_S)
            message = {"type": "http.response.body"}
        await self._send(message)

    async def _next_piece(self, timeout_s: float) -> Message:
        async with asyncio.timeout(timeout_s):
            message = await self._receive()
        self._body_unread = message.get("more_body", False)
        return message


def _record(scope: Scope, status: int, seconds: float) -> None:
    """Logs and counts a request by its route's pattern, since a path that a client made up could name a patient."""
    route = getattr(scope.get("route"), "path", "unknown")
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    scope["app"].state.gateway.metrics.request_seconds.labels(method, route, status).observe(seconds)
    fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
    level = logging.DEBUG if (method == "GET" or route.endswith("/search")) and status < 400 else logging.INFO
    log.log(level, "request", extra={**fields, "actor": scope["state"].get("actor")})
