"""A model's limits for the checks, as its manifest holds them."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from mr2ct.core.strict_model import StrictModel

Level = Literal["pass", "review", "fail"]
ProfileName = Literal["head", "limb", "trunk"]
Contrast = Literal["T1", "T2", "FLAIR", "STIR", "proton-density", "diffusion", "echo-planar"]
MeasureName = Literal[
    "fat_water_shift_mm",
    "field_strength_t",
    "age_years",
    "slice_spacing_mm",
    "coherence",
    "skull_share",
    "head_likeness",
    "head_size",
    "head_tilt_deg",
    "upright_lead",
    "fluid_brightness",
    "cortex_brightness",
    "fat_to_muscle",
    "texture",
    "detail",
    "thickness_mm",
    "cut_area_cm2",
    "cut_width_mm",
    "cut_beside_mm",
    "void_radius_mm",
    "open_void_radius_mm",
    "painted_void_radius_mm",
    "face_void_radius_mm",
    "local_spread_hu",
    "soft_tissue_peak_hu",
    "bone_share",
    "air_share",
    "noise_floor",
    "signal_in_air",
    "double_image",
    "far_ghost",
    "blur",
    "slice_shift_mm",
    "slice_jump",
    "scalp_signal_departure",
    "bone_in_brain_ml",
    "air_in_brain_ml",
    "air_under_skin_cm2",
    "skull_thickness_mm",
    "scalp_thickness_mm",
    "path_departure",
    "skull_departure",
    "scalp_departure",
    "inner_table_departure",
    "outer_table_departure",
    "skin_departure",
    "skin_roughness_mm",
    "inner_table_roughness_mm",
    "gas_in_bone_ml",
    "object_on_skin_ml",
]
ATLAS_ANGLES, ATLAS_RADII = 48, 20

_AtlasRows = Annotated[
    tuple[Annotated[str, Field(pattern=rf"^[0-9]{{{ATLAS_ANGLES}}}$")], ...],
    Field(min_length=ATLAS_RADII, max_length=ATLAS_RADII),
]


class Limit(StrictModel):
    """The bounds on one measure. `patients` is the size of the sample behind them, or 0 for reasoning alone."""

    fail_below: float | None = None
    review_below: float | None = None
    review_above: float | None = None
    fail_above: float | None = None
    source: str
    patients: NonNegativeInt

    def level(self, value: float) -> Level:
        """How a measured value is judged."""
        if _outside(value, self.fail_below, self.fail_above):
            return "fail"
        return "review" if _outside(value, self.review_below, self.review_above) else "pass"

    def __str__(self) -> str:
        low = self.fail_below if self.review_below is None else self.review_below
        high = self.fail_above if self.review_above is None else self.review_above
        if low is not None and high is not None:
            return f"{low:g} to {high:g}"
        return f"at least {low:g}" if low is not None else "any" if high is None else f"at most {high:g}"


class Protocol(StrictModel):
    """What the tags should say. Without `contrast` or `fat_suppressed`, any will do."""

    contrast: Contrast | None = None
    fat_suppressed: bool | None = None
    positions: tuple[str, ...]
    source: str


class AtlasPlane(StrictModel):
    """The mean MR, and how much each point counts: a row for each radius, a digit for each angle."""

    mean: _AtlasRows
    weight: _AtlasRows


class HeadAtlas(StrictModel):
    """The mean head of the training patients, in its two upright middle planes."""

    sagittal: AtlasPlane
    coronal: AtlasPlane
    source: str
    patients: PositiveInt


class QaLimits(StrictModel):
    """The `[qa]` table of a manifest. A check without limits asks for review."""

    profile: ProfileName | None = None
    protocol: Protocol | None = None
    measures: dict[MeasureName, Limit] = {}
    head: HeadAtlas | None = None


def _outside(value: float, low: float | None, high: float | None) -> bool:
    """A value that is not a number lies outside any bound."""
    return (low is not None and not value >= low) or (high is not None and not value <= high)
