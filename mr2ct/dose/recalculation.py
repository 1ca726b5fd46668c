"""One plan, calculated on one CT after another with everything else the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.dose.analysis.comparison import DoseComparison, compare_doses
from mr2ct.dose.analysis.dvh import Dvh
from mr2ct.dose.analysis.ranges import range_shifts_mm
from mr2ct.dose.engines import pencil_beam
from mr2ct.dose.engines.beam_set import BeamSet
from mr2ct.dose.engines.grid import averaged_onto, covering, relative_density
from mr2ct.dose.engines.monte_carlo import MonteCarlo
from mr2ct.dose.structures.roi import Roi
from mr2ct.evaluation.alignment import AlignedCts
from mr2ct.evaluation.figures import length_differences
from mr2ct.imaging.calibration import Curve
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU

SKIN_MARGIN_MM = 4.0


@dataclass(frozen=True)
class PlanDose:
    """The unscaled dose of a plan on one CT. Only protons keep each beam's, for the range."""

    total: np.ndarray
    beams: list[np.ndarray]


@dataclass(frozen=True)
class Recalculation:
    """A plan with its dose grid. Dose is calculated in `region`, and compared in the real CT's `body`."""

    plan: BeamSet
    curve: Curve
    grid: Grid
    region: np.ndarray
    body: np.ndarray

    @classmethod
    def of(cls, plan: BeamSet, cts: AlignedCts, curve: Curve, grid_mm: float) -> "Recalculation":
        """Lays a dose grid over the two CTs."""
        grid = cts.grid.respaced([grid_mm] * 3)
        region = covering([cts.grid.image(cts.real_body | cts.synthetic_body)], grid, max(SKIN_MARGIN_MM, grid_mm))
        return cls(plan, curve, grid, region, grid.inside(cts.grid.image(cts.real_body)))

    def by_pencil_beam(self, cts: Mapping[str, sitk.Image]) -> dict[str, PlanDose]:
        """The plan's dose on each of several named CTs."""
        densities = [relative_density(ct, self.curve, self.grid) for ct in cts.values()]
        parts = list(pencil_beam.doses(self.plan, densities, self.region))
        return {name: self._summed([part[index] for part in parts]) for index, name in enumerate(cts)}

    def by_monte_carlo(self, engine: MonteCarlo, ct: sitk.Image, seed: int) -> PlanDose:
        """The plan's dose on a CT, inside the body: in air it is mostly noise, which would set gamma's maximum."""
        beams = engine.beam_doses(self.plan, averaged_onto(ct, self.grid, AIR_HU), seed)
        return self._summed([dose * self.body for dose in beams])

    def _summed(self, parts: list[np.ndarray]) -> PlanDose:
        return PlanDose(np.sum(parts, axis=0), parts if self.plan.radiation == "proton" else [])


@dataclass(frozen=True)
class Prescribed:
    """A recalculation with its structures, the target first, and the scale that gives the target its prescription."""

    recalculation: Recalculation
    structures: Sequence[Roi]
    prescription_gy: float
    scale: float

    @classmethod
    def of(
        cls, recalculation: Recalculation, real: PlanDose, structures: Sequence[Roi], gy: float, volume_percent: float
    ) -> "Prescribed":
        """Scales the plan so that this percentage of the target gets `gy` on the real CT."""
        unscaled = Dvh.of(recalculation.grid.image(real.total), structures[0]).dose_gy(volume_percent)
        if unscaled <= 0.01 * real.total.max():
            raise InputError("The plan gives the target next to no dose. Check that they belong together.")
        return cls(recalculation, structures, gy, gy / unscaled)

    def image(self, dose: PlanDose) -> sitk.Image:
        """The dose in Gy."""
        return self.recalculation.grid.image((self.scale * dose.total).astype(np.float32))

    def compare(self, real: PlanDose, other: PlanDose) -> DoseComparison:
        """Compares the dose on another CT with that on the real one."""
        plan, grid, body = self.recalculation.plan, self.recalculation.grid, self.recalculation.body
        images = self.image(real), self.image(other)
        compared = compare_doses(*images, self.structures, self.prescription_gy, plan.isocentre_mm.tolist(), body)
        if not real.beams:
            return compared
        shifts_mm = []
        for beam, first, second in zip(plan.beams, real.beams, other.beams, strict=True):
            axes = pencil_beam.beam_axes(beam.gantry_angle, beam.couch_angle)
            shifts_mm.append(range_shifts_mm(grid.image(first), grid.image(second), axes))
        return compared.model_copy(update={"range_shift": length_differences(np.concatenate(shifts_mm))})
