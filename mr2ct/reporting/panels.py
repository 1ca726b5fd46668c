"""Volumes side by side, in three planes through a point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import SimpleITK as sitk
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mr2ct.imaging.grid import Grid, array_of
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.reporting.charts import PAGE_WIDTH_IN, figure_uri, house_style, short_label

CT_WINDOW_HU = (-500, 1300)
PIXELS_ACROSS = 260
OVERLAY_OPACITY = 0.65
TALLEST_ROW = 1.15
_CONTOUR_COLOURS = ("#ff2020", "#00e5ff", "#40ff40", "#ff70ff", "#ffe000", "#ffffff", "#ff9800", "#9090ff")
# By the array axis that it is normal to: each plane's name, and the letters at its top and on its right.
_PLANES = (("Axial", "A", "L"), ("Coronal", "H", "L"), ("Sagittal", "H", "P"))


@dataclass(frozen=True)
class Column:
    """One volume, in a matplotlib colour map. Over `anatomy` (a CT) it is translucent, and clear where it is NaN."""

    title: str
    image: sitk.Image
    colours: str
    window: tuple[float, float]
    anatomy: sitk.Image | None = None


def three_planes(
    columns: Sequence[Column], view: Grid, point_mm: Sequence[float], contours: Sequence[tuple[str, sitk.Image]] = ()
) -> str:
    """A row for each plane of the axis-aligned `view`, with the outlines of the first named masks, as a data URI."""
    planes = {axis: _plane(view, axis, point_mm) for axis in range(3) if min(np.delete(view.shape, axis)) > 1}
    contours = contours[: len(_CONTOUR_COLOURS)]
    cell_in = 0.96 * PAGE_WIDTH_IN / len(columns)
    rows_in = [cell_in * min(TALLEST_ROW, np.divide(*np.delete(grid.shape, axis))) for axis, grid in planes.items()]
    legend_in = 0.4 if contours else 0.0
    height_in = sum(rows_in) + 0.75 + legend_in
    margins = {"left": 0.03, "right": 0.99, "top": 1 - 0.2 / height_in, "bottom": (0.25 + legend_in) / height_in}
    with house_style():
        figure = Figure((PAGE_WIDTH_IN, height_in))
        layout = margins | {"wspace": 0.03, "hspace": 0.05, "height_ratios": [*rows_in, 0.1]}
        *rows, scales = figure.subplots(len(planes) + 1, len(columns), squeeze=False, gridspec_kw=layout)
        for row, (axis, plane) in zip(rows, planes.items(), strict=True):
            masks = [_upright(plane.values(mask), axis) for _, mask in contours]
            for axes, column in zip(row, columns, strict=True):
                _draw(axes, column, plane, axis, masks)
            row[0].set_ylabel(_PLANES[axis][0])
        for top, scale, column in zip(rows[0], scales, columns, strict=True):
            top.set_title(column.title, fontsize=8)
            scale.set_axis_off()
            figure.colorbar(top.images[-1], scale.inset_axes((0.1, 0, 0.8, 1)), orientation="horizontal")
        if contours:
            keys = [Line2D([], [], color=colour) for colour in _CONTOUR_COLOURS[: len(contours)]]
            style = {"frameon": True, "facecolor": "#303030", "labelcolor": "white", "fontsize": 7}
            figure.legend(keys, [short_label(name) for name, _ in contours], loc="lower center", ncols=4, **style)
        return figure_uri(figure)


def _plane(view: Grid, axis: int, point_mm: Sequence[float]) -> Grid:
    """A grid of square pixels, one voxel thick, through the voxel of `view` that is nearest the point."""
    pixel_mm = np.delete(np.multiply(view.size, view.spacing), 2 - axis).max() / PIXELS_ACROSS
    fine = view.respaced([pixel_mm] * 3)
    size, origin = list(fine.size), list(fine.origin)
    size[2 - axis] = 1
    origin[2 - axis] = view.points(np.array(view.nearest_voxel(point_mm)[::-1]))[2 - axis]
    return replace(fine, size=tuple(size), origin=tuple(origin))


def _upright(voxels: np.ndarray, axis: int) -> np.ndarray:
    return voxels.squeeze(axis)[:: -1 if axis else 1]


def _draw(axes: Axes, column: Column, plane: Grid, axis: int, masks: Sequence[np.ndarray]) -> None:
    axes.set(xticks=[], yticks=[], frame_on=False)
    opacity = 1.0
    if column.anatomy is not None:
        low, high = CT_WINDOW_HU
        axes.imshow(
            _upright(plane.values(column.anatomy, AIR_HU), axis), "gray", vmin=low, vmax=high, interpolation="none"
        )
        opacity = OVERLAY_OPACITY
    values = _upright(array_of(plane.resample(column.image, np.nan, sitk.sitkNearestNeighbor)), axis)
    axes.imshow(
        values, column.colours, vmin=column.window[0], vmax=column.window[1], alpha=opacity, interpolation="none"
    )
    for mask, colour in zip(masks, _CONTOUR_COLOURS, strict=False):
        if min(mask.shape) > 1 and mask.min() < 0.5 < mask.max():
            axes.contour(mask, [0.5], colors=colour, linewidths=0.7)
    letters: dict[str, Any] = {"transform": axes.transAxes, "color": "#3d9be0", "fontsize": 7, "fontweight": "bold"}
    axes.text(0.5, 0.99, _PLANES[axis][1], ha="center", va="top", **letters)
    axes.text(0.99, 0.5, _PLANES[axis][2], ha="right", va="center", **letters)
