"""The layers of the vault, as maps over the directions from the brain's middle.

A map is the vault seen from above, flattened so that each pixel covers the same solid angle: about 5 × 5 mm of skull.
Its rows run from front to back and its columns from right to left, so reversing the columns mirrors the head.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from mr2ct.imaging.calibration import GENERIC_CURVE
from mr2ct.imaging.hounsfield import AIR_HU, BONE_FROM_HU
from mr2ct.qa.profiles.head.pose import Head, rotation
from mr2ct.qa.profiles.head.vault import BASE_TILT_DEG, brain_level
from mr2ct.qa.scan import Scan, Voxels

MAP_PIXELS = 45
# The maps reach this far from the vertex: to the brows, the tops of the ears, and under the back of the skull.
REACH_DEG = 104
BRAIN_MIDDLE_MM = np.array([0.0, 6.0, 10.0])  # from the head's centre, in its own frame
RADII_MM = np.arange(30, 141, dtype=np.float32)
_BRAIN_WITHIN_DEG = 92  # lower rays graze the roofs of the orbits
_UNDER_SKULL_MM = 5.0
_LONE_RAY_MM = 5.0
_SKULL_AND_SCALP_MM = 18.0
_RIM = 2 * np.sin(np.radians(REACH_DEG / 2))
RAY_CM2 = (8.5 * 2 * _RIM / (MAP_PIXELS - 1)) ** 2  # of a scalp 85 mm from the middle
_TO_VAULT = rotation(np.array([-BASE_TILT_DEG, 0, 0]))


def _map_directions() -> tuple[np.ndarray, np.ndarray]:
    """Lambert's equal-area projection: each pixel's unit vector, and which pixels are on the map."""
    back, left = np.meshgrid(*[np.linspace(-_RIM, _RIM, MAP_PIXELS)] * 2, indexing="ij")
    squared = np.minimum(left**2 + back**2, 4)
    outward = np.sqrt(1 - squared / 4)
    return np.stack([left * outward, back * outward, 1 - squared / 2], axis=-1) @ _TO_VAULT.T, squared <= _RIM**2


_DIRECTIONS, ON_MAP = _map_directions()
# Each ray's direction in the vault's frame: to the left, to the back and up.
LEFT, BACK, UP = (_DIRECTIONS[ON_MAP] @ _TO_VAULT).T
_RAY_NUMBERS = np.cumsum(ON_MAP).reshape(ON_MAP.shape) - 1
_NEAREST_RAY = _RAY_NUMBERS[tuple(ndimage.distance_transform_edt(~ON_MAP, return_indices=True)[1])]
_POLAR_DEG = np.degrees(np.arccos(UP))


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
    brain_level: float

    @classmethod
    def of(cls, scan: Scan, head: Head) -> "Layers":
        """Samples a head."""
        directions = (_DIRECTIONS[ON_MAP] @ head.axes.T).astype(np.float32)
        points_mm = head.points_mm(BRAIN_MIDDLE_MM) + directions[:, None] * RADII_MM[:, None]
        hu = Voxels(scan.mean_hu - AIR_HU, scan.grid).at(points_mm) + AIR_HU
        level = brain_level(scan, head)
        return cls(scan, head, hu, scan.mr.at(points_mm) / level, level)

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
        return _without_lone_rays(RADII_MM[-1] + 0.5 - self.outside_skull.sum(axis=1))

    @cached_property
    def inner_table_mm(self) -> np.ndarray:
        """The distance to the first bone."""
        return _without_lone_rays(RADII_MM[-1] + 0.5 - np.maximum.accumulate(self.bone, axis=1).sum(axis=1))

    @cached_property
    def skull_mm(self) -> np.ndarray:
        """The thickness of bone."""
        return self.bone.sum(axis=1)

    @cached_property
    def scalp_mm(self) -> np.ndarray:
        """The distance from the skull to the outermost skin."""
        return self.skin_mm - self.outer_table_mm

    @cached_property
    def air_mm(self) -> np.ndarray:
        """The thickness of air under the outermost skin."""
        return self.skin_mm - (RADII_MM[0] - 0.5) - self.tissue.sum(axis=1)

    @cached_property
    def path_mm(self) -> np.ndarray:
        """The water-equivalent length of each ray."""
        return GENERIC_CURVE(self.hu).sum(axis=1)

    @cached_property
    def scalp_signal(self) -> np.ndarray:
        """The logarithm of the scalp's brightest signal over that of the brain under it, so that shading cancels."""
        beyond_mm = RADII_MM - self.outer_table_mm[:, None]
        scalp = np.max(self.signal, axis=1, where=(beyond_mm > -1) & (beyond_mm < self.scalp_mm[:, None]), initial=0)
        brain = np.mean(self.signal, axis=1, where=((beyond_mm > -32) & (beyond_mm < -12)) | (RADII_MM[0] == RADII_MM))
        return np.log((scalp + 0.1) / smoothed(brain + 0.1, 2.5))

    def in_brain(self, voxels: np.ndarray) -> np.ndarray:
        """Those of a mask's voxels that lie well inside the skull, where the skull's course is smoothed."""
        inner_mm = _median_filtered(self.outer_table_mm, 5) - _median_filtered(self.skull_mm, 5)
        return self.shell(_POLAR_DEG < _BRAIN_WITHIN_DEG, 0 * inner_mm, inner_mm - _UNDER_SKULL_MM, voxels)

    def around(self, rays: np.ndarray) -> np.ndarray:
        """The voxels of skull and scalp along the chosen rays, and of where those should be."""
        even_skin_mm = smoothed(self.skin_mm, 5)
        from_mm = np.minimum(self.inner_table_mm - 2, even_skin_mm - _SKULL_AND_SCALP_MM)
        to_mm = np.maximum(self.skin_mm, even_skin_mm) + 2
        return self.shell(rays, from_mm, to_mm, np.ones(self.scan.hu.shape, bool))

    def shell(self, rays: np.ndarray, from_mm: np.ndarray, to_mm: np.ndarray, voxels: np.ndarray) -> np.ndarray:
        """Those of a mask's voxels that lie along the chosen rays, between two distances on each."""
        middle_mm = self.head.points_mm(BRAIN_MIDDLE_MM)
        box = self.scan.box_around(middle_mm, float(to_mm.max()))
        indices = np.argwhere(voxels[box])
        offsets_mm = self.scan.grid.cropped(box).points(indices[:, ::-1]) - middle_mm
        left, back, up = (offsets_mm @ self.head.axes @ _TO_VAULT).T
        distance_mm = np.sqrt(left**2 + back**2 + up**2) + 1e-3
        scale = np.sqrt(2 / (distance_mm * (distance_mm + up))) * (MAP_PIXELS - 1) / (2 * _RIM)
        row, column = (np.rint(one * scale + (MAP_PIXELS - 1) / 2).astype(int) + 1 for one in (back, left))
        numbers = np.zeros((MAP_PIXELS + 2,) * 2, int)  # with a frame, for all that is off the map
        numbers[1:-1, 1:-1][ON_MAP] = np.where(rays, np.arange(1, len(rays) + 1), 0)
        ray = numbers[row.clip(0, MAP_PIXELS + 1), column.clip(0, MAP_PIXELS + 1)] - 1
        found = np.zeros(voxels.shape, bool)
        found[box][tuple(indices.T)] = (ray >= 0) & (distance_mm >= from_mm[ray]) & (distance_mm <= to_mm[ray])
        return found

    def skin_point_mm(self, ray: int) -> np.ndarray:
        """Where a ray leaves the skin."""
        return self.head.points_mm(BRAIN_MIDDLE_MM) + self.head.axes @ _DIRECTIONS[ON_MAP][ray] * self.skin_mm[ray]


def _without_lone_rays(distances_mm: np.ndarray) -> np.ndarray:
    """Keeps each ray near its neighbours. A single one may slip through a thin temple, or meet a speck of calcium."""
    usual_mm = _median_filtered(distances_mm, 3)
    return np.clip(distances_mm, usual_mm - _LONE_RAY_MM, usual_mm + _LONE_RAY_MM)


def _median_filtered(values: np.ndarray, pixels: int) -> np.ndarray:
    return ndimage.median_filter(values[_NEAREST_RAY], pixels, mode="nearest")[ON_MAP]
