"""What every door and worker holds: the settings, the database and the storage folder."""

import threading
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from mr2ct_workers.errors import NotFoundError
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.database import Database
from mr2ct_workers.store.storage import Storage, locked
from mr2ct_workers.store.tables import AuditEntry, Job, LiveWorker, Work


class JobStore:
    def __init__(self, settings: JobSettings) -> None:
        self.settings = settings
        self.storage = Storage(settings.data_dir)
        self.database = Database(settings)
        self.work_added = threading.Event()

    @classmethod
    def open(cls, settings: JobSettings) -> "JobStore":
        """A store whose schema is up to date."""
        store = cls(settings)
        with locked(store.storage.root):  # SQLite does not wait for a second process that turns on its WAL
            store.database.upgrade()
        return store

    def job(self, job_id: str) -> Job:
        with self.database.read() as session:
            return find_job(session, job_id)

    def waiting_count(self) -> int:
        with self.database.read() as session:
            return count_waiting(session)

    def live_worker_count(self, host: str = "") -> int:
        alive = LiveWorker.alive_until > self.database.now
        with self.database.read() as session:
            return session.scalar(select(func.count()).where(alive, LiveWorker.name.endswith(host and f"@{host}"))) or 0

    def audit(self, actor: str, action: str, job_id: str | None, **detail: Any) -> None:
        with self.database.write() as session:
            session.add(AuditEntry(actor=actor, action=action, job_id=job_id, detail=detail))


def find_job(session: Session, job_id: str, *, lock: bool = False) -> Job:
    query = select(Job).where(Job.id == job_id)
    job = session.scalar(query.with_for_update() if lock else query) if job_id.isalnum() else None
    if job is None:
        raise NotFoundError("There is no such job.")
    return job


def count_waiting(session: Session) -> int:
    return session.scalar(select(func.count()).where(Job.work == Work.WAITING)) or 0
