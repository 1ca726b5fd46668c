"""A clinic's own plan, as beams for pyRadPlan's generic machines."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset
from scipy import ndimage
from scipy.spatial.transform import Rotation

from mr2ct.dose.engines import pencil_beam
from mr2ct.dose.engines.beam_set import BeamSet
from mr2ct.dose.libraries import load
from mr2ct.io.dicom.rt.files import reading
from mr2ct.io.dicom.rt.plan import Collimator, ImportedPlan, PhotonField, Segment, refuse, treatment_beams

ARC_STEP_DEG = 10.0
LEAF_STEP_MM = 2.0
LEAF_TRANSMISSION = 0.015
WIDEST_REACH_MM = 290.0
# Half the widest step between the generic machine's energies.
ENERGY_TOLERANCE_MEV = 2.6
# An ionisation chamber's signal for each proton falls with energy, as the stopping power of air does.
PROTONS_PER_MU_EXPONENT = 0.7
# For each patient position, the table top's X (to the right, seen from its foot), Y (to the gantry) and Z (up) in LPS.
_TABLE_AXES = {
    "HFS": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "HFP": ((-1, 0, 0), (0, 0, 1), (0, 1, 0)),
    "FFS": ((-1, 0, 0), (0, 0, -1), (0, -1, 0)),
    "FFP": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
}

_Aperture = tuple[float, float, Sequence[Collimator]]
"""Monitor units, collimator angle, and the jaws and leaves."""


def as_beam_set(imported: ImportedPlan) -> BeamSet:
    """The plan's beams, as near as the generic machines can make them."""
    with pencil_beam.pyradplan():
        if not imported.photon_fields:
            how = "each energy taken as the generic machine's nearest, which moves a range by up to 1.5 mm"
            return BeamSet("proton", _proton_beams(imported.dataset), f"The imported proton plan, with {how}.")
        beams = tuple(beam for field in imported.photon_fields for beam in _photon_beams(field))
    how = f"a generic 6 MV beam whatever its energy, and any arc as static fields {ARC_STEP_DEG:g}° apart"
    return BeamSet("photon", beams, f"The imported photon plan, with {how}.")


def _proton_beams(dataset: Dataset) -> tuple[Any, ...]:
    energies_mev = load("pyRadPlan.machines").load_from_name("protons", "Generic").energies
    with reading("RTPLAN"), tempfile.TemporaryDirectory(prefix="mr2ct-") as folder:
        for beam in treatment_beams(dataset):
            for point in beam.IonControlPointSequence:
                mev = point.get("NominalBeamEnergy")
                if mev is not None and np.abs(energies_mev - float(mev)).min() > ENERGY_TOLERANCE_MEV:
                    refuse(f"protons of {mev:g} MeV")
        # pyRadPlan imports from files only.
        dataset.save_as(Path(folder, "plan.dcm"), enforce_file_format=True)
        found = (
            load("pyRadPlan.io.dicom")
            .DicomImporter(folder)
            .load_plan(
                particles_per_mu=lambda mev: 1e6 * (mev / 100) ** PROTONS_PER_MU_EXPONENT,
                energy_tolerance=ENERGY_TOLERANCE_MEV,
            )
        )
    return pencil_beam.weighted(found["stf"], found["weights"])


def _gantry_axes(position: str, gantry_deg: float, couch_deg: float) -> np.ndarray:
    """IEC 61217's gantry system in LPS, as columns: X and Y across the field, and Z towards the source."""
    in_room = Rotation.from_euler("yz", [gantry_deg, -couch_deg], degrees=True).as_matrix()
    return np.transpose(_TABLE_AXES[position]) @ in_room


def _head_first_supine_angles(to_source: np.ndarray) -> tuple[float, float]:
    """The gantry angle, and the couch angle within ±90°, that give this direction for a patient head first supine."""
    x, y, z = to_source.round(9)
    side = -1 if x < 0 else 1
    gantry, couch = np.arctan2(side * np.hypot(x, z), -y), np.arctan2(-side * z, abs(x))
    return float(np.degrees(gantry).round(6) % 360), float(np.degrees(couch).round(6))


