"""MR in, HU out, on the model's grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import SimpleITK as sitk

from mr2ct.errors import InputError, UsageError
from mr2ct.geometry import AIR_HU, Grid, bounding_box
from mr2ct.series import check_voxel_count
from mr2ct.settings import Settings
from mr2ct.synthesis.body import DetachedObject, outline, search_region
from mr2ct.synthesis.manifest import VIEWS, Network
from mr2ct.synthesis.model import Model
from mr2ct.synthesis.preprocess import model_grid, preprocess
from mr2ct.synthesis.tiling import TilingName
from mr2ct.synthesis.views import ViewRunner

# The mirrored pass only judges the first, so a sample of its slices is enough.
_MIRRORED_SLICE_STEP = 4


@dataclass(frozen=True)
class Synthesis:
    """All on the model's grid. `mr` is as the network saw it, and `body` is 0 or 1.

    `uncertainty` is the standard deviation in HU between the views or, with one view, between it and its mirror image.
    """

    ct: sitk.Image
    mr: sitk.Image
    body: sitk.Image
    uncertainty: sitk.Image
    detached: Sequence[DetachedObject]


def synthesize(
    image: sitk.Image,
    model: Model,
    tiling: TilingName = "fast",
    progress: Callable[[float], None] | None = None,
    settings: Settings | None = None,
) -> Synthesis:
    """No check judges the result here: `convert` does that. `progress` is told the finished share, from 0 to 1."""
    settings, manifest = settings or Settings(), model.manifest
    if tiling not in get_args(TilingName):
        raise UsageError(f"The tiling must be one of: {', '.join(get_args(TilingName))}.")
    if image.GetDimension() == 3:
        check_voxel_count(model_grid(Grid.of(image), manifest.preprocessing.spacing_mm).size, settings)
    mr = preprocess(image, manifest.preprocessing)
    grid, signal = Grid.of(mr), sitk.GetArrayViewFromImage(mr)
    region = search_region(signal, grid.spacing)
    box = bounding_box(region)
    if box is None:
        raise InputError("The MR is blank: nothing in it stands out from the noise. Check the export.")
    runner = ViewRunner(model.open(), manifest.network, tiling, settings.tile_memory_mb * 2**20)
    mean, spread = _run_views(signal[box], region[box], runner, progress or (lambda _: None))

    np.copyto(mean, AIR_HU, where=~region[box])
    inside, detached = outline(mean, grid.cropped(box))
    ct, body, uncertainty = np.full_like(signal, AIR_HU), np.zeros_like(region), np.zeros_like(signal)
    body[box] = inside
    np.copyto(ct[box], mean, where=inside)
    np.copyto(uncertainty[box], spread, where=inside)
    return Synthesis(grid.image(ct), mr, grid.image(body), grid.image(uncertainty), detached)


def _run_views(
    mr: np.ndarray, region: np.ndarray, runner: ViewRunner, progress: Callable[[float], None]
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of the views."""
    axes, done = _view_axes(runner.network, mr.shape), 0.0

    def advance(share: float) -> None:
        nonlocal done
        done += share / len(axes)
        progress(min(done, 1.0))

    views = [
        np.moveaxis(runner.run(np.moveaxis(mr, axis, 0), np.moveaxis(region, axis, 0), advance), 0, axis)
        for axis in axes
    ]
    if len(views) == 1:
        spread = _mirror_spread(*(np.moveaxis(one, axes[0], 0) for one in (mr, region, views[0])), runner=runner)
        return views[0], np.moveaxis(spread, 0, axes[0])
    mean, spread = np.empty_like(mr), np.empty_like(mr)
    for z in range(len(mr)):  # slice by slice, to stay in the cache
        offsets = np.stack([view[z] for view in views]) - views[0][z]  # zero where the views agree, so that is exact
        shift = offsets.mean(axis=0)
        mean[z] = views[0][z] + shift
        spread[z] = np.sqrt(np.square(offsets - shift).mean(axis=0))
    return mean, spread


def _view_axes(network: Network, shape: tuple[int, ...]) -> list[int]:
    axes = [VIEWS.index(view) for view in network.views]
    if 1 not in shape:
        return axes
    if own := [axis for axis in axes if shape[axis] == 1]:
        return own[:1]
    raise InputError(f"This is a single {VIEWS[shape.index(1)]} slice, and the model has no such view.")


def _mirror_spread(mr: np.ndarray, region: np.ndarray, hu: np.ndarray, *, runner: ViewRunner) -> np.ndarray:
    step = min(_MIRRORED_SLICE_STEP, len(mr))
    sample = (slice(step // 2, None, step), slice(None), slice(None, None, -1))
    mirrored = runner.run(mr[sample], region[sample], lambda _: None)[..., ::-1]
    spread = np.abs(mirrored - hu[sample[0]]) / 2
    return spread[np.minimum(np.arange(len(mr)) // step, len(spread) - 1)]
