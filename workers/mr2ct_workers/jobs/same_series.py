"""What a new job means for earlier jobs with the same series UID, and they for it.

| The earlier job            | By the same DICOM door | By another door   |
| is of the same patient     | It is superseded       | Nothing           |
| has the same images        | It is superseded       | It is held        |
| has other images           | Both are held          | Both are held     |

Two plain uploads never affect each other: each caller holds the ID of its own job. WADO-RS, which is asked by UID,
refuses a study that has several patients.
"""

from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

from mr2ct_workers.jobs.decisions import hold, supersede
from mr2ct_workers.jobs.fingerprints import pixel_hashes
from mr2ct_workers.jobs.labels import JobLabel, read_label
from mr2ct_workers.store.job_store import JobStore, find_job
from mr2ct_workers.store.storage import UID_DIGITS, JobFolder
from mr2ct_workers.store.tables import Job, State

_OTHER_PATIENT = "Job {} has the same UIDs, but another patient and other images. Check whose scan each one is."
_OTHER_ID = "The same images have since arrived under another patient ID, as job {}. Check which ID is right."
_FEWER_IMAGES = "Only some of the images of job {} came again under this patient. Send the whole series."


@dataclass
class Consequences:
    """The earlier jobs to supersede, and the jobs to hold, each with the reason."""

    job: Job
    superseded: list[str] = field(default_factory=list)
    held: dict[str, str] = field(default_factory=dict)

    def apply(self, session: Session) -> None:
        """Carries them out, in the transaction that adds the new job."""
        for job_id in self.superseded:
            supersede(session, find_job(session, job_id, lock=True), self.job)
        for job_id, reason in self.held.items():
            hold(session, find_job(session, job_id, lock=True), self.job.submitted_by, reason)


def consequences_of(store: JobStore, job: Job, folder: JobFolder) -> Consequences:
    """Compares a job that is not stored yet with the earlier ones of its series."""
    found = Consequences(job)
    for old in _earlier_jobs(store, job):
        old_folder = store.storage.job(old.id)
        same_door = _door_and_uids(old) == _door_and_uids(job)
        if same_patient(read_label(old_folder), read_label(folder), by_name_too=same_door):
            if same_door:
                found.superseded.append(old.id)
            continue
        old_images = pixel_hashes(old_folder.input, store.settings)
        new_images = pixel_hashes(folder.input, store.settings)
        if not (old_images and new_images and (old_images <= new_images or new_images <= old_images)):
            found.held[old.id] = _OTHER_PATIENT.format(job.id)
            found.held[job.id] = _OTHER_PATIENT.format(old.id)
        elif same_door:
            found.superseded.append(old.id)
            if new_images < old_images:
                found.held[job.id] = _FEWER_IMAGES.format(old.id)
        else:
            found.held[old.id] = _OTHER_ID.format(job.id)
    return found


def same_patient(one: JobLabel | None, other: JobLabel | None, *, by_name_too: bool) -> bool:
    """Whether two labels agree. Names are compared only within one door, as other systems may spell them anew."""
    return bool(one and other and one.id == other.id and (one.name == other.name or not by_name_too))


def from_same_door(source_key: str) -> ColumnElement[bool]:
    """Selects the jobs with this series' UIDs that came by the same DICOM door, whoever their patient is."""
    uids = source_key[:UID_DIGITS]
    return Job.source_key.between(uids.ljust(32, "0"), uids.ljust(32, "f")) & (Job.state != State.SKIPPED)


def _door_and_uids(job: Job) -> str:
    return (job.source_key or "")[:UID_DIGITS]


def _earlier_jobs(store: JobStore, job: Job) -> list[Job]:
    related = [from_same_door(job.source_key)] if job.source_key else []
    if job.mr_series_uid:
        related.append((Job.mr_series_uid == job.mr_series_uid) & (Job.state != State.SKIPPED))
    if not related:
        return []
    query = select(Job).where(or_(*related), Job.erased_at.is_(None), Job.superseded_by.is_(None))
    with store.database.read() as session:
        return list(session.scalars(query if job.source_key else query.where(Job.source_key.is_not(None))))
