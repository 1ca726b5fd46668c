"""A series that has gone quiet becomes a job. Late instances make a new job of the whole, which supersedes the first.

For a model with channels, the series of a study are closed together, once each channel is there or has had its time.
The series leaves the inbox last, and nothing of it is sent while it is there. So each step may be repeated.
"""

import shutil
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import select

from mr2ct_workers.jobs.catalogue import channels_of
from mr2ct_workers.jobs.labels import label_from_sample, read_label
from mr2ct_workers.jobs.same_series import from_same_door, same_patient
from mr2ct_workers.jobs.submission import JobRequest, enqueue, new_job, staging
from mr2ct_workers.routing.inbox import OpenSeries, Origin
from mr2ct_workers.routing.selection import Selection, select_volumes
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.storage import JobFolder, remove_tree
from mr2ct_workers.store.tables import Job, State

_BROKEN = "The transfer broke off or an instance was refused, so slices may be missing. Send the series again."
_DOUBTFUL = "A transfer of this series broke off, and only part of it was sent again, so slices may be missing."
_REJECTED_BEFORE = "A person rejected an earlier CT of this series."
_QUIET_PERIODS_FOR_A_CHANNEL = 30


class _ChannelAwaitedError(Exception):
    """The series stays in the inbox, since a channel may yet arrive."""


def close_if_quiet(store: JobStore, series: OpenSeries, default_quiet_s: float, listening_since: float) -> None:
    """Closes a series after its quiet period. Time in which this gateway was down does not count as quiet."""

    def is_quiet() -> bool:
        try:
            route = series.origin().route
            quiet_s = route.quiet_s or default_quiet_s
            if series.waiting_mark.exists():
                quiet_s = route.channel_wait_s or _QUIET_PERIODS_FOR_A_CHANNEL * quiet_s
            return time.time() - max(series.origin_file.stat().st_mtime, listening_since) >= quiet_s
        except FileNotFoundError:
            return True

    if is_quiet():
        with series.locked():
            if is_quiet():
                _close_in_order(store, series)


def close_now(store: JobStore, series: OpenSeries) -> Job | None:
    """Closes a series at once. Returns its job, unless it waits for a channel or another gateway has closed it."""
    with series.locked():
        return _close_in_order(store, series)


def _close_in_order(store: JobStore, series: OpenSeries) -> Job | None:
    """Closes first what came earlier with the same UIDs under another patient, so that a correction comes last."""
    for other in sorted(map(OpenSeries, store.storage.arriving(series.key)), key=OpenSeries.last_arrival_ns):
        try:
            job = _job_for(store, other, may_wait=other == series and not other.waiting_mark.exists())
        except _ChannelAwaitedError:
            other.waiting_mark.touch()
            return None
        other.origin_file.unlink(missing_ok=True)
        remove_tree(other.path)
        if other == series:
            return job
    return None


def _job_for(store: JobStore, series: OpenSeries, may_wait: bool) -> Job | None:
    if not series.origin_file.exists():
        return None
    origin = series.origin()
    if channels_of(origin.route.model):
        _pass_over_other_series(store, series, origin)
    if not series.instances():
        return None
    with staging(store) as upload:
        _copy_new(series.instances(), upload)
        latest = _latest_job(store, series, upload)
        earlier = latest if latest and not latest.erased_at else None
        if earlier:
            _copy_new(store.storage.job(earlier.id).input.glob("*.dcm"), upload)

        selection = select_volumes(upload, origin.route, store.settings)
        if selection.lacks_channel and may_wait:
            raise _ChannelAwaitedError
        request = JobRequest(origin.route.model, origin.submitted_by, selection.series)
        job = new_job(store, upload, request, selection.label)
        job.source_key = series.key
        job.route = origin.route.ae_title
        job.study_uid = selection.study_uid
        job.transfer_broken = not selection.counted and _may_lack_slices(series, earlier, upload)
        if earlier and _repeats(earlier, job):
            store.audit(origin.submitted_by, "repeat", earlier.id)
            return earlier

        if selection.passed_over and not earlier:
            job.end(State.SKIPPED, selection.passed_over)
        elif refusal := _refusal(series, selection, job):
            job.end(State.REJECTED, refusal)
        if job.state != State.SKIPPED:
            job.delivery_due_at = 0 if origin.route.send_to else None
            job.hold = _hold(series, latest, job)
        return enqueue(store, request, job, [(job, upload)])


