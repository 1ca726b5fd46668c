"""Runs every check on one conversion."""

from dataclasses import dataclass

from mr2ct.dicom.acquisition import distortion_correction
from mr2ct.qa.record import Check
from mr2ct.series import Series
from mr2ct.settings import Settings
from mr2ct.synthesis.model import Model
from mr2ct.synthesis.synthesize import Synthesis


@dataclass(frozen=True)
class Findings:
    checks: list[Check]


def run_checks(series: Series, synthesis: Synthesis, model: Model, settings: Settings) -> Findings:
    return Findings([_distortion(series)])


def _distortion(series: Series) -> Check:
    correction = distortion_correction(series.header) if series.header else "unknown"
    level, message = {
        "3D": ("pass", "The scanner corrected gradient distortion in 3D."),
        "2D": ("review", "The scanner corrected gradient distortion within each slice only."),
        "unknown": ("review", "The MR does not say whether gradient distortion was corrected."),
        "none": ("fail", "The MR is flagged as not corrected for gradient distortion. Export the corrected series."),
    }[correction]
    return Check(name="distortion", level=level, value=correction, limit="3D", message=message)  # type: ignore[arg-type]
