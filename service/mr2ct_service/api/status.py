"""The catalogue, liveness, readiness and metrics."""

import logging
from typing import Literal

from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from pydantic import BaseModel

import mr2ct_models
from mr2ct.bundle.manifest import Accuracy
from mr2ct.core.errors import ModelError
from mr2ct_service.api.access import TheGateway, authenticate
from mr2ct_service.api.problems import problems
from mr2ct_workers.errors import DISK_FULL

log = logging.getLogger(__name__)
router = APIRouter(tags=["status"])


class ModelView(BaseModel):
    """A model, and what it is meant for."""

    name: str
    site: str
    sequence: str
    intended_use: str
    licence: str
    experimental: bool
    accuracy: Accuracy | None
    sha256: str


class Catalogue(BaseModel):
    """The models that a job can name."""

    models: list[ModelView]


class Health(BaseModel):
    """The answer of a health check that passes."""

    status: Literal["ok"]


@router.get("/v1/models", dependencies=[Depends(authenticate)], responses=problems(401, 503))
def list_models() -> Catalogue:
    """The shipped models, and the site's own from MR2CT_MODELS_DIR."""
    models = []
    for name in mr2ct_models.names():
        try:
            model = mr2ct_models.load(name)
        except ModelError as error:
            log.error("a bundle is damaged", extra={"model": name, "cause": str(error)})
        else:
            models.append(ModelView.model_validate({**dict(model.manifest), "name": name, "sha256": model.sha256}))
    return Catalogue(models=models)


@router.get("/healthz")
async def liveness() -> Health:
    """The gateway answers."""
    return Health(status="ok")


@router.get("/readyz", responses=problems(503))
def readiness(gateway: TheGateway) -> Health:
    """A job submitted now would run: the database and the broker answer, a worker is alive, and storage has room."""
    faults = {
        "No worker is running.": gateway.store.live_worker_count() == 0,
        "The broker cannot be reached.": not gateway.sweeper.broker_reachable,
        DISK_FULL: gateway.store.storage.free_bytes() <= gateway.settings.min_free_bytes,
    }
    if any(faults.values()):
        raise HTTPException(503, " ".join(fault for fault, found in faults.items() if found))
    return Health(status="ok")


@router.get(
    "/metrics", dependencies=[Depends(authenticate)], responses=problems(401, 503), response_class=PlainTextResponse
)
def metrics(gateway: TheGateway) -> bytes:
    """Metrics in Prometheus's text format."""
    return generate_latest(gateway.metrics.registry)
