"""The audit record."""

from fastapi import APIRouter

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
    """Who submitted, approved (what, and why), downloaded or erased, newest first. Needs an approver's key."""
    entries, next_cursor = page(gateway.store, AuditEntry, limit, cursor, job_id=job_id)
    return AuditPage(entries=[AuditView.model_validate(entry) for entry in entries], next_cursor=next_cursor)
