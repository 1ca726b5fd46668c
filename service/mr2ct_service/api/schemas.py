"""The JSON of the API. A job is flat, for scripts that have only a standard library."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from mr2ct_service.watcher import LONGEST_WAIT_S
from mr2ct_workers.jobs.labels import SeriesChoice, read_label
from mr2ct_workers.jobs.series_choice import series_choices
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import Attention, Job, State

Wait = Annotated[
    float,
    Query(ge=0, allow_inf_nan=False, description=f"Seconds to wait for the end; over {LONGEST_WAIT_S} counts as that"),
]
PageSize = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[int | None, Query(ge=0, le=2**31 - 1, description="`next_cursor` of the page before")]
TextFilter = Annotated[str | None, Query(max_length=128, pattern=r"^[ -~]*$")]
Ascii = Annotated[str, StringConstraints(max_length=128, pattern=r"^[ -~]*$")]
Verdict = Literal["pass", "review", "fail"]
Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]


class Schema(BaseModel):
    """The base of the answers."""

    model_config = ConfigDict(from_attributes=True, json_schema_serialization_defaults_required=True)


class JobView(Schema):
    """One conversion, and what was decided about it."""

    id: str
    state: State
    progress: int = Field(ge=0, le=100)
    stage: str | None
    verdict: Verdict | None
    reasons: str | None = Field(description="One line for each check that did not pass: its name, a colon, and why")
    error: str | None = Field(description="Why the job was rejected, failed or skipped")
    cleared: bool = Field(description="The CT passed or was approved, so it may go to a planning system")
    attention: Attention | None = Field(description="Why the job needs a person, if it does")
    hold: str | None = Field(description="Why the CT waits for a person's approval, whatever its verdict")
    model: str
    series: str | None
    series_choices: int = Field(0, description="How many series `GET /v1/jobs/{id}/series` offers")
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
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    approved_by: str | None
    approved_at: datetime | None
    approval_reason: str | None
    accepted_checks: str | None = Field(description="The checks that the approver accepted, separated by commas")
    rejected_by: str | None
    rejected_at: datetime | None
    rejection_reason: str | None
    dismissed_by: str | None
    dismissed_at: datetime | None
    erased_by: str | None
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
    destinations_hold: str | None = Field(description="How many files each destination has been sent")
    cbct_at: datetime | None = Field(description="When its latest cone-beam CT was submitted")
    cbct_verdict: Verdict | None = Field(description="That of the latest cone-beam check to give one")
    notice: str | None = Field(None, description="Only in the answer to a decision: that another one was earlier")


def job_view(store: JobStore, job: Job) -> JobView:
    """A job's JSON: its row, and its label from the storage folder."""
    view = JobView.model_validate(job)
    if not job.erased_at and (label := read_label(store.storage.job(job.id))):
        view.patient_id = label.id
        view.patient_name = label.name
        view.series_description = label.series_description
        view.series_choices = len(series_choices(store, job)) if label.choices else 0
    return view


def utc_text(seconds: float) -> str:
    """A time for a sentence."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


class JobQuery(BaseModel):
    """The filters of the job list. A job must match all that are given."""

    attention: Literal["any", "approval", "withheld", "refused", "stuck", "recall", "cbct", "passed-over"] | None = (
        Field(None, description="Why the job needs a person")
    )
    state: State | None = None
    series_uid: Ascii | None = Field(None, description="The synthetic CT's")
    study_uid: Ascii | None = None
    batch_id: Ascii | None = None
    include_skipped: bool = Field(
        False, description="Also list series that were passed over, as `attention`, `state` and `patient` do anyway"
    )
    limit: int = Field(50, ge=1, le=1000)
    cursor: int | None = Field(None, ge=0, le=2**31 - 1, description="`next_cursor` of the page before")


class JobSearch(JobQuery):
    """The same filters, and the patient."""

    model_config = ConfigDict(extra="forbid")

    patient: str = Field("", max_length=200, description="Parts of the name or ID, in any order, case and accents")


class JobPage(Schema):
    """Jobs, newest first."""

    jobs: list[JobView]
    next_cursor: int | None
    attention_counts: dict[Attention, int] = Field(description="How many of all jobs need a person, for each reason")


class Rejection(BaseModel):
    """Why a CT must not be used."""

    reason: Reason


class Approval(BaseModel):
    """Why a CT may be used all the same."""

    checks: list[Annotated[str, StringConstraints(pattern=r"^[a-z-]{1,40}$")]] = Field(
        [], max_length=50, description="The checks to accept. Every check that failed must be named."
    )
    reason: Reason


class SeriesChoices(Schema):
    """The series to choose from."""

    series: list[SeriesChoice]


class ChosenSeries(BaseModel):
    """The series to convert."""

    series: Annotated[str, StringConstraints(max_length=600, pattern=r"^[ -~]*$")]


class SkippedSeries(Schema):
    """A series of a batch that does not fit the model. The `skipped` job keeps it on the worklist."""

    series: str
    series_uid: str
    description: str
    reason: str
    job_id: str | None = None
    patient_id: str | None = None
    patient_name: str | None = None


class BatchView(Schema):
    """One upload of many series."""

    id: str
    model: str
    finished: bool
    total: int
    counts: dict[State, int]
    jobs: list[JobView]
    skipped: list[SkippedSeries]
    submitted_by: str
    created_at: datetime


class ConeBeamView(Schema):
    """One comparison of a job's CT with a cone-beam CT."""

    id: str
    job_id: str
    state: State = Field(description="`succeeded` if there is a verdict, and `rejected` if the upload was refused")
    verdict: Verdict | None
    reasons: str | None = Field(description="One line for each check that did not pass: its name, a colon, and why")
    error: str | None
    series: str | None
    input_sha256: str
    attempts: int
    submitted_by: str
    created_at: datetime
    finished_at: datetime | None


class ConeBeamList(Schema):
    """A job's cone-beam checks, newest first."""

    checks: list[ConeBeamView]


class AuditView(Schema):
    """One entry of the audit record."""

    at: datetime
    actor: str
    action: str
    job_id: str | None
    detail: dict[str, Any]


class AuditPage(Schema):
    """Entries, newest first."""

    entries: list[AuditView]
    next_cursor: int | None
