"""Plans on the real CT, and recalculates the same plan on the synthetic one and on the controls."""

from importlib.metadata import version

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError, UsageError
from mr2ct.core.progress import Progress
from mr2ct.dose.analysis.comparison import DoseComparison
from mr2ct.dose.analysis.robustness import Robustness, robustness
from mr2ct.dose.analysis.tolerances import judge
from mr2ct.dose.engines.beam_set import BeamSet
from mr2ct.dose.engines.grid import relative_density
from mr2ct.dose.engines.imported import as_beam_set
from mr2ct.dose.engines.monte_carlo import MonteCarlo
from mr2ct.dose.engines.planning import make_plan
from mr2ct.dose.inputs import Inputs
from mr2ct.dose.options import DoseOptions
from mr2ct.dose.recalculation import PlanDose, Prescribed, Recalculation
from mr2ct.dose.result import Baseline, ComparedDoses, MonteCarloDoses, Validation
from mr2ct.dose.structures.roi import Roi
from mr2ct.dose.structures.targets import (
    high_dose_region,
    inside_drawn_body,
    require_in_body,
    spherical_target,
    with_body,
)
from mr2ct.evaluation.alignment import AlignedCts, deformed
from mr2ct.evaluation.baselines import BASELINES
from mr2ct.evaluation.figures import measure, region_to_measure
from mr2ct.evaluation.metrics import mean_absolute_error
from mr2ct.imaging.grid import Grid

PRESCRIPTION_GY = {"photon": 45.0, "proton": 60.0}
SCENARIO_GRID_MM = 3.0
POOR_COVERAGE = 0.8
# How much of the real CT is kept beyond the ends of the synthetic one, when all beams are axial.
SCATTER_MARGIN_MM = 20.0


def validate(inputs: Inputs, options: DoseOptions, progress: Progress) -> ComparedDoses:
    """Compares one plan's dose on a patient's two CTs: the clinic's plan if it is given, and else a new one."""
    simulator = _checked_engines(inputs, options)
    progress(0, "reading")
    cts, structures, method = _anatomy(inputs, options)
    progress(5, "planning")
    plan = _plan(inputs, cts, structures, options)
    if plan.is_axial:
        cts = cts.shortened(SCATTER_MARGIN_MM)
    warped = deformed(cts) if inputs.files.deformable else None

    progress(40, "dose on both CTs and the controls")
    real_ct, synthetic_ct = cts.without_supports()
    controls: dict[str, np.ndarray] = {name: BASELINES[name](cts) for name in options.baselines}
    images = {"real": real_ct, "synthetic": synthetic_ct} | {name: cts.grid.image(hu) for name, hu in controls.items()}
    if warped:
        images["deformed"] = warped[0].without_supports()[1]
    recalculation = Recalculation.of(plan, cts, options.curve, options.grid_mm)
    calculated = recalculation.by_pencil_beam(images)

    progress(65, "comparing")
    prescribed, scaling = _prescribe(inputs, cts, structures, recalculation, calculated["real"])
    doses = {name: prescribed.image(calculated[name]) for name in ("real", "synthetic")}
    comparisons = {name: prescribed.compare(calculated["real"], calculated[name]) for name in list(images)[1:]}
    compared, simulated, bands = comparisons["synthetic"], None, None
    if simulator:
        progress(70, "Monte Carlo")
        simulated, simulated_doses = _simulate(prescribed, simulator, real_ct, synthetic_ct)
        doses |= simulated_doses
    if options.scenarios:
        bands = _robustness(prescribed, compared, (real_ct, synthetic_ct), options, progress)

    progress(95, "image figures")
    validation = Validation.of(
        compared,
        options.tolerances,
        caveats=[*inputs.structure_set.notes, *_coverage_caveats(compared)],
        traceability=inputs.traceability(_engine_name(options), options.curve.name),
        image=measure(cts, inputs.mask, options.curve, warped),
        baselines={name: _baseline(hu, comparisons[name], cts, inputs.mask, options) for name, hu in controls.items()},
        beam=plan.radiation,
        method=[*method, plan.description, *scaling, *_engine_sentences(options)],
        isocentre_mm=plan.isocentre_mm.tolist(),
        deformed=comparisons.get("deformed"),
        monte_carlo=simulated,
        robustness=bands,
    )
    return ComparedDoses(validation, doses, recalculation.body, prescribed.structures, cts)


def _checked_engines(inputs: Inputs, options: DoseOptions) -> MonteCarlo | None:
    """Refuses options that do not go together before any long work starts. Returns Monte Carlo, if it is wanted."""
    if options.monte_carlo_protons and options.radiation != "proton":
        raise UsageError("Monte Carlo is for protons only.")
    if inputs.plan and (options.radiation == "photon") != bool(inputs.plan.photon_fields):
        raise UsageError(f"The plan's beams are not {options.radiation}s. Name the other kind with --beam.")
    if inputs.plan and options.gantry_deg:
        raise UsageError("An imported plan brings its own gantry angles. Leave out --gantry.")
    return MonteCarlo.find(options.mass_density, options.monte_carlo_protons) if options.monte_carlo_protons else None


