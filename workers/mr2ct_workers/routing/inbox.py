"""Where instances wait until their series has gone quiet, since neither C-STORE nor STOW-RS marks a series' end.

inbox/<digit>/lock               held while a series below it is changed or closed, by any gateway
inbox/<digit>/<key>/origin.json  the route as it stood, and who sent; its age is the series' time of quiet
inbox/<digit>/<key>/*.dcm        the instances as received, named by a hash of their UID
inbox/<digit>/<key>/broken*      one for each transfer that has not ended in good order
inbox/<digit>/<key>/done-*       one for each that has, with the names of the instances that it brought
inbox/<digit>/<key>/hold         why the series' job must wait for a person, if it must
inbox/<digit>/<key>/waiting      there while it is quiet, but lacks one of its model's channels

For a model with channels, all series of a study count as one series here.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from mr2ct.core.atomic_files import flush, replace_text
from mr2ct.core.errors import LimitError
from mr2ct_workers.jobs.catalogue import channels_of
from mr2ct_workers.routing.routes import Route
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.storage import UID_DIGITS, locked
from mr2ct_workers.store.tables import new_id

if TYPE_CHECKING:
    from mr2ct.io.dicom.read.transfer import Identity


class Origin(BaseModel):
    """The door that a series came by, and who sent it."""

    route: Route
    submitted_by: str


@dataclass(frozen=True)
class OpenSeries:
    """The folder of a series that is still arriving."""

    path: Path

    @property
    def key(self) -> str:
        """A hash of the door and the UIDs, then one of the patient."""
        return self.path.name

    @property
    def origin_file(self) -> Path:
        """The file of its `Origin`."""
        return self.path / "origin.json"

    @property
    def hold_file(self) -> Path:
        """The file with the reason to hold its job."""
        return self.path / "hold"

    @property
    def waiting_mark(self) -> Path:
        """The file that says that it waits for a channel."""
        return self.path / "waiting"

    def origin(self) -> Origin:
        """The door and the sender of its first instance."""
        return Origin.model_validate_json(self.origin_file.read_bytes())

    def instances(self) -> list[Path]:
        """The instances received so far."""
        return list(self.path.glob("*.dcm"))

    def last_arrival_ns(self) -> int:
        """When its latest instance came."""
        return max((path.stat().st_mtime_ns for path in self.instances()), default=0)

    def broke_off(self) -> bool:
        """Whether any of its transfers did not end in good order."""
        return any(self.path.glob("broken*"))

    def sent_since_break(self) -> set[str]:
        """The names of the instances that came in good order after the last transfer that broke off."""
        last_break = max((mark.stat().st_mtime_ns for mark in self.path.glob("broken*")), default=0)
        lists = [path for path in self.path.glob("done-*") if path.stat().st_mtime_ns > last_break]
        return {name for path in lists for name in path.read_text().split()}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps others from changing or closing it, and any series with the same UIDs."""
        with locked(self.path.parent):
            yield


def open_series(store: JobStore) -> list[OpenSeries]:
    """Every series in the inbox."""
    return [OpenSeries(path) for path in store.storage.inbox.glob("*/*/")]


@dataclass
class _Tally:
    """The size of a whole series, and what one transfer has brought of it."""

    files: int
    size_bytes: int
    brought: set[str] = field(default_factory=set)
    added_at: float = field(default_factory=time.monotonic)


class Transfer:
    """The instances of one association or one STOW request."""

    def __init__(self, store: JobStore, origin: Origin, max_series_bytes: int) -> None:
        self._store = store
        self._origin = origin
        self._max_series_bytes = max_series_bytes
        self._by_study = bool(channels_of(origin.route.model))
        self._id = new_id()
        self._tallies: dict[OpenSeries, _Tally] = {}
        self.lost_an_instance = False

    def series_of(self, identity: "Identity") -> OpenSeries:
        """Where an instance belongs. A route's callers share its series; without a route, each key has its own."""
        route = self._origin.route
        door = route.ae_title or [route.model, self._origin.submitted_by]
        uids = _digest(door, identity.study_uid, None if self._by_study else identity.series_uid)[:UID_DIGITS]
        patient = _digest(uids, identity.patient_id, identity.patient_name)[UID_DIGITS:]
        return OpenSeries(self._store.storage.inbox / uids[0] / (uids + patient))

    def add(self, series: OpenSeries, instances: Sequence[tuple[Path, "Identity"]]) -> None:
        """Moves the files in. Once this returns, they outlast a crash. A repeated instance replaces the earlier."""
        for path, _ in instances:
            flush(path)
        series.path.parent.mkdir(parents=True, exist_ok=True)
        with series.locked():
            if not series.origin_file.exists():
                self._begin(series)
            self._broken_mark(series).touch()
            series.waiting_mark.unlink(missing_ok=True)
            for path, identity in instances:
                place = series.path / f"{_digest(identity.sop_instance_uid)}.dcm"
                self._count(series, path, place)
                path.replace(place)
            os.utime(series.origin_file)
            flush(series.path)

    def mark_broken(self, series: OpenSeries) -> None:
        """Notes that more of an open series was on its way, and never came."""
        with suppress(FileNotFoundError), series.locked():
            self._broken_mark(series).touch()

    def keep_open(self, longest_s: float) -> None:
        """Keeps its series from counting as quiet, but ends one to which it has added nothing for `longest_s`."""
        for series, tally in list(self._tallies.items()):
            if time.monotonic() - tally.added_at > longest_s:
                self._finish(series)
            else:
                with suppress(FileNotFoundError):
                    os.utime(series.origin_file)

    def finish(self) -> None:
        """Records that the sender is done."""
        for series in list(self._tallies):
            self._finish(series)

    def _broken_mark(self, series: OpenSeries) -> Path:
        return series.path / f"broken-{self._id}"

    def _finish(self, series: OpenSeries) -> None:
        with series.locked():
            tally = self._tallies.pop(series, None)
            if tally and not self.lost_an_instance and series.path.exists():
                (series.path / f"done-{new_id()}").write_text("\n".join(tally.brought))
                self._broken_mark(series).unlink(missing_ok=True)

    def _begin(self, series: OpenSeries) -> None:
        series.path.mkdir(exist_ok=True)
        replace_text(series.origin_file, self._origin.model_dump_json())
        for folder in series.path.parents[:3]:
            flush(folder)

    def _count(self, series: OpenSeries, path: Path, place: Path) -> None:
        if series not in self._tallies:
            sizes = [instance.stat().st_size for instance in series.instances()]
            self._tallies[series] = _Tally(len(sizes), sum(sizes))
        tally = self._tallies[series]
        files = tally.files + 1
        size_bytes = tally.size_bytes + path.stat().st_size
        if place.exists():
            files -= 1
            size_bytes -= place.stat().st_size
        if files > self._store.settings.max_files:
            raise LimitError(f"The series is past the limit of {self._store.settings.max_files:,} files.")
        if size_bytes > self._max_series_bytes:
            raise LimitError(f"The series is past the limit of {self._max_series_bytes:,} bytes.")
        tally.files = files
        tally.size_bytes = size_bytes
        tally.brought.add(place.name)
        tally.added_at = time.monotonic()


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]
