"""`qa.json`: the checks, the verdict, and where the result came from."""

from collections.abc import Iterable
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict

from mr2ct.bundle.limits import Level, MeasureName
from mr2ct.core.errors import UsageError
from mr2ct.evaluation.record import ImageFigures
from mr2ct.qa.provenance import Provenance
from mr2ct.synthesis.body import DetachedObject

VOID_STRUCTURE = "SIGNAL_VOID"

CheckName = Literal[
    "distortion",
    "sequence",
    "position",
    "population",
    "resolution",
    "anatomy",
    "truncation",
    "signal-void",
    "uncertainty",
    "hu-plausibility",
    "commissioning",
    "validation",
]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)


class Measurement(Record):
    name: MeasureName
    level: Level
    value: float
    limit: str


class Check(Record):
    """`value` and `limit` are those of the measurement that decided the level."""

    name: CheckName
    level: Level
    value: float | str | None
    limit: float | str | None
    message: str
    measurements: list[Measurement] = []


class SliceRange(Record):
    """Positions along the patient's axis (DICOM z)."""

    from_mm: float
    to_mm: float


class SignalVoid(Record):
    """`radius_mm` is that of the largest sphere that fits in it."""

    centre_lps_mm: tuple[float, ...]
    radius_mm: float
    volume_ml: float


class PathLength(Record):
    gantry_deg: float
    depth_mm: float
    synthetic_mm: float
    bulk_density_mm: float


class PathLengths(Record):
    """Water-equivalent depths of one point, on the generic curve. They are for information: no check rests on them."""

    point_lps_mm: tuple[float, ...]
    beams: list[PathLength]


class QaRecord(Record):
    """`accepted` names the failed checks that a person accepted; `withheld` holds until that is all of them."""

    schema_version: Literal[1] = 1
    verdict: Level
    withheld: bool
    accepted: list[CheckName]
    checks: list[Check]
    notes: list[str]
    detached_objects: list[DetachedObject]
    usable_slices: SliceRange | None = None
    signal_voids: list[SignalVoid] = []
    path_lengths: PathLengths | None = None
    provenance: Provenance
    evaluation: ImageFigures | None = None


def severity(judged: Check | Measurement) -> int:
    return get_args(Level).index(judged.level)


def verdict_of(checks: Iterable[Check]) -> Level:
    return max(checks, key=severity).level


def failures(checks: Iterable[Check]) -> list[CheckName]:
    return [check.name for check in checks if check.level == "fail"]


def check_names(names: Iterable[str]) -> set[str]:
    given = {names} if isinstance(names, str) else set(names)
    if unknown := given - set(get_args(CheckName)):
        raise UsageError(f"There is no check {min(unknown)!r}. The checks are: {', '.join(get_args(CheckName))}.")
    return given
