"""Overlapped tiles and their fusion, for 2D and 3D networks alike. Triples run (planes, rows, columns)."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Literal

import numpy as np

from mr2ct.imaging.grid import Box

TilingName = Literal["fast", "full", "paper"]

# Working memory of the networks per voxel of input, with room to spare.
BYTES_PER_VOXEL = 256


@dataclass(frozen=True)
class Tiling:
    """Tiles are averaged where they overlap or, with `blend`, cross-faded. `multiple` is what the network needs."""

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
        """Above zero everywhere, so that a voxel which only one tile reaches keeps that tile's value."""
        ramps = []
        for length, overlap in zip(shape, self.overlap, strict=True):
            from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 1
            ramps.append(np.minimum(from_edge / (overlap + 1), 1) ** 2 if self.blend else np.ones(length))
        return reduce(np.multiply.outer, [ramp.astype(np.float32) for ramp in ramps])


def paper_tiling(dimensions: int, multiple: Sequence[int]) -> Tiling:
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
    volume: np.ndarray, tiling: Tiling, network: Callable[[np.ndarray], np.ndarray], batch_voxels: int
) -> np.ndarray:
    """Runs `network` on batches of tiles, indexed (tile, plane, row, column), and joins what it returns."""
    boxes = tiling.boxes(volume.shape)
    results = _run_tiles(volume, boxes, tiling.multiple, network, batch_voxels)
    if len(boxes) == 1:
        return next(results)
    fused, total = np.zeros(volume.shape, np.float32), np.zeros(volume.shape, np.float32)
    weights = tiling.weights(volume[boxes[0]].shape)
    for box, result in zip(boxes, results, strict=True):
        # A running mean: unlike a sum divided at the end, it is exact where the tiles agree.
        total[box] += weights
        fused[box] += (result - fused[box]) * (weights / total[box])
    return fused


def round_up(length: int, multiple: int) -> int:
    return length + -length % multiple


def _run_tiles(
    volume: np.ndarray,
    boxes: Sequence[Box],
    multiple: Sequence[int],
    network: Callable[[np.ndarray], np.ndarray],
    batch_voxels: int,
) -> Iterator[np.ndarray]:
    shape = volume[boxes[0]].shape
    padded = tuple(map(round_up, shape, multiple))
    unpadded = tuple(slice(length) for length in shape)
    per_batch = max(1, batch_voxels // math.prod(padded))
    for first in range(0, len(boxes), per_batch):
        batch = np.zeros((len(boxes[first : first + per_batch]), *padded), np.float32)
        for tile, box in zip(batch, boxes[first : first + per_batch], strict=True):
            tile[unpadded] = volume[box]
        for result in network(batch):
            yield result[unpadded]
