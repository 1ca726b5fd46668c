"""Where instances wait until their series has gone quiet, since neither C-STORE nor STOW-RS marks a series' end.

inbox/<digit>/lock               held while a series below it is changed or closed, by any gateway
inbox/<digit>/<key>/origin.json  the route as it stood, and who sent; its age is the series' time of quiet
inbox/<digit>/<key>/*.dcm        the instances as received, named by a hash of their UID
inbox/<digit>/<key>/broken       present unless the latest transfer ended in good order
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

from mr2ct.core.errors import LimitError
from mr2ct_workers.routing.routes import Route
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.storage import flush, locked

if TYPE_CHECKING:
    from mr2ct.io.dicom.read.transfer import Identity

# A series' key starts with this many digits that stay the same when its patient ID is corrected.
UID_DIGITS = 20


class Origin(BaseModel):
    route: Route
    submitted_by: str


@dataclass(frozen=True)
class OpenSeries:
    path: Path

    @classmethod
    def of(cls, store: JobStore, key: str) -> "OpenSeries":
        return cls(store.storage.root / "inbox" / key[0] / key)

    @property
    def key(self) -> str:
        return self.path.name

    @property
    def origin_file(self) -> Path:
        return self.path / "origin.json"

    @property
    def broken_mark(self) -> Path:
        return self.path / "broken"

    def instances(self) -> list[Path]:
        return list(self.path.glob("*.dcm"))

    @contextmanager
    def held(self) -> Iterator[None]:
        with locked(self.path.parent):
            yield


def open_series(store: JobStore) -> list[OpenSeries]:
    return [OpenSeries(path) for path in store.storage.root.glob("inbox/*/*/")]


@dataclass
class _Tally:
    files: int
    size_bytes: int
    added_at: float = field(default_factory=time.monotonic)


class Transfer:
    """The instances of one association or one STOW request."""

    def __init__(self, store: JobStore, origin: Origin, max_series_bytes: int) -> None:
        self._store, self._origin, self._max_series_bytes = store, origin, max_series_bytes
        self._tallies: dict[OpenSeries, _Tally] = {}
        self.lost_an_instance = False

    def series_of(self, identity: "Identity") -> OpenSeries:
        """A route's callers share its series. Without a route, no key can touch another's."""
        route = self._origin.route
        door = route.ae_title or [route.model, self._origin.submitted_by]
        uids = _digest(door, identity.study_uid, identity.series_uid)[:UID_DIGITS]
        return OpenSeries.of(self._store, uids + _digest(uids, identity.patient_id)[UID_DIGITS:])

    def add(self, series: OpenSeries, instances: Sequence[tuple[Path, "Identity"]]) -> None:
        """Moves the files in. Once this returns, they outlast a crash. A repeated instance replaces the earlier."""
        for path, _ in instances:
            flush(path)
        series.path.parent.mkdir(parents=True, exist_ok=True)
        with series.held():
            if not series.origin_file.exists():
                self._begin(series)
            series.broken_mark.touch()
            for path, identity in instances:
                place = series.path / f"{_digest(identity.sop_instance_uid)}.dcm"
                self._count(series, path, place)
                path.replace(place)
            os.utime(series.origin_file)
            flush(series.path)

    def keep_open(self, longest_s: float) -> None:
        """A sender that stays connected for other work is done with a series that it has left for `longest_s`."""
        for series, tally in list(self._tallies.items()):
            if time.monotonic() - tally.added_at > longest_s:
                self._finish(series)
            else:
                with suppress(FileNotFoundError):
                    os.utime(series.origin_file)

    def finish(self) -> None:
        """The sender said that it is done."""
        for series in list(self._tallies):
            self._finish(series)

    def _finish(self, series: OpenSeries) -> None:
        with series.held():
            if self._tallies.pop(series, None) and not self.lost_an_instance:
                series.broken_mark.unlink(missing_ok=True)

    def _begin(self, series: OpenSeries) -> None:
        series.path.mkdir(exist_ok=True)
        draft = series.origin_file.with_suffix(".draft")
        draft.write_text(self._origin.model_dump_json(), "utf-8")
        flush(draft)
        draft.replace(series.origin_file)
        for folder in series.path.parents[:3]:
            flush(folder)

    def _count(self, series: OpenSeries, path: Path, place: Path) -> None:
        if series not in self._tallies:
            sizes = [instance.stat().st_size for instance in series.instances()]
            self._tallies[series] = _Tally(len(sizes), sum(sizes))
        tally, repeated = self._tallies[series], place.exists()
        files = tally.files + (not repeated)
        size_bytes = tally.size_bytes + path.stat().st_size - (place.stat().st_size if repeated else 0)
        if files > self._store.settings.max_files:
            raise LimitError(f"The series is past the limit of {self._store.settings.max_files:,} files.")
        if size_bytes > self._max_series_bytes:
            raise LimitError(f"The series is past the limit of {self._max_series_bytes:,} bytes.")
        tally.files, tally.size_bytes, tally.added_at = files, size_bytes, time.monotonic()


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]
