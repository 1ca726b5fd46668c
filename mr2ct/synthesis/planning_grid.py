"""Lays a synthetic CT out as planning systems need it: true axial, square pixels, even slices, a border of air."""

import math
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.imaging.grid import Grid, bounding_box
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.io.dicom.write.ct import PlanningCt
from mr2ct.synthesis.synthesize import Synthesis

BORDER_PIXELS = 2
# An MR counts as axial if no slice leaves its plane by more than this.
_AXIAL_WITHIN_MM = 0.01


def planning_ct(synthesis: Synthesis, mr: Grid, settings: Settings) -> PlanningCt:
    """The CT and its body mask on the grid that is written. An axial MR keeps its own slice positions."""
    ct, body = _square_pixels(synthesis.ct, synthesis.body)
    source = Grid.of(ct)
    hu, inside = sitk.GetArrayViewFromImage(ct), sitk.GetArrayViewFromImage(body)
    box = bounding_box(inside)
    if box is None:
        raise InputError("The model found no body in this MR, so there is no CT to write. Check the series and model.")
    first_mm, step_mm, count, width_mm = _slices(source, mr, settings.ct_slice_spacing_mm)
    before, size = zip(*(_margins(source, box, axis, settings.ct_field_of_view_mm) for axis in (0, 1)), strict=True)
    origin = source.points(np.array([-before[0], -before[1], 0]))
    grid = Grid((*size, count), (*source.spacing[:2], step_mm), (float(origin[0]), float(origin[1]), first_mm))

    result = PlanningCt(np.full(grid.size[::-1], AIR_HU, np.int16), np.zeros(grid.size[::-1], bool), grid)
    window = tuple(slice(side.start + pad, side.stop + pad) for side, pad in zip(box[1:], before[::-1], strict=True))
    depths_mm = source.origin[2] + source.spacing[2] * np.arange(source.size[2])
    for index in range(count):
        weights = 1 - np.abs(depths_mm - np.clip(first_mm + index * step_mm, *depths_mm[[0, -1]])) / width_mm
        near = np.flatnonzero(weights > 1e-3)
        shares = (weights[near] / weights[near].sum()).astype(np.float32)
        part = (slice(near[0], near[-1] + 1), *box[1:])
        mask = np.einsum("z,zyx->yx", shares, inside[part]) >= 0.499
        result.body[index][window] = mask
        np.copyto(result.hu[index][window], np.einsum("z,zyx->yx", shares, hu[part]).round(), "unsafe", mask)
    if not result.body.any():
        raise InputError("The body in this MR is thinner than one CT slice, so there is no CT to write.")
    return result


def _square_pixels(ct: sitk.Image, body: sitk.Image) -> tuple[sitk.Image, sitk.Image]:
    grid = Grid.of(ct)
    pixel_mm = min(grid.spacing[:2])
    if pixel_mm == max(grid.spacing[:2]):
        return ct, body
    size = [int((grid.size[axis] - 1) * grid.spacing[axis] / pixel_mm) + 1 for axis in (0, 1)]
    square = replace(grid, size=(*size, grid.size[2]), spacing=(pixel_mm, pixel_mm, grid.spacing[2]))
    return square.resample(ct, AIR_HU), square.resample(body, 0, sitk.sitkNearestNeighbor)


def _slices(source: Grid, mr: Grid, wanted_mm: float | None) -> tuple[float, float, int, float]:
    """The first position, the step, the count, and the half-width of the triangle that samples each slice."""
    rise_mm = np.abs(mr.axes[2]) * (np.array(mr.size) - 1) * mr.spacing
    axis = int(np.abs(mr.axes[2]).argmax())
    if rise_mm.sum() - rise_mm[axis] <= _AXIAL_WITHIN_MM and axis == 2 and wanted_mm in (None, round(mr.spacing[2], 3)):
        return float(mr.corners()[:, 2].min()), mr.spacing[2], mr.size[2], source.spacing[2]
    step_mm = wanted_mm or source.spacing[2]
    count = int((source.size[2] - 1) * source.spacing[2] / step_mm + 1e-6) + 1
    return source.origin[2], step_mm, count, max(step_mm, source.spacing[2])


def _margins(source: Grid, box: tuple[slice, ...], axis: int, field_of_view_mm: float | None) -> tuple[int, int]:
    """Pixels added before the first, and the new size. Slices are square, and the body is never cut to fit."""
    if field_of_view_mm is None:
        size = max(source.size[:2]) + 2 * BORDER_PIXELS
        return (size - source.size[axis]) // 2, size
    widest = max(side.stop - side.start for side in box[1:]) + 2 * BORDER_PIXELS
    size, side = max(math.ceil(field_of_view_mm / source.spacing[0]), widest), box[2 - axis]
    return (size - side.start - side.stop) // 2, size
