"""Checks of a job's CT against cone-beam CT."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, ForeignKey, Integer, Text, false

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    """Creates their table, and adds to each job what it shows of them."""
    op.create_table(
        "cone_beam_checks",
        Column("number", Integer, primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("job_id", Text, ForeignKey("jobs.id"), nullable=False, index=True),
        *(Column(name, Text, nullable=False) for name in ("submitted_by", "input_sha256", "state", "work")),
        *(Column(name, Text) for name in ("series", "stage", "error", "verdict", "reasons", "worker", "lease_id")),
        *(Column(name, Integer, nullable=False) for name in ("progress", "attempts")),
        Column("created_at", Double, nullable=False),
        *(Column(name, Double) for name in ("started_at", "finished_at", "lease_until")),
    )
    op.create_index(None, "cone_beam_checks", ["work", "number"])
    op.add_column("jobs", Column("cbct_at", Double))
    op.add_column("jobs", Column("cbct_verdict", Text))
    op.add_column("jobs", Column("cbct_alert", Boolean, nullable=False, server_default=false()))
