"""Pages by row number, newest first: as fast on the last page as on the first, and steady while rows are added."""

from collections.abc import Sequence
from typing import TypeVar

from mr2ct_workers.store.tables import AuditEntry, Job

Row = TypeVar("Row", Job, AuditEntry)


def page(rows: Sequence[Row], limit: int) -> tuple[Sequence[Row], int | None]:
    """A page and the cursor of the next, from a query that asked for one row more than `limit`."""
    return rows[:limit], rows[limit - 1].number if len(rows) > limit else None
