"""Runs a network over one view of a volume, on tissue only. Arrays here are indexed (plane, row, column)."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from mr2ct.geometry import AIR_HU, Box, bounding_box
from mr2ct.synthesis.manifest import Network
from mr2ct.synthesis.session import Session
from mr2ct.synthesis.tiling import BYTES_PER_VOXEL, Tiling, TilingName, fuse, largest_tiling, paper_tiling, round_up

# A network's answer shifts a little with the phase of its strides, so crops start on a common lattice.
_LATTICE = 8
# Batches of small tiles run fastest on a CPU while they fit its cache.
_CPU_BATCH_VOXELS = 2**16


@dataclass(frozen=True)
class ViewRunner:
    session: Session
    network: Network
    tiling: TilingName
    memory_bytes: int

    def run(self, mr: np.ndarray, region: np.ndarray, advance: Callable[[float], None]) -> np.ndarray:
        """HU, with air where the network did not run. `advance` is told each finished share of the view."""
        step = self.network.plane_step if self.tiling == "fast" and len(mr) > 8 else 1
        hu = np.full(mr.shape, AIR_HU, np.float32)
        source, target = mr[::step], hu[::step]
        boxes = self._crops(region[::step])

        def run_crop(box: Box) -> int:
            crop = source[box]
            fused = fuse(crop, self._tiling(crop.shape), self.session.run, self._batch_voxels)
            np.clip(fused, *self.network.hu_range, out=target[box])
            return crop.size

        voxels = sum(source[box].size for box in boxes)
        pool = ThreadPoolExecutor(self.session.callers)
        try:
            for size in pool.map(run_crop, boxes):
                advance(size / voxels)
        finally:
            pool.shutdown(cancel_futures=True)
        if step == 2:
            _interpolate_odd_planes(hu, self.network.hu_range)
        return hu

    @property
    def _tile_voxels(self) -> int:
        return self.memory_bytes // BYTES_PER_VOXEL // self.session.callers

    @property
    def _batch_voxels(self) -> int:
        return min(self._tile_voxels, _CPU_BATCH_VOXELS) if self.session.device == "cpu" else self._tile_voxels

    def _crops(self, region: np.ndarray) -> list[Box]:
        """One crop for each plane of a 2D network on the CPU. Otherwise one for all, as a GPU plans anew per shape."""
        per_plane = self.network.dimensions == 2 and self.session.device == "cpu"
        depth = 1 if per_plane else len(region)
        crops = []
        for first in range(0, len(region), depth):
            if box := bounding_box(region[first : first + depth]):
                sides = map(_widen, box[1:], region.shape[1:], self.network.size_multiple[1:])
                crops.append((slice(first + box[0].start, first + box[0].stop), *sides))
        return crops

    def _tiling(self, shape: tuple[int, ...]) -> Tiling:
        network = self.network
        if self.tiling == "paper":
            return paper_tiling(network.dimensions, network.size_multiple)
        if network.dimensions == 3:
            return largest_tiling(shape, network.tile_overlap, network.size_multiple, self._tile_voxels)
        return largest_tiling((1, *shape[1:]), (0, *network.tile_overlap[1:]), network.size_multiple, self._tile_voxels)


def _widen(side: slice, length: int, multiple: int) -> slice:
    """Grows a crop to the network's multiple with real surroundings, which cost no more than padding."""
    lattice = min(_LATTICE, multiple)
    start = side.start - side.start % lattice
    needed = side.stop - start
    size = round_up(needed, multiple)
    start = max(0, start - (size - needed) // (2 * lattice) * lattice)
    return slice(start, min(length, start + size))


def _interpolate_odd_planes(hu: np.ndarray, hu_range: tuple[float, float]) -> None:
    """Cubic, so that thin bone keeps its density."""
    even = hu[::2]
    for number, odd in enumerate(hu[1::2]):
        far_below, below, above, far_above = (even[min(max(number + k, 0), len(even) - 1)] for k in (-1, 0, 1, 2))
        np.clip((below + above) * (9 / 16) - (far_below + far_above) * (1 / 16), *hu_range, out=odd)
