"""Plans on the real CT with pyRadPlan's optimiser: static IMRT, or IMPT that is robust over 21 scenarios."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.dose.engines import pencil_beam
from mr2ct.dose.engines.beam_set import BeamSet
from mr2ct.dose.engines.grid import covering, relative_density
from mr2ct.dose.libraries import load
from mr2ct.dose.structures.roi import Roi
from mr2ct.imaging.calibration import Curve
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.path_length import path_lengths_mm, towards_source
from mr2ct.qa.provenance import BeamType

PHOTON_FIELDS = 7
SETUP_ERROR_MM = 3.0
RANGE_ERROR = 0.03
PLANNING_SCENARIOS = list(
    product(SETUP_ERROR_MM * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]), (0.0, RANGE_ERROR, -RANGE_ERROR))
)
BEAM_MARGIN_MM = 9.0
# Dose is held down only in a band round the target: further out it costs time, closer in it costs coverage.
FREE_RIM_MM = 6.0
SHAPED_WITHIN_MM = 25.0
DEEPEST_PROTONS_MM = 300.0
ITERATIONS = 60
LAYER_SPACING_MM = 3.0
# Three standard deviations of a spot with no range shifter before it, and many of a photon field's penumbra.
LATERAL_REACH_MM = {"photon": 20.0, "proton": 30.0}
WEAKEST_SPOT = 1e-3
# The plan is optimised to this dose and scaled afterwards, so the objectives' balance never changes.
_AIM_GY = 60.0


def make_plan(
    radiation: BeamType,
    ct: sitk.Image,
    curve: Curve,
    structures: Sequence[Roi],
    gantry_deg: Sequence[float] = (),
) -> BeamSet:
    """Optimises a plan for the first structure. A larger target gets a coarser grid and wider beamlets."""
    target = structures[0]
    size_mm = 10 * float(np.cbrt(target.volume_cc))
    grid = Grid.of(ct).respaced([float(np.clip(size_mm / 8, 2.5, 8))] * 3)
    density = relative_density(ct, curve, grid)
    if not grid.inside(target.mask).any():
        raise InputError(f"The target {target.name!r} is too small to plan on, or lies outside the two scans.")
    angles = list(gantry_deg) or _default_angles(radiation, ct, curve, target.centre_mm)
    width_mm = float(
        np.clip(round(size_mm / 8), 5, 10) if radiation == "photon" else np.clip(round(size_mm / 4), 6, 10)
    )
    with pencil_beam.pyradplan():
        try:
            beams = _optimise(radiation, density, structures, angles, width_mm)
        except ValueError as error:
            raise InputError(f"No beam could be aimed at the target; try others with --gantry ({error}).") from error
    listed = ", ".join(f"{angle:.0f}°" for angle in angles)
    if radiation == "photon":
        fields = tuple(_as_one_field(beam) for beam in beams)
        return BeamSet(radiation, fields, f"Static 6 MV IMRT, gantry {listed}, optimised on the real CT.")
    return BeamSet(
        radiation,
        tuple(_without_weak_spots(beam) for beam in beams),
        f"IMPT, gantry {listed}, optimised on the real CT for the worst of {len(PLANNING_SCENARIOS)} scenarios "
        f"(±{SETUP_ERROR_MM:g} mm, ±{100 * RANGE_ERROR:g} % range).",
        LATERAL_REACH_MM[radiation],
    )


def _default_angles(radiation: BeamType, ct: sitk.Image, curve: Curve, centre_mm: np.ndarray) -> list[float]:
    """Photons from all round. Protons by the shortest path, and by the shortest a right angle or more from it."""
    if radiation == "photon":
        return [round(360 * field / PHOTON_FIELDS) for field in range(PHOTON_FIELDS)]
    angles = np.arange(0, 360, 30)
    # Whole millimetres, so that rounding cannot choose between equal paths.
    depths_mm = path_lengths_mm(ct, centre_mm, towards_source(angles), curve).round()
    first = depths_mm.argmin()
    second = np.where(np.cos(np.radians(angles - angles[first])) < 0.01, depths_mm, np.inf).argmin()
    if depths_mm[second] > DEEPEST_PROTONS_MM:
        raise InputError("The target lies too deep for protons from two directions. Choose angles with --gantry.")
    return [float(angles[first]), float(angles[second])]


def _optimise(
    radiation: BeamType, density: sitk.Image, structures: Sequence[Roi], angles: list[float], width_mm: float
) -> tuple[Any, ...]:
    library, objectives = load("pyRadPlan"), load("pyRadPlan.optimization.objectives")
    robust = radiation == "proton"
    ct, grid, target = pencil_beam.engine_ct(density), Grid.of(density), structures[0]
    geometry = {"gantry_angles": angles, "couch_angles": [0.0] * len(angles), "iso_center": target.centre_mm}
    layers = {"longitudinal_spot_spacing": LAYER_SPACING_MM} if robust else {}
    plan = pencil_beam.engine_plan(
        radiation,
        ct,
        LATERAL_REACH_MM[radiation],
        prop_stf=geometry | {"bixel_width": width_mm, "add_margin": False} | layers,
        prop_opt={"solver": "scipy", "max_iter": ITERATIONS, "display": False},
        scenarios=_scenario_set() if robust else "nomScen",
    )
    aimed_at = covering([target.mask], grid, max(BEAM_MARGIN_MM, grid.spacing[0]))
    steering = library.generate_stf(ct, pencil_beam.engine_structures(ct, [("TARGET", aimed_at, [])]), plan)

    near = covering([target.mask], grid, SHAPED_WITHIN_MM) & ~covering([target.mask], grid, FREE_RIM_MM)
    cover = objectives.SquaredDeviation(
        d_ref=_AIM_GY, priority=100, robustness="composite_worst_case" if robust else "none"
    )
    volumes = [("TARGET", grid.inside(target.mask), [cover])]
    organs = covering([each.mask for each in structures if each.role == "organ"], grid, 0) & near & ~aimed_at
    if organs.any():
        volumes.append(("OAR", organs, [objectives.SquaredOverdosing(d_max=0.5 * _AIM_GY, priority=1)]))
    volumes.append(("EXTERNAL", near, [objectives.SquaredOverdosing(d_max=0.8 * _AIM_GY, priority=3)]))
    aims = pencil_beam.engine_structures(ct, volumes)
    influence = library.calc_dose_influence(ct, aims, steering, plan)
    return pencil_beam.weighted(steering, library.fluence_optimization(ct, aims, steering, influence, plan).fluence)


def _scenario_set() -> Any:
    points = {
        "setup": [shift_mm for shift_mm, _ in PLANNING_SCENARIOS],
        "range": [(0.0, error) for _, error in PLANNING_SCENARIOS],
    }
    return load("pyRadPlan.scenarios").ScenarioSet.from_points(list(points), points)


def _without_weak_spots(beam: Any) -> Any:
    """The optimiser switches many spots off, and each would cost as much to recalculate as any other."""
    least = WEAKEST_SPOT * max(spot.weight for ray in beam.rays for spot in ray.beamlets)
    rays = [
        ray.model_copy(update={"beamlets": [each for each in ray.beamlets if each.weight >= least]})
        for ray in beam.rays
    ]
    return beam.model_copy(update={"rays": [ray for ray in rays if ray.beamlets]})


def _as_one_field(beam: Any) -> Any:
    """One convolution of the whole fluence is far quicker to recalculate than one for each beamlet."""
    cells = np.round([ray.ray_pos_bev[[2, 0]] / beam.bixel_width for ray in beam.rays]).astype(int)
    reach = int(np.abs(cells).max()) + 1
    weights = np.zeros((2 * reach + 1, 2 * reach + 1))
    weights[tuple((cells + reach).T)] = [ray.beamlets[0].weight for ray in beam.rays]
    axis_mm = pencil_beam.fluence_axis_mm((reach - 0.5) * beam.bixel_width)
    # Two samples to a pixel, since every beamlet's edge runs through pixel centres.
    halves = np.round((axis_mm[:, None] + np.array([-0.25, 0.25]) * pencil_beam.FLUENCE_PIXEL_MM) / beam.bixel_width)
    index = halves.astype(int) + reach
    fluence = weights[index].mean(axis=1)[:, index].mean(axis=2)
    return pencil_beam.photon_beam(fluence, beam.gantry_angle, beam.couch_angle, beam.iso_center, beam.sad)
