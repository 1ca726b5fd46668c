"""Dose by pyRadPlan's pencil beams, with its generic 6 MV and proton machines."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.dose.engines.beam_set import BeamSet
from mr2ct.dose.libraries import load
from mr2ct.imaging.calibration import GENERIC_CURVE
from mr2ct.imaging.grid import Grid, array_of, box_around
from mr2ct.qa.provenance import BeamType

AIR_DENSITY = 0.01
FLUENCE_PIXEL_MM = 0.5
# How far a photon kernel reaches, so that scatter from across a field still arrives.
KERNEL_PER_REACH = 4

# pyRadPlan chooses energies with its own HU table, whatever table the engine is given. So densities go in as the
# HU that this table maps to them. It is that table, made invertible in air and continued up to the densest metals.
_TABLE = np.array([(-1000, 0), *zip(GENERIC_CURVE.hu[1:], GENERIC_CURVE.values[1:], strict=True), (50_000, 25)])


@contextmanager
def pyradplan() -> Iterator[Any]:
    """The library, without its own progress bars, its logging and its warnings about rays along an axis."""
    library = load("pyRadPlan")
    load("pyRadPlan.core").ProgressReporter.console_progress = False
    logging.getLogger("pyRadPlan").propagate = False
    with warnings.catch_warnings(action="ignore"):
        yield library


def engine_ct(*densities: sitk.Image) -> Any:
    """Relative densities as pyRadPlan's CT, with a phase for each image."""
    phases = [Grid.of(each).image(np.interp(array_of(each), *_TABLE.T[::-1]).astype(np.float32)) for each in densities]
    return load("pyRadPlan").CT(cube_hu=sitk.JoinSeries(phases) if len(phases) > 1 else phases[0])


def engine_structures(ct: Any, volumes: Sequence[tuple[str, np.ndarray, list[Any]]]) -> Any:
    """pyRadPlan's structures, from (TARGET, OAR or EXTERNAL; mask; objectives). Dose is calculated only in these."""
    cst = load("pyRadPlan.cst")
    vois = [
        cst.create_voi(name=str(number), voi_type=kind, mask=_like(mask, ct.cube_hu), ct_image=ct, objectives=aims)
        for number, (kind, mask, aims) in enumerate(volumes)
    ]
    return cst.StructureSet(vois=vois, ct_image=ct)


def _like(mask: np.ndarray, ct: sitk.Image) -> sitk.Image:
    if ct.GetDimension() == 3:
        return Grid.of(ct).image(mask)
    return sitk.JoinSeries([Grid.of(ct[..., 0]).image(mask)] * ct.GetSize()[3])


def engine_plan(radiation: BeamType, ct: Any, lateral_reach_mm: float, **more: Any) -> Any:
    """pyRadPlan's settings for a calculation on this CT, out to this far from each ray or field."""
    volume = ct.cube_hu if ct.num_of_ct_scen == 1 else ct.cube_hu[..., 0]
    dose_grid = load("pyRadPlan.core").Grid.from_sitk_image(volume)
    options = {"dose_grid": dose_grid, "hlut": _TABLE, "geometric_lateral_cutoff": lateral_reach_mm}
    if radiation == "photon":
        # Sampling the beams' tails would add different noise to the two doses.
        kind, options = load("pyRadPlan").PhotonPlan, options | {"enable_dij_sampling": "prop_opt" in more}
        options["kernel_cutoff"] = KERNEL_PER_REACH * lateral_reach_mm
    else:
        # The air correction assumes the generic machine's source distance, which an imported plan does not have.
        kind, options = load("pyRadPlan").IonPlan, options | {"calc_let": False, "air_offset_correction": False}
    return kind(radiation_mode=f"{radiation}s", num_of_fractions=1, bio_model="none", prop_dose_calc=options, **more)


def weighted(steering: Any, weights: np.ndarray) -> tuple[Any, ...]:
    """The beams, with each weight stored in its beamlet."""
    beamlets = [beamlet for beam in steering.beams for ray in beam.rays for beamlet in ray.beamlets]
    for beamlet, weight in zip(beamlets, weights, strict=True):
        beamlet.weight = float(weight)
    return tuple(steering.beams)


def doses(plan: BeamSet, densities: Sequence[sitk.Image], region: np.ndarray) -> Iterator[np.ndarray]:
    """The plan's dose inside `region`, indexed (CT, z, y, x): one array for each proton beam, or one for all photons.

    The CTs share one grid. They go in as the phases of one 4D CT, so that a beam's geometry is worked out once. A
    photon beam's scatter kernel is then chosen by the first CT's source-to-skin distance.
    """
    grid = Grid.of(densities[0])
    # The engine's time goes by the number of voxels, so it gets only those that the beams can reach, and the matter
    # in their way.
    voxels = np.nonzero(region | np.any([array_of(each) > AIR_DENSITY for each in densities], axis=0))
    points_mm = grid.points(np.transpose(voxels[::-1])).astype(np.float32)
    for beams in [plan.beams] if plan.radiation == "photon" else [(beam,) for beam in plan.beams]:
        reached, dose = np.zeros_like(region), np.zeros((len(densities), *grid.shape), np.float32)
        reached[voxels] = np.any([_within_reach(points_mm, beam, plan.lateral_reach_mm) for beam in beams], axis=0)
        if (reached & region).any():
            box = box_around(reached, (2, 2, 2))
            cropped = [density[box[::-1]] for density in densities]
            dose[(slice(None), *box)] = _calculate(replace(plan, beams=beams), cropped, (reached & region)[box])
        yield dose


