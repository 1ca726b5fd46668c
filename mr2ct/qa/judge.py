"""From measured values and a model's limits to a check."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mr2ct.bundle.limits import Level, MeasureName, QaLimits
from mr2ct.qa.record import Check, CheckName, Measurement, severity

NO_LIMITS = "The model states no limits for this check, so a person must judge it."


@dataclass(frozen=True)
class Reading:
    """A measured value. For one outside its limit, `complaint` is the sentence and `find` marks the scan's voxels."""

    name: MeasureName
    value: float
    complaint: str
    find: Callable[[], np.ndarray] | None = None


def measurements(readings: Sequence[Reading], limits: QaLimits) -> list[Measurement]:
    """Judges each reading that the model has a limit for."""
    return [
        Measurement(name=one.name, level=limit.level(value), value=value, limit=str(limit))
        for one in readings
        if (limit := limits.measures.get(one.name))
        for value in [round(one.value, 2)]
    ]


def judge(name: CheckName, readings: Sequence[Reading], limits: QaLimits, sound: str) -> Check:
    """Makes a check of readings. The first of the worst speaks for it, so the most basic should come first."""
    measured = measurements(readings, limits)
    if not measured:
        unjudged = [
            Measurement(name=one.name, level="review", value=round(one.value, 2), limit="any") for one in readings
        ]
        value = unjudged[0].value if unjudged else None
        return Check(name=name, level="review", value=value, limit=None, message=NO_LIMITS, measurements=unjudged)
    worst = max(measured, key=severity)
    message = sound if worst.level == "pass" else next(one.complaint for one in readings if one.name == worst.name)
    return Check(
        name=name, level=worst.level, value=worst.value, limit=worst.limit, message=message, measurements=measured
    )


def place(point_mm: Iterable[float]) -> str:
    """A point, as a message gives it."""
    return "x {}, y {}, z {} mm".format(*map(round, point_mm))


def review_if_doubted(
    name: CheckName, value: str | None, limit: str | None, doubts: list[str | None], sound: str
) -> Check:
    """A check that asks for review with each of the doubts that is not None, and otherwise passes."""
    doubt = " ".join(filter(None, doubts))
    level: Level = "review" if doubt else "pass"
    return Check(name=name, level=level, value=value or "unknown", limit=limit, message=doubt or sound)
