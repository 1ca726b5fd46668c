"""Plans on the real CT, and recalculates the same plan on the synthetic one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.core.progress import Progress
from mr2ct.dose.analysis.comparison import DoseComparison, compare_doses
from mr2ct.dose.analysis.dvh import Dvh
from mr2ct.dose.analysis.ranges import range_shifts_mm
from mr2ct.dose.analysis.robustness import robustness
from mr2ct.dose.analysis.tolerances import judge
from mr2ct.dose.engines import pencil_beam
from mr2ct.dose.engines.imported import as_plan
from mr2ct.dose.engines.monte_carlo import MonteCarlo
from mr2ct.dose.engines.plan import Plan, averaged_onto, covering, dose_grid, relative_density
from mr2ct.dose.engines.planning import make_plan
from mr2ct.dose.options import Options
from mr2ct.dose.result import Baseline, MonteCarloDoses, Outcome, Validation
from mr2ct.dose.structures.structure import Structure
from mr2ct.dose.structures.targets import check_inside, high_dose_region, inside_drawn_body, spherical_target, with_body
from mr2ct.evaluation.baselines import BASELINES
from mr2ct.evaluation.figures import length_differences, measure, patient_only
from mr2ct.evaluation.metrics import mean_absolute_error
from mr2ct.evaluation.pair import Pair, region_to_measure
from mr2ct.imaging.grids import image_like, resample_mask, values
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.io.dicom.rt.plan import ImportedPlan

PRESCRIPTION_GY = {"photon": 45.0, "proton": 60.0}
SCENARIO_GRID_MM = 3.0
POOR_COVERAGE = 0.8


@dataclass(frozen=True)
class _Doses:
    """Of one plan on one CT. Only protons keep each beam's, for the range."""

    total: np.ndarray
    beams: list[np.ndarray]

    @classmethod
    def of(cls, plan: Plan, beams: Iterable[np.ndarray]) -> "_Doses":
        kept = list(beams) if plan.radiation == "proton" else []
        return cls(sum(kept or beams, np.zeros((), np.float32)), kept)


@dataclass(frozen=True)
class _Study:
    """What stays the same from one CT to the next."""

    plan: Plan
    grid: sitk.Image
    body: np.ndarray
    structures: Sequence[Structure]
    prescription_gy: float
    scale: float = 1.0

    def normalised(self, real: _Doses, volume_percent: float) -> "_Study":
        dose_gy = Dvh.of(image_like(real.total, self.grid), self.structures[0]).dose_gy(volume_percent)
        if dose_gy <= 0.01 * real.total.max():
            raise InputError("The plan gives the target next to no dose. Check that they belong together.")
        return replace(self, scale=self.prescription_gy / dose_gy)

    def image(self, doses: _Doses) -> sitk.Image:
        return image_like(self.scale * doses.total, self.grid)

    def compare(self, real: _Doses, other: _Doses) -> DoseComparison:
        isocentre_mm = self.plan.isocentre_mm.tolist()
        images = self.image(real), self.image(other)
        compared = compare_doses(*images, self.structures, self.prescription_gy, isocentre_mm, self.body)
        if not real.beams:
            return compared
        shifts = [
            range_shifts_mm(
                image_like(first, self.grid),
                image_like(second, self.grid),
                pencil_beam.beam_axes(beam.gantry_angle, beam.couch_angle),
            )
            for beam, first, second in zip(self.plan.beams, real.beams, other.beams, strict=True)
        ]
        return compared.model_copy(update={"range_shift": length_differences(np.concatenate(shifts))})


