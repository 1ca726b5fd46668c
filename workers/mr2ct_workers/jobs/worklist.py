"""Finds jobs: by what they need, by their UIDs, and by patient."""

import itertools
import re
import threading
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, func, select

from mr2ct_workers.jobs.labels import label_from_all_headers, read_label, write_label
from mr2ct_workers.store.job_store import JobStore, find_job
from mr2ct_workers.store.tables import Attention, Job, State

# A change is stamped when it is made, and seen only once it is committed.
_LONGEST_COMMIT_S = 30
_FEW_MATCHES = 1000
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})  # noqa: RUF001
_ACCENTS_AND_APOSTROPHES = re.compile(r"[\u0300-\u036f'’`]")
_SEPARATORS = re.compile(r"[\s^=,;]+")


@dataclass(frozen=True)
class JobFilter:
    """What to look for. A field that is None takes every job."""

    patient: str | None = None
    attention: Attention | Literal["any"] | None = None
    state: State | None = None
    series_uid: str | None = None
    study_uid: str | None = None
    batch_id: str | None = None
    include_skipped: bool = False


class Worklist:
    """Answers searches. Patients' names and IDs are in no database, so it keeps an index of the labels in memory."""

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._texts: dict[int, str] = {}
        self._changed_at: dict[int, float] = {}
        self._read_at: float | None = None

    def find(self, wanted: JobFilter, limit: int, before: int | None) -> Sequence[Job]:
        """The newest jobs that match, among those whose number is below `before`."""
        words = _folded(wanted.patient or "").split()
        conditions = _conditions(wanted)
        if not (words or wanted.attention or wanted.state or wanted.include_skipped):
            conditions.append(Job.state != State.SKIPPED)
        if words:
            conditions = [Job.number.in_(self._numbers_by_patient(words, conditions, limit, before))]
        elif before is not None:
            conditions.append(Job.number < before)
        with self._store.database.read() as session:
            return session.scalars(select(Job).where(*conditions).order_by(Job.number.desc()).limit(limit)).all()

    def prepare(self) -> None:
        """Reads all labels, and labels the jobs that release 0.1.0 left without one. It is run once, at the start."""
        self._matching([])
        unconverted = select(Job.id, Job.series).where(Job.verdict.is_(None), Job.erased_at.is_(None))
        with self._store.database.read() as session:
            jobs = session.execute(unconverted).all()
        for job_id, series in jobs:
            folder = self._store.storage.job(job_id)
            if folder.input.exists() and not read_label(folder):
                label = label_from_all_headers(folder, series, self._store.settings)
                with suppress(FileNotFoundError), self._store.database.write() as session:
                    job = find_job(session, job_id, lock=True)
                    if not read_label(folder):
                        write_label(folder, label)
                        job.mr_series_uid = label.series_uid
                        job.changed_at = self._store.database.now

    def _numbers_by_patient(
        self, words: list[str], conditions: list[ColumnElement[bool]], limit: int, before: int | None
    ) -> list[int]:
        matches = sorted((one for one in self._matching(words) if before is None or one < before), reverse=True)
        if not (matches and conditions):
            return matches[:limit]
        among = Job.number.in_(matches) if len(matches) <= _FEW_MATCHES else Job.number.between(matches[-1], matches[0])
        query = select(Job.number).where(among, *conditions).order_by(Job.number.desc())
        with self._store.database.engine.connect() as connection, connection.execute(query) as rows:
            return list(itertools.islice(filter(set(matches).__contains__, rows.scalars()), limit))

    def _matching(self, words: list[str]) -> list[int]:
        with self._lock:
            self._read_changed_labels()
            texts = self._texts
            for word in sorted(set(words), key=len, reverse=True):
                texts = {number: text for number, text in texts.items() if word in text}
            return list(texts)

    def _read_changed_labels(self) -> None:
        query = select(Job.number, Job.id, Job.changed_at, Job.erased_at)
        if self._read_at is None:
            query = query.where(Job.changed_at >= 0, Job.erased_at.is_(None))  # from the index alone
        else:
            query = query.where(Job.changed_at > self._read_at - _LONGEST_COMMIT_S)
        with self._store.database.read() as session:
            now = session.scalar(select(self._store.database.now))
            rows = session.execute(query).all()
        for number, job_id, changed_at, erased_at in rows:
            if self._changed_at.get(number) != changed_at:
                label = None if erased_at else read_label(self._store.storage.job(job_id))
                self._texts[number] = _folded(f"{label.id or ''} {label.name or ''}") if label else ""
                self._changed_at[number] = changed_at
        self._read_at = now


def attention_counts(store: JobStore) -> dict[Attention, int]:
    """How many jobs need a person, for each reason."""
    query = select(Job.attention, func.count()).where(Job.attention.in_(list(Attention))).group_by(Job.attention)
    with store.database.read() as session:
        counts = dict(session.execute(query).all())
    return {attention: counts.get(attention, 0) for attention in Attention}


def _conditions(wanted: JobFilter) -> list[ColumnElement[bool]]:
    names = ("state", "series_uid", "study_uid", "batch_id")
    conditions = [getattr(Job, name) == value for name in names if (value := getattr(wanted, name)) is not None]
    if wanted.attention:
        conditions.append(
            Job.attention.is_not(None) if wanted.attention == "any" else Job.attention == wanted.attention
        )
    return conditions


def _folded(text: str) -> str:
    """The text without case, accents and DICOM's name separators, so that "zwolfer, q" finds "Zwölfer^Quirin"."""
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)
    return _SEPARATORS.sub(" ", _ACCENTS_AND_APOSTROPHES.sub("", letters))