def _photon_beams(field: PhotonField) -> Iterator[Any]:
    static = len({angle for segment in field.segments for angle in segment.gantry_deg}) == 1
    directions: dict[tuple[float, float], list[_Aperture]] = defaultdict(list)
    for segment in field.segments:
        for gantry_deg, aperture in _steps(segment):
            binned_deg = gantry_deg if static else round(gantry_deg / ARC_STEP_DEG) * ARC_STEP_DEG % 360
            directions[binned_deg, segment.couch_deg].append(aperture)
    for (gantry_deg, couch_deg), apertures in directions.items():
        field_axes = _gantry_axes(field.position, gantry_deg, couch_deg)
        gantry, couch = _head_first_supine_angles(field_axes[:, 2])
        to_field = field_axes[:, :2].T @ pencil_beam.beam_axes(gantry, couch)[:, [0, 2]]
        yield pencil_beam.photon_beam(
            _fluence(apertures, to_field), gantry, couch, field.isocentre_mm, field.source_distance_mm
        )


def _steps(segment: Segment) -> Iterator[tuple[float, _Aperture]]:
    """A moving segment as several still ones, each with its gantry angle."""
    moves = [
        (first, last.openings_mm - first.openings_mm) for first, last in zip(segment.start, segment.end, strict=True)
    ]
    travel_mm = max(np.abs(move).max() for _, move in moves)
    start_deg, end_deg = segment.gantry_deg
    count = int(np.ceil(max(min(travel_mm / LEAF_STEP_MM, 100), 2 * abs(end_deg - start_deg) / ARC_STEP_DEG, 1)))
    for along in (np.arange(count) + 0.5) / count:
        collimators = [replace(first, openings_mm=first.openings_mm + along * move) for first, move in moves]
        aperture = segment.monitor_units / count, segment.collimator_deg, collimators
        yield start_deg + along * (end_deg - start_deg), aperture


def _fluence(apertures: Sequence[_Aperture], to_field: np.ndarray) -> np.ndarray:
    """The apertures' summed fluence. `to_field` turns (across, along the couch) into the gantry's X and Y."""
    reach_mm = min(max(_reach_mm(collimators) for _, _, collimators in apertures), WIDEST_REACH_MM)
    axis_mm = pencil_beam.fluence_axis_mm(reach_mm)
    by_angle: dict[float, np.ndarray] = defaultdict(lambda: np.zeros((len(axis_mm), len(axis_mm)), np.float32))
    for monitor_units, collimator_deg, collimators in apertures:
        transmitted = np.float32(monitor_units)
        for collimator in collimators:
            transmitted = transmitted * _transmission(collimator, axis_mm)
        by_angle[round(collimator_deg, 1)] += transmitted
    return sum((_turned(fluence, angle, to_field) for angle, fluence in by_angle.items()), np.zeros(()))


def _reach_mm(collimators: Sequence[Collimator]) -> float:
    """How far from the axis the corner of the open field can lie."""
    reach = {True: np.inf, False: np.inf}
    for each in collimators:
        reach[each.moves_along_x] = min(reach[each.moves_along_x], np.abs(each.openings_mm).max())
        reach[not each.moves_along_x] = min(reach[not each.moves_along_x], np.abs(each.boundaries_mm).max())
    return float(np.hypot(reach[True], reach[False]))


def _transmission(collimator: Collimator, axis_mm: np.ndarray) -> np.ndarray:
    """Indexed (Y, X) of the collimator. A pixel that an edge cuts is partly open."""

    def share_between(low_mm: np.ndarray, high_mm: np.ndarray) -> np.ndarray:
        below = np.clip((np.stack([low_mm, high_mm])[..., None] - axis_mm) / pencil_beam.FLUENCE_PIXEL_MM + 0.5, 0, 1)
        return np.maximum(below[1] - below[0], 0).astype(np.float32)

    leaves = share_between(collimator.boundaries_mm[:-1], collimator.boundaries_mm[1:])
    leakage = LEAF_TRANSMISSION if len(leaves) > 1 else 0.0
    through = leaves.T @ (leakage + (1 - leakage) * share_between(*collimator.openings_mm))
    return through if collimator.moves_along_x else through.T


def _turned(fluence: np.ndarray, collimator_deg: float, to_field: np.ndarray) -> np.ndarray:
    cosine, sine = np.cos(np.radians(collimator_deg)), np.sin(np.radians(collimator_deg))
    matrix = (np.array([[cosine, sine], [-sine, cosine]]) @ to_field)[::-1, ::-1]
    middle = np.full(2, len(fluence) // 2)
    return ndimage.affine_transform(fluence, matrix, middle - matrix @ middle, order=1)
