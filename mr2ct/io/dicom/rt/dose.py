"""Reads and writes RT Dose."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset
from pydicom.tag import Tag
from pydicom.uid import ImplicitVRLittleEndian, RTDoseStorage, RTIonPlanStorage, RTPlanStorage, generate_uid
from scipy.interpolate import make_interp_spline

from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.imaging.grid import check_voxel_count
from mr2ct.io.dicom.read.acquisition import Patient, read_patient
from mr2ct.io.dicom.read.frames import values
from mr2ct.io.dicom.read.source import inherit
from mr2ct.io.dicom.rt.files import find_objects, reading
from mr2ct.io.dicom.rt.plan import ImportedPlan
from mr2ct.io.dicom.write.derived import decimal_string, decimal_strings, derived_dataset, item, reference
from mr2ct.io.dicom.write.encoding import encode_elements, write_file


@dataclass(frozen=True)
class Dose:
    image: sitk.Image
    """In Gy."""
    kind: str
    """Such as "PHYSICAL PLAN": two doses can be compared only if this agrees."""
    frame_of_reference_uid: str | None
    patient: Patient


def read_dose(path: Path) -> Dose:
    """Of several doses, the one of the whole plan."""
    with reading("RTDOSE"):
        grids = [each for each in find_objects(path, "RTDOSE") if each.get("Rows")]
        if not grids:
            raise InputError("The RTDOSE holds no dose grid, only histograms or isodose lines. Export the grid.")
        chosen = [each for each in grids if each.get("DoseSummationType") == "PLAN"] or grids
        if len(chosen) > 1:
            raise InputError(f"There are {len(chosen)} RTDOSE files. Give the one that holds the whole plan's dose.")
        dataset = chosen[0]
        if dataset.DoseUnits.upper() != "GY" or dataset.DoseType == "ERROR":
            raise InputError("The RTDOSE holds relative dose or a difference. Export absolute dose, in Gy.")
        frame = str(dataset.get("FrameOfReferenceUID") or "") or None
        return Dose(_image(dataset), f"{dataset.DoseType} {dataset.DoseSummationType}", frame, read_patient(dataset))


def _image(dataset: Dataset) -> sitk.Image:
    frames = int(dataset.get("NumberOfFrames") or 1)
    check_voxel_count((dataset.Columns, dataset.Rows, frames), Settings())
    dose_gy = dataset.pixel_array.reshape(frames, dataset.Rows, dataset.Columns) * float(dataset.DoseGridScaling)
    if not np.isfinite(dose_gy).all() or dose_gy.max() <= 0:
        raise InputError("The RTDOSE is zero everywhere. Calculate the dose before exporting it.")
    offsets_mm = np.array(values(dataset.get("GridFrameOffsetVector")) or [0], float)
    # Offsets are from the first frame or, for axial grids, may be the z coordinates themselves.
    dose_gy, first_mm, step_mm = _evenly_spaced(dose_gy, offsets_mm - offsets_mm[0])
    row, column = np.array(dataset.ImageOrientationPatient, float).reshape(2, 3)
    normal = np.cross(row, column)
    image = sitk.GetImageFromArray(dose_gy.astype(np.float32))
    image.SetOrigin((np.array(dataset.ImagePositionPatient, float) + first_mm * normal).tolist())
    image.SetSpacing((float(dataset.PixelSpacing[1]), float(dataset.PixelSpacing[0]), step_mm))
    image.SetDirection(np.transpose([row, column, normal]).ravel().tolist())
    return image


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


def write_dose(
    path: Path, dose: sitk.Image, identity: Dataset, plan: tuple[str, str], description: str, *, effective: bool
) -> None:
    """`dose` is in Gy, `identity` gives patient, study and frame, and `plan` is the plan's (SOP class, UID)."""
    dose_gy = np.maximum(sitk.GetArrayFromImage(dose), 0).astype(np.float64)
    scaling = decimal_string(max(dose_gy.max(), 1e-3) / 65_000)
    dataset = derived_dataset(identity, RTDoseStorage, "RTDOSE", generate_uid(None))
    attributes = item(
        SeriesDescription=description,
        OperatorsName=None,
        InstanceNumber=1,
        ImagePositionPatient=decimal_strings(dose.GetOrigin()),
        ImageOrientationPatient=decimal_strings(np.reshape(dose.GetDirection(), (3, 3)).T[:2].ravel()),
        PixelSpacing=decimal_strings(dose.GetSpacing()[1::-1]),
        SliceThickness=None,
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        NumberOfFrames=len(dose_gy),
        FrameIncrementPointer=Tag("GridFrameOffsetVector"),
        Rows=dose_gy.shape[1],
        Columns=dose_gy.shape[2],
        BitsAllocated=16,
        BitsStored=16,
        HighBit=15,
        PixelRepresentation=0,
        DoseUnits="GY",
        DoseType="EFFECTIVE" if effective else "PHYSICAL",
        DoseComment="Generic machine, for comparing CTs. Not for treatment.",
        DoseSummationType="PLAN",
        GridFrameOffsetVector=decimal_strings(dose.GetSpacing()[2] * np.arange(len(dose_gy))),
        DoseGridScaling=scaling,
        TissueHeterogeneityCorrection="IMAGE",
        ReferencedRTPlanSequence=[reference(*plan)],
    )
    dataset.update(attributes)
    dataset.add_new("PixelData", "OW", np.round(dose_gy / float(scaling)).astype("<u2").tobytes())
    syntax = ImplicitVRLittleEndian
    write_file(path, RTDoseStorage, dataset.SOPInstanceUID, syntax, encode_elements(dataset, syntax))


def write_doses(
    folder: Path, doses: Mapping[str, sitk.Image], identity: Dataset | None, plan: ImportedPlan | None, protons: bool
) -> None:
    """As `dose-NAME.dcm`, in one study and frame of reference, which are new if the CT was NIfTI."""
    identity = inherit(identity or Dataset())
    plan_class = RTIonPlanStorage if protons else RTPlanStorage
    referenced = plan_class, plan.uid if plan else generate_uid(None)
    for name, dose in doses.items():
        write_dose(
            folder / f"dose-{name}.dcm", dose, identity, referenced, f"Validation dose: {name}", effective=protons
        )
