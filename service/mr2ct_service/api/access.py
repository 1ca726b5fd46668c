"""What endpoints depend on: the gateway, and who is calling."""

import secrets
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.concurrency import run_in_threadpool

from mr2ct_service.gateway import Gateway
from mr2ct_service.keys import OPERATOR, Caller, Role, find_caller

_bearer = HTTPBearer(auto_error=False, scheme_name="key")


async def _gateway(request: Request) -> Gateway:
    return request.app.state.gateway


TheGateway = Annotated[Gateway, Depends(_gateway)]


async def authenticate(
    request: Request, gateway: TheGateway, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Caller:
    """The owner of the request's key, or 401."""
    caller = None
    if bearer and secrets.compare_digest(bearer.credentials.encode(), gateway.operator_key.encode()):
        caller = Caller(OPERATOR, Role.APPROVER)
    elif bearer:
        caller = await run_in_threadpool(find_caller, gateway.store, bearer.credentials)
    if caller is None:
        raise HTTPException(401, "Send a valid key as `Authorization: Bearer KEY`.", {"WWW-Authenticate": "Bearer"})
    request.state.actor = caller.name
    return caller


AnyCaller = Annotated[Caller, Depends(authenticate)]


async def _approver(caller: AnyCaller) -> Caller:
    if caller.role != Role.APPROVER:
        raise HTTPException(403, "This needs an approver's key.")
    return caller


Approver = Annotated[Caller, Depends(_approver)]
