"""Reads RT Plans and RT Ion Plans, and refuses by name what the dose engines cannot model."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from pydicom import Dataset

from mr2ct.core.errors import InputError
from mr2ct.io.dicom.rt.files import find_objects, frame_of, in_frame, only_one, reading

POSITIONS = ("HFS", "HFP", "FFS", "FFP")
_DEVICES = {
    "NumberOfWedges": "a wedge",
    "NumberOfCompensators": "a compensator",
    "NumberOfBoli": "a bolus",
    "NumberOfBlocks": "a block or aperture",
    "NumberOfRangeModulators": "a range modulator",
    "ApplicatorSequence": "an applicator or cone",
    "IonBeamLimitingDeviceSequence": "an ion collimator",
    "EnhancedRTBeamLimitingDeviceSequence": "an enhanced collimator definition",
}
_TILTS = {
    "TableTopPitchAngle": "table pitch",
    "TableTopRollAngle": "table roll",
    "TableTopEccentricAngle": "an eccentric table rotation",
    "GantryPitchAngle": "gantry pitch",
}


@dataclass(frozen=True)
class Collimator:
    """A pair of jaws, or a bank of leaf pairs, in millimetres at the isocentre."""

    moves_along_x: bool
    boundaries_mm: np.ndarray
    openings_mm: np.ndarray
    """(2, pairs): the lower and the upper end of each opening."""


@dataclass(frozen=True)
class Segment:
    """A photon beam between two control points."""

    monitor_units: float
    gantry_deg: tuple[float, float]
    collimator_deg: float
    couch_deg: float
    start: tuple[Collimator, ...]
    end: tuple[Collimator, ...]


@dataclass(frozen=True)
class PhotonField:
    """A photon beam. `position` is the patient's, such as HFS."""

    position: str
    isocentre_mm: np.ndarray
    source_distance_mm: float
    segments: list[Segment]


@dataclass(frozen=True)
class ImportedPlan:
    """A clinic's plan. A photon plan has `photon_fields`. An ion plan is read from `dataset` by pyRadPlan."""

    dataset: Dataset
    frame_of_reference_uid: str | None
    prescription_gy: float | None
    photon_fields: list[PhotonField]


def read_plan(path: Path, frame: str | None = None) -> ImportedPlan:
    """Reads the one plan at a path or, of several, the one in `frame`."""
    with reading("RTPLAN"):
        dataset = only_one(in_frame(find_objects(path, "RTPLAN"), frame), "RTPLAN")
        if "ApplicationSetupSequence" in dataset:
            refuse("brachytherapy")
        if len(dataset.FractionGroupSequence) != 1:
            refuse("several fraction groups")
        group = dataset.FractionGroupSequence[0]
        doses = {each.ReferencedBeamNumber: each for each in group.ReferencedBeamSequence}
        ions = "IonBeamSequence" in dataset
        beams = treatment_beams(dataset)
        if not beams or any(doses[beam.BeamNumber].get("BeamMeterset") is None for beam in beams):
            raise InputError("The plan has no treatment beams with monitor units. Calculate it before exporting it.")
        for beam in beams:
            _check_beam(dataset, beam, ions)
        fields = [_photon_field(dataset, beam, doses[beam.BeamNumber].BeamMeterset) for beam in beams if not ions]
        return ImportedPlan(dataset, frame_of(dataset), _prescription_gy(dataset), fields)


def treatment_beams(plan: Dataset) -> list[Dataset]:
    """The beams of a plan that deliver dose: not those for setup or imaging, or of 0 monitor units."""
    delivered = {
        beam.ReferencedBeamNumber
        for group in plan.FractionGroupSequence
        for beam in group.ReferencedBeamSequence
        if beam.get("BeamMeterset") != 0
    }
    return [
        beam
        for beam in plan.get("IonBeamSequence") or plan.BeamSequence
        if beam.get("TreatmentDeliveryType", "TREATMENT") in ("TREATMENT", "") and beam.BeamNumber in delivered
    ]


def refuse(feature: str) -> NoReturn:
    """Refuses a plan for a feature, and names the way round it."""
    raise InputError(
        f"The plan uses {feature}, which the dose engines here cannot model. "
        "Recalculate it in your planning system, and give both doses to `mr2ct compare-doses`."
    )


def _prescription_gy(dataset: Dataset) -> float | None:
    stated = [float(each.get("TargetPrescriptionDose") or 0) for each in dataset.get("DoseReferenceSequence", [])]
    group = dataset.FractionGroupSequence[0]
    per_fraction = sum(float(each.get("BeamDose") or 0) for each in group.ReferencedBeamSequence)
    return max(stated, default=0) or per_fraction * int(group.get("NumberOfFractionsPlanned") or 1) or None


def _position(dataset: Dataset, beam: Dataset) -> str:
    setups = {each.PatientSetupNumber: each.get("PatientPosition") for each in dataset.get("PatientSetupSequence", [])}
    number = beam.get("ReferencedPatientSetupNumber")
    positions = {setups[number]} if number in setups else set(setups.values())
    if len(positions) != 1 or not all(positions):
        raise InputError("The plan does not say how the patient lies (Patient Position). Export it again.")
    return str(positions.pop())


