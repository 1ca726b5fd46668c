"""Small radiotherapy objects, written with pydicom alone."""

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import FileMetaDataset

from mr2ct.io.dicom.write.derived import decimal_strings, item

FRAME = "1.2.3"
OTHER_FRAME = "1.2.4"


def save(dataset, path, sop_class):
    dataset.SOPClassUID, dataset.SOPInstanceUID = sop_class, uid.generate_uid()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    pydicom.dcmwrite(path, dataset, enforce_file_format=True)
    return path


def rtdose(path, dose_gy, origin=(0, 0, 0), spacing=(2, 2), offsets=None, **changes):
    """`spacing` is between rows, then between columns."""
    dataset = item(
        Modality="RTDOSE",
        PatientID="P1",
        FrameOfReferenceUID=FRAME,
        ImagePositionPatient=decimal_strings(origin),
        ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
        PixelSpacing=list(spacing),
        GridFrameOffsetVector=decimal_strings(2 * np.arange(len(dose_gy)) if offsets is None else offsets),
        NumberOfFrames=len(dose_gy),
        Rows=dose_gy.shape[1],
        Columns=dose_gy.shape[2],
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=32,
        BitsStored=32,
        HighBit=31,
        PixelRepresentation=0,
        DoseUnits="GY",
        DoseType="PHYSICAL",
        DoseSummationType="PLAN",
        DoseGridScaling="1e-5",
        PixelData=np.round(dose_gy * 1e5).astype("<u4").tobytes(),
    )
    dataset.update(changes)
    return save(dataset, path, uid.RTDoseStorage)


def of_plan(plan_uid, *beams, sop_class=uid.RTPlanStorage):
    """The attributes of a dose that refers to a plan or, with `beams`, to those beams of it."""
    plan = item(ReferencedSOPClassUID=sop_class, ReferencedSOPInstanceUID=plan_uid)
    if beams:
        numbers = [item(ReferencedBeamNumber=number) for number in beams]
        plan.ReferencedFractionGroupSequence = [item(ReferencedBeamSequence=numbers)]
    return {"ReferencedRTPlanSequence": [plan], "DoseSummationType": "BEAM" if beams else "PLAN"}


def square(half_mm, z, x=0, y=0):
    return np.array([(x + i * half_mm, y + j * half_mm, z) for i, j in ((-1, -1), (1, -1), (1, 1), (-1, 1))], float)


def rtstruct(path, regions, frame=FRAME, geometry="CLOSED_PLANAR"):
    """`regions` maps (name, type) to contours."""
    dataset = item(Modality="RTSTRUCT", SpecificCharacterSet="ISO_IR 192")
    dataset.StructureSetROISequence, dataset.ROIContourSequence, dataset.RTROIObservationsSequence = [], [], []
    for number, ((name, kind), contours) in enumerate(regions.items(), 1):
        drawn = [item(ContourGeometricType=geometry, ContourData=decimal_strings(each.ravel())) for each in contours]
        dataset.StructureSetROISequence.append(
            item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame)
        )
        dataset.ROIContourSequence.append(item(ReferencedROINumber=number, ContourSequence=drawn))
        dataset.RTROIObservationsSequence.append(item(ReferencedROINumber=number, RTROIInterpretedType=kind))
    return save(dataset, path, uid.RTStructureSetStorage)


def registration(path, matrix):
    """`matrix` maps a point of OTHER_FRAME to FRAME."""

    def entry(frame, values):
        step = item(FrameOfReferenceTransformationMatrix=decimal_strings(np.ravel(values)))
        return item(FrameOfReferenceUID=frame, MatrixRegistrationSequence=[item(MatrixSequence=[step])])

    entries = [entry(FRAME, np.eye(4)), entry(OTHER_FRAME, matrix)]
    dataset = item(Modality="REG", FrameOfReferenceUID=FRAME, RegistrationSequence=entries)
    return save(dataset, path, uid.SpatialRegistrationStorage)


def photon_plan(path, *, x=(-15, 15), y=(-15, 15), position="HFS", first=None, last=None, **beam_changes):
    """One beam of 100 MU with an open MLC. `first` and `last` change its two control points."""

    def devices(**positions):
        return [item(RTBeamLimitingDeviceType=kind, LeafJawPositions=list(mm)) for kind, mm in positions.items()]

    start = item(
        GantryAngle=0,
        BeamLimitingDeviceAngle=0,
        PatientSupportAngle=0,
        IsocenterPosition=[0, 0, 0],
        CumulativeMetersetWeight=0,
        BeamLimitingDevicePositionSequence=devices(ASYMX=x, ASYMY=y, MLCX=(-40, -40, 40, 40)),
    )
    end = item(CumulativeMetersetWeight=1)
    for point, changes in ((start, dict(first or {})), (end, dict(last or {}))):
        if leaves := changes.pop("leaves", None):
            kept = list(point.get("BeamLimitingDevicePositionSequence", []))[:2]
            point.BeamLimitingDevicePositionSequence = kept + devices(MLCX=leaves)
        point.update(changes)
    beam = item(
        BeamNumber=1,
        RadiationType="PHOTON",
        FinalCumulativeMetersetWeight=1,
        BeamLimitingDeviceSequence=[
            item(RTBeamLimitingDeviceType="ASYMX"),
            item(RTBeamLimitingDeviceType="ASYMY"),
            item(RTBeamLimitingDeviceType="MLCX", LeafPositionBoundaries=[-40, 0, 40]),
        ],
        ControlPointSequence=[start, end],
    )
    beam.update(beam_changes)
    group = item(
        NumberOfFractionsPlanned=5, ReferencedBeamSequence=[item(ReferencedBeamNumber=1, BeamMeterset=100, BeamDose=2)]
    )
    dataset = item(
        Modality="RTPLAN",
        FrameOfReferenceUID=FRAME,
        FractionGroupSequence=[group],
        BeamSequence=[beam],
        PatientSetupSequence=[item(PatientSetupNumber=1, PatientPosition=position)],
    )
    return save(dataset, path, uid.RTPlanStorage)
