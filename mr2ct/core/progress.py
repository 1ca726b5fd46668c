"""Times the stages of a job and reports its progress."""

import time
from collections.abc import Callable

Progress = Callable[[float, str], None]

# The percentage of a typical job at which each stage starts and ends.
_STAGES = {"read": (0, 10), "synthesize": (10, 85), "check": (85, 90), "evaluate": (90, 92), "write": (92, 100)}


class Stages:
    """The stages of one job, in the order in which they were started."""

    def __init__(self, progress: Progress | None) -> None:
        self._progress = progress
        self._starts: dict[str, float] = {}

    def start(self, stage: str) -> None:
        """Ends the last stage and begins this one."""
        self._starts[stage] = time.perf_counter()
        self.advance(0)

    def advance(self, share: float) -> None:
        """Reports that this share of the present stage is done."""
        stage = next(reversed(self._starts))
        first, last = _STAGES[stage]
        if self._progress:
            self._progress(first + share * (last - first), stage)

    @property
    def timings_s(self) -> dict[str, float]:
        """The time that each stage has taken so far."""
        ends = [*self._starts.values(), time.perf_counter()][1:]
        return {stage: round(end - start, 3) for (stage, start), end in zip(self._starts.items(), ends, strict=True)}
