"""How doses are calculated and judged, for one patient or a whole cohort."""

from typing import Literal

from pydantic import Field

from mr2ct.core.strict_model import StrictModel
from mr2ct.dose.analysis.tolerances import Tolerances
from mr2ct.imaging.calibration import GENERIC_CURVE, SCHNEIDER_DENSITY, Curve
from mr2ct.qa.provenance import BeamType


class DoseOptions(StrictModel):
    """The options of `validate`, `compare-doses` and `cohort`. Only the last two may leave the radiation open."""

    radiation: BeamType | None = None
    gantry_deg: tuple[float, ...] = Field((), max_length=36)
    grid_mm: float = Field(2.0, ge=1, le=10)
    curve: Curve = GENERIC_CURVE
    curve_name: str | None = Field(None, max_length=200)
    """That of the curve which the planning system used on the synthetic CT."""
    mass_density: Curve = SCHNEIDER_DENSITY
    baselines: tuple[Literal["water", "bulk-density"], ...] = ("water",)
    monte_carlo_protons: int = Field(0, ge=0, le=10**9)
    scenarios: int = Field(0, ge=0, le=1000)
    tolerances: Tolerances = Tolerances()
