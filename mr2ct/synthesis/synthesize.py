"""MR in, HU out, on the model's grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import SimpleITK as sitk

from mr2ct.bundle.manifest import VIEWS, Network
from mr2ct.core.errors import InputError, UsageError
from mr2ct.core.settings import Settings
from mr2ct.core.threads import in_threads
from mr2ct.imaging.grid import Grid, check_voxel_count
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.synthesis.body import DetachedObject, outline, search_region
from mr2ct.synthesis.model import Model
from mr2ct.synthesis.preprocess import model_grid, preprocess
from mr2ct.synthesis.tiling import TilingName
from mr2ct.synthesis.views import ViewResult, ViewRunner

# The mirrored pass only judges the first, so a sample of its slices is enough.
_MIRRORED_SLICE_STEP = 4
_SLAB_SLICES = 4  # few enough to stay in the cache


@dataclass(frozen=True)
class Synthesis:
    """All on the model's grid. `ct` is the network's answer, outside the body too; `mr` is as it saw it.

    `uncertainty` is the standard deviation in HU between the views or, with one view, between it and its mirror image.
    """

    ct: sitk.Image
    mr: sitk.Image
    body: sitk.Image
    uncertainty: sitk.Image
    detached: Sequence[DetachedObject]

    @property
    def patient_ct(self) -> sitk.Image:
        """With air outside the body, as the CT is written."""
        return sitk.Mask(self.ct, self.body, AIR_HU)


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
    runner = ViewRunner(model.open(), manifest.network, tiling, settings.tile_memory_mb * 2**20)
    skip_air = 1 not in signal.shape and runner.calls_emptiness_air()  # on one slice it would save nothing
    region = search_region(signal, grid.spacing) if skip_air else np.ones_like(signal, bool)
    hu, spread = _run_views(signal, region, runner, progress or (lambda _: None))
    body, detached = outline(hu, grid)
    spread *= body
    return Synthesis(grid.image(hu), mr, grid.image(body), grid.image(spread), detached)


def _run_views(
    mr: np.ndarray, region: np.ndarray, runner: ViewRunner, progress: Callable[[float], None]
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of the views."""
    axes, done = _view_axes(runner.network, mr.shape), 0.0

    def advance(share: float) -> None:
        nonlocal done
        done += share / len(axes)
        progress(min(done, 1.0))

    views = {axis: runner.run(np.moveaxis(mr, axis, 0), np.moveaxis(region, axis, 0), advance) for axis in axes}
    if len(views) > 1:
        return _combine(views, mr.shape, runner.network.hu_range)
    axis = axes[0]
    hu = views[axis].planes(range(mr.shape[axis]))
    spread = _mirror_spread(np.moveaxis(mr, axis, 0), np.moveaxis(region, axis, 0), hu, runner)
    return np.moveaxis(hu, 0, axis), np.moveaxis(spread, 0, axis)


def _combine(
    views: dict[int, ViewResult], shape: tuple[int, ...], hu_range: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    mean, spread = np.empty(shape, np.float32), np.empty(shape, np.float32)

    def combine_slab(first: int) -> None:
        slices = range(first, min(first + _SLAB_SLICES, shape[0]))
        slab = slice(slices.start, slices.stop)
        base, *others = (
            np.moveaxis(view.planes(range(shape[axis]), slab), 0, axis) if axis else view.planes(slices)
            for axis, view in views.items()
        )
        offsets = [other - base for other in others]  # zero where the views agree, so that is exact
        shift = sum(offsets) / len(views)
        np.clip(base + shift, *hu_range, out=mean[slab])
        np.sqrt(np.abs(sum(map(np.square, offsets)) / len(views) - shift**2), out=spread[slab])

    list(in_threads(combine_slab, range(0, shape[0], _SLAB_SLICES)))
    return mean, spread


def _view_axes(network: Network, shape: tuple[int, ...]) -> list[int]:
    axes = [VIEWS.index(view) for view in network.views]
    if 1 not in shape:
        return axes
    if own := [axis for axis in axes if shape[axis] == 1]:
        return own[:1]
    raise InputError(f"This is a single {VIEWS[shape.index(1)]} slice, and the model has no such view.")


def _mirror_spread(mr: np.ndarray, region: np.ndarray, hu: np.ndarray, runner: ViewRunner) -> np.ndarray:
    step = min(_MIRRORED_SLICE_STEP, len(mr))
    sample = (slice(step // 2, None, step), slice(None), slice(None, None, -1))
    mirrored = runner.run(mr[sample], region[sample], lambda _: None).computed[..., ::-1]
    spread = np.abs(mirrored - hu[sample[0]]) / 2
    return spread[np.minimum(np.arange(len(mr)) // step, len(spread) - 1)]
