"""How far beyond the training patients each limit lies, and the limits that do not depend on them."""

from collections.abc import Callable
from dataclasses import dataclass

from mr2ct.bundle.limits import Limit, MeasureName

# With fewer patients the span itself is a guess, so nothing fails by it alone.
ENOUGH_PATIENTS = 10

_Bound = Callable[[float], float] | float | None


@dataclass(frozen=True)
class Margins:
    """A bound is a fixed number, or a function of the lowest or highest value in the training patients."""

    fail_below: _Bound = None
    review_below: _Bound = None
    review_above: _Bound = None
    fail_above: _Bound = None

    def limit(self, lowest: float, highest: float, source: str, patients: int) -> Limit:
        def bound(rule: _Bound, seen: float, trusted: bool = True) -> float | None:
            return (round(rule(seen), 2) if trusted else None) if callable(rule) else rule

        return Limit(
            fail_below=bound(self.fail_below, lowest, patients >= ENOUGH_PATIENTS),
            review_below=bound(self.review_below, lowest),
            review_above=bound(self.review_above, highest),
            fail_above=bound(self.fail_above, highest, patients >= ENOUGH_PATIENTS),
            source=f"{source}: from {lowest:.3g} to {highest:.3g}, with a margin",
            patients=patients,
        )


def _reasoned(source: str, **bounds: float) -> Limit:
    return Limit(**bounds, source=source, patients=0)


def _on_two_heads(source: str, **bounds: float) -> Limit:
    """What needs a whole head, which single planes cannot give."""
    return Limit(**bounds, source=f"{source}. Set on two whole heads and changed copies of them", patients=2)


_AIR = Margins(review_above=lambda high: 1.5 * high + 0.03, fail_above=0.7)

HEAD_MARGINS: dict[MeasureName, Margins] = {
    "head_likeness": Margins(0.65, lambda low: min(low + 0.03, 0.74)),
    "head_size": Margins(None, lambda low: min(low - 0.04, 0.88), lambda high: max(high + 0.04, 1.12)),
    "skull_share": Margins(0.4, lambda low: min(low, 0.6)),
    "fluid_brightness": Margins(
        review_above=lambda high: max(high + 0.1, 0.0), fail_above=lambda high: max(high + 0.2, 0.12)
    ),
    "soft_tissue_peak_hu": Margins(-200, lambda low: low - 30, lambda high: high + 30, 200),
    "bone_share": Margins(0.01, lambda low: 0.7 * low, lambda high: 1.5 * high, 0.6),
    "air_share": _AIR,
}
# Dark fluid gives about -0.5 and bright fluid about 0.4. A model trained on the latter needs the opposite bounds.
BRIGHT_FLUID_MARGINS = Margins(lambda low: min(low - 0.2, -0.12), lambda low: min(low - 0.1, 0.0))
OTHER_MARGINS: dict[MeasureName, Margins] = {
    "coherence": Margins(0.15, lambda low: 0.8 * low),
    "detail": Margins(0.05, lambda low: max(0.6 * low, 0.05)),
    "texture": Margins(2.0, lambda low: max(0.7 * low, 2.0), lambda high: 1.4 * high, lambda high: 2 * high),
    "fat_to_muscle": Margins(lambda low: 0.75 * low, lambda low: 0.9 * low),
    "skull_share": Margins(review_above=lambda high: max(high + 0.05, 0.5), fail_above=0.6),
    "thickness_mm": Margins(
        lambda low: 0.6 * low, lambda low: 0.8 * low, lambda high: 1.1 * high, lambda high: 1.4 * high
    ),
    "void_radius_mm": Margins(review_above=lambda high: max(1.2 * high, 12), fail_above=lambda high: max(2 * high, 30)),
    # Either fat or muscle may be the commoner.
    "soft_tissue_peak_hu": Margins(-200, lambda low: min(low - 30, -130), lambda high: max(high + 30, 90), 200),
    "bone_share": Margins(review_above=lambda high: 1.5 * high + 0.03, fail_above=0.6),
    "air_share": _AIR,
}

_EVERY_SITE: dict[MeasureName, Limit] = {
    "fat_water_shift_mm": _reasoned("The usual 2 mm tolerance on an MR's geometry", review_above=2),
    "field_strength_t": _reasoned("Clinical scanners of 1.5 and 3 T", review_below=1.4, review_above=3.1),
    "local_spread_hu": _reasoned("Over 20 mm, 300 HU is 3 to 6 mm of water", review_above=300),
    "painted_void_radius_mm": _reasoned(
        "No bone is a solid 30 mm across; fluid can be as dark as a void", review_above=15, fail_above=32
    ),
}
HEAD_REASONED: dict[MeasureName, Limit] = _EVERY_SITE | {
    "slice_spacing_mm": _reasoned("The skull's tables are about 2 mm thick", review_above=2, fail_above=5.1),
    "coherence": _on_two_heads("Noise gives 0, and heads about 0.7", fail_below=0.15, review_below=0.3),
    "local_spread_hu": _on_two_heads("Sound vaults give about 200 HU", review_above=300),
    "head_tilt_deg": _reasoned("A wrong header turns a head by 90° or more", review_above=45, fail_above=64),
    "upright_lead": _on_two_heads("A symmetric object gives 0, and heads about 0.1", review_below=0.02),
    "cut_area_cm2": _on_two_heads("A cut through the whole scalp bares about 40 cm²", review_above=10, fail_above=40),
    "void_radius_mm": _on_two_heads(
        "Skull, sinus and ventricles hold dark spheres of up to 10 mm radius; a cavity of fluid may be far larger",
        review_above=12.5,
        fail_above=32,
    ),
    "open_void_radius_mm": _on_two_heads("A sound scalp has no gap in its signal", review_above=7.5, fail_above=20),
}
OTHER_REASONED: dict[MeasureName, Limit] = _EVERY_SITE | {
    "slice_spacing_mm": _reasoned(
        "Long bones and the trunk change slowly along the body", review_above=5.1, fail_above=10.1
    ),
    "cut_beside_mm": _reasoned("Beams can be led past an arm", review_above=30),
    "cut_width_mm": _reasoned("A flat cut 30 mm wide is about 1.5 mm deep in a thigh", fail_above=30),
}
