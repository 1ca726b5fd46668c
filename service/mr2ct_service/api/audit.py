"""The audit record."""

from fastapi import APIRouter
from sqlalchemy import select

from mr2ct_service.api.access import Approver, TheGateway
from mr2ct_service.api.paging import page
from mr2ct_service.api.problems import problems
from mr2ct_service.api.schemas import AuditPage, AuditView, Cursor, PageSize, TextFilter
from mr2ct_workers.store.tables import AuditEntry

router = APIRouter(tags=["audit"], responses=problems(401, 403, 422, 503))


@router.get("/v1/audit")
def list_audit_entries(
    gateway: TheGateway, _caller: Approver, job_id: TextFilter = None, limit: PageSize = 100, cursor: Cursor = None
) -> AuditPage:
    """Who submitted, decided (what, and why), sent, downloaded or erased, newest first. Needs an approver's key."""
    query = select(AuditEntry).order_by(AuditEntry.number.desc()).limit(limit + 1)
    if job_id is not None:
        query = query.where(AuditEntry.job_id == job_id)
    if cursor is not None:
        query = query.where(AuditEntry.number < cursor)
    with gateway.store.database.read() as session:
        entries, next_cursor = page(session.scalars(query).all(), limit)
    return AuditPage(entries=[AuditView.model_validate(entry) for entry in entries], next_cursor=next_cursor)
