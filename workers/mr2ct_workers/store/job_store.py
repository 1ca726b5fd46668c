"""What every door and worker holds: the settings, the database and the storage folder."""

import threading
from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from mr2ct.core.errors import UsageError
from mr2ct_workers.errors import NotFoundError
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.database import Database
from mr2ct_workers.store.storage import BACKUP_MARK, Storage, locked
from mr2ct_workers.store.tables import TASK_TABLES, AuditEntry, ConeBeamCheck, Job, LiveWorker, Work


class JobStore:
    """The jobs of one site. `work_added` wakes this process's dispatcher."""

    def __init__(self, settings: JobSettings) -> None:
        self.settings = settings
        self.storage = Storage(settings.data_dir)
        self.database = Database(settings)
        self.work_added = threading.Event()

    @classmethod
    def open(cls, settings: JobSettings) -> "JobStore":
        """A store whose schema is up to date."""
        if (settings.data_dir / BACKUP_MARK).exists():
            raise UsageError(f"{settings.data_dir} is a backup. Bring it back with `mr2ct restore`, into a new folder.")
        store = cls(settings)
        with locked(store.storage.root):  # SQLite does not wait for a second process that turns on its WAL
            store.database.upgrade()
        return store

    def job(self, job_id: str) -> Job:
        """The job as it is now, or `NotFoundError`."""
        with self.database.read() as session:
            return find_job(session, job_id)

    def qa_json(self, job_id: str) -> str | None:
        """The job's `qa.json`, if it has one. It is not loaded with the job, being large."""
        with self.database.read() as session:
            return find_job(session, job_id).qa_json

    def waiting_count(self) -> int:
        """How many tasks wait for a worker."""
        with self.database.read() as session:
            return count_waiting(session)

    def live_worker_count(self, host: str = "") -> int:
        """How many workers send heartbeats, on one host or on all."""
        alive = LiveWorker.alive_until > self.database.now
        with self.database.read() as session:
            return session.scalar(select(func.count()).where(alive, LiveWorker.name.endswith(host and f"@{host}"))) or 0

    def audit(self, actor: str, action: str, job_id: str | None, **detail: Any) -> None:
        """Adds an entry to the audit record, in a transaction of its own."""
        with self.database.write() as session:
            session.add(AuditEntry(actor=actor, action=action, job_id=job_id, detail=detail))


def find_job(session: Session, job_id: str, *, lock: bool = False) -> Job:
    """The job, or `NotFoundError`. Lock it in order to change it."""
    query = select(Job).where(Job.id == job_id)
    job = session.scalar(query.with_for_update() if lock else query) if job_id.isalnum() else None
    if job is None:
        raise NotFoundError("There is no such job.")
    return job


def checks_of(session: Session, job_id: str, *, lock: bool = False) -> Sequence[ConeBeamCheck]:
    """A job's cone-beam checks, newest first. Lock the job before you lock them."""
    query = select(ConeBeamCheck).filter_by(job_id=job_id).order_by(ConeBeamCheck.number.desc())
    return session.scalars(query.with_for_update() if lock else query).all()


def audit_job(session: Session, job: Job, actor: str, action: str, **detail: Any) -> None:
    """Adds an entry to the audit record, with what the job's destinations hold at this moment."""
    if job.destinations_hold:
        detail["destinations_hold"] = job.destinations_hold
    session.add(AuditEntry(actor=actor, action=action, job_id=job.id, detail=detail))


def count_waiting(session: Session) -> int:
    """How many tasks wait for a worker, as this session sees it."""
    return sum(session.scalar(select(func.count()).where(table.work == Work.WAITING)) or 0 for table in TASK_TABLES)
