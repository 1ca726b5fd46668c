"""Reads RT Dose: one file for a plan, or one for each of its beams."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset
from pydicom.uid import RTIonPlanStorage, RTPlanStorage
from scipy.interpolate import make_interp_spline

from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.imaging.grid import Grid, check_voxel_count
from mr2ct.io.dicom.read.tags import values
from mr2ct.io.dicom.rt.files import find_objects, frame_of, in_frame, only_one, reading
from mr2ct.io.dicom.rt.plan import treatment_beams

# What the doses of all of a plan's beams add up to (PS3.3 C.8.8.3, Dose Summation Type).
_SUM_OF = {"BEAM": "PLAN", "BEAM_SESSION": "FRACTION_SESSION"}
_BEAM_TYPES: dict[str, Literal["photon", "proton"]] = {RTPlanStorage: "photon", RTIonPlanStorage: "proton"}


@dataclass(frozen=True)
class Dose:
    """A planning system's dose, in Gy."""

    image: sitk.Image
    kind: str
    """Such as "PHYSICAL PLAN": two doses can be compared only if this agrees."""
    datasets: Sequence[Dataset]
    beams: int = 0
    """How many beams it was summed from; 0 for a plan's dose."""
    may_lack_beams: bool = False
    """Whether no RTPLAN came with them to show that none is missing."""

    @property
    def frame_of_reference_uid(self) -> str | None:
        """The frame that it lies in."""
        return frame_of(self.datasets[0])

    @property
    def beam_type(self) -> Literal["photon", "proton"] | None:
        """Photon or proton, by the class of the plan that it refers to."""
        plans = self.datasets[0].get("ReferencedRTPlanSequence")
        return _BEAM_TYPES.get(plans[0].get("ReferencedSOPClassUID")) if plans else None

    @property
    def densities(self) -> set[str]:
        """Where the calculation took its densities from: IMAGE, ROI_OVERRIDE or WATER. Empty if it does not say."""
        return {str(word).upper() for word in values(self.datasets[0].get("TissueHeterogeneityCorrection")) if word}


def read_dose(path: Path, frame: str | None = None) -> Dose:
    """Reads a plan's dose, or else sums those of its beams. Of several plans' doses, those in `frame` are taken."""
    with reading("RTDOSE"):
        found = find_objects(path, "RTDOSE", "RTPLAN")
        doses = in_frame([each for each in found if each.Modality == "RTDOSE" and each.get("Rows")], frame)
        if not doses:
            raise InputError(
                "There is no dose grid: no RTDOSE, or one of histograms or isodose lines. Export the grid."
            )
        doses = [each for each in doses if each.DoseSummationType == "PLAN"] or doses
        if any(each.DoseUnits.upper() != "GY" or each.DoseType == "ERROR" for each in doses):
            raise InputError("The RTDOSE holds relative dose or a difference. Export absolute dose, in Gy.")
        if all(each.DoseSummationType in _SUM_OF for each in doses):
            dose = _sum_of_beams(doses, [each for each in found if each.Modality == "RTPLAN"])
        else:
            dataset = only_one(doses, "RTDOSE")
            dose = Dose(_image(dataset), f"{dataset.DoseType} {dataset.DoseSummationType}", doses)
    if sitk.GetArrayViewFromImage(dose.image).max() <= 0:
        raise InputError("The RTDOSE is zero everywhere. Calculate the dose before exporting it.")
    return dose


