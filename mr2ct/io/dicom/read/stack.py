"""Decides whether frames make one evenly spaced volume, and where that volume lies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mr2ct.core.errors import InputError
from mr2ct.io.dicom.read.frames import Frame

# No slice may lie further than this from where the volume puts it.
POSITION_TOLERANCE_MM = 0.1
_COSINE_TOLERANCE = 2e-3


@dataclass(frozen=True, eq=False)
class Stack:
    """`slices` runs along the normal. Each holds one frame, or several copies of the same instance."""

    slices: list[list[Frame]]
    origin: tuple[float, ...]
    spacing: tuple[float, ...]
    direction: tuple[float, ...]


def stack_frames(frames: Sequence[Frame]) -> Stack:
    if not all(frame.position and frame.orientation and frame.pixel_spacing for frame in frames):
        raise InputError(
            "An image lacks its position, orientation or pixel spacing. Export the original images, not screenshots."
        )
    between_rows, between_columns = frames[0].pixel_spacing
    if not 0.01 <= min(between_rows, between_columns) <= max(between_rows, between_columns) <= 100:
        raise InputError("The pixel spacing is impossible. Export the series again from the scanner.")
    axes = _axes(frames[0].orientation)
    slices = _sorted_slices(frames, axes[2])
    positions = np.array([copies[0].position for copies in slices]) @ axes.T
    step = _even_step(positions[:, 2]) if len(slices) > 1 else 1.0
    low, high = positions[:, :2].min(axis=0), positions[:, :2].max(axis=0)
    if (drift := (high - low).max()) > 2 * POSITION_TOLERANCE_MM:
        raise InputError(
            f"The stack is sheared: its slices drift {drift:.1f} mm sideways. Export a series that was acquired "
            "or reformatted as one straight stack."
        )
    origin = np.append((low + high) / 2, positions[0, 2]) @ axes
    return Stack(slices, tuple(origin), (between_columns, between_rows, step), tuple(axes.T.ravel()))


def _axes(orientation: Sequence[float]) -> np.ndarray:
    """Unit vectors, as rows: along an image row, along a column, and the normal."""
    given = np.reshape(orientation, (2, 3))
    if np.abs(given).max() > 2 or np.abs(given @ given.T - np.eye(2)).max() > _COSINE_TOLERANCE:
        raise InputError("The image orientation is not two perpendicular unit vectors. Export the series again.")
    left, _, right = np.linalg.svd(given, full_matrices=False)
    along_row, along_column = left @ right
    return np.array([along_row, along_column, np.cross(along_row, along_column)])


def _sorted_slices(frames: Sequence[Frame], normal: np.ndarray) -> list[list[Frame]]:
    copies: dict[object, list[Frame]] = {}
    for frame in frames:
        instance_uid = str(frame.instance.header.get("SOPInstanceUID") or id(frame))
        copies.setdefault((instance_uid, frame.index, frame.position), []).append(frame)
    return sorted(copies.values(), key=lambda same: float(normal @ same[0].position))


def _even_step(depths: np.ndarray) -> float:
    steps = np.diff(depths)
    if repeated := int((steps < POSITION_TOLERANCE_MM / 2).sum()):
        raise InputError(
            f"The series has repeated positions: {len(depths)} images lie at {len(depths) - repeated} positions, "
            "as in a time series. Export a single volume."
        )
    step = float(depths[-1] - depths[0]) / len(steps)
    error = np.abs(depths - depths[0] - step * np.arange(len(depths))).max()
    if error <= min(POSITION_TOLERANCE_MM, step / 5):
        return step
    usual, widest = float(np.percentile(steps, 50, method="lower")), int(steps.argmax())
    if steps[widest] > 1.5 * usual:
        raise InputError(
            f"The series has a missing slice: a gap of {steps[widest]:.4g} mm follows slice {widest + 1}, among steps "
            f"of {usual:.4g} mm. Export or send the whole series again."
        )
    raise InputError(
        f"The slices are unevenly spaced, from {steps.min():.4g} to {steps.max():.4g} mm. Export one even stack."
    )
