"""The JSON of the API. A job is flat, for scripts that have only a standard library."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from mr2ct_service.watcher import LONGEST_WAIT_S
from mr2ct_workers.jobs.results import read_patient
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import Job, State

Wait = Annotated[
    float,
    Query(ge=0, allow_inf_nan=False, description=f"Seconds to wait for the end; over {LONGEST_WAIT_S} counts as that"),
]
PageSize = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[int | None, Query(ge=0, le=2**31 - 1, description="`next_cursor` of the page before")]
TextFilter = Annotated[str | None, Query(max_length=128, pattern=r"^[ -~]*$")]


class Schema(BaseModel):
    model_config = ConfigDict(from_attributes=True, json_schema_serialization_defaults_required=True)


class JobView(Schema):
    id: str
    state: State
    progress: int = Field(ge=0, le=100)
    stage: str | None
    verdict: Literal["pass", "review", "fail"] | None
    reasons: str | None = Field(description="One line for each check that did not pass: its name, a colon, and why")
    error: str | None = Field(description="Why the job was rejected or failed")
    cleared: bool = Field(description="The CT passed or was approved, so it may go to a planning system")
    model: str
    series: str | None
    batch_id: str | None
    patient_id: str | None = None
    patient_name: str | None = None
    series_description: str | None = Field(None, description="Which MR this is: its ID, description, type and size")
    study_uid: str | None
    series_uid: str | None = Field(description="The synthetic CT's SeriesInstanceUID")
    input_sha256: str
    model_sha256: str | None
    ct_sha256: str | None = Field(description="Of ct.zip")
    attempts: int
    submitted_by: str
    approved_by: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    approved_at: datetime | None
    erased_at: datetime | None
    superseded_by: str | None = Field(
        description="The job that took its place when the series arrived again, changed or with more slices"
    )
    route: str | None = Field(description="The called AE title, if the series came by a route")
    delivery: Literal["held", "sending", "retrying", "sent", "cancelled"] | None = Field(
        description="Whether the route has sent the CT on. It is `held` until the job is `cleared`."
    )
    delivery_error: str | None
    delivery_attempts: int
    delivered_at: datetime | None


def job_view(store: JobStore, job: Job) -> JobView:
    view = JobView.model_validate(job)
    if patient := read_patient(store, job):
        view.patient_id, view.patient_name = patient.id, patient.name
        view.series_description = patient.series_description
    return view


class JobPage(Schema):
    jobs: list[JobView]
    next_cursor: int | None


class Approval(BaseModel):
    checks: list[Annotated[str, StringConstraints(pattern=r"^[a-z-]{1,40}$")]] = Field(
        [], max_length=50, description="The checks to accept. Every check that failed must be named."
    )
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class SkippedSeries(Schema):
    series: str
    series_uid: str
    description: str
    reason: str


class BatchView(Schema):
    id: str
    model: str
    finished: bool
    total: int
    counts: dict[State, int]
    jobs: list[JobView]
    skipped: list[SkippedSeries]
    submitted_by: str
    created_at: datetime


class AuditView(Schema):
    at: datetime
    actor: str
    action: str
    job_id: str | None
    detail: dict[str, Any]


class AuditPage(Schema):
    entries: list[AuditView]
    next_cursor: int | None
