"""Reads the regions of an RT Structure Set or a Segmentation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset

from mr2ct.core.errors import InputError, LimitError
from mr2ct.core.settings import Settings
from mr2ct.imaging.grid import Grid, bounding_box, check_voxel_count
from mr2ct.io.dicom.rt.files import find_objects, in_frame, only_one, reading

MAX_REGIONS = 500


@dataclass(frozen=True)
class StoredStructure:
    """One structure as the file gives it: by `contours` in a structure set, by `mask` in a segmentation."""

    number: int
    name: str
    kind: str
    """RT ROI Interpreted Type, such as PTV, ORGAN or EXTERNAL; empty if the file gives none."""
    contours: Sequence[np.ndarray] = ()
    """Closed polygons, each (points, 3) in LPS millimetres."""
    exclusive_or: bool = False
    """Whether the contours are CLOSEDPLANAR_XOR, so that any overlap of two is a hole."""
    mask: sitk.Image | None = None


def read_stored_structures(path: Path, frame: str | None = None) -> tuple[list[StoredStructure], Dataset]:
    """The regions that have a volume, and the object that holds them. Of several objects, the one in `frame`."""
    with reading("RTSTRUCT or SEG"):
        dataset = only_one(in_frame(find_objects(path, "RTSTRUCT", "SEG"), frame), "RTSTRUCT or SEG")
        segmented = dataset.Modality == "SEG"
        if len(dataset.SegmentSequence if segmented else dataset.StructureSetROISequence) > MAX_REGIONS:
            raise LimitError(f"The structure set has more than the limit of {MAX_REGIONS} structures.")
        return list(_segments(dataset) if segmented else _contoured(dataset)), dataset


def referenced_series(dataset: Dataset) -> set[str]:
    """The UIDs of the image series that a structure set or a segmentation was drawn on."""
    by_structure_set = [
        series
        for frame in dataset.get("ReferencedFrameOfReferenceSequence") or []
        for study in frame.get("RTReferencedStudySequence") or []
        for series in study.get("RTReferencedSeriesSequence") or []
    ]
    return {
        str(each.get("SeriesInstanceUID")) for each in by_structure_set or dataset.get("ReferencedSeriesSequence", [])
    }


def _contoured(dataset: Dataset) -> Iterator[StoredStructure]:
    listed = {item.ROINumber: item for item in dataset.StructureSetROISequence}
    kinds = {item.ReferencedROINumber: item.get("RTROIInterpretedType") for item in dataset.RTROIObservationsSequence}
    frames = set()
    for item in dataset.ROIContourSequence:
        number = item.ReferencedROINumber
        closed = [each for each in item.get("ContourSequence") or [] if each.ContourGeometricType.startswith("CLOSED")]
        if contours := [points for points in map(_points, closed) if len(points) >= 3]:
            name = str(listed[number].get("ROIName") or f"ROI {number}")
            exclusive_or = closed[0].ContourGeometricType == "CLOSEDPLANAR_XOR"
            frames.add(listed[number].get("ReferencedFrameOfReferenceUID"))
            yield StoredStructure(int(number), name, str(kinds.get(number) or ""), contours, exclusive_or)
    if len(frames) > 1:
        raise InputError("The structures lie in several frames of reference. Export those of one CT.")


def _segments(dataset: Dataset) -> Iterator[StoredStructure]:
    """A fractional segment holds the voxels that it fills by half or more."""
    import highdicom  # slow to import

    segmentation = highdicom.seg.Segmentation.from_dataset(dataset, copy=False)
    geometry = segmentation.get_volume_geometry()
    if geometry is None:
        raise InputError("The segmentation's frames do not form a regular volume. Export it as an RTSTRUCT.")
    check_voxel_count(geometry.spatial_shape, Settings())
    for number in segmentation.segment_numbers:
        volume = segmentation.get_volume(segment_numbers=[number])
        inside = volume.array[..., 0] >= 0.5
        if box := bounding_box(inside):
            axes = tuple(volume.direction[:, ::-1].ravel())
            grid = Grid(inside.shape[::-1], volume.spacing[::-1], volume.position, axes).cropped(box)
            name = segmentation.get_segment_description(number).segment_label
            yield StoredStructure(number, name, "", mask=grid.image(inside[box]))


def _points(contour: Dataset) -> np.ndarray:
    # From the raw text: pydicom would make an object of each of millions of numbers.
    points = np.array(contour.get_item("ContourData").value.rstrip(b"\0").split(b"\\"), float).reshape(-1, 3)
    if not np.isfinite(points).all():
        raise ValueError("a contour point is not a number")
    return points
