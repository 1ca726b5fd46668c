"""Writes masks on the CT's slices as an RT structure set."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import contourpy
import numpy as np
from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag
from pydicom.uid import CTImageStorage, ImplicitVRLittleEndian, RTStructureSetStorage, generate_uid

from mr2ct.dicom.ct import Label, series_number
from mr2ct.dicom.derived import decimal_string, decimal_strings, derived_dataset, item, reference
from mr2ct.dicom.encoding import encode_elements, write_file
from mr2ct.dicom.source import Source
from mr2ct.geometry import Grid, bounding_box

_CONTOUR_DATA = Tag("ContourData")
_DETACHED_STUDY_MANAGEMENT = "1.2.840.10008.3.1.2.3.1"


@dataclass(frozen=True, eq=False)
class Structure:
    """`mask` is on the CT's grid, indexed (z, y, x). `kind` is an RT ROI Interpreted Type."""

    name: str
    kind: str
    colour: tuple[int, int, int]
    mask: np.ndarray


@dataclass(frozen=True)
class WrittenCt:
    grid: Grid
    series_uid: str
    slice_uids: Sequence[str]


def write_rtstruct(path: Path, structures: Sequence[Structure], ct: WrittenCt, source: Source, label: Label) -> None:
    dataset = derived_dataset(source.inherited, RTStructureSetStorage, "RTSTRUCT", generate_uid(None))
    frame_uid, study_uid = dataset.FrameOfReferenceUID, dataset.StudyInstanceUID
    slices = [reference(CTImageStorage, uid) for uid in ct.slice_uids]
    series = item(SeriesInstanceUID=ct.series_uid, ContourImageSequence=slices)
    study = reference(_DETACHED_STUDY_MANAGEMENT, study_uid, RTReferencedSeriesSequence=[series])
    numbered = list(enumerate(structures, 1))
    dataset.update(
        {
            "SeriesNumber": series_number(source) + 1,
            "SeriesDescription": "Outline of the synthetic CT",
            "OperatorsName": None,
            "InstanceNumber": 1,
            "StructureSetLabel": "Synthetic CT",
            "StructureSetDescription": label.comment,
            "StructureSetDate": dataset.SeriesDate,
            "StructureSetTime": dataset.SeriesTime,
            "ApprovalStatus": "UNAPPROVED",
            "ReferencedFrameOfReferenceSequence": [
                item(FrameOfReferenceUID=frame_uid, RTReferencedStudySequence=[study])
            ],
            "StructureSetROISequence": [
                item(
                    ROINumber=number,
                    ReferencedFrameOfReferenceUID=frame_uid,
                    ROIName=structure.name,
                    ROIGenerationAlgorithm="AUTOMATIC",
                )
                for number, structure in numbered
            ],
            "ROIContourSequence": [
                item(
                    ReferencedROINumber=number,
                    ROIDisplayColor=list(structure.colour),
                    ContourSequence=_contours(structure.mask, ct),
                )
                for number, structure in numbered
            ],
            "RTROIObservationsSequence": [
                item(
                    ObservationNumber=number,
                    ReferencedROINumber=number,
                    RTROIInterpretedType=structure.kind,
                    ROIInterpreter=None,
                )
                for number, structure in numbered
            ],
        }
    )
    # Implicit VR, because the explicit form cannot hold a contour of more than 64 kB.
    elements = encode_elements(dataset, ImplicitVRLittleEndian)
    write_file(path, RTStructureSetStorage, dataset.SOPInstanceUID, ImplicitVRLittleEndian, elements)


def _contours(mask: np.ndarray, ct: WrittenCt) -> list[Dataset]:
    """Outer contours only, halfway between the pixels inside and outside: a structure has no holes."""
    grid, contours = ct.grid, []
    # Every vertex lies on the half-pixel lattice, so each coordinate is formatted once.
    x_text, y_text = (
        np.array(
            decimal_strings(np.round(grid.origin[axis] + grid.spacing[axis] * np.arange(-1, 2 * size) / 2, 4)), object
        )
        for axis, size in enumerate(grid.size[:2])
    )
    for index, plane in enumerate(mask):
        if not (box := bounding_box(plane)):
            continue
        z_text = decimal_string(grid.points(np.array([0, 0, index]))[2])
        generator = contourpy.contour_generator(z=np.pad(plane[box], 1), fill_type="OuterOffset", corner_mask=False)
        for points, offsets in zip(*generator.filled(0.5, 2), strict=True):
            halves = _corners(np.rint(2 * points[: offsets[1] - 1]).astype(int)) + (
                2 * box[1].start - 1,
                2 * box[0].start - 1,
            )
            text = "\\".join(x_text[halves[:, 0]] + "\\" + y_text[halves[:, 1]] + f"\\{z_text}").encode()
            contour = item(
                ContourImageSequence=[reference(CTImageStorage, ct.slice_uids[index])],
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(halves),
            )
            text += b" " * (len(text) % 2)
            contour[_CONTOUR_DATA] = RawDataElement(_CONTOUR_DATA, "DS", len(text), text, 0, True, True)
            contour.set_original_encoding(True, True, "iso8859")  # or pydicom would parse each number again
            contours.append(contour)
    return contours


def _corners(ring: np.ndarray) -> np.ndarray:
    """Drops the vertices that lie on a straight run."""
    arriving = np.diff(ring, axis=0, prepend=ring[-1:])
    return ring[(arriving != np.roll(arriving, -1, axis=0)).any(axis=1)]
