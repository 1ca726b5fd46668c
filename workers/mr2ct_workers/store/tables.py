"""The database is the truth about every job. It holds no patient's name or ID: those stay in the job's folder.

Times are seconds since 1970.
"""

import time
import uuid
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, Connection, Double, ForeignKey, Index, MetaData, Text, event, false, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from mr2ct_workers.store.clock import database_now


class State(StrEnum):
    """How far a job has got. A `skipped` one only records a series that a route or a batch passed over."""

    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    REJECTED = "rejected"
    FAILED = "failed"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"


UNFINISHED = (State.QUEUED, State.RUNNING)


class Attention(StrEnum):
    """Why a job needs a person.

    `recall`: a destination holds files of a CT that has been withdrawn. `cbct`: a cone-beam check did not pass.
    """

    APPROVAL = "approval"
    WITHHELD = "withheld"
    REFUSED = "refused"
    STUCK = "stuck"
    RECALL = "recall"
    CBCT = "cbct"
    PASSED_OVER = "passed-over"


class Work(StrEnum):
    """What a task wants of the workers. It outlasts `running`, because a job's report is drawn after its CT is out."""

    WAITING = "waiting"
    LEASED = "leased"
    DONE = "done"


def new_id() -> str:
    """A random ID of 32 hexadecimal digits."""
    return uuid.uuid4().hex


class Base(DeclarativeBase):
    """The base of all tables. It names indexes and keys, so that migrations can refer to them."""

    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {str: Text, float: Double}


class Batch(Base):
    """One upload of many series."""

    __tablename__ = "batches"

    id: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str]
    submitted_by: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=time.time)
    skipped: Mapped[list[dict[str, str]]] = mapped_column(JSON)
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_sha256: Mapped[str]


class Task(Base):
    """What a worker runs: a job, or a cone-beam check."""

    __abstract__ = True

    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    series: Mapped[str | None]
    submitted_by: Mapped[str]
    input_sha256: Mapped[str]

    state: Mapped[str] = mapped_column(default=State.QUEUED)
    progress: Mapped[int] = mapped_column(default=0)
    stage: Mapped[str | None]
    error: Mapped[str | None]
    verdict: Mapped[str | None]
    reasons: Mapped[str | None]
    created_at: Mapped[float] = mapped_column(default=time.time)
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]

    work: Mapped[str] = mapped_column(default=Work.WAITING)
    attempts: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    lease_id: Mapped[str | None]
    lease_until: Mapped[float | None]

    @property
    def finished(self) -> bool:
        """Whether the task has its outcome."""
        return self.state not in (None, *UNFINISHED)  # a row that is not stored yet has no state

    def finish(self, state: State, error: str | None = None) -> None:
        """Gives the task its outcome. An error may quote a header, whose NUL PostgreSQL would refuse."""
        self.state = state
        self.error = error and error.replace("\0", "")
        self.stage = None
        self.finished_at = time.time()

    def end(self, state: State, error: str | None = None) -> None:
        """Takes the task from the workers, and gives it this outcome unless it has one."""
        self.work = Work.DONE
        if not self.finished:
            self.finish(state, error)


_NEEDS_PERSON = text("attention IS NOT NULL")


