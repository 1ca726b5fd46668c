"""Overlapped tiles and their fusion, for 2D and 3D networks alike. Triples run (planes, rows, columns)."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Literal, Protocol

import numpy as np

from mr2ct.imaging.grid import Box

TilingName = Literal["fast", "full", "paper"]

# Working memory of the networks per voxel of input, with room to spare.
BYTES_PER_VOXEL = 256


class TileLayout(Protocol):
    """A way to cover a volume with tiles."""

    @property
    def multiple(self) -> tuple[int, ...]:
        """What each tile is padded to a multiple of."""

    def boxes(self, shape: Sequence[int]) -> list[Box]:
        """Where the tiles of a volume lie."""

    def weights(self, shape: Sequence[int]) -> np.ndarray:
        """How much each voxel of a tile counts."""


@dataclass(frozen=True)
class Tiling:
    """The layout for mr2ct's own networks. Tiles are averaged where they overlap or, with `blend`, cross-faded."""

    tile: tuple[int, ...]
    overlap: tuple[int, ...]
    multiple: tuple[int, ...]
    blend: bool

    def boxes(self, shape: Sequence[int]) -> list[Box]:
        """Tiles that cover `shape`. None sticks out: the last on each axis is moved back."""
        sides = []
        for length, tile, overlap in zip(shape, self.tile, self.overlap, strict=True):
            size = min(tile, length)
            starts = [*range(0, length - size, max(1, tile - overlap)), length - size]
            sides.append([slice(start, start + size) for start in starts])
        return list(product(*sides))

    def weights(self, shape: Sequence[int]) -> np.ndarray:
        """The weight of each voxel of a tile. None is zero, since some voxels lie in one tile only."""
        ramps = []
        for length, overlap in zip(shape, self.overlap, strict=True):
            from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 1
            ramps.append(np.minimum(from_edge / (overlap + 1), 1) ** 2 if self.blend else np.ones(length))
        return reduce(np.multiply.outer, [ramp.astype(np.float32) for ramp in ramps])


def paper_tiling(dimensions: int, multiple: Sequence[int]) -> Tiling:
    """The small, much overlapped patches of the published dense-cycle-GAN, which `--tiling paper` asks for."""
    planes, shared = (5, 2) if dimensions == 3 else (1, 0)
    return Tiling((planes, 64, 64), (shared, 56, 56), tuple(multiple), blend=False)


def largest_tiling(shape: Sequence[int], overlap: Sequence[int], multiple: Sequence[int], max_voxels: int) -> Tiling:
    """The fewest tiles within `max_voxels`, split along whichever axis repeats the least work."""

    def length(axis: int, count: int) -> int:
        return round_up(math.ceil((shape[axis] + (count - 1) * overlap[axis]) / count), multiple[axis])

    counts = [1, 1, 1]
    while math.prod(tile := [length(axis, counts[axis]) for axis in range(3)]) > max_voxels:
        splittable = [axis for axis in range(3) if tile[axis] > max(2 * overlap[axis], overlap[axis] + multiple[axis])]
        if not splittable:
            break
        counts[min(splittable, key=lambda axis: (overlap[axis] / tile[axis], -tile[axis]))] += 1
    return Tiling(tuple(tile), tuple(overlap), tuple(multiple), blend=True)


def fuse(
    volume: np.ndarray, tiling: TileLayout, network: Callable[[np.ndarray], np.ndarray], batch_voxels: int
) -> np.ndarray:
    """Runs `network` on batches of tiles and joins its answers. The volume may have a channel axis first."""
    shape = volume.shape[-3:]
    boxes = tiling.boxes(shape)
    results = _run_tiles(volume, boxes, tiling.multiple, network, batch_voxels)
    if len(boxes) == 1:
        return next(results)
    fused, total = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    weights = tiling.weights(_shape(boxes[0]))
    for box, result in zip(boxes, results, strict=True):
        # A running mean: unlike a sum divided at the end, it is exact where the tiles agree.
        total[box] += weights
        fused[box] += (result - fused[box]) * (weights / total[box])
    return fused


def crop(volume: np.ndarray, box: Box) -> np.ndarray:
    """A box of the last three axes."""
    planes, rows, columns = box
    return volume[..., planes, rows, columns]


def round_up(length: int, multiple: int) -> int:
    """The least multiple that is at least `length`."""
    return length + -length % multiple


def _shape(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def _run_tiles(
    volume: np.ndarray,
    boxes: Sequence[Box],
    multiple: Sequence[int],
    network: Callable[[np.ndarray], np.ndarray],
    batch_voxels: int,
) -> Iterator[np.ndarray]:
    shape = _shape(boxes[0])
    padded = tuple(map(round_up, shape, multiple))
    unpadded = tuple(slice(length) for length in shape)
    per_batch = max(1, batch_voxels // math.prod(padded))
    for first in range(0, len(boxes), per_batch):
        batch = np.zeros((len(boxes[first : first + per_batch]), *volume.shape[:-3], *padded), np.float32)
        for tile, box in zip(batch, boxes[first : first + per_batch], strict=True):
            tile[..., : shape[0], : shape[1], : shape[2]] = crop(volume, box)
        for result in network(batch):
            yield result[unpadded]
