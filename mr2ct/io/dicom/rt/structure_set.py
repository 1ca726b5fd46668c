"""Reads RT Structure Sets."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset

from mr2ct.core.errors import InputError, LimitError
from mr2ct.io.dicom.rt.files import find_one, reading

MAX_REGIONS = 500


@dataclass(frozen=True)
class Region:
    name: str
    kind: str
    """RT ROI Interpreted Type, such as PTV, ORGAN or EXTERNAL; empty if the file gives none."""
    contours: list[np.ndarray]
    """Closed polygons, each (points, 3) in LPS millimetres."""


@dataclass(frozen=True)
class DrawnStructures:
    regions: list[Region]
    frame_of_reference_uid: str | None


def read_structure_set(path: Path) -> DrawnStructures:
    """Regions that have no closed contour, such as points, are left out."""
    with reading("RTSTRUCT"):
        dataset = find_one(path, "RTSTRUCT")
        listed = {item.ROINumber: item for item in dataset.StructureSetROISequence}
        if len(listed) > MAX_REGIONS:
            raise LimitError(f"The structure set has more than the limit of {MAX_REGIONS} structures.")
        kinds = {
            item.ReferencedROINumber: item.get("RTROIInterpretedType") for item in dataset.RTROIObservationsSequence
        }
        regions, frames = [], set()
        for item in dataset.ROIContourSequence:
            number = item.ReferencedROINumber
            if contours := _closed_contours(item):
                name = str(listed[number].get("ROIName") or f"ROI {number}")
                regions.append(Region(name, str(kinds.get(number) or ""), contours))
                frames.add(str(listed[number].get("ReferencedFrameOfReferenceUID") or ""))
    if len(frames) > 1:
        raise InputError("The structures lie in several frames of reference. Export those of one CT.")
    return DrawnStructures(regions, "".join(frames) or None)


def _closed_contours(item: Dataset) -> list[np.ndarray]:
    closed = [each for each in item.get("ContourSequence") or [] if each.ContourGeometricType.startswith("CLOSED")]
    contours = [_points(each) for each in closed]
    return [points for points in contours if len(points) >= 3]


def _points(contour: Dataset) -> np.ndarray:
    # From the raw text: pydicom would make an object of each of millions of numbers.
    points = np.array(contour.get_item("ContourData").value.rstrip(b"\0").split(b"\\"), float).reshape(-1, 3)
    if not np.isfinite(points).all():
        raise ValueError("a contour point is not a number")
    return points
