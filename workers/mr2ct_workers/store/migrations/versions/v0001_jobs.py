"""Jobs, batches, the audit record, keys and workers."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    """Creates the tables."""
    op.create_table(
        "batches",
        Column("id", Text, primary_key=True),
        Column("model", Text, nullable=False),
        Column("submitted_by", Text, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("skipped", JSON, nullable=False),
        Column("idempotency_key", Text, unique=True),
        Column("request_sha256", Text, nullable=False),
    )
    op.create_table(
        "jobs",
        Column("number", Integer, primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("batch_id", Text, ForeignKey("batches.id"), index=True),
        Column("model", Text, nullable=False),
        Column("series", Text),
        Column("submitted_by", Text, nullable=False),
        Column("idempotency_key", Text, unique=True),
        Column("request_sha256", Text, nullable=False),
        Column("input_sha256", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("progress", Integer, nullable=False),
        Column("stage", Text),
        Column("error", Text),
        Column("created_at", Double, nullable=False),
        Column("started_at", Double),
        Column("finished_at", Double),
        Column("work", Text, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("worker", Text),
        Column("lease_id", Text),
        Column("lease_until", Double),
        Column("verdict", Text),
        Column("reasons", Text),
        Column("study_uid", Text, index=True),
        Column("series_uid", Text, index=True),
        Column("model_sha256", Text),
        Column("ct_sha256", Text),
        Column("qa_json", Text),
        Column("approved_by", Text),
        Column("approved_at", Double),
        Column("erased_at", Double),
        Column("files_stored", Boolean, nullable=False),
        Column("source_key", Text, index=True),
        Column("superseded_by", Text),
        Column("route", Text),
        Column("delivery_due_at", Double),
        Column("delivery_attempts", Integer, nullable=False, server_default="0"),
        Column("delivery_error", Text),
        Column("delivered_to", JSON, nullable=False, server_default="[]"),
        Column("delivered_at", Double),
    )
    op.create_index(None, "jobs", ["route", "erased_at", "delivery_due_at"])
    op.create_index(None, "jobs", ["work", "number"])
    op.create_index(None, "jobs", ["state", "number"])
    op.create_index(None, "jobs", ["verdict", "started_at", "finished_at"])
    op.create_index(None, "jobs", ["files_stored", "finished_at"])
    op.create_index(None, "jobs", ["files_stored", "erased_at"])
    op.create_table(
        "audit",
        Column("number", Integer, primary_key=True),
        Column("at", Double, nullable=False),
        Column("actor", Text, nullable=False),
        Column("action", Text, nullable=False),
        Column("job_id", Text, index=True),
        Column("detail", JSON, nullable=False),
    )
    op.create_table(
        "api_keys",
        Column("name", Text, primary_key=True),
        Column("role", Text, nullable=False),
        Column("sha256", Text, nullable=False, unique=True),
        Column("created_at", Double, nullable=False),
        Column("revoked_at", Double),
    )
    op.create_table(
        "workers",
        Column("name", Text, primary_key=True),
        Column("alive_until", Double, nullable=False),
    )