class Job(Task):
    """One conversion, from its upload to its erasure."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "work", "number"),
        Index(None, "state", "number"),
        Index(None, "verdict", "started_at", "finished_at"),
        Index(None, "files_stored", "finished_at"),
        Index(None, "files_stored", "erased_at"),
        Index(None, "awaits_sending", "delivery_due_at"),
        Index(None, "attention", "number"),
        Index(None, "changed_at", "erased_at", "id"),
        Index(None, "number", "attention", sqlite_where=_NEEDS_PERSON, postgresql_where=_NEEDS_PERSON),
    )

    batch_id: Mapped[str | None] = mapped_column(ForeignKey("batches.id"), index=True)
    model: Mapped[str]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_sha256: Mapped[str] = mapped_column(index=True)
    mr_series_uid: Mapped[str | None] = mapped_column(index=True)

    study_uid: Mapped[str | None] = mapped_column(index=True)
    series_uid: Mapped[str | None] = mapped_column(index=True)
    model_sha256: Mapped[str | None]
    ct_sha256: Mapped[str | None]
    file_hashes: Mapped[dict[str, str]] = mapped_column(JSON, default=dict, server_default="{}")
    qa_json: Mapped[str | None] = mapped_column(deferred=True)

    approved_by: Mapped[str | None]
    approved_at: Mapped[float | None]
    approval_reason: Mapped[str | None]
    accepted_checks: Mapped[str | None]
    rejected_by: Mapped[str | None]
    rejected_at: Mapped[float | None]
    rejection_reason: Mapped[str | None]
    dismissed_by: Mapped[str | None]
    dismissed_at: Mapped[float | None]
    hold: Mapped[str | None]  # why the CT waits for a person, whatever its verdict
    erased_by: Mapped[str | None]
    erased_at: Mapped[float | None]
    files_stored: Mapped[bool] = mapped_column(default=True)

    source_key: Mapped[str | None] = mapped_column(index=True)  # shared by the jobs of one series from a DICOM door
    transfer_broken: Mapped[bool] = mapped_column(default=False, server_default=false())
    superseded_by: Mapped[str | None]
    route: Mapped[str | None]
    delivery_due_at: Mapped[float | None]
    delivery_attempts: Mapped[int] = mapped_column(default=0, server_default="0")
    delivery_error: Mapped[str | None]
    delivered_to: Mapped[list[str]] = mapped_column(JSON, default=list, server_default="[]")
    delivered_at: Mapped[float | None]
    # For each destination: how many files it was sent, and of how many.
    sent_files: Mapped[dict[str, list[int]]] = mapped_column(JSON, default=dict, server_default="{}")

    cbct_at: Mapped[float | None]  # when its latest cone-beam CT was submitted
    cbct_verdict: Mapped[str | None]  # that of the latest check to give one
    cbct_alert: Mapped[bool] = mapped_column(default=False, server_default=false())  # until a person dismisses it

    # These follow from the other columns. They are stored on each change, only so that queries can use an index.
    attention: Mapped[str | None]
    awaits_sending: Mapped[bool] = mapped_column(default=False, server_default=false())
    changed_at: Mapped[float] = mapped_column(server_default="0")

    @property
    def why_withheld(self) -> str | None:
        """Why no door may give out a CT of this job, or None if it has one to give."""
        if self.erased_at:
            return "This job's images were erased."
        if self.superseded_by:
            return f"This series arrived again, changed or with more slices. Use job {self.superseded_by} instead."
        if self.verdict is None:
            return f"This job is {self.state} and has no result. {self.error or ''}".strip()
        if self.rejected_by:
            return f"{self.rejected_by} rejected this CT: {self.rejection_reason}"
        if self.state != State.SUCCEEDED:
            return f"{self.error} An approver does so with POST /v1/jobs/{self.id}/approve."
        return self.hold and f"This CT is on hold until a person approves it. {self.hold}"

    @property
    def cleared(self) -> bool:
        """Whether the CT may go to a planning system: it passed or was approved, and nothing has withdrawn it."""
        return not self.why_withheld and (self.verdict == "pass" or self.approved_by is not None)

    @property
    def withdrawn(self) -> bool:
        """Whether the job was erased, superseded or rejected, none of which can be undone."""
        return bool(self.erased_at or self.superseded_by or self.rejected_by)

    @property
    def delivery(self) -> str | None:
        """How far the route has got with sending the CT, if it sends."""
        if self.delivery_due_at is None:
            return "sent" if self.delivered_at else None
        if self.cleared:
            return "retrying" if self.delivery_error else "sending"
        return "cancelled" if self.withdrawn or (self.finished and not self.verdict) else "held"

    @property
    def destinations_hold(self) -> str | None:
        """What each destination has been sent, in words."""
        shares = dict.fromkeys(self.delivered_to or [], "all files")
        shares |= {name: f"{sent} of {total} files" for name, (sent, total) in (self.sent_files or {}).items() if sent}
        return "; ".join(f"{name} holds {share}" for name, share in sorted(shares.items())) or None

    def needed_attention(self) -> Attention | None:
        """Why the job needs a person, if it does."""
        if self.withdrawn:
            unwanted = self.superseded_by or self.rejected_by or not self.delivered_at
            return Attention.RECALL if unwanted and self.destinations_hold and not self.dismissed_by else None
        if self.cleared and self.delivery_error:
            return Attention.STUCK
        if self.cleared:
            return Attention.CBCT if self.cbct_alert else None
        if self.verdict:
            return Attention.APPROVAL if self.state == State.SUCCEEDED else Attention.WITHHELD
        if self.dismissed_by:
            return None
        if self.state == State.SKIPPED:
            return Attention.PASSED_OVER
        return Attention.REFUSED if self.state in (State.REJECTED, State.FAILED) else None


@event.listens_for(Job, "before_insert")
@event.listens_for(Job, "before_update")
def _store_derived_columns(_mapper: object, connection: Connection, job: Job) -> None:
    job.attention = job.needed_attention()
    job.awaits_sending = job.cleared and job.delivery_due_at is not None
    job.changed_at = database_now(connection.dialect)


class ConeBeamCheck(Task):
    """One comparison of a job's CT with a cone-beam CT."""

    __tablename__ = "cone_beam_checks"
    __table_args__ = (Index(None, "work", "number"),)

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), index=True)


TASK_TABLES: tuple[type[Task], ...] = (Job, ConeBeamCheck)


class AuditEntry(Base):
    """Who did what to which job, and when. Entries are only ever added."""

    __tablename__ = "audit"

    number: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[float] = mapped_column(default=time.time)
    actor: Mapped[str]
    action: Mapped[str]
    job_id: Mapped[str | None] = mapped_column(index=True)
    detail: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict)


class ApiKey(Base):
    """A named key, as its hash. A restore suspends it, and that can be undone; revoking cannot."""

    __tablename__ = "api_keys"

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    sha256: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[float] = mapped_column(default=time.time)
    revoked_at: Mapped[float | None]
    suspended_at: Mapped[float | None]


class LiveWorker(Base):
    """A worker's heartbeat."""

    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    alive_until: Mapped[float]