def _anatomy(inputs: Inputs, options: DoseOptions) -> tuple[AlignedCts, list[Roi], list[str]]:
    """The CTs, the structures and, if those were placed here, a sentence on how. An imported plan may have none."""
    structures, method = inputs.structures(inputs.aligned.to_synthetic, options.radiation), []
    cts = inside_drawn_body(inputs.aligned, structures, drawn_on_real=inputs.structures_drawn_on_real)
    if not structures and not inputs.plan:
        structures, placed = spherical_target(cts)
        method.append(placed)
    if structures:
        require_in_body(structures[0], cts)
    return cts, structures, method


def _plan(inputs: Inputs, cts: AlignedCts, structures: list[Roi], options: DoseOptions) -> BeamSet:
    if not inputs.plan:
        real_ct = cts.shortened(SCATTER_MARGIN_MM).without_supports()[0]
        return make_plan(options.radiation or "photon", real_ct, options.curve, structures, options.gantry_deg)
    if inputs.in_synthetic_frame("plan", inputs.plan.dataset) and cts.to_synthetic:
        raise InputError("The plan was made on the synthetic CT. Give the plan that was made on the real CT.")
    return as_beam_set(inputs.plan)


def _prescribe(
    inputs: Inputs, cts: AlignedCts, structures: list[Roi], recalculation: Recalculation, real: PlanDose
) -> tuple[Prescribed, list[str]]:
    """The plan scaled to its prescription, and the sentences that say how."""
    sentences, radiation = [], recalculation.plan.radiation
    if not structures:
        structures, placed = high_dose_region(recalculation.grid.image(real.total * recalculation.body))
        sentences.append(placed)
    dose_gy = (
        inputs.files.prescription_gy or (inputs.plan and inputs.plan.prescription_gy) or PRESCRIPTION_GY[radiation]
    )
    percent = 95 if radiation == "photon" and not inputs.plan else 50
    sentences.append(
        f"Scaled so that {percent} % of the target gets {dose_gy:.4g} Gy on the real CT; "
        "the same beams and scale on every other CT."
    )
    return Prescribed.of(recalculation, real, with_body(structures, cts), dose_gy, percent), sentences


def _baseline(
    control: np.ndarray, doses: DoseComparison, cts: AlignedCts, mask: sitk.Image | None, options: DoseOptions
) -> Baseline:
    return Baseline(
        passed=all(each.passed for each in judge(doses, options.tolerances)),
        mae_hu=mean_absolute_error(cts.real, control, region_to_measure(cts, mask)),
        doses=doses,
    )


def _simulate(
    prescribed: Prescribed, engine: MonteCarlo, real_ct: sitk.Image, synthetic_ct: sitk.Image
) -> tuple[MonteCarloDoses, dict[str, sitk.Image]]:
    real = prescribed.recalculation.by_monte_carlo(engine, real_ct, seed=1)
    synthetic = prescribed.recalculation.by_monte_carlo(engine, synthetic_ct, seed=1)
    again = prescribed.recalculation.by_monte_carlo(engine, real_ct, seed=2)
    figures = MonteCarloDoses(
        protons=engine.protons, doses=prescribed.compare(real, synthetic), noise=prescribed.compare(real, again)
    )
    return figures, {"real-monte-carlo": prescribed.image(real), "synthetic-monte-carlo": prescribed.image(synthetic)}


def _robustness(
    prescribed: Prescribed,
    compared: DoseComparison,
    cts: tuple[sitk.Image, sitk.Image],
    options: DoseOptions,
    progress: Progress,
) -> Robustness:
    whole = {each.name for each in compared.structures if each.is_covered and each.role in ("target", "organ")}
    coarse = Grid.of(cts[0]).respaced([max(options.grid_mm, SCENARIO_GRID_MM)] * 3)
    return robustness(
        prescribed.recalculation.plan,
        prescribed.scale,
        [relative_density(ct, options.curve, coarse) for ct in cts],
        [each for each in prescribed.structures if each.name in whole],
        np.array(compared.curve_doses_gy),
        options.scenarios,
        lambda fraction: progress(75 + 20 * fraction, "scenarios"),
    )


def _coverage_caveats(compared: DoseComparison) -> list[str]:
    target = compared.structures[0].real
    if target.d95_gy >= POOR_COVERAGE * target.d50_gy:
        return []
    return ["Even on the real CT this plan covers the target poorly. Check that the two belong together."]


def _engine_name(options: DoseOptions) -> str:
    pencil_beam = f"pyRadPlan {version('pyRadPlan')}, pencil beam, generic machine"
    return f"{pencil_beam}; MCsquare" if options.monte_carlo_protons else pencil_beam


def _engine_sentences(options: DoseOptions) -> list[str]:
    sentences = [
        f"Pencil beam on a {options.grid_mm:g} mm grid. Couch, supports and density overrides are left out of both CTs."
    ]
    if options.monte_carlo_protons:
        sentences.append(
            f"Monte Carlo (MCsquare): dose to water from {options.monte_carlo_protons:,} protons, with Schneider’s "
            f"tissues and densities by {options.mass_density.name}. It takes no part in the verdict."
        )
    if options.scenarios:
        sentences.append(f"The {options.scenarios} scenarios use the pencil beam, and not Monte Carlo.")
    return sentences