def _pass_over_other_series(store: JobStore, study: OpenSeries, origin: Origin) -> None:
    """Records each series of a study that is no channel, and takes it out, so that it has no bearing on the CT."""
    from mr2ct.io.dicom.read.transfer import identify

    by_series = defaultdict(list)
    for path in study.instances():
        by_series[identify(path).series_uid].append(path)
    request = JobRequest(origin.route.model, origin.submitted_by)
    for paths in by_series.values():
        with staging(store) as upload:
            _copy_new(paths, upload)
            selection = select_volumes(upload, origin.route, store.settings)
            if selection.passed_over:
                job = new_job(store, upload, request, selection.label)
                job.route = origin.route.ae_title
                job.study_uid = selection.study_uid
                job.end(State.SKIPPED, selection.passed_over)
                enqueue(store, request, job, [(job, upload)])
                for path in paths:
                    path.unlink()


def _copy_new(instances: Iterable[Path], upload: JobFolder) -> None:
    for path in instances:
        if not (upload.input / path.name).exists():
            shutil.copyfile(path, upload.input / path.name)


def _latest_job(store: JobStore, series: OpenSeries, arrived: JobFolder) -> Job | None:
    """The latest job of this series and patient."""
    query = select(Job).where(from_same_door(series.key)).order_by(Job.number.desc())
    with store.database.read() as session:
        jobs = session.scalars(query).all()
    label = label_from_sample(arrived, store.settings) if jobs else None
    for job in jobs:
        if job.source_key == series.key or same_patient(read_label(store.storage.job(job.id)), label, by_name_too=True):
            return job
    return None


def _may_lack_slices(series: OpenSeries, earlier: Job | None, whole: JobFolder) -> bool:
    """After a transfer has broken off, only a new transfer of every instance shows that the sender had no more."""
    if not (series.broke_off() or (earlier and earlier.transfer_broken)):
        return False
    return not series.sent_since_break() >= {path.name for path in whole.input.iterdir()}


def _repeats(earlier: Job, job: Job) -> bool:
    """Whether the new job would add nothing to one that is under way or has a CT."""
    alive = not earlier.superseded_by and (earlier.verdict or not earlier.finished)
    same_request = earlier.model == job.model and job.series in (None, earlier.series)
    lifts_doubt = earlier.hold and earlier.transfer_broken and not job.transfer_broken
    return bool(alive and same_request and earlier.input_sha256 == job.input_sha256 and not lifts_doubt)


def _refusal(series: OpenSeries, selection: Selection, job: Job) -> str | None:
    if selection.passed_over:
        return f"The series was sent again, and is no longer one that the route takes. {selection.passed_over}"
    if selection.refusal:
        return selection.refusal
    return _BROKEN if job.transfer_broken and not series.sent_since_break() else None


def _hold(series: OpenSeries, latest: Job | None, job: Job) -> str | None:
    """Why the CT must wait for a person. Sending it again does not undo a rejection or a hold of the same series."""
    reasons = [series.hold_file.read_text("utf-8")] if series.hold_file.exists() else []
    if latest and latest.hold and not latest.erased_at:
        reasons.append(latest.hold.replace(_DOUBTFUL, "").strip())
    if latest and latest.rejected_by:
        reasons.append(_REJECTED_BEFORE)
    if job.transfer_broken:
        reasons.append(_DOUBTFUL)
    return " ".join(dict.fromkeys(filter(None, reasons))) or None
