"""Real, synthetic and their difference, in three planes through a point."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from mr2ct.imaging.grids import nearest_index
from mr2ct.reporting.pictures import BLUE_WHITE_RED, Colour, coloured, data_uri, windowed

GREYS = ((0, 0, 0), (255, 255, 255))


@dataclass(frozen=True)
class Panels:
    caption: str
    planes: dict[str, list[str]]
    """For each plane's name, three pictures as data URIs."""


def panels(
    real: np.ndarray,
    synthetic: np.ndarray,
    grid: sitk.Image,
    point_mm: Sequence[float],
    *,
    window: tuple[float, float],
    difference: float,
    unit: str,
    colours: Sequence[Colour],
) -> Panels:
    planes = {}
    for axis, (name, index) in enumerate(
        zip(("Axial", "Coronal", "Sagittal"), nearest_index(point_mm, grid), strict=True)
    ):
        first, second = (np.take(each, index, axis)[:: -1 if axis else 1] for each in (real, synthetic))
        pixel_mm = tuple(np.delete(grid.GetSpacing()[::-1], axis))
        if min(first.shape) > 1:
            planes[name] = [
                data_uri(coloured(windowed(first, *window), colours), pixel_mm),
                data_uri(coloured(windowed(second, *window), colours), pixel_mm),
                data_uri(coloured(windowed(second - first, -difference, difference), BLUE_WHITE_RED), pixel_mm),
            ]
    return Panels(
        f"From {window[0]:.4g} to {window[1]:.4g} {unit}. The difference is synthetic minus real, from "
        f"−{difference:.3g} (blue) to +{difference:.3g} {unit} (red). The patient’s left, or back, is on the right.",
        planes,
    )
