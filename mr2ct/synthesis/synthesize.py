"""MR in, HU out, on the model's grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import SimpleITK as sitk

from mr2ct.bundle.manifest import VIEWS, Network
from mr2ct.core.errors import InputError, ModelError, UsageError
from mr2ct.core.settings import Settings
from mr2ct.core.threads import in_threads
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.imaging.outline import DetachedObject, body_outline
from mr2ct.synthesis.body import search_region
from mr2ct.synthesis.markers import with_markers
from mr2ct.synthesis.model import Model
from mr2ct.synthesis.preprocess import Mr, NetworkInput, network_input
from mr2ct.synthesis.session import Session
from mr2ct.synthesis.sliding_window import run_sliding_window
from mr2ct.synthesis.tiling import TilingName
from mr2ct.synthesis.views import ViewResult, ViewRunner

# The mirrored pass only judges the first, so a sample of its slices is enough.
_MIRRORED_SLICE_STEP = 4
_SLAB_SLICES = 4  # few enough to stay in the cache


@dataclass(frozen=True)
class Synthesis:
    """A synthetic CT and what goes with it, on the model's grid. `ct` is the network's answer, outside the body too.

    `mr` is the magnitude image, or the sum of the channels. `uncertainty` is the standard deviation in HU between the
    views and the graphs of an ensemble or, where there is only one answer, between it and that for the mirror image.
    """

    ct: sitk.Image
    mr: sitk.Image
    body: sitk.Image
    uncertainty: sitk.Image
    detached: Sequence[DetachedObject]

    @property
    def patient_ct(self) -> sitk.Image:
        """The CT with air outside the body, as it is written."""
        return sitk.Mask(self.ct, self.body, AIR_HU)


def synthesize(
    image: Mr,
    model: Model,
    tiling: TilingName = "fast",
    progress: Callable[[float], None] | None = None,
    settings: Settings | None = None,
) -> Synthesis:
    """Makes the CT of an MR, or of one image for each of the model's channels. No check judges it: `convert` does.

    `progress` is told the finished share, from 0 to 1. An imported model keeps its own tiles, whatever `tiling` says.
    """
    settings = settings or Settings()
    if tiling not in get_args(TilingName):
        raise UsageError(f"The tiling must be one of: {', '.join(get_args(TilingName))}.")
    source = network_input(image, model.manifest, settings)
    progress = progress or (lambda _: None)
    try:
        hu, spread = _run_network(source, _passes(source, model, tiling, settings), progress)
    except ModelError:
        if not model.give_up_nhwc():  # it can fail on a size that the known answer does not have
            raise
        hu, spread = _run_network(source, _passes(source, model, tiling, settings), progress)
    grid = Grid.of(source.mr)
    body, detached = body_outline(hu, grid, model.manifest.smallest_body_share)
    detached = with_markers(detached, sitk.GetArrayViewFromImage(source.mr), body, grid)
    spread *= body
    return Synthesis(grid.image(hu), source.mr, grid.image(body), grid.image(spread), detached)


@dataclass(frozen=True, eq=False)
class _Pass:
    """One graph over one view, whose planes cut across `axis`. `mr` is indexed (channel, plane, row, column)."""

    runner: ViewRunner
    axis: int
    mr: np.ndarray
    region: np.ndarray

    def run(self, advance: Callable[[float], None]) -> ViewResult:
        if self.runner.network.tile:
            return ViewResult(run_sliding_window(self.runner.session, self.mr, self.axis, advance), 1)
        return self.runner.run(self.mr, self.region, advance)

    def mirror_spread(self, hu: np.ndarray) -> np.ndarray:
        """Half the difference between an answer and that for the mirror image."""
        network, mr, region = self.runner.network, self.mr[..., ::-1], self.region[..., ::-1]
        step = 1 if network.tile and network.dimensions == 3 else min(_MIRRORED_SLICE_STEP, len(hu))
        sample = slice(step // 2, None, step)
        if network.tile:
            mirrored = run_sliding_window(_without_overlap(self.runner.session), mr, self.axis, lambda _: None, sample)
            mirrored = mirrored[sample].clip(*network.hu_range)
        else:
            mirrored = self.runner.run(mr[:, sample], region[sample], lambda _: None).computed
        spread = np.abs(mirrored[..., ::-1] - hu[sample]) / 2
        return spread[np.minimum(np.arange(len(hu)) // step, len(spread) - 1)]


def _without_overlap(session: Session) -> Session:
    """Tiles that merely touch, which take as little as an eighth of the time."""
    assert session.network.tile
    tile = session.network.tile.model_copy(update={"overlap": 0.0})
    return replace(session, network=session.network.model_copy(update={"tile": tile}))


def _passes(source: NetworkInput, model: Model, tiling: TilingName, settings: Settings) -> list[_Pass]:
    network, shape = model.manifest.network, source.channels.shape[1:]
    runners = [ViewRunner(member, network, tiling, settings.tile_memory_mb * 2**20) for member in model.open().members]
    # On one slice, leaving out air would save nothing.
    if not network.tile and 1 not in shape and runners[0].maps_empty_space_to_air(len(source.channels)):
        region = search_region(sitk.GetArrayViewFromImage(source.mr), source.mr.GetSpacing())
    else:
        region = np.ones(shape, bool)
    return [
        _Pass(runner, axis, np.moveaxis(source.channels, axis + 1, 1), np.moveaxis(region, axis, 0))
        for runner in runners
        for axis in _view_axes(network, shape)
    ]


def _run_network(
    source: NetworkInput, passes: Sequence[_Pass], progress: Callable[[float], None]
) -> tuple[np.ndarray, np.ndarray]:
    """HU and their uncertainty, on the whole grid."""
    done = 0.0

    def advance(share: float) -> None:
        nonlocal done
        done += share / len(passes)
        progress(min(done, 1.0))

    results = [(each.axis, each.run(advance)) for each in passes]
    shape, hu_range = source.channels.shape[1:], passes[0].runner.network.hu_range
    if len(results) > 1:
        hu, spread = _mean_and_spread(results, shape, hu_range)
    else:
        axis, result = results[0]
        planes = result.planes(range(shape[axis])).clip(*hu_range)
        hu, spread = np.moveaxis(planes, 0, axis), np.moveaxis(passes[0].mirror_spread(planes), 0, axis)
    return source.uncropped(hu, AIR_HU), source.uncropped(spread, 0)


def _mean_and_spread(
    results: Sequence[tuple[int, ViewResult]], shape: tuple[int, ...], hu_range: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    mean, spread = np.empty(shape, np.float32), np.empty(shape, np.float32)

    def combine_slab(first: int) -> None:
        slices = range(first, min(first + _SLAB_SLICES, shape[0]))
        slab = slice(slices.start, slices.stop)
        base, *others = (
            np.moveaxis(result.planes(range(shape[axis]), slab), 0, axis) if axis else result.planes(slices)
            for axis, result in results
        )
        offsets = [other - base for other in others]  # zero where the answers agree, so that is exact
        shift = sum(offsets) / len(results)
        np.clip(base + shift, *hu_range, out=mean[slab])
        np.sqrt(np.abs(sum(map(np.square, offsets)) / len(results) - shift**2), out=spread[slab])

    list(in_threads(combine_slab, range(0, shape[0], _SLAB_SLICES)))
    return mean, spread


def _view_axes(network: Network, shape: tuple[int, ...]) -> list[int]:
    axes = [VIEWS.index(view) for view in network.views]
    if 1 not in shape:
        return axes
    if own := [axis for axis in axes if shape[axis] == 1]:
        return own[:1]
    raise InputError(f"This is a single {VIEWS[shape.index(1)]} slice, and the model has no such view.")
