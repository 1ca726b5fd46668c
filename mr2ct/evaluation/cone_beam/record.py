"""`cbct.json`: the figures, the checks and the verdict of a comparison with a cone-beam CT."""

from datetime import datetime
from typing import Literal

from mr2ct.bundle.limits import Level
from mr2ct.core.strict_model import StrictModel

AgreementName = Literal["inputs", "field", "registration", "bone", "skin", "path-length"]
BodyPart = Literal["head or limb", "trunk"]


class CouchShift(StrictModel):
    """The move that brings the patient in the cone-beam CT onto the synthetic CT, along and about DICOM's x, y and z.

    The turn is about `centre_lps_mm`, the middle of the cone-beam image: about y first, then x, then z. Unless the
    scans share a frame of reference, the move includes the offset between their frames.
    """

    translation_lps_mm: tuple[float, ...]
    rotation_deg: tuple[float, ...]
    centre_lps_mm: tuple[float, ...]
    same_frame_of_reference: bool | None


class Figures(StrictModel):
    """What was measured inside the cone-beam field. Differences are synthetic minus cone-beam; None is unmeasurable."""

    compared_ml: float
    covered_percent: float
    above_ml: float
    bone_ml: float
    skin_area_cm2: float
    bone_correlation: float
    lead_over_rival: float
    lead_over_mirror: float
    largest_turn_deg: float
    bone_dice: float | None
    bone_contrast_ratio: float | None
    missing_bone_ml: float
    false_bone_ml: float
    skin_median_mm: float | None
    skin_p95_mm: float | None
    skin_patch_cm2: float
    false_body_ml: float
    path_median_mm: float | None
    path_median_percent: float | None
    path_p95_mm: float | None
    false_air_ml: float


class JudgedFigure(StrictModel):
    """One of the `Figures`, against its limit. A figure that has none is for information."""

    name: str
    label: str
    value: float | None
    limit: str | None
    level: Level


class AgreementCheck(StrictModel):
    """One question, with the worst level of its measurements."""

    name: AgreementName
    level: Level
    message: str
    measurements: list[JudgedFigure] = []


class ComparedScans(StrictModel):
    """Which scans were compared. What NIfTI, or a CT without its `qa.json`, does not tell is None."""

    software_version: str
    created: datetime
    synthetic_series_uid: str | None
    cone_beam_series_uid: str | None
    model_name: str | None
    model_sha256: str | None
    synthetic_verdict: Level | None


class ConeBeamRecord(StrictModel):
    """The result. Without enough bone in the field to register on, there is neither a shift nor any figure."""

    schema_version: Literal[1] = 1
    verdict: Level
    checks: list[AgreementCheck]
    body_part: BodyPart | None = None
    couch_shift: CouchShift | None = None
    figures: Figures | None = None
    origin: ComparedScans | None = None
