"""Writes calculated doses as RT Dose."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset
from pydicom.tag import Tag
from pydicom.uid import ImplicitVRLittleEndian, RTDoseStorage, RTIonPlanStorage, RTPlanStorage, generate_uid

from mr2ct.io.dicom.read.source import inherit
from mr2ct.io.dicom.write.derived import decimal_string, decimal_strings, derived_dataset, item, reference
from mr2ct.io.dicom.write.encoding import encode_elements, write_file


def write_doses(folder: Path, doses: Mapping[str, sitk.Image], ct_header: Dataset | None, *, protons: bool) -> None:
    """Writes each dose, in Gy, as `dose-NAME.dcm` in the CT's study and frame of reference.

    The standard wants a plan for every dose. They name one that does not exist, so that no planning system can attach
    them to the clinic's.
    """
    identity = inherit(ct_header or Dataset())
    plan = RTIonPlanStorage if protons else RTPlanStorage, generate_uid(None)
    for name, dose in doses.items():
        _write_dose(folder / f"dose-{name}.dcm", dose, identity, plan, f"Validation dose: {name}", effective=protons)


def _write_dose(
    path: Path, dose: sitk.Image, identity: Dataset, plan: tuple[str, str], description: str, *, effective: bool
) -> None:
    """Writes a dose in Gy as RTDOSE. `identity` gives patient, study and frame; `plan` is (SOP class, UID)."""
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
