"""The outcome of one dose comparison, as `validation.json` holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import SimpleITK as sitk

from mr2ct.dose.comparison import DoseComparison
from mr2ct.dose.plan import Radiation
from mr2ct.dose.robustness import Robustness
from mr2ct.dose.tolerances import Judgement
from mr2ct.evaluation.pair import Pair
from mr2ct.evaluation.record import Figures, ImageFigures


class Baseline(Figures):
    """The same plan on a stand-in for the synthetic CT."""

    passed: bool
    doses: DoseComparison


class MonteCarloDoses(Figures):
    protons: int
    doses: DoseComparison
    noise: DoseComparison
    """The real CT against itself with another seed: what statistical noise alone does to each figure."""


class Validation(DoseComparison):
    schema_version: Literal[1] = 1
    software_version: str
    passed: bool
    judgements: list[Judgement]
    beam: Radiation | None
    method: list[str]
    """How the doses were made, and each way in which that falls short of a clinical plan."""
    isocentre_mm: list[float]
    image: ImageFigures | None = None
    baselines: dict[str, Baseline] = {}
    monte_carlo: MonteCarloDoses | None = None
    robustness: Robustness | None = None


@dataclass(frozen=True)
class Outcome:
    validation: Validation
    doses: Mapping[str, sitk.Image]
    """In Gy and in the real CT's frame: "real", "synthetic", and any by Monte Carlo."""
    pair: Pair | None
