"""Decisions, holds, the count of files sent, the worklist's indexes, and suspended keys."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, Text, column, false, select, table, text

revision = "0002"
down_revision = "0001"

_TEXTS = (
    "mr_series_uid approval_reason accepted_checks rejected_by rejection_reason erased_by dismissed_by hold attention"
)
_CLEARED = """(state = 'succeeded' AND erased_at IS NULL AND superseded_by IS NULL
    AND (verdict = 'pass' OR approved_by IS NOT NULL))"""
_FILL = f"""UPDATE jobs SET
    erased_by = (SELECT min(actor) FROM audit WHERE job_id = jobs.id AND action = 'erase'),
    transfer_broken = coalesce(error, '') LIKE 'The transfer broke off%',
    awaits_sending = {_CLEARED} AND delivery_due_at IS NOT NULL,
    attention = CASE
        WHEN CAST(delivered_to AS TEXT) <> '[]'
            AND (superseded_by IS NOT NULL OR (erased_at IS NOT NULL AND delivered_at IS NULL)) THEN 'recall'
        WHEN erased_at IS NOT NULL OR superseded_by IS NOT NULL THEN NULL
        WHEN verdict IS NULL THEN CASE WHEN state IN ('rejected', 'failed') THEN 'refused' END
        WHEN state = 'rejected' THEN 'withheld'
        WHEN NOT {_CLEARED} THEN 'approval'
        WHEN delivery_error IS NOT NULL THEN 'stuck'
    END"""


def upgrade() -> None:
    """Adds the columns, and fills them from what the jobs and the audit record already say."""
    for added in (
        *(Column(name, Text) for name in _TEXTS.split()),
        Column("rejected_at", Double),
        Column("dismissed_at", Double),
        Column("changed_at", Double, nullable=False, server_default="0"),
        Column("file_hashes", JSON, nullable=False, server_default="{}"),
        Column("sent_files", JSON, nullable=False, server_default="{}"),
        Column("transfer_broken", Boolean, nullable=False, server_default=false()),
        Column("awaits_sending", Boolean, nullable=False, server_default=false()),
    ):
        op.add_column("jobs", added)
    op.add_column("api_keys", Column("suspended_at", Double))

    op.execute(text(_FILL))
    audit = table("audit", column("job_id"), column("action"), column("detail", JSON))
    approvals = [
        {"id": job_id, "reason": detail["reason"], "checks": ", ".join(detail["checks"]) or None}
        for job_id, detail in op.get_bind().execute(
            select(audit.c.job_id, audit.c.detail).where(audit.c.action == "approve")
        )
    ]
    if approvals:
        fill = text("UPDATE jobs SET approval_reason = :reason, accepted_checks = :checks WHERE id = :id")
        op.get_bind().execute(fill, approvals)

    op.drop_index("ix_jobs_route_erased_at_delivery_due_at")
    for columns in (
        "awaits_sending delivery_due_at",
        "attention number",
        "changed_at erased_at id",
        "mr_series_uid",
        "request_sha256",
    ):
        op.create_index(None, "jobs", columns.split())
    needs_person = text("attention IS NOT NULL")
    op.create_index(None, "jobs", ["number", "attention"], sqlite_where=needs_person, postgresql_where=needs_person)
