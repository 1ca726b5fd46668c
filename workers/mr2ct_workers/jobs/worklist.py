"""Finds jobs: by what they need, by their UIDs, and by patient."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, func, select

from mr2ct_workers.jobs.patient_index import PatientIndex, search_words
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import Attention, Job, State

_FEW_MATCHES = 1000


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
    """Answers searches."""

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self.patients = PatientIndex(store)

    def find(self, wanted: JobFilter, limit: int, before: int | None) -> Sequence[Job]:
        """The newest jobs that match, among those whose number is below `before`."""
        words = search_words(wanted.patient or "")
        conditions = _conditions(wanted)
        if not (words or wanted.attention or wanted.state or wanted.include_skipped):
            conditions.append(Job.state != State.SKIPPED)
        if words:
            conditions = [Job.number.in_(self._numbers_by_patient(words, conditions, limit, before))]
        elif before is not None:
            conditions.append(Job.number < before)
        with self._store.database.read() as session:
            return session.scalars(select(Job).where(*conditions).order_by(Job.number.desc()).limit(limit)).all()

    def _numbers_by_patient(
        self, words: list[str], conditions: list[ColumnElement[bool]], limit: int, before: int | None
    ) -> list[int]:
        matches = sorted((one for one in self.patients.matching(words) if before is None or one < before), reverse=True)
        if not (matches and conditions):
            return matches[:limit]
        among = Job.number.in_(matches) if len(matches) <= _FEW_MATCHES else Job.number.between(matches[-1], matches[0])
        query = select(Job.number).where(among, *conditions).order_by(Job.number.desc())
        with self._store.database.engine.connect() as connection, connection.execute(query) as rows:
            return list(itertools.islice(filter(set(matches).__contains__, rows.scalars()), limit))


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
