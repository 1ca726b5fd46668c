"""The layers of the vault, as maps over the directions from the brain's middle.

A map is the vault seen from above, flattened so that each pixel covers the same solid angle: about 5 × 5 mm of skull.
Its rows run from front to back and its columns from right to left, so reversing the columns mirrors the head.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from mr2ct.imaging.hounsfield import AIR_HU, BONE_FROM_HU
from mr2ct.qa.profiles.head.pose import Head, rotation
from mr2ct.qa.profiles.head.vault import BASE_TILT_DEG, brain_level
from mr2ct.qa.scan import Scan, Voxels, offsets_mm

MAP_PIXELS = 45
# The maps reach this far from the vertex: to the brows, the tops of the ears, and under the back of the skull.
REACH_DEG = 104
BRAIN_MIDDLE_MM = np.array([0.0, 6.0, 10.0])  # from the head's centre, in its own frame
RADII_MM = np.arange(30, 141, dtype=np.float32)
_RIM = 2 * np.sin(np.radians(REACH_DEG / 2))
_TO_VAULT = rotation(np.array([-BASE_TILT_DEG, 0, 0]))


def _map_directions() -> tuple[np.ndarray, np.ndarray]:
    """Lambert's equal-area projection: each pixel's unit vector, and which pixels are on the map."""
    back, left = np.meshgrid(*[np.linspace(-_RIM, _RIM, MAP_PIXELS)] * 2, indexing="ij")
    squared = np.minimum(left**2 + back**2, 4)
    outward = np.sqrt(1 - squared / 4)
    return np.stack([left * outward, back * outward, 1 - squared / 2], axis=-1) @ _TO_VAULT.T, squared <= _RIM**2


_DIRECTIONS, ON_MAP = _map_directions()


def smoothed(values: np.ndarray, sigma_pixels: float) -> np.ndarray:
    """A map blurred within its rim. Values are given and returned ray by ray."""
    square = np.zeros(ON_MAP.shape, np.float32)
    square[ON_MAP] = values
    weight = ndimage.gaussian_filter(ON_MAP.astype(np.float32), sigma_pixels, mode="constant")
    return ndimage.gaussian_filter(square, sigma_pixels, mode="constant")[ON_MAP] / weight[ON_MAP]


def mirrored(values: np.ndarray) -> np.ndarray:
    """A map with left and right exchanged."""
    square = np.zeros(ON_MAP.shape, values.dtype)
    square[ON_MAP] = values
    return square[:, ::-1][ON_MAP]


@dataclass(frozen=True, eq=False)
class Layers:
    """The CT and the MR along each ray of the map, indexed (ray, millimetre). `signal` has the brain at 1."""

    scan: Scan
    head: Head
    hu: np.ndarray
    signal: np.ndarray

    @classmethod
    def of(cls, scan: Scan, head: Head) -> "Layers":
        """Samples a head."""
        directions = (_DIRECTIONS[ON_MAP] @ head.axes.T).astype(np.float32)
        points_mm = head.points_mm(BRAIN_MIDDLE_MM) + directions[:, None] * RADII_MM[:, None]
        hu = Voxels(scan.hu - AIR_HU, scan.grid).at(points_mm) + AIR_HU
        return cls(scan, head, hu, scan.mr.at(points_mm) / brain_level(scan, head))

    @cached_property
    def bone(self) -> np.ndarray:
        """1 in bone and 0 elsewhere, with a soft edge so that thicknesses are finer than the samples."""
        return np.clip((self.hu - BONE_FROM_HU) / 300 + 0.4, 0, 1)

    @cached_property
    def tissue(self) -> np.ndarray:
        """1 in the body and 0 in air."""
        return np.clip(1 - self.hu / AIR_HU, 0, 1)

    @cached_property
    def outside_skull(self) -> np.ndarray:
        """1 beyond the outer table."""
        return 1 - np.maximum.accumulate(self.bone[:, ::-1], axis=1)[:, ::-1]

    @cached_property
    def skin_mm(self) -> np.ndarray:
        """The distance to the outermost skin."""
        return RADII_MM[0] - 0.5 + np.maximum.accumulate(self.tissue[:, ::-1], axis=1).sum(axis=1)

    @cached_property
    def outer_table_mm(self) -> np.ndarray:
        """The distance to the outside of the skull."""
        return RADII_MM[-1] + 0.5 - self.outside_skull.sum(axis=1)

    @cached_property
    def inner_table_mm(self) -> np.ndarray:
        """The distance to the first bone."""
        return RADII_MM[-1] + 0.5 - np.maximum.accumulate(self.bone, axis=1).sum(axis=1)

    def signal_from(self, start_mm: np.ndarray, steps_mm: np.ndarray) -> np.ndarray:
        """The MR along each ray, at these steps from each ray's own starting distance."""
        place = np.clip(start_mm[:, None] + steps_mm - RADII_MM[0], 0, len(RADII_MM) - 1.001)
        below, share = place.astype(int), place % 1
        near, far = (np.take_along_axis(self.signal, below + step, axis=1) for step in (0, 1))
        return near + share * (far - near)

    def shell(self, rays: np.ndarray, from_mm: np.ndarray, to_mm: np.ndarray) -> np.ndarray:
        """The voxels of the scan that lie along the chosen rays, between two distances on each."""
        offsets = np.stack(np.broadcast_arrays(*offsets_mm(self.scan.grid, self.head.points_mm(BRAIN_MIDDLE_MM))))
        left, back, up = np.tensordot((self.head.axes @ _TO_VAULT).T.astype(np.float32), offsets, 1)
        distance_mm = np.sqrt(left**2 + back**2 + up**2) + 1e-3
        scale = np.sqrt(2 / (distance_mm * (distance_mm + up))) * (MAP_PIXELS - 1) / (2 * _RIM)
        row, column = (np.rint(one * scale + (MAP_PIXELS - 1) / 2).astype(int) + 1 for one in (back, left))
        numbers = np.zeros((MAP_PIXELS + 2,) * 2, int)  # with a frame, for all that is off the map
        numbers[1:-1, 1:-1][ON_MAP] = np.where(rays, np.arange(1, len(rays) + 1), 0)
        ray = numbers[row.clip(0, MAP_PIXELS + 1), column.clip(0, MAP_PIXELS + 1)] - 1
        return (ray >= 0) & (distance_mm >= from_mm[ray]) & (distance_mm <= to_mm[ray])
