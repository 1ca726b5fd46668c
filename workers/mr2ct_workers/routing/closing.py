"""A series that has gone quiet becomes a job. Late instances make a new job of the whole, which supersedes the first.

The series leaves the inbox last, and nothing of it is sent while it is there. So each step may be repeated.
"""

import logging
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from mr2ct.core.errors import InputError
from mr2ct_workers.jobs.submission import JobRequest, enqueue, new_job, staging
from mr2ct_workers.routing.inbox import UID_DIGITS, OpenSeries, Origin
from mr2ct_workers.routing.routes import Route
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.leases import end
from mr2ct_workers.store.storage import remove_tree
from mr2ct_workers.store.tables import AuditEntry, Job, State, Work

log = logging.getLogger(__name__)

_BROKEN = "The transfer broke off or an instance was refused, so slices may be missing. Send the series again."


@dataclass(frozen=True)
class _Choice:
    part_id: str | None = None
    study_uid: str | None = None
    refusal: str | None = None


def close_if_quiet(store: JobStore, series: OpenSeries, default_quiet_s: float, listening_since: float) -> None:
    """Time in which this gateway was down is not quiet: a sender may be waiting for it."""

    def is_quiet() -> bool:
        try:
            quiet_s = _origin(series).route.quiet_s or default_quiet_s
            return time.time() - max(series.origin_file.stat().st_mtime, listening_since) >= quiet_s
        except FileNotFoundError:
            return True

    if is_quiet():
        with series.held():
            if is_quiet():
                _close(store, series)


def close_now(store: JobStore, series: OpenSeries) -> Job | None:
    with series.held():
        return _close(store, series)


def _close(store: JobStore, series: OpenSeries) -> Job | None:
    job = _job_for(store, series) if series.origin_file.exists() and series.instances() else None
    if job:
        _supersede_earlier(store, job)
    series.origin_file.unlink(missing_ok=True)
    remove_tree(series.path)
    return job


def _job_for(store: JobStore, series: OpenSeries) -> Job | None:
    origin = _origin(series)
    with store.database.read() as session:
        latest = session.scalar(select(Job).where(Job.source_key == series.key).order_by(Job.number.desc()).limit(1))
    earlier = latest if latest and latest.erased_at is None else None
    with staging(store) as upload:
        kept = store.storage.job(earlier.id).input.glob("*.dcm") if earlier else []
        for name, path in {path.name: path for path in (*kept, *series.instances())}.items():
            shutil.copyfile(path, upload.input / name)
        choice = _choose(store, upload.input, origin.route, series.broken_mark.exists())
        if choice is None and earlier is None:
            store.audit(origin.submitted_by, "pass-over", None, route=origin.route.ae_title or origin.route.model)
            log.info("a series that the route does not take was passed over", extra={"actor": origin.submitted_by})
            return None
        choice = choice or _Choice(refusal="The series was sent again, and is no longer one that the route takes.")
        request = JobRequest(origin.route.model, origin.submitted_by, choice.part_id)
        job = new_job(upload, request)
        live = earlier and not earlier.superseded_by and (earlier.verdict or not earlier.finished)
        if earlier and live and earlier.request_sha256 == job.request_sha256:
            store.audit(origin.submitted_by, "repeat", earlier.id)
            return earlier
        job.source_key, job.route, job.study_uid = series.key, origin.route.ae_title, choice.study_uid
        job.delivery_due_at = 0 if origin.route.send_to else None
        if choice.refusal:
            end(job, State.REJECTED, choice.refusal.replace("\0", ""))
            job.work = Work.DONE
        return enqueue(store, request, job, [(job, upload)])


def _choose(store: JobStore, folder: Path, route: Route, broken: bool) -> _Choice | None:
    from mr2ct.io.dicom.read.transfer import identify, stated_counts
    from mr2ct.io.series import inspect

    files = list(folder.iterdir())
    try:
        parts = inspect(folder, store.settings)
    except InputError as error:
        return _Choice(refusal=str(error)) if identify(files[0]).is_mr else None
    taken = [part for part in parts if route.takes(part)]
    if not taken:
        return None
    part, counts = taken[0], []
    study_uid = "".join(filter(str.isprintable, identify(files[0]).study_uid[:64])) or None
    if len(taken) > 1:
        listing = "; ".join(map(str, taken[:20]))
        return _Choice(
            study_uid=study_uid,
            refusal=f"The series holds several volumes. Let a route's image_type or echo_ms choose one of: {listing}",
        )
    if route.check_count:
        with suppress(Exception):  # a damaged header is for the worker to refuse
            counts = stated_counts(part, parts, len(files))
    for received, stated in counts:
        if received < stated:
            refusal = f"The series is incomplete: {received} of its {stated} images arrived. Send the rest, or all."
            return _Choice(part.id, study_uid, refusal)
    return _Choice(part.id, study_uid, _BROKEN if broken and not counts else None)


def _supersede_earlier(store: JobStore, job: Job) -> None:
    """Also those under another patient ID: the same UIDs again mean that the ID was wrong."""
    uids = str(job.source_key)[:UID_DIGITS]
    same_uids = Job.source_key.between(uids.ljust(32, "0"), uids.ljust(32, "f"))
    earlier = select(Job).where(same_uids, Job.number < job.number, Job.superseded_by.is_(None))
    with store.database.write() as session:
        for old in session.scalars(earlier.with_for_update()).all():
            old.superseded_by = job.id
            if not old.finished:
                end(old, State.CANCELLED, "The series arrived again, so a later job has taken its place.")
                old.work = Work.DONE
            detail = {"by": job.id, "delivered_to": old.delivered_to}
            session.add(AuditEntry(actor=job.submitted_by, action="supersede", job_id=old.id, detail=detail))


def _origin(series: OpenSeries) -> Origin:
    return Origin.model_validate_json(series.origin_file.read_bytes())
