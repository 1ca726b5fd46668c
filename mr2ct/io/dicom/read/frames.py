"""Flattens classic and Enhanced images to one kind of frame."""

import math
from dataclasses import dataclass, replace
from typing import Any

from pydicom import DataElement, Dataset
from pydicom.dataelem import RawDataElement
from pydicom.tag import BaseTag, Tag

from mr2ct.io.dicom.read.instances import Instance, read_instance
from mr2ct.io.dicom.read.tags import PrivateTag, attribute_values, values
from mr2ct.io.exports import File

_GE_IMAGE_KIND = PrivateTag(0x0043, "GEMS_PARM_01", 0x2F)
_GE_IMAGE_KINDS = {1: "PHASE", 2: "REAL", 3: "IMAGINARY"}
# All that is needed of each file to sort its frames into volumes and to decode them.
_SORTING_KEYWORDS = """
    SpecificCharacterSet ImageType SOPClassUID SOPInstanceUID Modality Manufacturer PatientName PatientID SliceThickness
    EchoTime EchoNumbers PatientPosition StudyInstanceUID SeriesInstanceUID ImagePositionPatient ImageOrientationPatient
    FrameOfReferenceUID SamplesPerPixel PhotometricInterpretation PlanarConfiguration NumberOfFrames Rows Columns
    PixelSpacing BitsAllocated BitsStored PixelRepresentation RescaleIntercept RescaleSlope ComplexImageComponent
    SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence
"""
_SORTING_TAGS: list[BaseTag | int] = [Tag(keyword) for keyword in _SORTING_KEYWORDS.split()]


@dataclass(frozen=True, eq=False)
class Frame:
    """One slice in a file. Geometry is in LPS millimetres, and empty where the file gives none that is usable."""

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

    @property
    def thickness_mm(self) -> float | None:
        """The stated thickness of the slice. It says nothing of where the slice lies."""
        measures = _functional_group(self.instance.header, self.index, "PixelMeasuresSequence")
        return next(iter(_numbers(measures.get("SliceThickness"), 1)), None)


class SliceHeaders:
    """Reads of each file just what sorts and decodes its frames.

    Converting a value costs pydicom several times as much as finding it, and the slices of a series agree in nearly
    all their values. So a value that is byte for byte the previous file's is not converted again.
    """

    def __init__(self) -> None:
        self._previous: dict[int, tuple[object, DataElement]] = {}

    def read(self, file: File) -> Instance:
        """Returns the file with a header that holds only those attributes."""
        instance = read_instance(file, only=_SORTING_TAGS)
        header = instance.header
        character_set = header.original_character_set
        elements: dict[BaseTag, DataElement | RawDataElement] = {}
        for tag, element in header.items():
            if isinstance(element, RawDataElement) and tag < 0x00290000:
                stored = (element.value, element.VR, element.is_little_endian, character_set)
                if self._previous.get(int(tag), (None,))[0] != stored:
                    self._previous[int(tag)] = (stored, header[tag])
                element = self._previous[int(tag)][1]
            elements[tag] = element
        brief = Dataset(elements)
        brief.file_meta = header.file_meta
        return replace(instance, header=brief)


def frames_of(instance: Instance) -> list[Frame]:
    """Returns the frames of an Enhanced image, or the one frame of a classic image."""
    count = len(instance.header.get("PerFrameFunctionalGroupsSequence") or [None])
    return [_frame(instance, index) for index in range(count)]


def _functional_group(header: Dataset, index: int, sequence: str) -> Dataset:
    """The item that holds an Enhanced frame's attributes of one kind. For a classic image, the header itself."""
    for name, item in (("PerFrameFunctionalGroupsSequence", index), ("SharedFunctionalGroupsSequence", 0)):
        groups = header.get(name)
        if groups and (items := groups[item].get(sequence)):
            return items[0]
    return header


def _frame(instance: Instance, index: int) -> Frame:
    header = instance.header
    enhanced = "PerFrameFunctionalGroupsSequence" in header

    def group(sequence: str) -> Dataset:
        return _functional_group(header, index, sequence) if enhanced else header

    rescale = group("PixelValueTransformationSequence")
    slope = rescale.get("RescaleSlope")
    intercept = rescale.get("RescaleIntercept")
    echo_ms = group("MREchoSequence").get("EffectiveEchoTime") if enhanced else None
    echo_ms = echo_ms or header.get("EchoTime")
    frame_type = group("MRImageFrameTypeSequence")
    return Frame(
        instance,
        index,
        position=_numbers(group("PlanePositionSequence").get("ImagePositionPatient"), 3),
        orientation=_numbers(group("PlaneOrientationSequence").get("ImageOrientationPatient"), 6),
        pixel_spacing=_numbers(group("PixelMeasuresSequence").get("PixelSpacing"), 2),
        slope=1.0 if slope in (None, "") else float(slope),
        intercept=0.0 if intercept in (None, "") else float(intercept),
        echo_ms=round(float(echo_ms), 1) if echo_ms else None,
        image_type=_image_type(header, frame_type),
        contrast=str(frame_type.get("AcquisitionContrast") or "") if enhanced else "",
    )


def _numbers(value: Any, count: int) -> tuple[float, ...]:
    numbers = tuple(float(item) for item in values(value) if item != "")
    return numbers if len(numbers) == count and all(map(math.isfinite, numbers)) else ()


def _image_type(header: Dataset, frame_type: Dataset) -> tuple[str, ...]:
    words = values(frame_type.get("FrameType") or header.get("ImageType"))
    words += values(frame_type.get("ComplexImageComponent"))
    if str(header.get("Manufacturer")).upper().startswith("GE"):
        for code in attribute_values(header, _GE_IMAGE_KIND):
            words += values(_GE_IMAGE_KINDS.get(int.from_bytes(code, "little") if isinstance(code, bytes) else code))
    return tuple(str(word).strip().upper() for word in words)
