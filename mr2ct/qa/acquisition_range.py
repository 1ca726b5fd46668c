"""The range of acquisition parameters that a site has commissioned, and how an MR departs from it."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator

from mr2ct.core.errors import InputError
from mr2ct.core.strict_model import StrictModel
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.read.parameters import AcquisitionParameters

# Each number's name for people, its unit, and the share by which it may leave the range: scanners adjust their
# timing and bandwidth by a percent or two to the angulation.
_NUMBERS = {
    "field_strength_t": ("field strength", " T", 0.03),
    "repetition_time_ms": ("TR", " ms", 0.03),
    "echo_time_ms": ("TE", " ms", 0.03),
    "inversion_time_ms": ("TI", " ms", 0.03),
    "flip_angle_deg": ("flip angle", "°", 0.01),
    "pixel_bandwidth_hz": ("pixel bandwidth", " Hz", 0.03),
    "voxel_width_mm": ("voxel width", " mm", 0.01),
    "voxel_height_mm": ("voxel height", " mm", 0.01),
    "slice_spacing_mm": ("voxel depth (slice spacing)", " mm", 0.01),
    "slices": ("slice count", "", 0.0),
}
_WORDS = {"image_type": "image type", "fat_suppression": "fat suppression", "software": "scanner software"}
_NOT_STATED = "not stated"


def _in_order(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("give the lower end first")
    return ends


_Range = Annotated[tuple[float, float], AfterValidator(_in_order)]


class AcquisitionRange(StrictModel):
    """The lowest and highest of each number, and each text, that the commissioned MRs had. None: they stated none."""

    field_strength_t: _Range | None = None
    repetition_time_ms: _Range | None = None
    echo_time_ms: _Range | None = None
    inversion_time_ms: _Range | None = None
    flip_angle_deg: _Range | None = None
    pixel_bandwidth_hz: _Range | None = None
    voxel_width_mm: _Range
    voxel_height_mm: _Range
    slice_spacing_mm: _Range
    slices: Annotated[tuple[int, int], AfterValidator(_in_order)]
    image_type: tuple[str, ...]
    fat_suppression: tuple[str, ...]
    software: tuple[str, ...]

    @classmethod
    def of(cls, scans: Sequence[tuple[AcquisitionParameters, Grid]]) -> "AcquisitionRange":
        """The range that these MRs span."""
        rows = [_values(parameters, grid) for parameters, grid in scans]
        spans: dict[str, Any] = {name: sorted({row[name] for row in rows}) for name in _WORDS}
        for name, (label, _, _) in _NUMBERS.items():
            stated = [row[name] for row in rows if row[name] is not None]
            if 0 < len(stated) < len(rows):
                raise InputError(f"Only some of the MRs state their {label}, so they are not of one protocol.")
            spans[name] = (min(stated), max(stated)) if stated else None
        return cls(**spans)

    def departures(self, parameters: AcquisitionParameters, grid: Grid) -> Iterator[str]:
        """A phrase for each parameter of an MR that lies outside the range."""
        values = _values(parameters, grid)
        for name, (label, unit, margin) in _NUMBERS.items():
            value, ends = values[name], getattr(self, name)
            if value is None and ends is None:
                continue
            if value is None or ends is None or not ends[0] * (1 - margin) <= value <= ends[1] * (1 + margin):
                yield f"{label} is {_span(value and (value, value), unit)} (commissioned: {_span(ends, unit)})"
        for name, label in _WORDS.items():
            if values[name] not in getattr(self, name):
                yield f"{label} is {values[name]} (commissioned: {' or '.join(getattr(self, name))})"

    def described(self) -> dict[str, str]:
        """Each parameter's range as text, under its name for people."""
        numbers = {label: _span(getattr(self, name), unit) for name, (label, unit, _) in _NUMBERS.items()}
        return numbers | {label: " or ".join(getattr(self, name)) for name, label in _WORDS.items()}


def _values(parameters: AcquisitionParameters, grid: Grid) -> dict[str, Any]:
    width_mm, height_mm, spacing_mm = (round(mm, 4) for mm in grid.spacing)
    return parameters.model_dump() | {
        "voxel_width_mm": width_mm,
        "voxel_height_mm": height_mm,
        "slice_spacing_mm": spacing_mm,
        "slices": grid.size[2],
        "image_type": "/".join(parameters.image_type) or _NOT_STATED,
        "fat_suppression": "on" if parameters.fat_suppressed else "off",
        "software": parameters.software or _NOT_STATED,
    }


def _span(ends: tuple[float, float] | None, unit: str) -> str:
    return " to ".join(dict.fromkeys(f"{end:.4g}" for end in ends)) + unit if ends else _NOT_STATED
