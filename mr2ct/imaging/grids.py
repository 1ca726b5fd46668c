"""Moving between images and arrays. Arrays are (z, y, x); points are (x, y, z) in LPS millimetres."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.imaging.grid import IDENTITY, Box, Grid, bounding_box


def values(image: sitk.Image) -> np.ndarray:
    return sitk.GetArrayFromImage(image)


def image_like(array: np.ndarray, grid: sitk.Image) -> sitk.Image:
    return Grid.of(grid).image(array.astype(np.uint8 if array.dtype == bool else np.float32, copy=False))


def resample(
    image: sitk.Image, grid: sitk.Image, outside: float = 0.0, transform: sitk.Transform | None = None
) -> np.ndarray:
    """Linear. `transform` maps a point of the grid to the image."""
    return values(sitk.Resample(image, grid, transform or sitk.Transform(), sitk.sitkLinear, outside, sitk.sitkFloat32))


def resample_mask(mask: sitk.Image, grid: sitk.Image, transform: sitk.Transform | None = None) -> np.ndarray:
    return values(sitk.Resample(mask != 0, grid, transform or sitk.Transform(), sitk.sitkNearestNeighbor)) > 0


def corners_mm(image: sitk.Image) -> np.ndarray:
    """The eight outer corners of an image's box."""
    return Grid.of(image).points(np.array(list(product(*((-0.5, size - 0.5) for size in image.GetSize())))))


def grid_around(points_mm: np.ndarray, spacing_mm: Sequence[float]) -> sitk.Image:
    """An empty axis-aligned image whose box starts at the points' lowest corner and holds them all."""
    low, high = points_mm.min(axis=0), points_mm.max(axis=0)
    grid = sitk.Image(np.maximum(np.ceil((high - low) / spacing_mm - 1e-3), 1).astype(int).tolist(), sitk.sitkUInt8)
    grid.SetSpacing(list(spacing_mm))
    grid.SetOrigin((low + np.divide(spacing_mm, 2)).tolist())
    return grid


def axis_aligned(image: sitk.Image, outside: float) -> sitk.Image:
    """The same voxels with their axes along LPS; only an oblique image is interpolated."""
    image = sitk.DICOMOrient(image, "LPS")
    if np.allclose(image.GetDirection(), IDENTITY, atol=1e-4):
        image.SetDirection(IDENTITY)
        return image
    grid = grid_around(corners_mm(image), image.GetSpacing())
    return image_like(resample(image, grid, outside), grid)


def box_around(mask: np.ndarray, margin: Sequence[int] = (0, 0, 0)) -> Box:
    """Of a mask that is not empty."""
    return tuple(
        slice(max(side.start - extra, 0), min(side.stop + extra, length))
        for side, extra, length in zip(bounding_box(mask) or (), margin, mask.shape, strict=True)
    )


def points_mm(indices_zyx: np.ndarray, grid: sitk.Image) -> np.ndarray:
    return Grid.of(grid).points(indices_zyx[..., ::-1])


def indices_zyx(points: np.ndarray, grid: sitk.Image) -> np.ndarray:
    return ((points - grid.GetOrigin()) @ Grid.of(grid).axes / grid.GetSpacing())[..., ::-1]


def nearest_index(point_mm: Sequence[float], grid: sitk.Image) -> tuple[int, ...]:
    index = np.round(indices_zyx(np.array(point_mm), grid))
    return tuple(np.clip(index, 0, np.array(grid.GetSize()[::-1]) - 1).astype(int).tolist())


def sample(image: sitk.Image, points: np.ndarray, outside: float = 0.0) -> np.ndarray:
    """Linear interpolation at points of shape (..., 3)."""
    coordinates = np.moveaxis(indices_zyx(points, image), -1, 0)
    array = sitk.GetArrayViewFromImage(image)
    return ndimage.map_coordinates(array, coordinates, np.float32, order=1, mode="grid-constant", cval=outside)
