"""The HTTP application. A new door is a router in ROUTERS, and a context in `lifespan` if it runs on its own."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from fastapi import FastAPI

import mr2ct
from mr2ct_service.api import audit, batches, dicomweb, docs, jobs, results, status
from mr2ct_service.api.middleware import Envelope
from mr2ct_service.api.problems import answer_with_problems
from mr2ct_service.gateway import Gateway
from mr2ct_service.review import endpoints as review

ROUTERS = [
    jobs.router,
    results.router,
    batches.router,
    dicomweb.router,
    audit.router,
    review.router,
    status.router,
    docs.router,
]

_DESCRIPTION = """\
Upload an MR series, poll its job, and download the synthetic CT with its verdict.
Send the key as `Authorization: Bearer KEY`. Errors are RFC 9457 problem JSON. Not a certified medical device."""


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    gateway: Gateway = app.state.gateway
    with ExitStack() as background:
        background.enter_context(gateway.sweeper.running())
        yield


def create_app(gateway: Gateway | None) -> FastAPI:
    """Without a gateway, the app can only describe itself."""
    app = FastAPI(
        title="mr2ct",
        version=mr2ct.__version__,
        description=_DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.gateway = gateway
    for router in ROUTERS:
        app.include_router(router)
    answer_with_problems(app)
    app.add_middleware(Envelope)
    return app
