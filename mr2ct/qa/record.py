"""`qa.json`: the checks, the verdict, and where the result came from."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict

from mr2ct.bundle.limits import Level, MeasureName
from mr2ct.core.errors import UsageError
from mr2ct.evaluation.record import ImageFigures
from mr2ct.imaging.outline import DetachedObject
from mr2ct.qa.provenance import Provenance

CheckName = Literal[
    "distortion",
    "sequence",
    "position",
    "population",
    "resolution",
    "anatomy",
    "truncation",
    "signal-void",
    "artefacts",
    "uncertainty",
    "hu-plausibility",
    "ct-anatomy",
    "commissioning",
    "validation",
]


class Record(BaseModel):
    """The base of all that `qa.json` holds."""

    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)


class Measurement(Record):
    """One measured value against its limit."""

    name: MeasureName
    level: Level
    value: float
    limit: str


class Check(Record):
    """One check's outcome. `value` and `limit` are those of the measurement that decided the level."""

    name: CheckName
    level: Level
    value: float | str | None
    limit: float | str | None
    message: str
    measurements: list[Measurement] = []


class SliceRange(Record):
    """A range of positions along the patient's axis (DICOM z)."""

    from_mm: float
    to_mm: float


class SignalVoid(Record):
    """A place without MR signal. `radius_mm` is that of the largest sphere that fits in it."""

    centre_lps_mm: tuple[float, ...]
    radius_mm: float
    volume_ml: float


class Doubt(Record):
    """A place where a measure is outside its limit. It is part of the structure `DOUBT`."""

    check: CheckName
    measure: MeasureName
    centre_lps_mm: tuple[float, ...]
    volume_ml: float


class NotValidated(Record):
    """The part of the body that the model is not meant for, and the highest slice that holds any of it."""

    what: str
    volume_ml: float
    body_percent: float
    up_to_z_mm: float


class PathLength(Record):
    """The depth of a point along one beam: geometric, then water-equivalent on two CTs."""

    gantry_deg: float
    depth_mm: float
    synthetic_mm: float
    bulk_density_mm: float


class PathLengths(Record):
    """Water-equivalent depths of one point, on the generic curve. They are for information: no check rests on them."""

    point_lps_mm: tuple[float, ...]
    beams: list[PathLength]


class Approval(Record):
    """Who cleared the CT for use, when, and why."""

    by: str
    at: datetime
    reason: str

    def __str__(self) -> str:
        return f"Approved by {self.by} on {self.at:%Y-%m-%d %H:%M} UTC: {self.reason}"


class QaRecord(Record):
    """The whole of `qa.json`.

    `accepted` names the failed checks that a person accepted. `withheld` holds until that is all of them.
    `approvals` has the latest last.
    """

    schema_version: Literal[1] = 1
    verdict: Level
    withheld: bool
    accepted: list[CheckName]
    approvals: list[Approval] = []
    checks: list[Check]
    notes: list[str]
    detached_objects: list[DetachedObject]
    usable_slices: SliceRange | None = None
    signal_voids: list[SignalVoid] = []
    doubts: list[Doubt] = []
    not_validated: NotValidated | None = None
    path_lengths: PathLengths | None = None
    provenance: Provenance
    evaluation: ImageFigures | None = None

    def with_provenance(self, **values: object) -> "QaRecord":
        """A copy in which these fields of the provenance are changed."""
        return self.model_copy(update={"provenance": self.provenance.model_copy(update=values)})


def severity(judged: Check | Measurement) -> int:
    """0 for `pass`, 1 for `review` and 2 for `fail`."""
    return get_args(Level).index(judged.level)


def verdict_of(checks: Iterable[Check]) -> Level:
    """The worst level among the checks."""
    return max(checks, key=severity).level


def failures(checks: Iterable[Check]) -> list[CheckName]:
    """The names of the checks that failed."""
    return [check.name for check in checks if check.level == "fail"]


def check_names(names: Iterable[str]) -> set[str]:
    """The names that a user gave, once each is known to be a check."""
    given = {names} if isinstance(names, str) else set(names)
    if unknown := given - set(get_args(CheckName)):
        raise UsageError(f"There is no check {min(unknown)!r}. The checks are: {', '.join(get_args(CheckName))}.")
    return given
