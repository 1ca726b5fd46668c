"""Where a layer of the vault departs from that of healthy heads.

Heads differ too much to be compared ray by ray with a mean head. So each place is first compared with another part of
the same head, and only that difference with what healthy heads show there.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from mr2ct.bundle.limits import MeasureName
from mr2ct.qa.judge import Reading, place
from mr2ct.qa.profiles.head.layers import BACK, LEFT, UP, Layers, mirrored, smoothed

# For each measure and comparison, the healthy mean and the allowed departure from it, ray by ray.
HEALTHY_VAULT_FILE = Path(__file__).with_name("healthy_vault.npz")
# So many rays must depart: about 1.5 cm² of skull.
PATCH_RAYS = 6
# What an error in the pose, or a skull that is evenly askew, does to a difference between left and right.
_SKEW = np.column_stack([LEFT, LEFT * BACK, LEFT * UP, LEFT * BACK**2])
_SKEW_FIT = np.linalg.pinv(_SKEW)


def _against_surroundings(values: np.ndarray) -> np.ndarray:
    return smoothed(values, 1.2) - smoothed(values, 3.5)


def _steps(values: np.ndarray) -> np.ndarray:
    """Anatomy changes gradually, but what lies on a head, or is missing from it, has an edge."""
    return smoothed(np.abs(smoothed(values, 0.6) - smoothed(values, 1.3)), 2)


def _against_whole(values: np.ndarray) -> np.ndarray:
    return smoothed(values, 2) - np.median(values)


def _against_mirror(values: np.ndarray) -> np.ndarray:
    smooth = smoothed(values, 1.7)
    return smooth - mirrored(smooth)


def _against_fitted_mirror(values: np.ndarray) -> np.ndarray:
    difference = _against_mirror(values)
    return difference - _SKEW @ (_SKEW_FIT @ difference)


SURROUNDINGS, WHOLE, OTHER_SIDE = "its surroundings", "the rest of the vault", "the other side"
NEIGHBOURS = "its nearest neighbours"
_Comparisons = dict[str, Callable[[np.ndarray], np.ndarray]]
_OF_THICKNESS: _Comparisons = {
    NEIGHBOURS: _steps,
    SURROUNDINGS: _against_surroundings,
    WHOLE: _against_whole,
    OTHER_SIDE: _against_mirror,
}
_OF_DISTANCE: _Comparisons = {
    NEIGHBOURS: _steps,
    SURROUNDINGS: _against_surroundings,
    OTHER_SIDE: _against_fitted_mirror,
}


@dataclass(frozen=True)
class LayerMeasure:
    """One map of `Layers`, what a message calls it, and what it is compared with."""

    name: MeasureName
    words: str
    of: Callable[[Layers], np.ndarray]
    comparisons: _Comparisons

    def differences(self, layers: Layers) -> dict[str, np.ndarray]:
        """The map under each of its comparisons."""
        return {other: compare(self.of(layers)) for other, compare in self.comparisons.items()}

    def key(self, other: str) -> str:
        """The name of one comparison in the file of healthy heads."""
        return f"{self.name} against {other}"

    def reading(self, layers: Layers, causes: str) -> Reading:
        """The largest departure, as a multiple of what healthy heads allow at that place."""
        departures = {}
        for other, difference in self.differences(layers).items():
            mean, allowed = _healthy_vault()[self.key(other)]
            departures[other] = np.abs(difference - mean) / allowed
        other = max(departures, key=lambda other: patch_value(departures[other]))
        departure = departures[other]
        value = patch_value(departure)
        if other == OTHER_SIDE:  # it shows on both sides, and its cause is on the more uneven
            uneven = smoothed(departures[SURROUNDINGS] ** 2, 4)
            departure = departure * (uneven >= mirrored(uneven))
        where = place(layers.skin_point_mm(int(departure.argmax())))
        complaint = f"Around {where}, {self.words} differs from {other} more than in healthy heads. {causes}"
        return Reading(self.name, value, complaint, lambda: layers.around(departure > 0.7 * min(value, 1)))


PATH = LayerMeasure("path_departure", "the water-equivalent path", lambda layers: layers.path_mm, _OF_DISTANCE)
SKULL = LayerMeasure("skull_departure", "the skull's thickness", lambda layers: layers.skull_mm, _OF_THICKNESS)
SCALP = LayerMeasure("scalp_departure", "the scalp's thickness", lambda layers: layers.scalp_mm, _OF_THICKNESS)
INNER_TABLE = LayerMeasure(
    "inner_table_departure", "the skull's inner surface", lambda layers: layers.inner_table_mm, _OF_DISTANCE
)
OUTER_TABLE = LayerMeasure(
    "outer_table_departure", "the skull's outer surface", lambda layers: layers.outer_table_mm, _OF_DISTANCE
)
SKIN = LayerMeasure("skin_departure", "the skin's shape", lambda layers: layers.skin_mm, _OF_DISTANCE)
SCALP_SIGNAL = LayerMeasure(
    "scalp_signal_departure", "the scalp's signal in the MR", lambda layers: layers.scalp_signal, _OF_THICKNESS
)
LAYER_MEASURES = (PATH, SKULL, SCALP, INNER_TABLE, OUTER_TABLE, SKIN, SCALP_SIGNAL)


def patch_value(departure: np.ndarray) -> float:
    """The departure that `PATCH_RAYS` rays reach."""
    return float(np.partition(departure, -PATCH_RAYS)[-PATCH_RAYS])


def roughness_mm(distances_mm: np.ndarray) -> float:
    """How far a surface strays from a smoothed copy of itself, on average over the top of the vault."""
    return float(np.abs(distances_mm - smoothed(distances_mm, 1))[UP > 0.2].mean())


@cache
def _healthy_vault() -> dict[str, np.ndarray]:
    with np.load(HEALTHY_VAULT_FILE) as stored:
        return {key: stored[key].astype(np.float32) for key in stored}
