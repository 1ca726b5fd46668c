"""From an MR as acquired to what a network sees. Training and serving both come through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from mr2ct.bundle.channels import Channel
from mr2ct.bundle.manifest import Description, Preprocessing
from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.imaging.grid import IDENTITY, Box, Grid, bounding_box, check_voxel_count
from mr2ct.imaging.signal import foreground_level
from mr2ct.io.channels import require_matching
from mr2ct.synthesis.dixon import refuse_swapped_water_and_fat
from mr2ct.synthesis.normalisation import normalise, scale_to_target

# One image, or one for each of a model's channels: in their order, or by their names.
Mr: TypeAlias = sitk.Image | Sequence[sitk.Image] | Mapping[str, sitk.Image]

_N4_VOXELS = 3_000
_N4_ITERATIONS = [10, 10]


@dataclass(frozen=True, eq=False)
class NetworkInput:
    """A preprocessed MR. The network is given `channels`, indexed (channel, z, y, x), which cover `box` of its grid.

    `mr` is the sum of the channels on all of that grid, as a magnitude image: for the outline, checks and pictures.
    """

    mr: sitk.Image
    channels: np.ndarray
    box: Box

    def uncropped(self, voxels: np.ndarray, outside: float) -> np.ndarray:
        """An array that covers `box`, on the whole grid."""
        if voxels.shape == Grid.of(self.mr).shape:
            return voxels
        whole = np.full(Grid.of(self.mr).shape, outside, np.float32)
        whole[self.box] = voxels
        return whole


def network_input(mr: Mr, model: Description, settings: Settings | None = None) -> NetworkInput:
    """Brings an MR onto the model's grid, corrects it and normalises it."""
    return _preprocessed(mr, model.preprocessing, model.channels, settings)


def preprocess(image: sitk.Image, steps: Preprocessing) -> sitk.Image:
    """One MR on the model's grid, as the checks see it."""
    return _preprocessed(image, steps, (), None).mr


def _preprocessed(mr: Mr, steps: Preprocessing, channels: Sequence[Channel], settings: Settings | None) -> NetworkInput:
    images = channels_on_grid(mr, channels, steps.spacing_mm, settings)
    if steps.n4 and (gain := _bias_gain(sum(images[1:], images[0]))) is not None:
        images = [image * gain for image in images]
    total, rule = sum(images[1:], images[0]), steps.normalisation
    shown = scale_to_target(total, rule)
    box = tuple(slice(0, length) for length in Grid.of(total).shape)
    if steps.crop_to_nonzero:
        box = bounding_box(sitk.GetArrayViewFromImage(total) != 0) or box
        total, *images = (image[box[::-1]] for image in (total, *images))
    elif len(images) == 1 and (rule is None or rule.kind == "percentile"):  # the usual case needs no second copy
        return NetworkInput(shown, sitk.GetArrayViewFromImage(shown)[None], box)
    return NetworkInput(shown, np.stack([normalise(image, total, rule) for image in images]), box)


def channels_on_grid(
    mr: Mr, channels: Sequence[Channel], spacing_mm: Sequence[float], settings: Settings | None = None
) -> list[sitk.Image]:
    """The channels in the model's order, on one grid along the LPS axes. Refuses those that do not belong together."""
    first, *others = images = _in_order(mr, channels)
    for image in images:
        if image.GetDimension() != 3 or image.GetNumberOfComponentsPerPixel() != 1:
            raise InputError("The MR must be a 3D grey-scale image. Give a single slice a third axis of size 1.")
        if not np.isfinite(sitk.GetArrayViewFromImage(image)).all():
            raise InputError("The MR holds values that are not finite (NaN or Inf).")
    check_voxel_count(model_grid(Grid.of(first), spacing_mm).size, settings or Settings())
    require_matching(images, channels)
    first = to_model_grid(first, spacing_mm)
    images = [first, *(_averaged_onto(Grid.of(first), image) for image in others)]
    refuse_swapped_water_and_fat(images, channels)
    return images


