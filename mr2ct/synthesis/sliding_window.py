"""Runs an imported network as its own library does: in its axis order, on all of the volume, in tiles of one size.

Air is not cropped away. Under instance normalisation, or any layer that sees the whole tile, that changes the answer.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from mr2ct.bundle.manifest import ARRAY_AXES, OPPOSITE, Network, Tile
from mr2ct.core.threads import in_threads
from mr2ct.imaging.grid import Box
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.synthesis.session import Session
from mr2ct.synthesis.tiling import fuse, round_up

_SIGMAS_PER_TILE = 8
_LEAST_MONAI_WEIGHT = 1e-3


@dataclass(frozen=True)
class SlidingWindow:
    """Places and weighs tiles of `size`, in a volume that is at least as large."""

    size: tuple[int, ...]
    tile: Tile
    multiple: tuple[int, ...] = (1, 1, 1)

    def boxes(self, shape: Sequence[int]) -> list[Box]:
        """nnU-Net spreads its tiles evenly. MONAI takes equal steps, and moves the last tile back."""
        sides = []
        for length, size in zip(shape, self.size, strict=True):
            step = size * (1 - self.tile.overlap)
            if self.tile.layout == "nnunet":
                starts = np.linspace(0, length - size, math.ceil((length - size) / step) + 1).round().astype(int)
            else:
                starts = np.array([*range(0, length - size, max(1, int(step))), length - size])
            sides.append([slice(start, start + size) for start in starts.tolist()])
        return list(product(*sides))

    def weights(self, shape: Sequence[int]) -> np.ndarray:
        """The weight of each voxel of a tile. The libraries centre their Gaussians half a voxel apart."""
        if self.tile.weighting == "uniform":
            return np.ones(shape, np.float32)
        monai = self.tile.layout == "monai"
        offsets = [np.arange(length) - ((length - 1) / 2 if monai else length // 2) for length in shape]
        curves = [np.exp(-0.5 * (each * _SIGMAS_PER_TILE / len(each)) ** 2) for each in offsets]
        return reduce(np.multiply.outer, curves).clip(_LEAST_MONAI_WEIGHT if monai else 0).astype(np.float32)


def run_sliding_window(
    session: Session, mr: np.ndarray, view_axis: int, advance: Callable[[float], None], wanted: slice = slice(None)
) -> np.ndarray:
    """HU for one view, indexed (plane, row, column), of MR that is indexed (channel, plane, row, column).

    A 2D network runs only the `wanted` planes, and leaves the others as air. `advance` is told each finished share.
    """
    network = session.network
    ours, its = _view_first(ARRAY_AXES, view_axis), network_axes(network, view_axis)
    volume = reoriented(mr, ours, its)
    if network.dimensions == 3:
        return reoriented(_run_tiles(session, volume, advance, {}), its, ours)
    is_wanted = np.zeros((mr.shape[1], 1, 1), bool)
    is_wanted[wanted] = True
    planes = np.flatnonzero(reoriented(is_wanted, ours, its)).tolist()
    hu, empty_answers = np.full(volume.shape[1:], AIR_HU, np.float32), dict[bytes, np.ndarray]()

    def run_plane(plane: int) -> None:
        hu[plane] = _run_tiles(session, with_neighbours(volume, plane, network), lambda _: None, empty_answers)[0]

    for _ in in_threads(run_plane, planes, session.callers):
        advance(1 / len(planes))
    return reoriented(hu, its, ours)


def network_axes(network: Network, view_axis: int) -> str:
    """The direction of the planes, rows and columns that the network is given."""
    return network.axes if network.dimensions == 3 else _view_first(network.axes, view_axis)


def reoriented(array: np.ndarray, axes: str, wanted: str) -> np.ndarray:
    """A view whose last three indices rise in the `wanted` directions, of an array whose indices rise in `axes`."""
    sources = [axes.index(letter if letter in axes else OPPOSITE[letter]) - 3 for letter in wanted]
    flips = [index - 3 for index, letter in enumerate(wanted) if letter not in axes]
    return np.flip(np.moveaxis(array, sources, (-3, -2, -1)), tuple(flips))


def with_neighbours(volume: np.ndarray, plane: int, network: Network) -> np.ndarray:
    """A plane of (channel, plane, row, column), with each channel's neighbouring planes as further channels."""
    assert network.tile
    planes = np.arange(network.slices) + plane - network.slices // 2
    stack = volume[:, planes.clip(0, volume.shape[1] - 1)]
    if network.slices_past_ends == "padding":
        stack[:, (planes < 0) | (planes >= volume.shape[1])] = network.tile.padding
    return stack.reshape(-1, 1, *volume.shape[2:])


def tile_shape(network: Network, shape: Sequence[int]) -> tuple[int, ...]:
    """The planes, rows and columns of one tile, for a volume of this shape."""
    assert network.tile
    fixed = (1, *(network.tile.size or [0] * network.dimensions))[-3:]
    return tuple(size or whole for size, whole in zip(fixed, map(round_up, shape, network.size_multiple), strict=True))


def padded(volume: np.ndarray, shape: Sequence[int], value: float) -> tuple[np.ndarray, Box]:
    """A volume with its channels first, padded evenly to at least `shape`, and the box that undoes that."""
    missing = np.maximum(np.subtract(shape, volume.shape[1:]), 0).tolist()
    sides = [(count // 2, count - count // 2) for count in missing]
    box = tuple(slice(before, before + length) for (before, _), length in zip(sides, volume.shape[1:], strict=True))
    return np.pad(volume, [(0, 0), *sides], constant_values=value), box


def _view_first(axes: str, view_axis: int) -> str:
    across = {ARRAY_AXES[view_axis], OPPOSITE[ARRAY_AXES[view_axis]]}
    return "".join(sorted(axes, key=lambda letter: letter not in across))


def _run_tiles(
    session: Session, volume: np.ndarray, advance: Callable[[float], None], empty_answers: dict[bytes, np.ndarray]
) -> np.ndarray:
    """A tile of one value, as in a masked background, runs only once: any network gives its like the same answer."""
    tile = session.network.tile
    assert tile
    window = SlidingWindow(tile_shape(session.network, volume.shape[1:]), tile)
    volume, unpadded = padded(volume, window.size, tile.padding)
    count = len(window.boxes(volume.shape[1:]))

    def run(tiles: np.ndarray) -> np.ndarray:
        advance(1 / count)
        corner = tiles[..., :1, :1, :1]
        if (tiles != corner).any():
            return session.run(tiles)
        if corner.tobytes() not in empty_answers:
            empty_answers[corner.tobytes()] = session.run(tiles)
        return empty_answers[corner.tobytes()]

    return fuse(volume, window, run, batch_voxels=1)[unpadded]
