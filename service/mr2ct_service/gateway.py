"""What the gateway's doors share for as long as it runs."""

import math
import threading
import time
from collections import defaultdict, deque

from mr2ct_service.keys import operator_key
from mr2ct_service.metrics import Metrics
from mr2ct_service.settings import ServiceSettings
from mr2ct_service.watcher import Watcher
from mr2ct_workers.errors import BusyError
from mr2ct_workers.jobs.sweep import Sweeper
from mr2ct_workers.jobs.worklist import Worklist
from mr2ct_workers.routing.routes import read_routes
from mr2ct_workers.store.job_store import JobStore


class SubmissionRate:
    """Counts each submitter's last minute."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._times: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=per_minute))
        self._lock = threading.Lock()

    def count(self, submitter: str) -> None:
        """Counts one submission, or raises `BusyError` if it is one too many."""
        with self._lock:
            now = time.monotonic()
            times = self._times[submitter]
            if len(times) == self._per_minute and (wait_s := times[0] + 60 - now) > 0:
                raise BusyError(
                    f"A key may submit {self._per_minute} times a minute (MR2CT_MAX_SUBMISSIONS_PER_MINUTE).",
                    math.ceil(wait_s),
                )
            times.append(now)


class Gateway:
    """The settings, the routes, the store and the helpers that live as long as the gateway."""

    def __init__(self, settings: ServiceSettings) -> None:
        self.settings = settings
        self.routes = read_routes(settings.routes)
        self.store = JobStore.open(settings)
        self.operator_key = operator_key(settings)
        self.worklist = Worklist(self.store)
        self.sweeper = Sweeper(self.store, self.worklist.patients.update)
        self.watcher = Watcher(self.store)
        self.metrics = Metrics(self.store)
        self.submission_rate = SubmissionRate(settings.max_submissions_per_minute)