def validate(
    pair: Pair,
    options: Options,
    structures: Sequence[Structure] = (),
    imported: ImportedPlan | None = None,
    prescription_gy: float | None = None,
    mask: sitk.Image | None = None,
    progress: Progress = lambda percent, stage: None,
) -> Outcome:
    """Structures and plan are in the real CT's frame, the target first. `mask` is for the image figures only."""
    simulator = (
        MonteCarlo.find(options.mass_density, options.monte_carlo_protons) if options.monte_carlo_protons else None
    )
    pair = inside_drawn_body(pair, structures)
    real_ct, synthetic_ct = patient_only(pair.real, pair), patient_only(pair.synthetic, pair)
    grid = dose_grid(real_ct, options.grid_mm)
    region = covering([image_like(pair.real_body | pair.synthetic_body, real_ct)], grid, max(4.0, options.grid_mm))
    method = []
    if not structures and not imported:
        structures, placed = spherical_target(pair)
        method.append(placed)
    if structures:
        check_inside(structures[0], pair)

    progress(5, "planning")
    if imported:
        plan = as_plan(imported)
    else:
        plan = make_plan(options.radiation, real_ct, options.curve, structures, options.gantry_deg)

    def calculate(ct: sitk.Image) -> _Doses:
        return _Doses.of(plan, pencil_beam.beam_doses(plan, relative_density(ct, options.curve, grid), region))

    progress(40, "dose on the real CT")
    real, body = calculate(real_ct), resample_mask(image_like(pair.real_body, real_ct), grid)
    if not structures:
        structures, placed = high_dose_region(image_like(real.total * body, grid))
        method.append(placed)
    prescription_gy = prescription_gy or (imported and imported.prescription_gy) or PRESCRIPTION_GY[plan.radiation]
    covered_percent = 95 if plan.radiation == "photon" and not imported else 50
    study = _Study(plan, grid, body, with_body(structures, pair), prescription_gy).normalised(real, covered_percent)
    method += _method(plan, options, prescription_gy, covered_percent)

    progress(50, "dose on the synthetic CT")
    synthetic = calculate(synthetic_ct)
    compared = study.compare(real, synthetic)
    if (target := compared.structures[0].real).d95_gy < POOR_COVERAGE * target.d50_gy:
        method.append("Even on the real CT this plan covers the target poorly. Check that the two belong together.")
    doses = {"real": study.image(real), "synthetic": study.image(synthetic)}

    baselines = {}
    for name in options.baselines:
        progress(60, f"dose on the {name} CT")
        stand_in = BASELINES[name](pair)
        other = study.compare(real, calculate(stand_in))
        baselines[name] = Baseline(
            passed=all(each.passed for each in judge(other, options.tolerances)),
            mae_hu=mean_absolute_error(values(pair.real), values(stand_in), region_to_measure(pair, mask)),
            doses=other,
        )

    simulated = bands = None
    if simulator:
        progress(70, "Monte Carlo")
        simulated, more = _simulate(study, simulator, real_ct, synthetic_ct)
        doses |= more
    if options.scenarios:
        whole = {each.name for each in compared.structures if each.covered_percent > 99}
        coarse = dose_grid(real_ct, max(options.grid_mm, SCENARIO_GRID_MM))
        bands = robustness(
            plan,
            study.scale,
            (relative_density(real_ct, options.curve, coarse), relative_density(synthetic_ct, options.curve, coarse)),
            [each for each in structures if each.name in whole and each.role in ("target", "organ")],
            np.array(compared.curve_doses_gy),
            options.scenarios,
            lambda fraction: progress(75 + 20 * fraction, "scenarios"),
        )

    progress(95, "image figures")
    validation = Validation.of(
        compared,
        options.tolerances,
        beam=plan.radiation,
        method=method,
        isocentre_mm=plan.isocentre_mm.tolist(),
        image=measure(pair, mask, options.curve),
        baselines=baselines,
        monte_carlo=simulated,
        robustness=bands,
    )
    return Outcome(validation, doses, pair, pair.patient)


def _simulate(
    study: _Study, engine: MonteCarlo, real_ct: sitk.Image, synthetic_ct: sitk.Image
) -> tuple[MonteCarloDoses, dict[str, sitk.Image]]:
    def simulate(ct: sitk.Image, seed: int) -> _Doses:
        beams = engine.beam_doses(study.plan, averaged_onto(ct, study.grid, AIR_HU), seed)
        # Dose in air is mostly noise, and would set the maximum that gamma is normalised to.
        return _Doses.of(study.plan, (dose * study.body for dose in beams))

    real, synthetic, again = simulate(real_ct, 1), simulate(synthetic_ct, 1), simulate(real_ct, 2)
    figures = MonteCarloDoses(
        protons=engine.protons, doses=study.compare(real, synthetic), noise=study.compare(real, again)
    )
    return figures, {"real-monte-carlo": study.image(real), "synthetic-monte-carlo": study.image(synthetic)}


def _method(plan: Plan, options: Options, prescription_gy: float, covered_percent: int) -> list[str]:
    sentences = [
        plan.description,
        f"Scaled so that {covered_percent} % of the target gets {prescription_gy:.4g} Gy on the real CT; "
        "the same beams and scale on every other CT.",
        f"Pencil beam (pyRadPlan) on a {options.grid_mm:g} mm grid, with a generic machine and {options.curve.name} HU "
        "curve. Couch, supports and density overrides are left out of both CTs.",
    ]
    if options.monte_carlo_protons:
        sentences.append(
            f"Monte Carlo (MCsquare): dose to water from {options.monte_carlo_protons:,} protons, with Schneider’s "
            f"tissues and {options.mass_density.name} densities. It takes no part in the verdict."
        )
    if options.scenarios:
        sentences.append(f"The {options.scenarios} scenarios use the pencil beam, where the paper used Monte Carlo.")
    return sentences
