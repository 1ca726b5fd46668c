"""From an MR as acquired to what a network sees. Training and serving both come through here."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import SimpleITK as sitk

from mr2ct.bundle.manifest import Normalisation, Preprocessing
from mr2ct.core.errors import InputError
from mr2ct.imaging.grid import IDENTITY, Grid
from mr2ct.imaging.signal import foreground_level

_N4_VOXELS = 3_000
_N4_ITERATIONS = [10, 10]


def preprocess(image: sitk.Image, steps: Preprocessing) -> sitk.Image:
    """The normalised MR on the model's grid, as float32."""
    if image.GetDimension() != 3 or image.GetNumberOfComponentsPerPixel() != 1:
        raise InputError("The MR must be a 3D grey-scale image. Give a single slice a third axis of size 1.")
    if not np.isfinite(sitk.GetArrayViewFromImage(image)).all():
        raise InputError("The MR holds values that are not finite (NaN or Inf).")
    image = to_model_grid(image, steps.spacing_mm)
    if steps.n4:
        image = correct_bias(image)
    return normalise(image, steps.normalisation) if steps.normalisation else image


def model_grid(source: Grid, spacing_mm: Sequence[float]) -> Grid:
    """The grid along the LPS axes that spans the source's voxel centres. A single slice keeps its own plane."""
    axes = _nearest_lps(source.axes) if 1 in source.size else np.eye(3)
    corners = source.corners() @ axes
    low, extent = corners.min(axis=0), np.ptp(corners, axis=0)
    size = np.floor(extent / spacing_mm + 0.02).astype(int) + 1
    origin = axes @ (low + (extent - (size - 1) * spacing_mm) / 2)
    return Grid(tuple(size.tolist()), tuple(spacing_mm), tuple(origin.tolist()), tuple(axes.ravel().tolist()))


def to_model_grid(image: sitk.Image, spacing_mm: Sequence[float]) -> sitk.Image:
    source = Grid.of(image)
    grid = model_grid(source, spacing_mm)
    if image.GetPixelID() != sitk.sitkFloat32:
        image = sitk.Cast(image, sitk.sitkFloat32)
    if (source.size, source.direction) == (grid.size, IDENTITY) and np.allclose(source.spacing, spacing_mm, 1e-6, 0):
        return image
    # Voxels much finer than the grid are averaged first, or their noise and fine detail would alias.
    wanted_mm = np.take(spacing_mm, np.abs(grid.axes.T @ source.axes).argmax(axis=0))
    factors = np.clip(wanted_mm / source.spacing + 0.05, 1, source.size).astype(int)
    if factors.max() > 1:
        spare = (-np.array(source.size) % factors).tolist()
        if any(spare):
            image = sitk.ZeroFluxNeumannPad(image, [0, 0, 0], spare)
        image = sitk.BinShrink(image, factors.tolist())
    return grid.resample(image)


def normalise(image: sitk.Image, rule: Normalisation) -> sitk.Image:
    reference = foreground_level(sitk.GetArrayViewFromImage(image), rule.percentile)
    return image * (rule.target / reference)


def correct_bias(image: sitk.Image) -> sitk.Image:
    """N4. The field is smooth, so it is fitted on a coarse copy and interpolated."""
    size, spacing = np.array(image.GetSize()), np.array(image.GetSpacing())
    thick = size > 1
    if thick.sum() < 2:
        return image
    coarse_mm = ((size * spacing)[thick].prod() / _N4_VOXELS) ** (1 / thick.sum())
    factors = np.clip(np.round(coarse_mm / spacing), 1, np.maximum(size // 4, 1)).astype(int)
    coarse = sitk.Shrink(image, factors.tolist())
    signal = sitk.GetArrayFromImage(coarse)
    tissue = signal > 0.2 * foreground_level(sitk.GetArrayViewFromImage(image), 50)
    if np.unique(signal[tissue]).size < 2:
        return image
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(_N4_ITERATIONS)
    fitted = sitk.GetImageFromArray(signal.squeeze())  # N4 refuses an axis of size 1
    n4.Execute(fitted, sitk.GetImageFromArray(tissue.squeeze().view(np.uint8)))
    log_field = sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(fitted)).reshape(signal.shape)
    gain = Grid.of(coarse).image(np.exp(log_field[tissue].mean() - log_field))
    return image * sitk.Resample(gain, image, useNearestNeighborExtrapolator=True)


def _nearest_lps(axes: np.ndarray) -> np.ndarray:
    """The same three lines, ordered and signed to lie nearest to L, P and S."""
    ordered = max((axes[:, order] for order in permutations(range(3))), key=lambda one: np.abs(one).trace())
    return ordered * np.sign(np.diag(ordered))
