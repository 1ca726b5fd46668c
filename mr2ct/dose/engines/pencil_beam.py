"""Dose by pyRadPlan's pencil beams, with its generic 6 MV and proton machines."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.dose.engines.beam_set import BeamSet
from mr2ct.dose.libraries import load
from mr2ct.imaging.calibration import GENERIC_CURVE
from mr2ct.imaging.grid import Grid, array_of
from mr2ct.qa.provenance import BeamType

FLUENCE_PIXEL_MM = 0.5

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


def engine_ct(density: sitk.Image) -> Any:
    """Relative densities as pyRadPlan's CT."""
    hu = np.interp(array_of(density), _TABLE[:, 1], _TABLE[:, 0]).astype(np.float32)
    return load("pyRadPlan").CT(cube_hu=Grid.of(density).image(hu))


def engine_structures(ct: Any, volumes: Sequence[tuple[str, np.ndarray, list[Any]]]) -> Any:
    """pyRadPlan's structures, from (TARGET, OAR or EXTERNAL; mask; objectives). Dose is calculated only in these."""
    cst = load("pyRadPlan.cst")
    vois = [
        cst.create_voi(
            name=str(number), voi_type=kind, mask=Grid.of(ct.cube_hu).image(mask), ct_image=ct, objectives=aims
        )
        for number, (kind, mask, aims) in enumerate(volumes)
    ]
    return cst.StructureSet(vois=vois, ct_image=ct)


def engine_plan(radiation: BeamType, ct: Any, **more: Any) -> Any:
    """pyRadPlan's settings for a calculation on this CT."""
    options = {"dose_grid": ct.grid, "hlut": _TABLE}
    if radiation == "photon":
        # Sampling the beams' tails would add different noise to the two doses.
        kind, options = load("pyRadPlan").PhotonPlan, options | {"enable_dij_sampling": "prop_opt" in more}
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


def beam_doses(plan: BeamSet, density: sitk.Image, region: np.ndarray) -> Iterator[np.ndarray]:
    """The dose of each beam, on the density's grid and inside `region`."""
    ct = engine_ct(density)
    structures = engine_structures(ct, [("EXTERNAL", region, [])])
    for beam in plan.beams:
        with pyradplan() as library:
            steering = library.SteeringInformation(beams=[beam])
            try:
                result = library.calc_dose_forward(ct, structures, steering, engine_plan(plan.radiation, ct))
            except ValueError as error:
                raise InputError(f"The dose engine refused a beam: {error}") from error
        yield array_of(result["physical_dose"].values).astype(np.float32, copy=False)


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
