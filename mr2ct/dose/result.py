"""The outcome of one dose comparison, as `validation.json` holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import SimpleITK as sitk

from mr2ct.core.strict_model import StrictModel
from mr2ct.core.version import __version__
from mr2ct.dose.analysis.comparison import RANKED_GAMMAS, RANKED_TARGET, DoseComparison
from mr2ct.dose.analysis.robustness import Robustness
from mr2ct.dose.analysis.tolerances import Judgement, Tolerances, judge
from mr2ct.dose.structures.roi import Roi
from mr2ct.evaluation.alignment import AlignedCts
from mr2ct.evaluation.record import ImageFigures
from mr2ct.evaluation.traceability import Traceability
from mr2ct.qa.provenance import BeamType

# Smaller leads, in percentage points, are within the grain of the dose grid.
WATER_LEAD = 0.1


class Baseline(StrictModel):
    """The same plan on a control, in place of the synthetic CT."""

    passed: bool
    mae_hu: float
    doses: DoseComparison


class MonteCarloDoses(StrictModel):
    """The comparison again, by Monte Carlo."""

    protons: int
    doses: DoseComparison
    noise: DoseComparison
    """The real CT against itself with another seed: what statistical noise alone does to each figure."""


class Validation(DoseComparison):
    """One patient's dose comparison and its verdict."""

    schema_version: Literal[1] = 1
    software_version: str = __version__
    passed: bool
    headline: str
    caveats: list[str]
    """Everything that weakens the verdict."""
    water_did_better: bool
    judgements: list[Judgement]
    beam: BeamType | None
    method: list[str]
    """How the doses were made."""
    traceability: Traceability
    isocentre_mm: list[float]
    image: ImageFigures | None = None
    baselines: dict[str, Baseline] = {}
    deformed: DoseComparison | None = None
    """On the synthetic CT after a deformable registration. It takes no part in the verdict."""
    monte_carlo: MonteCarloDoses | None = None
    robustness: Robustness | None = None

    @classmethod
    def of(
        cls,
        doses: DoseComparison,
        tolerances: Tolerances,
        caveats: Sequence[str],
        traceability: Traceability,
        image: ImageFigures | None,
        baselines: Mapping[str, Baseline],
        **more: Any,
    ) -> "Validation":
        """Judges a comparison, and gathers the caveats of all its parts."""
        judgements = judge(doses, tolerances)
        passed = all(each.passed for each in judgements)
        water = baselines.get("water")
        leads = water_leads(doses.summary(), water.doses.summary()) if water else []
        gathered = [*leads, *traceability.caveats(), *caveats, *doses.blind_spots(), *(image.notes if image else [])]
        if water and water.passed:
            gathered.append("An all-water CT passes too, so for this plan the tolerances say little about the model.")
        return cls(
            **dict(doses),
            passed=passed,
            headline=headline(passed, water_did_better=bool(leads)),
            caveats=[*gathered, *tolerances.loosened("patient_")],
            water_did_better=bool(leads),
            judgements=judgements,
            traceability=traceability,
            image=image,
            baselines=baselines,
            **more,
        )


@dataclass(frozen=True)
class ComparedDoses:
    """A validation, with the volumes that its report shows. All are in the real CT's frame."""

    validation: Validation
    doses: Mapping[str, sitk.Image]
    """In Gy: "real", "synthetic", and any by Monte Carlo."""
    within: np.ndarray
    """The voxels of the real dose that gamma may count."""
    structures: Sequence[Roi]
    cts: AlignedCts | None


def headline(passed: bool, *, water_did_better: bool) -> str:
    """The verdict in a few words."""
    if not water_did_better:
        return "Pass" if passed else "Fail"
    return "Within tolerance, but plain water did better" if passed else "Fail, and plain water did better"


def water_leads(synthetic: Mapping[str, float], water: Mapping[str, float]) -> list[str]:
    """A sentence for each figure of `DoseComparison.summary` in which the all-water CT beat the synthetic one.

    The target's dose decides only where gamma does not favour the synthetic CT, since water's errors there may cancel.
    """
    if not water:
        return []
    ahead = {name: water[name] - synthetic[name] for name in RANKED_GAMMAS}
    leads = [name for name, points in ahead.items() if points > WATER_LEAD]
    if min(ahead.values()) >= -WATER_LEAD and water[RANKED_TARGET] < synthetic[RANKED_TARGET] - WATER_LEAD:
        leads.append(RANKED_TARGET)
    return [f"Plain water did better in {name}: {water[name]:.2f} % against {synthetic[name]:.2f} %." for name in leads]
