"""The numbers and settings with which an MR was acquired."""

import re

from mr2ct.core.strict_model import StrictModel
from mr2ct.io.dicom.read.tags import PrivateTag, Tags

SIEMENS_IMAGE_TYPE = PrivateTag(0x0021, "SIEMENS MR SDI 02", 0x75)

_SIEMENS_SCAN_OPTIONS = PrivateTag(0x0021, "SIEMENS MR SDS 01", 0x5C)
_PHILIPS_PREPULSE_DELAY = PrivateTag(0x2001, "Philips Imaging DD 001", 0x1B)
_PHILIPS_SPIR = PrivateTag(0x2001, "Philips Imaging DD 001", 0x21)
_GAUSS_PER_TESLA = 10_000
_FAT_SUPPRESSION_NAMES = r"(?<![a-z])(?<!no.)(?<!non.)(?<!wo.)(?<!w/o.)(fs|fat.?sat|spa?ir|water)(?![a-z])"


class AcquisitionParameters(StrictModel):
    """What shapes an MR's contrast. None is what the tags leave unsaid, and a time that does not apply."""

    field_strength_t: float | None = None
    repetition_time_ms: float | None = None
    echo_time_ms: float | None = None
    inversion_time_ms: float | None = None
    flip_angle_deg: float | None = None
    pixel_bandwidth_hz: float | None = None
    image_type: tuple[str, ...] = ()
    fat_suppressed: bool = False
    software: str | None = None


def read_parameters(tags: Tags) -> AcquisitionParameters:
    """Returns the parameters of one frame. Numbers are rounded to six digits, since some are stored as float32."""

    def rounded(number: float | None) -> float | None:
        return number and float(f"{number:.6g}")

    field = tags.number("MagneticFieldStrength")
    if field and field > 100:  # older scanners give gauss
        field /= _GAUSS_PER_TESLA
    image_type = tuple(dict.fromkeys(tags.words("FrameType", "ImageType") + tags.words(SIEMENS_IMAGE_TYPE)))
    return AcquisitionParameters(
        field_strength_t=rounded(field),
        repetition_time_ms=rounded(tags.number("RepetitionTime")),
        echo_time_ms=rounded(tags.number("EffectiveEchoTime", "EchoTime")),
        inversion_time_ms=rounded(_inversion_time_ms(tags)),
        flip_angle_deg=rounded(tags.number("FlipAngle")),
        pixel_bandwidth_hz=rounded(tags.number("PixelBandwidth")),
        image_type=image_type,
        fat_suppressed=_is_fat_suppressed(tags, image_type),
        software=tags.text("SoftwareVersions") or None,
    )


def _inversion_time_ms(tags: Tags) -> float | None:
    """Philips gives the inversion of a magnetisation-prepared gradient echo only as the delay of its prepulse."""
    return tags.number("InversionTimes", "InversionTime", _PHILIPS_PREPULSE_DELAY)


def _is_fat_suppressed(tags: Tags, image_type: tuple[str, ...]) -> bool:
    """Saturation, water excitation and a Dixon water image all leave fat dark."""
    return bool(
        {"FS", "SFS", "WE"} & {*tags.words("ScanOptions"), *tags.words(_SIEMENS_SCAN_OPTIONS)}
        or {"FAT", "FAT_AND_WATER"} & {*tags.words("SpectrallySelectedSuppression")}
        or "WATER" in tags.words("SpectrallySelectedExcitation")
        or tags.text(_PHILIPS_SPIR) == "Y"
        or {"WATER", "W"} & {*image_type}
        or re.search(_FAT_SUPPRESSION_NAMES, tags.text("SeriesDescription"), re.I)
    )
