"""What an MR's tags say about how it was acquired."""

import math
import re
from dataclasses import dataclass
from typing import Any, Literal

from pydicom import Dataset

from mr2ct.bundle.limits import Contrast
from mr2ct.io.dicom.read.frames import functional_group, values

Correction = Literal["3D", "2D", "none", "unknown"]

_SIEMENS_FRAME_GROUP = 0x002111FE
_SIEMENS_IMAGE_TYPE = 0x00211175
_PHILIPS_FRAME_GROUP = 0x2005140F
_PHILIPS_CORRECTION = 0x200510A9
_WORST_FIRST: dict[Correction, set[str]] = {"none": {"ND", "NONE"}, "2D": {"DIS2D", "2D"}, "3D": {"DIS3D", "3D"}}
_FAT_WATER_HZ_PER_TESLA = 3.4 * 42.577
_STATED_CONTRASTS: dict[str, Contrast] = {
    "T1": "T1",
    "T2": "T2",
    "T2_STAR": "T2",
    "PROTON_DENSITY": "proton-density",
    "DIFFUSION": "diffusion",
    "FLUID_ATTENUATED": "FLAIR",
    "STIR": "STIR",
}
# The first that matches wins: a "T1 FLAIR" is T1-weighted.
_CONTRAST_WORDS: dict[Contrast, str] = {
    "T1": r"t1w?|mp-?rage|bravo|f?spgr|vibe|lava|thrive",
    "FLAIR": r"flair|dark.?fluid",
    "STIR": r"stir",
    "diffusion": r"dwi|dti|adc|diffusion",
    "T2": r"t2w?|ciss|fiesta|swi",
    "proton-density": r"pdw?",
}


@dataclass(frozen=True)
class Acquisition:
    """None is what the tags leave unsaid. For NIfTI that is everything."""

    scanner: str | None = None
    protocol: str | None = None
    correction: Correction = "unknown"
    contrast: Contrast | None = None
    fat_suppressed: bool = False
    field_strength_t: float | None = None
    fat_water_shift_mm: float | None = None
    position: str | None = None


@dataclass(frozen=True)
class Patient:
    name: str
    id: str
    birth_date: str
    sex: str
    study_date: str
    series_description: str


def read_acquisition(header: Dataset | None) -> Acquisition:
    if header is None:
        return Acquisition()
    field_t = _number(header, "MagneticFieldStrength")
    if field_t and field_t > 100:  # older scanners give gauss
        field_t /= 10_000
    maker, model, serial, station = (
        _text(header, name) for name in ("Manufacturer", "ManufacturerModelName", "DeviceSerialNumber", "StationName")
    )
    # Some makers name the whole examination in ProtocolName, and the sequence only in the description.
    names = dict.fromkeys(filter(None, (_text(header, "ProtocolName"), _text(header, "SeriesDescription"))))
    return Acquisition(
        scanner=" ".join(filter(None, (maker, model, serial or station))) or None,
        protocol=" / ".join(names) or None,
        correction=distortion_correction(header),
        contrast=_contrast(header),
        fat_suppressed=_fat_suppressed(header),
        field_strength_t=field_t,
        fat_water_shift_mm=field_t and _fat_water_shift_mm(header, field_t),
        position=_text(header, "PatientPosition").upper() or None,
    )


def read_patient(header: Dataset) -> Patient:
    def day(keyword: str) -> str:
        return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", _text(header, keyword))

    spellings = (", ".join(filter(None, one.split("^"))) for one in _text(header, "PatientName").split("="))
    return Patient(
        name=" = ".join(filter(None, spellings)),
        id=_text(header, "PatientID"),
        birth_date=day("PatientBirthDate"),
        sex=_text(header, "PatientSex"),
        study_date=day("StudyDate"),
        series_description=_text(header, "SeriesDescription"),
    )


def contrast_named(text: str) -> Contrast | None:
    found = (
        name for name, words in _CONTRAST_WORDS.items() if re.search(rf"(?<![a-z])({words})(?![a-z\d])", text, re.I)
    )
    return next(found, None)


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


