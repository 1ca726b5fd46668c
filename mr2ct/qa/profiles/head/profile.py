"""The profile of a head, for a model of the cranial vault."""

from mr2ct.bundle.limits import Limit, MeasureName
from mr2ct.qa.profiles.margins import Margins
from mr2ct.qa.profiles.profile import AIR_SHARE, ANY_MODEL, EVERY_SITE, Profile, reasoned


def _on_whole_heads(source: str, **bounds: float) -> Limit:
    return Limit(**bounds, source=f"{source}. Set on whole healthy heads and spoiled copies of them", patients=27)


_DEPARTURE = _on_whole_heads("1 is the most that healthy heads allow at each place", review_above=1)
_ARTEFACTS: dict[MeasureName, Limit] = {
    "noise_floor": _on_whole_heads("Sound scans give up to 0.03", review_above=0.15),
    "slice_shift_mm": _on_whole_heads("Still heads give up to 1.4 mm", review_above=1.8),
    "slice_jump": _on_whole_heads("Whole stacks give up to 1.55", review_above=1.7),
    "double_image": _on_whole_heads("Still heads give up to 0.18", review_above=0.22),
    "far_ghost": _on_whole_heads("Sound scans give up to 0.04", review_above=0.12),
    "blur": _on_whole_heads("Voxels of 2 mm give up to 0.9", review_above=0.98),
    "scalp_signal_departure": _DEPARTURE,
}
_CT_ANATOMY: dict[MeasureName, Limit] = {
    "bone_in_brain_ml": _on_whole_heads("A falx may hold a little", review_above=2),
    "air_in_brain_ml": _on_whole_heads("A closed skull holds none", review_above=2),
    "air_under_skin_cm2": _on_whole_heads("Above the sinuses and ears there is none", review_above=4),
    "skull_thickness_mm": _on_whole_heads("Vaults give 6.7 to 11 mm, in real CTs too", review_below=5, review_above=13),
    "scalp_thickness_mm": _on_whole_heads(
        "Scalps give 3.2 to 11 mm, in real CTs too", review_below=2.8, review_above=13.5
    ),
    "skin_roughness_mm": _on_whole_heads("Smooth skin gives up to 0.23 mm", review_above=0.3),
    "inner_table_roughness_mm": _on_whole_heads("Vaults give up to 0.3 mm", review_above=0.38),
    "scalp_departure": _DEPARTURE,
    "skin_departure": _DEPARTURE,
    "skull_departure": _DEPARTURE,
    "inner_table_departure": _DEPARTURE,
    "outer_table_departure": _DEPARTURE,
    "path_departure": _DEPARTURE,
}
_FACE_VOID = _on_whole_heads("Sinuses give 10 mm, and ordinary dental work up to 17", review_above=19.5)

# Dark fluid gives about -0.5 and bright fluid about 0.4. A model trained on the latter needs the opposite bounds.
BRIGHT_FLUID_MARGINS = Margins(lambda low: min(low - 0.2, -0.12), lambda low: min(low - 0.1, 0.0))

HEAD = Profile(
    name="head",
    positions=("HFS",),
    grid_mm=(1.0, 1.0, 1.0),
    margins={
        "head_likeness": Margins(fail_below=0.65, review_below=lambda low: min(low + 0.03, 0.74)),
        "head_size": Margins(
            review_below=lambda low: min(low - 0.04, 0.88), review_above=lambda high: max(high + 0.04, 1.12)
        ),
        "skull_share": Margins(fail_below=0.4, review_below=lambda low: min(low, 0.6)),
        "fluid_brightness": Margins(
            review_above=lambda high: max(high + 0.1, 0.0), fail_above=lambda high: max(high + 0.2, 0.12)
        ),
        "cortex_brightness": Margins(review_above=lambda high: high + 0.02),
        "soft_tissue_peak_hu": Margins(-200, lambda low: low - 30, lambda high: high + 30, 200),
        "bone_share": Margins(0.01, lambda low: 0.7 * low, lambda high: 1.5 * high, 0.6),
        "air_share": AIR_SHARE,
    },
    presets=EVERY_SITE
    | _ARTEFACTS
    | _CT_ANATOMY
    | {
        "slice_spacing_mm": reasoned("The skull's tables are about 2 mm thick", review_above=2, fail_above=5.1),
        "head_tilt_deg": reasoned("A wrong header turns a head by 90° or more", review_above=45, fail_above=64),
        "coherence": _on_whole_heads("Noise gives 0, and heads about 0.7", fail_below=0.15, review_below=0.3),
        "local_spread_hu": _on_whole_heads("Sound vaults give about 200 HU", review_above=300),
        "upright_lead": _on_whole_heads("A symmetric object gives 0, and heads about 0.1", review_below=0.02),
        "cut_area_cm2": _on_whole_heads("A cut through the scalp bares about 40 cm²", review_above=10, fail_above=40),
        "void_radius_mm": _on_whole_heads("Skull, sinus and ventricles hold dark spheres of 10 mm", review_above=12.5),
        "open_void_radius_mm": _on_whole_heads("A scalp has no gap in its signal", review_above=7.5, fail_above=20),
    },
    defaults=ANY_MODEL | {"face_void_radius_mm": _FACE_VOID},
)
