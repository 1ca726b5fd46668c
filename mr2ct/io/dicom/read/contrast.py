"""Which contrast an MR has, and whether it is a special image that only shares a contrast's name or timing."""

import re
from dataclasses import dataclass

from mr2ct.bundle.limits import Contrast
from mr2ct.io.dicom.read.parameters import AcquisitionParameters
from mr2ct.io.dicom.read.tags import PrivateTag, Tags

_GE_SEQUENCE_NAME = PrivateTag(0x0019, "GEMS_ACQU_01", 0x9C)
_PHILIPS_TECHNIQUE = PrivateTag(0x2001, "Philips Imaging DD 001", 0x20)
_STATED_CONTRASTS: dict[str, Contrast] = {
    "T1": "T1",
    "T2": "T2",
    "T2_STAR": "T2",
    "PROTON_DENSITY": "proton-density",
    "DIFFUSION": "diffusion",
    "FLUID_ATTENUATED": "FLAIR",
    "STIR": "STIR",
}
# "T1" may be run together with a plane or a dimension, as in "sT1W" and "Ax3DT1". "T12" and "T1-T4" are vertebrae.
_WEIGHTING = r"(?:ax|tra|sag|cor)?(?:[23]d|s|e)?(?<![ct]\d-){}(?!\d|.?rho|-t\d)[a-z]*"
# The first that matches wins: a "T1 FLAIR" is T1-weighted.
_CONTRAST_NAMES: dict[Contrast, str] = {
    "T1": _WEIGHTING.format("t1") + r"|[a-z]*(mp.?rage|spgr|bravo|vibe|thrive)[a-z]*|lava(flex)?",
    "FLAIR": r"[a-z]*flair|dark.?fluid",
    "STIR": r"stir",
    "diffusion": r"dwi|dti|adc|diffusion",
    "T2": _WEIGHTING.format("t2") + r"|ciss|fiesta|swi",
    "proton-density": r"pdw?|proton.?density",
}


@dataclass(frozen=True)
class _Marks:
    """How a special image shows: by a value of ImageType or a like attribute, or by a pattern in one of its names."""

    codes: str
    names: str


_BALANCED = "a balanced steady-state scan"
_ULTRASHORT = "a zero or ultrashort echo time scan"
_ANGIOGRAM = "an angiogram"
_SPECIAL_IMAGES = {
    "a Dixon fat image": _Marks(
        r"F|FAT|FF|FAT.?FRAC.*", r"^fat(?=:)|dixon.*_f$|(?<!no.)fat$|fat.?(only|image|fraction)|dixon.fat(?!.?s)"
    ),
    "a Dixon opposed-phase image": _Marks(
        r"OP|OOP|(OPP|OPPOSED|OUT|OUT.?OF).?PHASE", r"opp|oop|dixon.*_op$|(opp|opposed|out|out.?of).?phase"
    ),
    "a projection": _Marks(
        r"(.*[ _])?(MIP|MINIP|MNIP|VRT)([ _].*)?|M(AX|IN)_IP|M(AX|IN)IMUM|PROJECTION.*|PJN|COLLAPSE|VOLUME_RENDER",
        r"mip|minip|pjn",
    ),
    "a subtraction": _Marks(r"SUB|SUBTRACT.*", r"sub$|subtract[a-z]*"),
    "a calculated map": _Marks(r".*[ _]MAP|[TR][12].?MAP|R2.?STAR|UNI", r"[tr][12].?map[a-z]*|mp2.?rage"),
    _ANGIOGRAM: _Marks(
        r".*ANGIO.*|TOF|FLOW_ENCODED|VASC(TOF|PC)_GEMS|M_PCA",
        r"([23]d|[ms]3di?)?tof([23]d)?|time.of.flight|mr[av]|angio[a-z]*|inflow|pca",
    ),
    _BALANCED: _Marks(
        r"FREE_PRECESSION|TIME_REVERSED",
        r"s?b.?t?ffe|s?b.?tfe|true?.?fisp|trufi|tfi([23]d)?|ci3d|b?ssfp|true.?ssfp|fiesta|ciss|basg|balanced",
    ),
    _ULTRASHORT: _Marks(r"ZTE|UTE", r"o?zteo?|ute|petra|silenz|(zero|ultra.?short).?(te|echo)"),
    "a susceptibility-weighted image": _Marks(r"SWI", r"swip?|swan"),
}


def contrast_named(text: str) -> Contrast | None:
    """Returns the contrast that free text names, such as a series description."""
    return next((contrast for contrast, names in _CONTRAST_NAMES.items() if _mentions(text, names)), None)