def _contrast(header: Dataset) -> Contrast | None:
    """Timing decides where it is clear, since names are free text."""
    kind = functional_group(header, 0, "MRImageFrameTypeSequence")
    stated = _text(kind, "AcquisitionContrast") or _text(header, "AcquisitionContrast")
    sequence = _words(header, "ScanningSequence")
    echo = functional_group(header, 0, "MREchoSequence")
    echo_ms = _number(echo, "EffectiveEchoTime") or _number(echo, "EchoTime")
    repetition_ms = _number(functional_group(header, 0, "MRTimingAndRelatedParametersSequence"), "RepetitionTime")
    inversion_ms = _number(header, "InversionTime") or _number(
        functional_group(header, 0, "MRModifierSequence"), "InversionTimes"
    )
    if "DIFFUSION" in _words(header, "ImageType") or stated == "DIFFUSION":
        return "diffusion"
    if "EP" in sequence or _text(header, "EchoPlanarPulseSequence") == "YES":
        return "echo-planar"
    if "SE" in sequence and inversion_ms and 100 <= inversion_ms <= 300 and (repetition_ms or 0) > 1500:
        return "STIR"
    if echo_ms and echo_ms >= 60:
        return "FLAIR" if (inversion_ms or 0) >= 1400 else "T2"
    if "SE" in sequence and not inversion_ms and "IR" not in sequence and (repetition_ms or 0) >= 1800:
        return "proton-density"
    named = _STATED_CONTRASTS.get(stated) or contrast_named(
        _text(header, "SeriesDescription") or _text(header, "ProtocolName")
    )
    if named or not (echo_ms and repetition_ms):
        return named
    return "T1" if echo_ms <= 30 and (repetition_ms <= 1000 or (inversion_ms or 0) > 300) else None


def _fat_suppressed(header: Dataset) -> bool:
    modifier = functional_group(header, 0, "MRModifierSequence")
    return bool(
        _words(header, "ScanOptions") & {"FS", "SFS", "WE"}
        or _words(header, "ImageType") & {"WATER", "W"}
        or "FAT" in {_text(one, "SpectrallySelectedSuppression") for one in (header, modifier)}
    )


def _fat_water_shift_mm(header: Dataset, field_t: float) -> float | None:
    """Along the readout. GE states the bandwidth of a reconstructed pixel, and the others that of an acquired one."""
    bandwidth_hz = _number(functional_group(header, 0, "MRImagingModifierSequence"), "PixelBandwidth")
    bandwidth_hz = bandwidth_hz or _number(header, "PixelBandwidth")
    along_rows = _text(header, "InPlanePhaseEncodingDirection") != "ROW"
    pixel_mm = _number(functional_group(header, 0, "PixelMeasuresSequence"), "PixelSpacing", int(along_rows))
    if not (bandwidth_hz and pixel_mm):
        return None
    acquired = _number(header, "AcquisitionMatrix", 0) or _number(header, "AcquisitionMatrix", 1)
    stored = _number(header, "Columns" if along_rows else "Rows")
    if acquired and stored and not _text(header, "Manufacturer").startswith("GE"):
        pixel_mm *= stored / acquired
    return _FAT_WATER_HZ_PER_TESLA * field_t / bandwidth_hz * pixel_mm


def _values(header: Dataset, keyword: str) -> list[Any]:
    try:
        return values(header.get(keyword))
    except Exception:  # pydicom raises errors of many classes on a damaged value, which then says nothing
        return []


def _text(header: Dataset, keyword: str) -> str:
    return " ".join("\\".join(map(str, _values(header, keyword))).replace("\0", " ").split())


def _words(header: Dataset, keyword: str) -> set[str]:
    return {str(word).strip().upper() for word in _values(header, keyword)}


def _number(header: Dataset, keyword: str, index: int = 0) -> float | None:
    """A positive number, or None."""
    try:
        number = float(_values(header, keyword)[index])
    except (IndexError, TypeError, ValueError):
        return None
    return number if 0 < number < math.inf else None