def _sum_of_beams(doses: Sequence[Dataset], plans: Sequence[Dataset]) -> Dose:
    first = doses[0]
    if len({(_plan_uid(each), frame_of(each), each.DoseType, each.DoseSummationType) for each in doses}) > 1:
        raise InputError("The beam doses are not all of one plan. Put each plan's in a folder of their own.")
    numbers = [_beam_numbers(each) for each in doses]
    present = [number for each in numbers for number in each]
    if len(doses) > 1 and not (all(numbers) and _plan_uid(first) and len(set(present)) == len(present)):
        raise InputError("The beam doses do not each name a different beam of one plan. Export the plan's dose.")
    plan = next((each for each in plans if each.SOPInstanceUID == _plan_uid(first)), None)
    if plan and (missing := {int(beam.BeamNumber) for beam in treatment_beams(plan)} - set(present)):
        raise InputError(f"The dose of the plan's beam {min(missing)} is missing. Export every beam's, or the plan's.")
    summation = _SUM_OF[first.DoseSummationType] if plan or len(present) > 1 else first.DoseSummationType
    image = _sum([_image(each) for each in doses])
    return Dose(image, f"{first.DoseType} {summation}", doses, beams=len(present) or 1, may_lack_beams=plan is None)


def _plan_uid(dose: Dataset) -> str | None:
    plans = dose.get("ReferencedRTPlanSequence")
    return plans[0].get("ReferencedSOPInstanceUID") if plans else None


def _beam_numbers(dose: Dataset) -> list[int]:
    return [
        int(beam.ReferencedBeamNumber)
        for plan in dose.get("ReferencedRTPlanSequence") or []
        for group in plan.get("ReferencedFractionGroupSequence") or []
        for beam in group.get("ReferencedBeamSequence") or []
    ]


def _sum(images: Sequence[sitk.Image]) -> sitk.Image:
    grids = [Grid.of(image) for image in images]
    grid = grids[0]
    if len(set(grids)) > 1:
        corners_mm = np.concatenate([each.outer_corners() for each in grids])
        grid = Grid.around(corners_mm, np.min([each.spacing for each in grids], axis=0))
        check_voxel_count(grid.size, Settings())
    return grid.image(sum((grid.values(image) for image in images), np.zeros(grid.shape, np.float32)))


def _image(dataset: Dataset) -> sitk.Image:
    frames = int(dataset.get("NumberOfFrames") or 1)
    check_voxel_count((dataset.Columns, dataset.Rows, frames), Settings())
    dose_gy = dataset.pixel_array.reshape(frames, dataset.Rows, dataset.Columns) * float(dataset.DoseGridScaling)
    if not np.isfinite(dose_gy).all():
        raise ValueError("a dose is not a number")
    offsets_mm = np.array(values(dataset.get("GridFrameOffsetVector")) or [0], float)
    # Offsets are from the first frame or, for axial grids, may be the z coordinates themselves.
    dose_gy, first_mm, step_mm = _evenly_spaced(dose_gy, offsets_mm - offsets_mm[0])
    row, column = np.array(dataset.ImageOrientationPatient, float).reshape(2, 3)
    normal = np.cross(row, column)
    grid = Grid(
        size=dose_gy.shape[::-1],
        spacing=(float(dataset.PixelSpacing[1]), float(dataset.PixelSpacing[0]), step_mm),
        origin=tuple(np.array(dataset.ImagePositionPatient, float) + first_mm * normal),
        direction=tuple(np.transpose([row, column, normal]).ravel()),
    )
    return grid.image(dose_gy.astype(np.float32))


def _evenly_spaced(frames: np.ndarray, offsets_mm: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The frames in rising order and equal steps, with the first one's offset and the step."""
    if len(frames) != len(np.unique(offsets_mm)):
        raise InputError("The RTDOSE does not give one position for each of its frames. Export it again.")
    if len(frames) == 1:
        return frames, 0.0, 1.0
    order = np.argsort(offsets_mm)
    frames, offsets_mm = frames[order], offsets_mm[order]
    steps_mm = np.diff(offsets_mm)
    if np.ptp(steps_mm) <= 0.02:
        return frames, float(offsets_mm[0]), float(steps_mm.mean())
    count = round(np.ptp(offsets_mm) / max(steps_mm.min(), steps_mm.mean() / 10)) + 1
    even_mm, step_mm = np.linspace(offsets_mm[0], offsets_mm[-1], count, retstep=True)
    return make_interp_spline(offsets_mm, frames, k=1)(even_mm), float(offsets_mm[0]), float(step_mm)
