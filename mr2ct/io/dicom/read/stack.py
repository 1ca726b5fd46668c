"""Decides whether frames make one volume, and where that volume lies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mr2ct.core.errors import InputError
from mr2ct.io.dicom.read.frames import Frame
from mr2ct.io.slice_geometry import POSITION_TOLERANCE_MM, SliceGeometry, equal_runs

_COSINE_TOLERANCE = 2e-3
_GAP_RATIO = 1.4
_SHORTEST_SECTION = 3  # steps
_WIDEST_CT_STEP_MM = 10.0


@dataclass(frozen=True, eq=False)
class Stack:
    """Frames in order along their normal. Each slice holds one frame, or several copies of the same instance."""

    slices: list[list[Frame]]
    geometry: SliceGeometry


def stack_frames(frames: Sequence[Frame], modality: str) -> Stack:
    """Sorts frames into a stack, or refuses them. An MR must be even and straight; a CT may be uneven and tilted."""
    if not all(frame.position and frame.orientation and frame.pixel_spacing for frame in frames):
        raise InputError(
            "An image lacks its position, orientation or pixel spacing. Export the original images, not screenshots."
        )
    between_rows, between_columns = frames[0].pixel_spacing
    if not 0.01 <= min(between_rows, between_columns) <= max(between_rows, between_columns) <= 100:
        raise InputError("The pixel spacing is impossible. Export the series again from the scanner.")
    axes = _axes(frames[0].orientation)
    slices = _sorted_slices(frames, axes[2])
    positions = np.array([copies[0].position for copies in slices])
    geometry = SliceGeometry(positions, axes, (between_columns, between_rows))
    _require_distinct(geometry.steps_mm)
    if not geometry.is_even:
        if modality != "CT":
            raise _uneven(geometry.steps_mm)
        _require_no_gap(geometry.steps_mm, [copies[0].thickness_mm for copies in slices])
    if geometry.is_sheared and not (modality == "CT" and geometry.is_gantry_tilt):
        raise InputError(
            f"The stack is sheared: its slices drift {geometry.drift_mm:.1f} mm sideways. Export a series that was "
            "acquired or reformatted as one straight stack."
        )
    return Stack(slices, geometry)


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


def _require_distinct(steps_mm: np.ndarray) -> None:
    images = len(steps_mm) + 1
    if repeated := int((steps_mm < POSITION_TOLERANCE_MM / 2).sum()):
        raise InputError(
            f"The series has repeated positions: {images} images lie at {images - repeated} positions, "
            "as in a time series. Export a single volume."
        )


def _uneven(steps_mm: np.ndarray) -> InputError:
    usual_mm = float(np.percentile(steps_mm, 50, method="lower"))
    if steps_mm.max() > 1.5 * usual_mm:
        return _missing_slice(steps_mm, int(steps_mm.argmax()), usual_mm)
    return InputError(
        f"The slices are unevenly spaced, from {steps_mm.min():.4g} to {steps_mm.max():.4g} mm. Export one even stack."
    )


def _require_no_gap(steps_mm: np.ndarray, thicknesses_mm: Sequence[float | None]) -> None:
    """A planning CT may have sections of different steps. A gap is a step that is wider than those on both its sides,
    and neither belongs to a section nor lies beside a slice that was made that much thicker than the others.
    """
    runs = equal_runs(steps_mm)
    thinnest_mm = min(filter(None, thicknesses_mm), default=0.0)
    for number, run in enumerate(runs):
        neighbours = runs[max(number - 1, 0) : number] + runs[number + 1 : number + 2]
        if not neighbours:
            continue
        step_mm = steps_mm[run.start]
        beside_mm = max(steps_mm[other.start] for other in neighbours)
        thickest_mm = max(thickness or 0.0 for thickness in thicknesses_mm[run.start : run.stop + 1])
        thicker_slices = thickest_mm > thinnest_mm and step_mm <= thickest_mm + POSITION_TOLERANCE_MM
        intended = len(run) >= _SHORTEST_SECTION or thicker_slices
        if step_mm > _GAP_RATIO * beside_mm and not (
            intended and step_mm <= _WIDEST_CT_STEP_MM + POSITION_TOLERANCE_MM
        ):
            raise _missing_slice(steps_mm, run.start, beside_mm)


def _missing_slice(steps_mm: np.ndarray, index: int, usual_mm: float) -> InputError:
    return InputError(
        f"The series has a missing slice: a gap of {steps_mm[index]:.4g} mm follows slice {index + 1}, among steps "
        f"of {usual_mm:.4g} mm. Export or send the whole series again."
    )
