"""Finds jobs by patient. Names and IDs are in no database, so each gateway indexes the jobs' labels in memory.

Reading every label would slow each start, so the index is also kept in files. They are only a cache: a missing one is
made again from the labels, and erasing a job removes the file that names its patient.

patients/<n>.json   the searchable text of the jobs numbered from 1000 n on
patients/read-at    the database's time up to which those files hold every change
"""

import json
import logging
import re
import threading
import unicodedata
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from sqlalchemy import ColumnElement, func, select

from mr2ct.core.atomic_files import replace_text
from mr2ct_workers.jobs.labels import label_from_all_headers, read_label, write_label
from mr2ct_workers.store.job_store import JobStore, find_job
from mr2ct_workers.store.storage import locked
from mr2ct_workers.store.tables import Job

log = logging.getLogger(__name__)

_JOBS_PER_FILE = 1000
_READ_AT_FILE = "read-at"
_LONGEST_COMMIT_S = 30  # a change is stamped when it is made, and seen only once it is committed
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})  # noqa: RUF001
_ACCENTS_AND_APOSTROPHES = re.compile(r"[\u0300-\u036f'’`]")
_SEPARATORS = re.compile(r"[\s^=,;]+")


class PatientIndex:
    """The searchable text of each job, by the job's number."""

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._folder = store.storage.patients
        self._lock = threading.Lock()
        self._blocks: defaultdict[int, dict[int, str]] = defaultdict(dict)  # one for each file
        self._unsaved: set[int] = set()
        self._changed_at: dict[int, float] = {}
        self._highest_number = 0
        self._read_at: float | None = None

    def matching(self, words: list[str]) -> list[int]:
        """The numbers of the jobs whose patient's ID and name hold all of these `search_words`."""
        self.update()
        longest, *others = sorted(set(words), key=len, reverse=True)
        with self._lock:
            found = {
                number: text for block in self._blocks.values() for number, text in block.items() if longest in text
            }
        for word in others:
            found = {number: text for number, text in found.items() if word in text}
        return list(found)

    def update(self) -> None:
        """Reads the labels of the jobs that have changed. The folder's lock keeps an erased name from coming back."""
        with self._lock, locked(self._folder):
            with self._store.database.read() as session:
                now, highest_number = session.execute(select(self._store.database.now, func.max(Job.number))).one()
            if self._read_at is None:
                self._read_at = self._load(now, highest_number or 0)
            self._read_labels(Job.changed_at > self._read_at - _LONGEST_COMMIT_S)
            self._read_labels(Job.number > self._highest_number)
            self._read_at = now
            try:
                self._save()
            except OSError:  # as on a full disk; the next update tries again
                log.debug("the patient index could not be saved")

    def _load(self, now: float, highest_number: int) -> float:
        """Loads the files, makes up for those that are missing, and returns the time up to which all is known."""
        read_at = None
        with suppress(FileNotFoundError, ValueError):
            read_at = float((self._folder / _READ_AT_FILE).read_text())
        for block in range(highest_number // _JOBS_PER_FILE + 1):
            if read_at and (texts := _read_block(self._folder, block)) is not None:
                self._blocks[block] = texts
                self._highest_number = max([self._highest_number, *texts])
            else:
                self._read_labels(Job.number.between(block * _JOBS_PER_FILE, (block + 1) * _JOBS_PER_FILE - 1))
        return read_at or now

    def _read_labels(self, which: ColumnElement[bool]) -> None:
        with self._store.database.read() as session:
            rows = session.execute(select(Job.number, Job.id, Job.changed_at, Job.erased_at).where(which)).all()
        for number, job_id, changed_at, erased_at in rows:
            if self._changed_at.get(number) == changed_at:
                continue
            self._changed_at[number] = changed_at
            self._highest_number = max(self._highest_number, number)
            label = None if erased_at else read_label(self._store.storage.job(job_id))
            text = " ".join(search_words(f"{label.id or ''} {label.name or ''}")) if label else ""
            block = number // _JOBS_PER_FILE
            if erased_at or self._blocks[block].get(number) != text:
                self._blocks[block][number] = text
                self._unsaved.add(block)

    def _save(self) -> None:
        if self._unsaved:
            for block in self._unsaved:
                replace_text(_block_file(self._folder, block), json.dumps(self._blocks[block]))
            replace_text(self._folder / _READ_AT_FILE, str(self._read_at))
            self._unsaved.clear()


def forget_patient(store: JobStore, job: Job) -> None:
    """Removes the file that names an erased job's patient, and any draft that a crash has left."""
    folder = store.storage.patients
    with locked(folder):
        for path in (_block_file(folder, job.number // _JOBS_PER_FILE), *folder.glob(".partial-*")):
            path.unlink(missing_ok=True)


def label_unlabelled_jobs(store: JobStore) -> None:
    """Labels the jobs without a result, which release 0.1.0 left without a label."""
    unconverted = select(Job.id, Job.model, Job.series).where(Job.verdict.is_(None), Job.erased_at.is_(None))
    with store.database.read() as session:
        jobs = session.execute(unconverted).all()
    for job_id, model, series in jobs:
        folder = store.storage.job(job_id)
        if folder.input.exists() and not read_label(folder):
            label = label_from_all_headers(folder, model, series, store.settings)
            with suppress(FileNotFoundError), store.database.write() as session:
                job = find_job(session, job_id, lock=True)
                if not read_label(folder):
                    write_label(folder, label)
                    job.mr_series_uid = label.series_uid
                    job.changed_at = store.database.now


def search_words(text: str) -> list[str]:
    """The words without case, accents and DICOM's name separators, so that "zwolfer, q" finds "Zwölfer^Quirin"."""
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)
    return _SEPARATORS.sub(" ", _ACCENTS_AND_APOSTROPHES.sub("", letters)).split()


def _block_file(folder: Path, block: int) -> Path:
    return folder / f"{block}.json"


def _read_block(folder: Path, block: int) -> dict[int, str] | None:
    with suppress(FileNotFoundError, ValueError):
        return {int(number): text for number, text in json.loads(_block_file(folder, block).read_bytes()).items()}
    return None
