"""Writes masks and points on the CT's slices as an RT structure set."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import contourpy
import numpy as np
from pydicom.uid import CTImageStorage, ImplicitVRLittleEndian, RTStructureSetStorage, generate_uid

from mr2ct.imaging.grid import Grid, bounding_box
from mr2ct.io.dicom.read.source import Source
from mr2ct.io.dicom.write.ct import series_number
from mr2ct.io.dicom.write.derived import decimal_string, decimal_strings, derived_dataset, item, reference
from mr2ct.io.dicom.write.encoding import Elements, encode_elements, pack, pack_items, with_packed_sequence, write_file
from mr2ct.io.dicom.write.label import Label

_DETACHED_STUDY_MANAGEMENT = "1.2.840.10008.3.1.2.3.1"


@dataclass(frozen=True, eq=False)
class Structure:
    """A structure to write. `kind` is an RT ROI Interpreted Type.

    `shape` is a mask on the CT's grid, indexed (z, y, x), or one point in LPS millimetres.
    """

    name: str
    kind: str
    colour: tuple[int, int, int]
    shape: np.ndarray | tuple[float, ...]


@dataclass(frozen=True)
class WrittenCt:
    """The CT series that contours refer to."""

    grid: Grid
    series_uid: str
    slice_uids: Sequence[str]


def write_rtstruct(path: Path, structures: Sequence[Structure], ct: WrittenCt, source: Source, label: Label) -> None:
    """Writes the outer contours of each mask, slice by slice, and each point."""
    dataset = derived_dataset(source.inherited, RTStructureSetStorage, "RTSTRUCT", generate_uid(None))
    frame_uid, study_uid = dataset.FrameOfReferenceUID, dataset.StudyInstanceUID
    series = with_packed_sequence(item(SeriesInstanceUID=ct.series_uid), "ContourImageSequence", _images(ct.slice_uids))
    study = reference(_DETACHED_STUDY_MANAGEMENT, study_uid, RTReferencedSeriesSequence=[series])
    numbered = list(enumerate(structures, 1))
    dataset.update(
        item(
            SeriesNumber=series_number(source) + 1,
            SeriesDescription=label.series_description(RTStructureSetStorage),
            OperatorsName=None,
            InstanceNumber=1,
            StructureSetLabel="Synthetic CT",
            StructureSetDescription=label.comment,
            StructureSetDate=dataset.SeriesDate,
            StructureSetTime=dataset.SeriesTime,
            ApprovalStatus="UNAPPROVED",
            ReferencedFrameOfReferenceSequence=[item(FrameOfReferenceUID=frame_uid, RTReferencedStudySequence=[study])],
            StructureSetROISequence=[
                item(
                    ROINumber=number,
                    ReferencedFrameOfReferenceUID=frame_uid,
                    ROIName=structure.name,
                    ROIGenerationAlgorithm="AUTOMATIC",
                )
                for number, structure in numbered
            ],
            ROIContourSequence=[
                with_packed_sequence(
                    item(ReferencedROINumber=number, ROIDisplayColor=list(structure.colour)),
                    "ContourSequence",
                    pack_items(_contours(structure.shape, ct)),
                )
                for number, structure in numbered
            ],
            RTROIObservationsSequence=[
                item(
                    ObservationNumber=number,
                    ReferencedROINumber=number,
                    RTROIInterpretedType=structure.kind,
                    ROIInterpreter=None,
                )
                for number, structure in numbered
            ],
        )
    )
    # Implicit VR, because the explicit form cannot hold a contour of more than 64 kB.
    elements = encode_elements(dataset, ImplicitVRLittleEndian)
    write_file(path, RTStructureSetStorage, dataset.SOPInstanceUID, ImplicitVRLittleEndian, elements)


def _images(uids: Sequence[str]) -> bytes:
    return pack_items(
        pack(implicit=True, ReferencedSOPClassUID=CTImageStorage, ReferencedSOPInstanceUID=uid) for uid in uids
    )


def _contours(shape: np.ndarray | tuple[float, ...], ct: WrittenCt) -> Iterable[Elements]:
    return _outlines(shape, ct) if isinstance(shape, np.ndarray) else [_point(shape, ct)]


def _point(point_mm: tuple[float, ...], ct: WrittenCt) -> Elements:
    """A POINT contour. It keeps its own position between the slices, and refers to the nearest."""
    nearest = round((point_mm[2] - ct.grid.origin[2]) / ct.grid.spacing[2])
    return pack(
        implicit=True,
        ContourImageSequence=_images([ct.slice_uids[min(max(nearest, 0), len(ct.slice_uids) - 1)]]),
        ContourGeometricType="POINT",
        NumberOfContourPoints="1",
        ContourData="\\".join(decimal_strings(point_mm)),
    )


def _outlines(mask: np.ndarray, ct: WrittenCt) -> Iterator[Elements]:
    # Every vertex lies on the half-pixel lattice, so each coordinate is formatted once.
    x_text, y_text = (
        np.array(
            [f"{text}\\" for text in decimal_strings((origin + step * np.arange(-1, 2 * size) / 2).round(4))], object
        )
        for origin, step, size in zip(ct.grid.origin[:2], ct.grid.spacing, ct.grid.size, strict=False)
    )
    for index, plane in enumerate(mask):
        z_text = decimal_string(ct.grid.points(np.array([0, 0, index]))[2])
        for ring in _rings(plane):
            yield pack(
                implicit=True,
                ContourImageSequence=_images([ct.slice_uids[index]]),
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=str(len(ring)),
                ContourData=f"{z_text}\\".join(x_text[ring[:, 0]] + y_text[ring[:, 1]]) + z_text,
            )


def _rings(plane: np.ndarray) -> Iterator[np.ndarray]:
    """Outer contours, halfway between pixels inside and outside: (x, y) in half pixels from the plane's corner."""
    if box := bounding_box(plane):
        generator = contourpy.contour_generator(z=np.pad(plane[box], 1), fill_type="OuterOffset", corner_mask=False)
        for points, offsets in zip(*generator.filled(0.5, 2), strict=True):
            halves = np.rint(2 * (points[: offsets[1] - 1] + np.array([box[1].start, box[0].start]))).astype(int) - 1
            yield _corners(halves)


def _corners(ring: np.ndarray) -> np.ndarray:
    """Drops the vertices that lie on a straight run."""
    arriving = np.diff(ring, axis=0, prepend=ring[-1:])
    return ring[(arriving != np.roll(arriving, -1, axis=0)).any(axis=1)]
