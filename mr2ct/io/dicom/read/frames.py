"""Flattens classic and Enhanced images to one kind of frame."""

import math
from dataclasses import dataclass
from typing import Any

from pydicom import Dataset

from mr2ct.io.dicom.read.instances import Instance
from mr2ct.io.dicom.read.tags import PrivateTag, attribute_values, values

_GE_IMAGE_KIND = PrivateTag(0x0043, "GEMS_PARM_01", 0x2F)
_GE_IMAGE_KINDS = {1: "PHASE", 2: "REAL", 3: "IMAGINARY"}


@dataclass(frozen=True, eq=False)
class Frame:
    """Geometry is in LPS millimetres, and empty where the file gives none that is usable."""

    instance: Instance
    index: int
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    pixel_spacing: tuple[float, ...]  # between rows, then between columns
    slope: float
    intercept: float
    echo_ms: float | None
    image_type: tuple[str, ...]
    contrast: str  # as an Enhanced frame states it


def frames_of(instance: Instance) -> list[Frame]:
    header = instance.header
    count = len(header.get("PerFrameFunctionalGroupsSequence") or [None])
    return [_frame(instance, index) for index in range(count)]


def functional_group(header: Dataset, index: int, sequence: str | int) -> Dataset:
    """The item that holds an Enhanced frame's attributes of one kind. For a classic image, the header itself."""
    for name, item in (("PerFrameFunctionalGroupsSequence", index), ("SharedFunctionalGroupsSequence", 0)):
        groups = header.get(name)
        if groups and sequence in groups[item] and groups[item][sequence].value:
            return groups[item][sequence].value[0]
    return header


def _frame(instance: Instance, index: int) -> Frame:
    header = instance.header
    enhanced = "PerFrameFunctionalGroupsSequence" in header

    def group(sequence: str) -> Dataset:
        return functional_group(header, index, sequence) if enhanced else header

    rescale, echo, kind = map(group, ("PixelValueTransformationSequence", "MREchoSequence", "MRImageFrameTypeSequence"))
    slope, intercept = rescale.get("RescaleSlope"), rescale.get("RescaleIntercept")
    echo_ms = echo.get("EffectiveEchoTime") or echo.get("EchoTime")
    return Frame(
        instance,
        index,
        position=_numbers(group("PlanePositionSequence").get("ImagePositionPatient"), 3),
        orientation=_numbers(group("PlaneOrientationSequence").get("ImageOrientationPatient"), 6),
        pixel_spacing=_numbers(group("PixelMeasuresSequence").get("PixelSpacing"), 2),
        slope=1.0 if slope in (None, "") else float(slope),
        intercept=0.0 if intercept in (None, "") else float(intercept),
        echo_ms=round(float(echo_ms), 1) if echo_ms else None,
        image_type=_image_type(header, kind),
        contrast=str(kind.get("AcquisitionContrast") or ""),
    )


def _numbers(value: Any, count: int) -> tuple[float, ...]:
    numbers = tuple(float(item) for item in values(value) if item != "")
    return numbers if len(numbers) == count and all(map(math.isfinite, numbers)) else ()


def _image_type(header: Dataset, kind: Dataset) -> tuple[str, ...]:
    words = values(kind.get("FrameType") or header.get("ImageType")) + values(kind.get("ComplexImageComponent"))
    for code in attribute_values(header, _GE_IMAGE_KIND):
        words += values(_GE_IMAGE_KINDS.get(int.from_bytes(code, "little") if isinstance(code, bytes) else code))
    return tuple(str(word).strip().upper() for word in words)