def _radius_mm(beam: Any) -> float:
    """How far from its axis a beam's fluence, or its outermost spot, lies at the isocentre."""
    if beam.radiation_mode != "photons":
        return max(float(np.hypot(*ray.ray_pos_bev[[0, 2]])) for ray in beam.rays)
    fluence = beam.rays[0].beamlets[0].mask
    return FLUENCE_PIXEL_MM * np.hypot(*(np.argwhere(fluence > 0) - len(fluence) // 2).T).max(initial=0)


def _within_reach(points_mm: np.ndarray, beam: Any, reach_mm: float) -> np.ndarray:
    axes = beam_axes(beam.gantry_angle, beam.couch_angle).astype(np.float32)
    across, depth, up = axes.T @ points_mm.T - (beam.iso_center @ axes).astype(np.float32)[:, None]
    return across**2 + up**2 <= ((1 + depth / np.float32(beam.sad)) * np.float32(_radius_mm(beam) + reach_mm)) ** 2


def _calculate(plan: BeamSet, densities: Sequence[sitk.Image], region: np.ndarray) -> np.ndarray:
    with pyradplan() as library:
        ct = engine_ct(*densities)
        structures = engine_structures(ct, [("EXTERNAL", region, [])])
        settings = engine_plan(plan.radiation, ct, plan.lateral_reach_mm, scenarios=_each_phase(len(densities)))
        settings.prop_dose_calc["voxel_sub_ix"] = np.flatnonzero(region)
        if plan.radiation == "photon":
            # The engine measures its cut-off from the corner of the square that holds the fluence.
            corners_mm = [FLUENCE_PIXEL_MM * len(beam.rays[0].beamlets[0].mask) / np.sqrt(2) for beam in plan.beams]
            spare_mm = min(corner - _radius_mm(beam) for corner, beam in zip(corners_mm, plan.beams, strict=True))
            settings.prop_dose_calc["geometric_lateral_cutoff"] = max(plan.lateral_reach_mm - spare_mm, 1.0)
        try:
            result = library.calc_dose_forward(
                ct, structures, library.SteeringInformation(beams=list(plan.beams)), settings
            )
        except ValueError as error:
            raise InputError(f"The dose engine refused a beam: {error}") from error
    found = result.scenario.physical_dose if len(densities) > 1 else [result["physical_dose"]]
    return np.array([array_of(each.values) for each in found])


def _each_phase(count: int) -> Any:
    scenarios, phases = load("pyRadPlan.scenarios"), list(range(count))
    dimension = scenarios.CTPhaseUncertainty(phases=phases, probabilities=[1 / count] * count)
    return scenarios.ScenarioSet.from_points([dimension], {"ct_phase": phases})


def photon_beam(
    fluence: np.ndarray, gantry_deg: float, couch_deg: float, isocentre_mm: np.ndarray, source_distance_mm: float
) -> Any:
    """One field from its fluence at the isocentre: a centred odd square, indexed (along the couch, across it)."""
    stf = load("pyRadPlan.stf")
    source = np.array([0.0, -source_distance_mm, 0.0])
    turned = beam_axes(gantry_deg, couch_deg) @ source
    shape = stf.FieldShapeAsMask(energy=6.0, mask=fluence.astype(np.float32), resolution=FLUENCE_PIXEL_MM)
    ray = stf.Ray(
        beamlets=[shape], ray_pos_bev=np.zeros(3), ray_pos=np.zeros(3), target_point_bev=-source, target_point=-turned
    )
    return stf.Beam(
        gantry_angle=gantry_deg,
        couch_angle=couch_deg,
        radiation_mode="photons",
        SAD=source_distance_mm,
        iso_center=isocentre_mm,
        rays=[ray],
        source_point_bev=source,
        source_point=turned,
    )


def fluence_axis_mm(reach_mm: float) -> np.ndarray:
    """The positions of a fluence map's pixels, out to at least this far on both sides."""
    pixels = int(np.ceil(reach_mm / FLUENCE_PIXEL_MM)) + 1
    return FLUENCE_PIXEL_MM * np.arange(-pixels, pixels + 1)


def beam_axes(gantry_deg: float, couch_deg: float) -> np.ndarray:
    """A beam's axes as columns, in LPS: across the field, along the beam, and along the couch."""
    return load("pyRadPlan.geometry.lps").get_beam_rotation_matrix(float(gantry_deg), float(couch_deg))
