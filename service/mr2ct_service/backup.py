"""`mr2ct backup` and `mr2ct restore`.

A backup is a folder: the tables as `jobs.sqlite3`, whichever database they came from, with `jobs/` and `inbox/`. It
cannot know what was corrected, rejected or revoked after it. So a restore holds each unsent CT and suspends each key.
"""

import json
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection, insert, select, text
from sqlalchemy.orm import Session

from mr2ct.core.atomic_files import flush_tree, published_folder, replace_text
from mr2ct.core.errors import InputError, UsageError
from mr2ct.core.version import __version__
from mr2ct_service.api.schemas import utc_text
from mr2ct_service.keys import OPERATOR
from mr2ct_workers.jobs.decisions import hold
from mr2ct_workers.jobs.erasure import mark_erased
from mr2ct_workers.routing.inbox import OpenSeries, open_series
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.database import SQLITE_FILE, Database
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.storage import BACKUP_MARK, locked, remove_tree
from mr2ct_workers.store.tables import ApiKey, AuditEntry, Base, Batch, ConeBeamCheck, Job

_TABLES = (Batch, Job, ConeBeamCheck, AuditEntry, ApiKey)
_ROWS_AT_ONCE = 500


@dataclass
class Restored:
    """What a restore has brought back. `held` and `missing` are job IDs; the latter's images were not in the backup."""

    made_at: float
    jobs: int = 0
    open_series: int = 0
    held: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    suspended_keys: list[str] = field(default_factory=list)


def back_up(store: JobStore, output: Path) -> int:
    """Copies the jobs, the audit record and the keys' hashes into a new folder, also while the service runs.

    Returns how many jobs have their images in it.
    """
    if output.resolve().is_relative_to(store.storage.root):
        raise UsageError("A backup inside the data folder is lost with it. Name a folder elsewhere.")
    with published_folder(output) as folder:
        folder.chmod(0o700)
        # In the order in which a series moves, so that none slips through between two steps.
        for series in open_series(store):
            with series.locked():
                if series.origin_file.exists():
                    shutil.copytree(series.path, folder / series.path.relative_to(store.storage.root))
        made_at = time.time()
        with closing(_SqliteFile(folder)) as copy:
            with store.database.snapshot() as source, copy.write() as session:
                _copy_tables(source, session.connection())
            with copy.read() as session:
                job_ids = session.scalars(select(Job.id).where(Job.erased_at.is_(None))).all()
            erased = [job_id for job_id in job_ids if not _copy_job(store, job_id, folder / "jobs" / job_id)]
            with copy.write() as session:
                for job in session.scalars(select(Job).where(Job.id.in_(erased))):
                    mark_erased(session, job, OPERATOR)
        (folder / BACKUP_MARK).write_text(json.dumps({"made_at": made_at, "version": __version__}))
        flush_tree(folder)
    output.chmod(0o700)
    return len(job_ids) - len(erased)


def restore(backup: Path, settings: JobSettings) -> Restored:
    """Brings a backup into an empty data folder and database. The rows appear in one transaction, already on hold."""
    if not (backup / SQLITE_FILE).is_file():
        raise InputError(f"{backup} is no backup: it has no {SQLITE_FILE}. Name a folder that `mr2ct backup` made.")
    if settings.data_dir.resolve() == backup.resolve():
        raise UsageError("A backup is restored into another folder. Name a new one with --data-dir.")
    restored = Restored(_made_at(backup))
    reason = (
        f"Restored from a backup of {utc_text(restored.made_at)}. Check that it has not been corrected, rejected, "
        "erased or sent since."
    )
    store = JobStore.open(settings)
    try:
        with store.database.read() as session:
            _require_empty(session)
        with tempfile.TemporaryDirectory(dir=store.storage.root) as scratch:
            with closing(_upgraded_copy(backup, Path(scratch))) as source, source.snapshot() as tables:
                _restore_files(backup, store, set(tables.scalars(select(Job.id).where(Job.erased_at.is_(None)))))
                with store.database.write() as session:
                    _require_empty(session)
                    _copy_tables(tables, session.connection())
                    _hold_and_suspend(store, session, reason, restored)
            restored.open_series = _restore_inbox(backup, store, Path(scratch), reason)
    finally:
        store.database.close()
    return restored


class _SqliteFile(Database):
    """The tables in a folder's `jobs.sqlite3`, made or upgraded to today's schema."""

    def __init__(self, folder: Path) -> None:
        super().__init__(JobSettings(data_dir=folder, database_url=None))
        self.upgrade()