def special_image_named(text: str) -> str | None:
    """Returns the kind of special image that free text names, in words such as "a projection"."""
    return next((kind for kind, marks in _SPECIAL_IMAGES.items() if _mentions(text, marks.names)), None)


def stated_contrast(tags: Tags) -> Contrast | None:
    """Returns the contrast that the scanner states, or else the one that the series or its sequence is named after."""
    if "DIFFUSION" in tags.words("FrameType", "ImageType") or tags.text("AcquisitionContrast") == "DIFFUSION":
        return "diffusion"
    if "EP" in tags.words("ScanningSequence") or tags.text("EchoPlanarPulseSequence") == "YES":
        return "echo-planar"
    named = (contrast for name in _names(tags) if (contrast := contrast_named(name)))
    return _STATED_CONTRASTS.get(tags.text("AcquisitionContrast")) or next(named, None)


def contrast_from_timing(tags: Tags, parameters: AcquisitionParameters) -> Contrast | None:
    """Returns the contrast that the timing suggests. Short times suggest T1, but many other sequences have them too."""
    echo_ms = parameters.echo_time_ms or 0
    repetition_ms = parameters.repetition_time_ms or 0
    inversion_ms = parameters.inversion_time_ms or 0
    spin_echo = "SE" in tags.words("ScanningSequence") or tags.text("EchoPulseSequence") == "SPIN"
    inverted = inversion_ms > 0 or "IR" in tags.words("ScanningSequence") or tags.text("InversionRecovery") == "YES"
    if spin_echo and 100 <= inversion_ms <= 300 and repetition_ms > 1500:
        return "STIR"
    if echo_ms >= 60:
        return "FLAIR" if inversion_ms >= 1400 else "T2"
    if spin_echo and not inverted and repetition_ms >= 1800:
        return "proton-density"
    if not spin_echo and _is_gradient_echo(tags) and echo_ms >= 15:
        return "T2"
    if 0 < echo_ms <= 30 and repetition_ms > 0 and (repetition_ms <= 1000 or inversion_ms > 300):
        return "T1"
    return None


def special_image(tags: Tags, parameters: AcquisitionParameters) -> str | None:
    """Returns the kind of special image that any of the tags point to, or None for an ordinary anatomical image."""
    codes = [
        *parameters.image_type[2:],
        *tags.words("AcquisitionContrast"),
        *tags.words("SteadyStatePulseSequence"),
        *tags.words("VolumeBasedCalculationTechnique"),
        *(option for option in tags.words("ScanOptions") if option.endswith("_GEMS")),
    ]
    names = [*_names(tags), tags.text(_PHILIPS_TECHNIQUE)]
    for kind, marks in _SPECIAL_IMAGES.items():
        if any(re.fullmatch(marks.codes, code) for code in codes):
            return kind
    if named := next(filter(None, map(special_image_named, names)), None):
        return named
    if tags.text("AngioFlag") == "Y" or "YES" in tags.words("TimeOfFlightContrast") + tags.words("PhaseContrast"):
        return _ANGIOGRAM
    return _special_timing(tags, parameters)


def _special_timing(tags: Tags, parameters: AcquisitionParameters) -> str | None:
    # Images that are calculated from several echoes, as in a Dixon scan, may state an echo time of zero too.
    calculated = {"DERIVED", "DIXON"} & {*parameters.image_type}
    states_zero = tags.values("EffectiveEchoTime", "EchoTime") == [0] and not calculated
    if states_zero or 0 < (parameters.echo_time_ms or 0) < 0.5:
        return _ULTRASHORT
    # A spoiled sequence with so short a repetition time would have almost no signal at such a flip angle.
    if 0 < (parameters.repetition_time_ms or 0) <= 10 and (parameters.flip_angle_deg or 0) >= 35:
        return _BALANCED
    return None


def _is_gradient_echo(tags: Tags) -> bool:
    return "GR" in tags.words("ScanningSequence") or tags.text("EchoPulseSequence") == "GRADIENT"


def _names(tags: Tags) -> list[str]:
    """The names of the series and of its sequence. GE's ProtocolName is that of the whole examination."""
    description, protocol = tags.text("SeriesDescription"), tags.text("ProtocolName")
    if description and tags.is_from("GE"):
        protocol = ""
    return [description, protocol, tags.text("PulseSequenceName", "SequenceName", _GE_SEQUENCE_NAME)]


def _mentions(text: str, pattern: str) -> bool:
    return bool(re.search(rf"(?<![a-z])(?:{pattern})(?![a-z])", text, re.I))