def _check_beam(dataset: Dataset, beam: Dataset, ions: bool) -> None:
    if beam.RadiationType != ("PROTON" if ions else "PHOTON"):
        refuse(f"{str(beam.RadiationType)[:16].lower()} beams")
    if (position := _position(dataset, beam)) not in POSITIONS:
        refuse(f"the patient position {position[:16]}")
    if ions:
        _check_spot_scanning(beam)
    if any(each.LateralSpreadingDeviceType != "MAGNET" for each in beam.get("LateralSpreadingDeviceSequence", [])):
        refuse("a scatterer")
    for keyword, feature in _DEVICES.items():
        if beam.get(keyword):
            refuse(feature)
    points = beam.IonControlPointSequence if ions else beam.ControlPointSequence
    for keyword, feature in _TILTS.items():
        if any(abs(_turn_deg(0, point.get(keyword) or 0)) > 1e-3 for point in points):
            refuse(feature)
    if len({tuple(point.IsocenterPosition) for point in points if point.get("IsocenterPosition")}) != 1:
        refuse("an isocentre that moves or is not given")


def _check_spot_scanning(beam: Dataset) -> None:
    points = beam.IonControlPointSequence
    if not beam.ScanMode.startswith("MODULATED"):
        refuse("scattered or uniformly scanned beams")
    if (beam.get("ModulatedScanModeType") or "STATIONARY") != "STATIONARY":
        refuse("line scanning")
    turning = any(
        len({point.get(name) for point in points} - {None}) > 1 for name in ("GantryAngle", "PatientSupportAngle")
    )
    if turning or beam.get("BeamType", "STATIC") != "STATIC":
        refuse("a proton beam that moves")
    shifters = [each for point in points for each in point.get("RangeShifterSettingsSequence") or []]
    inserted = [each for each in shifters if each.get("RangeShifterSetting") not in ("OUT", "0", "", None)]
    if any(each.get("RangeShifterWaterEquivalentThickness") is None for each in inserted):
        refuse("a range shifter of unstated thickness")


def _turn_deg(start: float, end: float) -> float:
    return (float(end) - float(start) + 180) % 360 - 180


def _photon_field(dataset: Dataset, beam: Dataset, monitor_units: float) -> PhotonField:
    boundaries = {each.RTBeamLimitingDeviceType: each for each in beam.BeamLimitingDeviceSequence}
    states: list[dict[str, Any]] = [{}]
    # A control point gives only what has changed.
    for point in beam.ControlPointSequence:
        collimators = dict(states[-1].get("collimators", {}))
        for each in point.get("BeamLimitingDevicePositionSequence", []):
            collimators[each.RTBeamLimitingDeviceType] = _collimator(each, boundaries[each.RTBeamLimitingDeviceType])
        given = {element.keyword: element.value for element in point if not element.is_empty}
        states.append(states[-1] | given | {"collimators": collimators})
    per_weight = float(monitor_units) / float(beam.FinalCumulativeMetersetWeight)
    segments = [_segment(start, end, per_weight) for start, end in pairwise(states[1:])]
    return PhotonField(
        _position(dataset, beam),
        np.array(states[1]["IsocenterPosition"], float),
        float(beam.get("SourceAxisDistance") or 1000),
        [segment for segment in segments if segment.monitor_units > 0],
    )


def _collimator(positions: Dataset, device: Dataset) -> Collimator:
    kind = device.RTBeamLimitingDeviceType
    if not kind.startswith(("X", "Y", "ASYM", "MLCX", "MLCY")):
        refuse(f"the collimator type {kind[:16]}")
    openings_mm = np.array(positions.LeafJawPositions, float).reshape(2, -1)
    boundaries_mm = np.array(device.LeafPositionBoundaries if kind.startswith("MLC") else [-np.inf, np.inf], float)
    if len(boundaries_mm) != openings_mm.shape[1] + 1 or not np.isfinite(openings_mm).all():
        raise ValueError("the leaves and their boundaries disagree")
    return Collimator("X" in kind, boundaries_mm, openings_mm)


def _segment(start: dict[str, Any], end: dict[str, Any], per_weight: float) -> Segment:
    if abs(_turn_deg(start["PatientSupportAngle"], end["PatientSupportAngle"])) > 1e-3:
        refuse("a couch that turns during a beam")
    gantry_deg, turn_deg = float(start["GantryAngle"]), _turn_deg(start["GantryAngle"], end["GantryAngle"])
    sense = {"CW": 1, "CC": -1}.get(start.get("GantryRotationDirection", ""), 0)
    # A conformal arc may have only two control points, over half a turn apart.
    if sense * turn_deg < 0:
        turn_deg += sense * 360
    collimator_deg = float(start["BeamLimitingDeviceAngle"])
    return Segment(
        per_weight * (float(end["CumulativeMetersetWeight"]) - float(start["CumulativeMetersetWeight"])),
        (gantry_deg, gantry_deg + turn_deg),
        collimator_deg + _turn_deg(collimator_deg, end["BeamLimitingDeviceAngle"]) / 2,
        float(start["PatientSupportAngle"]),
        tuple(start["collimators"].values()),
        tuple(end["collimators"][kind] for kind in start["collimators"]),
    )
