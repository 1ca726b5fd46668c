"""What an MR's tags say about how it was acquired."""

from dataclasses import dataclass, field
from typing import Literal

from pydicom import Dataset

from mr2ct.bundle.limits import Contrast
from mr2ct.io.dicom.read.contrast import contrast_from_timing, special_image, stated_contrast
from mr2ct.io.dicom.read.parameters import AcquisitionParameters, read_parameters
from mr2ct.io.dicom.read.patient import Patient, read_patient
from mr2ct.io.dicom.read.tags import PrivateTag, Tags

__all__ = ["Acquisition", "Correction", "Patient", "read_acquisition", "read_patient"]

Correction = Literal["3D", "2D", "none", "unknown"]

_PHILIPS_CORRECTION = PrivateTag(0x2005, "Philips MR Imaging DD 001", 0xA9)
_WORST_FIRST: dict[Correction, set[str]] = {"none": {"ND", "NONE"}, "2D": {"DIS2D", "2D"}, "3D": {"DIS3D", "3D"}}
_FAT_WATER_HZ_PER_TESLA = 3.4 * 42.577


@dataclass(frozen=True, kw_only=True)
class Acquisition:
    """How an MR was acquired. None is what the tags leave unsaid; for NIfTI that is everything.

    `correction` is that of gradient distortion. `contrast_is_guessed` holds where only the timing points to `contrast`.
    `special_image` describes what is no ordinary anatomical image, such as "a Dixon fat image".
    """

    scanner: str | None = None
    protocol: str | None = None
    correction: Correction = "unknown"
    contrast: Contrast | None = None
    contrast_is_guessed: bool = False
    special_image: str | None = None
    fat_water_shift_mm: float | None = None
    position: str | None = None
    parameters: AcquisitionParameters = field(default_factory=AcquisitionParameters)


def read_acquisition(header: Dataset | None) -> Acquisition:
    """Returns the acquisition that the header of a `Part` or `Series` describes."""
    if header is None:
        return Acquisition()
    tags = Tags.of(header)
    parameters = read_parameters(tags)
    stated = stated_contrast(tags)
    contrast = _contrast(stated, contrast_from_timing(tags, parameters))
    scanner = [tags.text("Manufacturer"), tags.text("ManufacturerModelName")]
    scanner.append(tags.text("DeviceSerialNumber") or tags.text("StationName"))
    # Some makers name the whole examination in ProtocolName, and the sequence only in the description.
    names = dict.fromkeys([tags.text("ProtocolName"), tags.text("SeriesDescription")])
    return Acquisition(
        scanner=" ".join(filter(None, scanner)) or None,
        protocol=" / ".join(filter(None, names)) or None,
        correction=_distortion_correction(tags, parameters),
        contrast=contrast,
        contrast_is_guessed=contrast != stated,
        special_image=special_image(tags, parameters),
        fat_water_shift_mm=_fat_water_shift_mm(tags, parameters),
        position=tags.text("PatientPosition").upper() or None,
        parameters=parameters,
    )


def _contrast(stated: Contrast | None, timed: Contrast | None) -> Contrast | None:
    """Timing overrules a name, which is free text, unless it is only the short timing that many sequences share."""
    if stated in ("diffusion", "echo-planar") or timed in ("T1", None):
        return stated or timed
    return timed


def _distortion_correction(tags: Tags, parameters: AcquisitionParameters) -> Correction:
    siemens = {"ND", "DIS2D", "DIS3D"} & {*parameters.image_type, *tags.words("ImageType")}
    if "DIS3D" in siemens:
        siemens.discard("DIS2D")  # a series corrected in 3D carries both marks
    found = siemens | {*tags.words(_PHILIPS_CORRECTION)}
    return next((correction for correction, marks in _WORST_FIRST.items() if found & marks), "unknown")


def _fat_water_shift_mm(tags: Tags, parameters: AcquisitionParameters) -> float | None:
    """Along the readout. GE states the bandwidth of a reconstructed pixel, and the others that of an acquired one."""
    reads_along_rows = tags.text("InPlanePhaseEncodingDirection") != "ROW"
    pixel_mm = tags.number("PixelSpacing", index=1 if reads_along_rows else 0)
    if not (parameters.field_strength_t and parameters.pixel_bandwidth_hz and pixel_mm):
        return None
    stored = tags.number("Columns" if reads_along_rows else "Rows")
    acquired = (
        tags.number("MRAcquisitionFrequencyEncodingSteps")
        or tags.number("AcquisitionMatrix", index=0)
        or tags.number("AcquisitionMatrix", index=1)
    )
    if acquired and stored and not tags.is_from("GE"):
        pixel_mm *= stored / acquired
    return _FAT_WATER_HZ_PER_TESLA * parameters.field_strength_t / parameters.pixel_bandwidth_hz * pixel_mm
