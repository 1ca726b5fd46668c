"""The outcome of one dose comparison, as `validation.json` holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import SimpleITK as sitk
from pydantic import Field

from mr2ct.core.strict_model import StrictModel
from mr2ct.core.version import __version__
from mr2ct.dose.analysis.comparison import DoseComparison
from mr2ct.dose.analysis.robustness import Robustness
from mr2ct.dose.analysis.tolerances import Judgement, Tolerances, judge
from mr2ct.dose.engines.plan import Radiation
from mr2ct.evaluation.pair import Pair
from mr2ct.evaluation.record import ImageFigures
from mr2ct.io.dicom.read.acquisition import Patient


class Baseline(StrictModel):
    """The same plan on a stand-in for the synthetic CT."""

    passed: bool
    mae_hu: float
    doses: DoseComparison


class MonteCarloDoses(StrictModel):
    protons: int
    doses: DoseComparison
    noise: DoseComparison
    """The real CT against itself with another seed: what statistical noise alone does to each figure."""


class Validation(DoseComparison):
    schema_version: Literal[1] = 1
    software_version: str = __version__
    passed: bool
    judgements: list[Judgement]
    beam: Radiation | None
    method: list[str]
    """How the doses were made, and each way in which that falls short of a clinical plan."""
    isocentre_mm: list[float]
    image: ImageFigures | None = None
    baselines: dict[str, Baseline] = Field(default_factory=dict)
    monte_carlo: MonteCarloDoses | None = None
    robustness: Robustness | None = None

    @classmethod
    def of(cls, doses: DoseComparison, tolerances: Tolerances, **more: Any) -> "Validation":
        judgements = judge(doses, tolerances)
        return cls(**dict(doses), passed=all(each.passed for each in judgements), judgements=judgements, **more)


@dataclass(frozen=True)
class Outcome:
    validation: Validation
    doses: Mapping[str, sitk.Image]
    """In Gy and in the real CT's frame: "real", "synthetic", and any by Monte Carlo."""
    pair: Pair | None
    patient: Patient | None
