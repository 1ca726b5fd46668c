"""What an MR's tags say about how it was acquired."""

from typing import Literal

from pydicom import Dataset

from mr2ct.dicom.frames import functional_group, values

Correction = Literal["3D", "2D", "none", "unknown"]

_SIEMENS_FRAME_GROUP = 0x002111FE
_SIEMENS_IMAGE_TYPE = 0x00211175
_PHILIPS_FRAME_GROUP = 0x2005140F
_PHILIPS_CORRECTION = 0x200510A9
_WORST_FIRST: dict[Correction, set[str]] = {"none": {"ND", "NONE"}, "2D": {"DIS2D", "2D"}, "3D": {"DIS3D", "3D"}}


def distortion_correction(header: Dataset) -> Correction:
    """Which gradient distortion correction the scanner says it applied."""
    siemens = values(header.get("ImageType")) + _private_words(header, _SIEMENS_FRAME_GROUP, _SIEMENS_IMAGE_TYPE)
    words = {word for word in siemens if word in ("ND", "DIS2D", "DIS3D")}
    if "DIS3D" in words:
        words.discard("DIS2D")  # a series corrected in 3D carries both marks
    if "philips" in str(header.get("Manufacturer")).lower():
        words |= {*_private_words(header, _PHILIPS_FRAME_GROUP, _PHILIPS_CORRECTION)}
    return next((correction for correction, marks in _WORST_FIRST.items() if words & marks), "unknown")


def _private_words(header: Dataset, frame_group: int, tag: int) -> list[str]:
    holder = header if tag in header else functional_group(header, 0, frame_group)
    value = holder[tag].value if tag in holder else None
    words = value.decode("latin-1").split("\\") if isinstance(value, bytes) else values(value)
    return [str(word).strip("\0 ").upper() for word in words]
