"""The database is the truth about every job. It holds no patient's name or ID: those stay in the job's folder.

Times are seconds since 1970.
"""

import time
import uuid
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, Double, ForeignKey, Index, MetaData, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    REJECTED = "rejected"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.QUEUED, State.RUNNING)


class Work(StrEnum):
    """What a job wants of the workers. It outlasts `running`, because the report is drawn after the CT is out."""

    WAITING = "waiting"
    LEASED = "leased"
    DONE = "done"


def new_id() -> str:
    return uuid.uuid4().hex


class Base(DeclarativeBase):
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
    __tablename__ = "batches"

    id: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str]
    submitted_by: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=time.time)
    skipped: Mapped[list[dict[str, str]]] = mapped_column(JSON)
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_sha256: Mapped[str]


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "work", "number"),
        Index(None, "state", "number"),
        Index(None, "verdict", "started_at", "finished_at"),
        Index(None, "files_stored", "finished_at"),
        Index(None, "files_stored", "erased_at"),
        Index(None, "route", "erased_at", "delivery_due_at"),
    )

    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    batch_id: Mapped[str | None] = mapped_column(ForeignKey("batches.id"), index=True)
    model: Mapped[str]
    series: Mapped[str | None]
    submitted_by: Mapped[str]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_sha256: Mapped[str]
    input_sha256: Mapped[str]

    state: Mapped[str] = mapped_column(default=State.QUEUED)
    progress: Mapped[int] = mapped_column(default=0)
    stage: Mapped[str | None]
    error: Mapped[str | None]
    created_at: Mapped[float] = mapped_column(default=time.time)
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]

    work: Mapped[str] = mapped_column(default=Work.WAITING)
    attempts: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    lease_id: Mapped[str | None]
    lease_until: Mapped[float | None]

    verdict: Mapped[str | None]
    reasons: Mapped[str | None]
    study_uid: Mapped[str | None] = mapped_column(index=True)
    series_uid: Mapped[str | None] = mapped_column(index=True)
    model_sha256: Mapped[str | None]
    ct_sha256: Mapped[str | None]
    qa_json: Mapped[str | None] = mapped_column(deferred=True)

    approved_by: Mapped[str | None]
    approved_at: Mapped[float | None]
    erased_at: Mapped[float | None]
    files_stored: Mapped[bool] = mapped_column(default=True)

    source_key: Mapped[str | None] = mapped_column(index=True)  # shared by the jobs of one series from a DICOM door
    superseded_by: Mapped[str | None]
    route: Mapped[str | None]
    delivery_due_at: Mapped[float | None]
    delivery_attempts: Mapped[int] = mapped_column(default=0, server_default="0")
    delivery_error: Mapped[str | None]
    delivered_to: Mapped[list[str]] = mapped_column(JSON, default=list, server_default="[]")
    delivered_at: Mapped[float | None]

    @property
    def finished(self) -> bool:
        return self.state not in UNFINISHED

    @property
    def has_ct(self) -> bool:
        return self.state == State.SUCCEEDED and self.erased_at is None

    @property
    def cleared(self) -> bool:
        """Whether the CT may go to a planning system: it passed, or a person approved it."""
        return self.has_ct and not self.superseded_by and (self.verdict == "pass" or self.approved_by is not None)

    @property
    def delivery(self) -> str | None:
        """How far the route has got with sending the CT, if it sends."""
        if self.delivery_due_at is None:
            return "sent" if self.delivered_at else None
        if self.cleared:
            return "retrying" if self.delivery_error else "sending"
        return "cancelled" if self.superseded_by or self.erased_at or (self.finished and not self.verdict) else "held"


class AuditEntry(Base):
    __tablename__ = "audit"

    number: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[float] = mapped_column(default=time.time)
    actor: Mapped[str]
    action: Mapped[str]
    job_id: Mapped[str | None] = mapped_column(index=True)
    detail: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict)


class ApiKey(Base):
    __tablename__ = "api_keys"

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    sha256: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[float] = mapped_column(default=time.time)
    revoked_at: Mapped[float | None]


class LiveWorker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    alive_until: Mapped[float]