def _in_order(mr: Mr, channels: Sequence[Channel]) -> list[sitk.Image]:
    names = [channel.name for channel in channels]
    if isinstance(mr, Mapping) and names:
        if missing := [name for name in names if name not in mr]:
            raise InputError(f"The model needs these channels too: {', '.join(missing)}.")
        return [mr[name] for name in names]
    images = [mr] if isinstance(mr, sitk.Image) else list(mr.values() if isinstance(mr, Mapping) else mr)
    if len(images) != (len(names) or 1):
        wanted = f"one for each of its channels ({', '.join(names)})" if names else "one"
        raise InputError(f"{len(images)} MR images were given, and the model takes {wanted}.")
    return images


def model_grid(source: Grid, spacing_mm: Sequence[float]) -> Grid:
    """The grid along the LPS axes that spans the source's voxel centres. A single slice keeps its own plane."""
    axes = _nearest_lps(source.axes) if 1 in source.size else np.eye(3)
    corners = source.corners() @ axes
    low, extent = corners.min(axis=0), np.ptp(corners, axis=0)
    size = np.floor(extent / spacing_mm + 0.02).astype(int) + 1
    origin = axes @ (low + (extent - (size - 1) * spacing_mm) / 2)
    return Grid(tuple(size.tolist()), tuple(spacing_mm), tuple(origin.tolist()), tuple(axes.ravel().tolist()))


def to_model_grid(image: sitk.Image, spacing_mm: Sequence[float]) -> sitk.Image:
    """An image on its `model_grid`, as float32."""
    source = Grid.of(image)
    grid = model_grid(source, spacing_mm)
    if (source.size, source.direction) == (grid.size, IDENTITY) and np.allclose(source.spacing, spacing_mm, 1e-6, 0):
        return _as_float32(image)
    return _averaged_onto(grid, image)


def _as_float32(image: sitk.Image) -> sitk.Image:
    return image if image.GetPixelID() == sitk.sitkFloat32 else sitk.Cast(image, sitk.sitkFloat32)


def _averaged_onto(grid: Grid, image: sitk.Image) -> sitk.Image:
    """Resamples linearly. Voxels much finer than the grid are averaged first, or their noise and detail would alias."""
    source, image = Grid.of(image), _as_float32(image)
    if source == grid:
        return image
    wanted_mm = np.take(grid.spacing, np.abs(grid.axes.T @ source.axes).argmax(axis=0))
    factors = np.clip(wanted_mm / source.spacing + 0.05, 1, source.size).astype(int)
    if factors.max() > 1:
        spare = (-np.array(source.size) % factors).tolist()
        if any(spare):
            image = sitk.ZeroFluxNeumannPad(image, [0, 0, 0], spare)
        image = sitk.BinShrink(image, factors.tolist())
    return grid.resample(image)


def correct_bias(image: sitk.Image) -> sitk.Image:
    """An MR without the smooth shading of its coils, by N4."""
    gain = _bias_gain(image)
    return image if gain is None else image * gain


def _bias_gain(image: sitk.Image) -> sitk.Image | None:
    """What undoes the shading, if it can be fitted. The field is smooth, so it is fitted on a coarse copy."""
    size, spacing = np.array(image.GetSize()), np.array(image.GetSpacing())
    thick = size > 1
    if thick.sum() < 2:
        return None
    coarse_mm = ((size * spacing)[thick].prod() / _N4_VOXELS) ** (1 / thick.sum())
    factors = np.clip(np.round(coarse_mm / spacing), 1, np.maximum(size // 4, 1)).astype(int)
    coarse = sitk.Shrink(image, factors.tolist())
    signal = sitk.GetArrayFromImage(coarse)
    tissue = signal > 0.2 * foreground_level(sitk.GetArrayViewFromImage(image), 50)
    if np.unique(signal[tissue]).size < 2:
        return None
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(_N4_ITERATIONS)
    fitted = sitk.GetImageFromArray(signal.squeeze())  # N4 refuses an axis of size 1
    n4.Execute(fitted, sitk.GetImageFromArray(tissue.squeeze().view(np.uint8)))
    log_field = sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(fitted)).reshape(signal.shape)
    gain = Grid.of(coarse).image(np.exp(log_field[tissue].mean() - log_field))
    return sitk.Resample(gain, image, useNearestNeighborExtrapolator=True)


def _nearest_lps(axes: np.ndarray) -> np.ndarray:
    """The same three lines, ordered and signed to lie nearest to L, P and S."""
    ordered = max((axes[:, order] for order in permutations(range(3))), key=lambda one: np.abs(one).trace())
    return ordered * np.sign(np.diag(ordered))
