"""The HTTP application. A new door is a router in ROUTERS, and a context in `lifespan` if it runs on its own."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

import mr2ct
from mr2ct_service.api import (
    audit,
    batches,
    cone_beam,
    decisions,
    dicomweb_retrieve,
    dicomweb_store,
    docs,
    jobs,
    results,
    status,
)
from mr2ct_service.api.middleware import RequestGuard
from mr2ct_service.api.problems import answer_with_problems
from mr2ct_service.gateway import Gateway
from mr2ct_service.review import endpoints as review
from mr2ct_workers.jobs.patient_index import label_unlabelled_jobs

ROUTERS = [
    jobs.router,
    decisions.router,
    results.router,
    cone_beam.router,
    batches.router,
    dicomweb_store.router,
    dicomweb_retrieve.router,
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
    """Runs the gateway's background work for as long as the app serves."""
    gateway: Gateway = app.state.gateway
    gateway.worklist.patients.update()  # so that no search waits for it
    threading.Thread(target=label_unlabelled_jobs, args=(gateway.store,), daemon=True).start()
    with gateway.sweeper.running():
        yield


def create_app(gateway: Gateway | None) -> FastAPI:
    """The HTTP application. Without a gateway it can only describe itself."""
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
    app.add_middleware(RequestGuard)
    return app
