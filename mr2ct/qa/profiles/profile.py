"""What a site profile holds, and the parts that all profiles share."""

from dataclasses import dataclass

from mr2ct.bundle.limits import Limit, MeasureName, ProfileName
from mr2ct.qa.profiles.margins import Margins


@dataclass(frozen=True)
class Profile:
    """What the checks expect of one body site.

    `margins` turn the training patients' range into a new model's limits, measured on a grid of `grid_mm`. `presets`
    are a new model's other limits. `defaults` hold for any model of the site, unless its manifest says otherwise.
    """

    name: ProfileName
    positions: tuple[str, ...]
    grid_mm: tuple[float, float, float]
    margins: dict[MeasureName, Margins]
    presets: dict[MeasureName, Limit]
    defaults: dict[MeasureName, Limit]


def reasoned(source: str, **bounds: float) -> Limit:
    """A limit that rests on an argument, and on no patients."""
    return Limit(**bounds, source=source, patients=0)


AIR_SHARE = Margins(review_above=lambda high: 1.5 * high + 0.03, fail_above=0.7)

ANY_MODEL: dict[MeasureName, Limit] = {
    "age_years": reasoned("The model states no ages, so adults are assumed", review_below=18),
}
EVERY_SITE: dict[MeasureName, Limit] = {
    "fat_water_shift_mm": reasoned("The usual 2 mm tolerance on an MR's geometry", review_above=2),
    "field_strength_t": reasoned("Clinical scanners of 1.5 and 3 T", review_below=1.4, review_above=3.1),
    "local_spread_hu": reasoned("Over 20 mm, 300 HU is 3 to 6 mm of water", review_above=300),
    "painted_void_radius_mm": reasoned("No bone is a solid 30 mm across", review_above=15),
}
