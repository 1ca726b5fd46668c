"""Finds a head's plane of symmetry, which the atlas's two planes place only roughly."""

from dataclasses import replace

import numpy as np

from mr2ct.qa.profiles.head.pose import Head, rotation
from mr2ct.qa.scan import Voxels

_MIRROR = np.array([-1, 1, 1])
_STARTING_TURNS_DEG = (0, -12, 12, -24, 24)
_STEPS = 7
_LATTICE_MM = np.mgrid[5:90:7, -110:111:10, -60:95:10].reshape(3, -1).T.astype(float)
_LEFT_HALF_MM = _LATTICE_MM[np.abs(np.linalg.norm(_LATTICE_MM / (76, 98, 85), axis=1) - 0.85) < 0.3]


def on_plane_of_symmetry(silhouette: Voxels, head: Head) -> Head:
    """The same pose, shifted sideways, rolled and turned until the head's two halves match best."""

    def mismatch(pose: Head) -> np.ndarray:
        return silhouette.at(pose.points_mm(_LEFT_HALF_MM)) - silhouette.at(pose.points_mm(_LEFT_HALF_MM * _MIRROR))

    def effects(pose: Head, own_mm: np.ndarray) -> np.ndarray:
        """The change of each point's signal for one millimetre to the left, one degree of roll and one of turn."""
        slope = silhouette.slope_at(pose.points_mm(own_mm)) @ pose.axes
        return np.column_stack([slope[:, 0], np.cross(own_mm, slope)[:, 1:] * np.radians(1)])

    starts = [replace(head, axes=head.axes @ rotation(np.array([0, 0, turn]))) for turn in _STARTING_TURNS_DEG]
    head = min(starts, key=lambda pose: np.square(mismatch(pose)).sum())
    for _ in range(_STEPS):  # Gauss-Newton
        both = effects(head, _LEFT_HALF_MM) - effects(head, _LEFT_HALF_MM * _MIRROR)
        shift_mm, roll, turn = -1.3 * np.linalg.solve(both.T @ both + 0.01 * np.eye(3), both.T @ mismatch(head))
        axes = head.axes @ rotation(np.array([0, roll, turn]))
        head = replace(head, centre_mm=head.centre_mm + shift_mm * head.axes[:, 0], axes=axes)
    return head