def _made_at(backup: Path) -> float:
    """A backup made by hand, as release 0.1.0 advised, has no mark."""
    with suppress(FileNotFoundError, ValueError, KeyError):
        return float(json.loads((backup / BACKUP_MARK).read_text())["made_at"])
    return (backup / SQLITE_FILE).stat().st_mtime


def _upgraded_copy(backup: Path, scratch: Path) -> Database:
    for path in backup.glob(f"{SQLITE_FILE}*"):
        shutil.copyfile(path, scratch / path.name)
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(scratch / SQLITE_FILE)) as connection:
        connection.execute("SELECT version_num FROM alembic_version")
        if connection.execute("PRAGMA quick_check").fetchone() == ("ok",):
            return _SqliteFile(scratch)
    raise InputError(f"The backup's {SQLITE_FILE} is damaged, so nothing was restored. Use another backup.")


def _require_empty(session: Session) -> None:
    if any(session.scalar(select(table).limit(1)) for table in _TABLES):
        raise UsageError(
            "The job database already holds jobs or keys, and nothing is overwritten. Stop the service, then name a "
            "new data folder (and a new MR2CT_DATABASE_URL, if that is set), or move the old one aside."
        )


def _copy_tables(source: Connection, target: Connection) -> None:
    for table in (Base.metadata.tables[one.__tablename__] for one in _TABLES):  # a class would leave out `qa_json`
        with source.execute(select(table), execution_options={"yield_per": _ROWS_AT_ONCE}) as rows:
            for some in rows.mappings().partitions():
                target.execute(insert(table), [dict(row) for row in some])
    if target.dialect.name == "postgresql":
        for name in (Job.__tablename__, ConeBeamCheck.__tablename__, AuditEntry.__tablename__):
            target.execute(text(f"SELECT setval(pg_get_serial_sequence('{name}', 'number'), max(number)) FROM {name}"))


def _copy_job(store: JobStore, job_id: str, copy: Path) -> bool:
    """Returns whether the job still has its images. The lock keeps an approval or an erasure from moving them."""
    folder = store.storage.job(job_id).path
    with suppress(FileNotFoundError), locked(folder):
        shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("lock", ".partial-*"))
    if store.job(job_id).erased_at:
        remove_tree(copy)
    return copy.exists()


def _restore_files(backup: Path, store: JobStore, job_ids: set[str]) -> None:
    for path in store.storage.patients.iterdir():  # it may be that of another database
        path.unlink()
    for folder in backup.glob("jobs/*/"):
        if folder.name in job_ids:
            shutil.copytree(folder, store.storage.job(folder.name).path, dirs_exist_ok=True)
    flush_tree(store.storage.jobs)


def _restore_inbox(backup: Path, store: JobStore, scratch: Path, reason: str) -> int:
    folders = list(backup.glob("inbox/*/*/"))
    for folder in folders:
        copy = OpenSeries(shutil.copytree(folder, scratch / folder.name))
        replace_text(copy.hold_file, reason)
        flush_tree(copy.path)
        place = store.storage.root / folder.relative_to(backup)
        place.parent.mkdir(parents=True, exist_ok=True)
        copy.path.rename(place)
    return len(folders)


def _hold_and_suspend(store: JobStore, session: Session, reason: str, restored: Restored) -> None:
    downloads = session.execute(select(AuditEntry.job_id, AuditEntry.detail).where(AuditEntry.action == "download"))
    downloaded = {job_id for job_id, detail in downloads if "ct_sha256" in detail}
    for job in session.scalars(select(Job).where(Job.erased_at.is_(None)).order_by(Job.number)).all():
        if not store.storage.job(job.id).path.exists():
            mark_erased(session, job, OPERATOR)
            restored.missing.append(job.id)
            continue
        restored.jobs += 1
        sent = job.cleared and (job.delivered_at or (job.delivery_due_at is None and job.id in downloaded))
        if not (sent or job.withdrawn or (job.finished and not job.verdict)):
            hold(session, job, OPERATOR, reason)
            restored.held.append(job.id)
    for key in session.scalars(select(ApiKey).where(ApiKey.revoked_at.is_(None)).order_by(ApiKey.name)):
        key.suspended_at = time.time()
        restored.suspended_keys.append(key.name)
    detail = {"backup_of": utc_text(restored.made_at), "jobs": restored.jobs, "held": len(restored.held)}
    session.add(AuditEntry(actor=OPERATOR, action="restore", detail=detail | {"suspended": restored.suspended_keys}))
