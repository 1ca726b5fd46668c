"""Pages by row number, newest first: as fast on the last page as on the first, and steady while rows are added."""

from collections.abc import Sequence
from typing import TypeVar

from sqlalchemy import select

from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import AuditEntry, Job

Row = TypeVar("Row", Job, AuditEntry)


def page(
    store: JobStore, table: type[Row], limit: int, cursor: int | None, **filters: str | None
) -> tuple[Sequence[Row], int | None]:
    query = select(table).filter_by(**{name: value for name, value in filters.items() if value is not None})
    if cursor is not None:
        query = query.where(table.number < cursor)
    with store.database.read() as session:
        rows = session.scalars(query.order_by(table.number.desc()).limit(limit + 1)).all()
    return rows[:limit], rows[limit - 1].number if len(rows) > limit else None
