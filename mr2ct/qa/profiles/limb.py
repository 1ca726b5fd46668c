"""The profile of an arm or a leg."""

from mr2ct.qa.profiles.margins import Margins
from mr2ct.qa.profiles.profile import AIR_SHARE, ANY_MODEL, EVERY_SITE, Profile, reasoned

LIMB = Profile(
    name="limb",
    positions=("HFS", "FFS"),
    grid_mm=(1.5, 1.5, 3.0),
    margins={
        "coherence": Margins(fail_below=0.15, review_below=lambda low: 0.8 * low),
        "detail": Margins(fail_below=0.05, review_below=lambda low: max(0.6 * low, 0.05)),
        "texture": Margins(2.0, lambda low: max(0.7 * low, 2.0), lambda high: 1.4 * high, lambda high: 2 * high),
        "fat_to_muscle": Margins(fail_below=lambda low: 0.75 * low, review_below=lambda low: 0.9 * low),
        "skull_share": Margins(review_above=lambda high: max(high + 0.05, 0.5), fail_above=0.6),
        "thickness_mm": Margins(
            lambda low: 0.6 * low, lambda low: 0.8 * low, lambda high: 1.1 * high, lambda high: 1.4 * high
        ),
        "void_radius_mm": Margins(
            review_above=lambda high: max(1.2 * high, 12), fail_above=lambda high: max(2 * high, 30)
        ),
        # Either fat or muscle may be the commoner.
        "soft_tissue_peak_hu": Margins(-200, lambda low: min(low - 30, -130), lambda high: max(high + 30, 90), 200),
        "bone_share": Margins(review_above=lambda high: 1.5 * high + 0.03, fail_above=0.6),
        "air_share": AIR_SHARE,
    },
    presets=EVERY_SITE
    | {
        "slice_spacing_mm": reasoned("The body changes slowly along its length", review_above=5.1, fail_above=10.1),
        "cut_beside_mm": reasoned("Beams can be led past an arm", review_above=30),
        "cut_width_mm": reasoned("A flat cut 30 mm wide is about 1.5 mm deep in a thigh", fail_above=30),
        "noise_floor": reasoned("Noise of an eighth of the signal begins to pass for fat or bone", review_above=0.15),
        "signal_in_air": reasoned("The outline is drawn at about a quarter of tissue's signal", review_above=0.25),
        "gas_in_bone_ml": reasoned("A worn disc or joint holds less", review_above=1),
        "object_on_skin_ml": reasoned("A vein or a nodule under the skin is smaller", review_above=8),
    },
    defaults=ANY_MODEL,
)
