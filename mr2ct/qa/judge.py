"""From measured values and a model's limits to a check."""

from collections.abc import Sequence
from dataclasses import dataclass

from mr2ct.bundle.limits import Level, MeasureName, QaLimits
from mr2ct.qa.record import Check, CheckName, Measurement, severity

NO_LIMITS = "The model states no limits for this check, so a person must judge it."


@dataclass(frozen=True)
class Reading:
    """`complaint` is the sentence for a value outside its limit."""

    name: MeasureName
    value: float
    complaint: str


def measurements(readings: Sequence[Reading], limits: QaLimits) -> list[Measurement]:
    """Those readings that the model has a limit for."""
    return [
        Measurement(name=one.name, level=limit.level(value), value=value, limit=str(limit))
        for one in readings
        if (limit := limits.measures.get(one.name))
        for value in [round(one.value, 2)]
    ]


def judge(name: CheckName, readings: Sequence[Reading], limits: QaLimits, sound: str) -> Check:
    """The first of the worst readings speaks for the check, so the most basic come first."""
    measured = measurements(readings, limits)
    if not measured:
        value = round(readings[0].value, 2) if readings else None
        return Check(name=name, level="review", value=value, limit=None, message=NO_LIMITS)
    worst = max(measured, key=severity)
    message = sound if worst.level == "pass" else next(one.complaint for one in readings if one.name == worst.name)
    return Check(
        name=name, level=worst.level, value=worst.value, limit=worst.limit, message=message, measurements=measured
    )


def place(point_mm: Sequence[float]) -> str:
    return "x {}, y {}, z {} mm".format(*map(round, point_mm))


def review_if_doubted(
    name: CheckName, value: str | None, limit: str | None, doubts: list[str | None], sound: str
) -> Check:
    doubt = " ".join(filter(None, doubts))
    level: Level = "review" if doubt else "pass"
    return Check(name=name, level=level, value=value or "unknown", limit=limit, message=doubt or sound)
