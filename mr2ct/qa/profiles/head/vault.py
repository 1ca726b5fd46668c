"""The cranial vault, seen along rays from the head's centre."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mr2ct.qa.profiles.head.pose import Head
from mr2ct.qa.scan import Scan, Voxels, sphere_points

REACH_MM = 125.0
_STEP_MM = 1.5
# The vault lies above a plane from the brow to below the back of the skull. It passes above the ears.
BASE_TILT_DEG = 16
_BASE_NORMAL = np.array([0.0, np.sin(np.radians(BASE_TILT_DEG)), np.cos(np.radians(BASE_TILT_DEG))])
_BASE_BELOW_CENTRE_MM = 8.0
_LOWEST_RAY_DEG = 5
_NEIGHBOURS_DEG = 9
_SKULL_WITHIN_MM = 26.0


def height_in_vault_mm(head: Head, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """How far above the vault's base points lie that are given from the head's centre. Negative away from the head."""
    normal = (head.axes @ _BASE_NORMAL).astype(np.float32)
    height_mm = x * normal[0] + y * normal[1] + z * normal[2] + _BASE_BELOW_CENTRE_MM * head.size
    return np.where(x**2 + y**2 + z**2 < (REACH_MM * head.size) ** 2, height_mm, -np.inf)


def brain_level(scan: Scan, head: Head) -> float:
    """The typical signal of the cerebrum."""
    return max(float(np.percentile(scan.mr.at(head.points_mm(_brain_points_mm())), 60)), 0.05)


@dataclass(frozen=True, eq=False)
class Rays:
    """The MR along rays: `signal` is (ray, step), with the brain at 1. `skin` is each ray's last step in tissue."""

    directions: np.ndarray
    up: np.ndarray
    signal: np.ndarray
    skin: np.ndarray

    @classmethod
    def through_vault(cls, scan: Scan, head: Head) -> "Rays":
        """Samples rays that are spread evenly over the vault."""
        directions = sphere_points(900) @ head.axes.T
        directions[:, np.array(scan.grid.size) == 1] = 0  # a single plane keeps its rays within it
        directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-9)
        up = head.axes @ _BASE_NORMAL
        directions = directions[directions @ up > np.sin(np.radians(_LOWEST_RAY_DEG))]
        distances_mm = np.arange(0, REACH_MM * head.size, _STEP_MM)
        signal = scan.mr.at(head.centre_mm + directions[:, None] * distances_mm[:, None]) / brain_level(scan, head)
        return cls(directions, up, signal, ((signal > 0.25) * np.arange(len(distances_mm))).max(axis=1, initial=0))

    @property
    def skin_mm(self) -> np.ndarray:
        """Where each ray leaves the skin, from the head's centre."""
        return self.directions * (self.skin * _STEP_MM)[:, None]

    def within_hull(self, offsets_mm: np.ndarray) -> np.ndarray:
        """Which points (n, 3), given from the centre, lie under a skin drawn taut over any dent."""
        level = self.directions[::8] - np.outer(
            self.directions[::8] @ self.up, self.up
        )  # straight walls below the rays
        normals = np.concatenate([self.directions[::4], level])
        reach_mm = np.einsum("nk,dk->nd", self.skin_mm, normals).max(axis=0, initial=0)
        return (np.einsum("nk,dk->nd", offsets_mm.astype(np.float32), normals.astype(np.float32)) < reach_mm).all(1)

    def covered(self, offset_mm: np.ndarray) -> bool:
        """Whether there is signal further out than this point."""
        return not len(self.skin) or bool(
            self.skin[(self.directions @ offset_mm).argmax()] * _STEP_MM > np.linalg.norm(offset_mm)
        )

    def cortex_brightness(self) -> float:
        """The signal just under the skull against that 25 mm deeper. In T1 the cortex and its fluid are the darker."""
        inward = self._inward(40)
        skull = 3 + ndimage.uniform_filter1d(inward, 2, axis=1)[:, 3:15].argmin(axis=1)
        under_skull = np.take_along_axis(inward, skull[:, None] + np.arange(22), axis=1)
        ratios = under_skull[:, 4:6].mean(axis=1) / np.maximum(np.median(under_skull[:, 14:], axis=1), 0.05)
        return float(np.median(ratios)) if len(ratios) else 0.0

    def skull_share(self) -> float:
        """The share of rays that meet scalp, then a dark band, then brain. Bone is dark in every MR contrast."""
        depth = round(_SKULL_WITHIN_MM / _STEP_MM)
        inward = self._inward(2 * depth)
        # The skull runs on under its neighbours' rays; the folds of a bare brain do not.
        near = (self.directions @ self.directions.T > np.cos(np.radians(_NEIGHBOURS_DEG))).astype(np.float32)
        inward = np.einsum("ab,bs->as", near, inward) / np.maximum(near.sum(axis=1, keepdims=True), 1)
        scalp = np.maximum.accumulate(inward[:, :depth], axis=1)
        brain = np.median(inward[:, depth:], axis=1, keepdims=True)
        layered = (inward[:, :depth] < 0.75 * np.minimum(scalp, brain)).any(axis=1)
        return float(layered.mean()) if len(layered) else 0.0

    def _inward(self, steps: int) -> np.ndarray:
        """The signal from the skin towards the centre."""
        return np.take_along_axis(self.signal, np.maximum(self.skin[:, None] - np.arange(steps), 0), axis=1)


def fluid_brightness(scan: Scan, head: Head) -> float:
    """The skew of the brain's signal, from -1 to 1: negative where the fluid in it is dark, as in T1.

    It is the lowest of four quarters, since a tumour that takes up contrast agent skews its own.
    """
    box = scan.box_around(head.centre_mm, 75 * head.size)
    part, own_mm = scan.signal[box], _brain_points_mm()
    local = Voxels(part / np.maximum(ndimage.uniform_filter(part, scan.window(22)), 0.05), scan.grid.cropped(box))
    values, quarters = local.at(head.points_mm(own_mm), order=0), (own_mm[:, :2] > 0) @ (1, 2)
    low, middle, high = np.transpose([np.percentile(values[quarters == one], [4, 50, 96]) for one in range(4)])
    return float(((high + low - 2 * middle) / np.maximum(high - low, 1e-3)).min())


def _brain_points_mm() -> np.ndarray:
    """A lattice that lies well inside the cerebrum of any adult."""
    points = np.mgrid[-48:49:4, -60:61:4, 0:57:4].reshape(3, -1).T.astype(float)
    return points[np.square(points / (48, 60, 56)).sum(axis=1) <= 1]
