"""Runs one of mr2ct's own networks over one view of a volume, on tissue only.

Arrays here are indexed (plane, row, column). The MR may have a channel axis before those.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mr2ct.bundle.manifest import Network
from mr2ct.core.threads import in_threads
from mr2ct.imaging.grid import Box, bounding_box
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.synthesis.session import Session
from mr2ct.synthesis.tiling import (
    BYTES_PER_VOXEL,
    Tiling,
    TilingName,
    crop,
    fuse,
    largest_tiling,
    paper_tiling,
    round_up,
)

# A network's answer shifts a little with the phase of its strides, so crops start on a common lattice.
_LATTICE = 4
# Batches of small tiles run fastest on a CPU while they fit its cache.
_CPU_BATCH_VOXELS = 2**16
_TISSUE_HU = -400
_TISSUE_VOXELS = 6
_GROWTH_VOXELS = 32


@dataclass(frozen=True, eq=False)
class ViewResult:
    """HU of every `step`-th plane."""

    computed: np.ndarray
    step: int

    def planes(self, wanted: range, rows: slice = slice(None)) -> np.ndarray:
        """HU of the wanted planes. Those between are interpolated: cubically, so that thin bone keeps its density."""
        known = self.computed[:, rows]
        if self.step == 1:
            return known[wanted.start : wanted.stop]
        first = wanted.start // 2
        near = known.take(range(first - 1, (wanted.stop + 1) // 2 + 2), axis=0, mode="clip")
        every = np.empty((2 * (len(near) - 3), *near.shape[1:]), np.float32)
        every[::2] = near[1:-2]
        every[1::2] = (near[1:-2] + near[2:-1]) * (9 / 16) - (near[:-3] + near[3:]) * (1 / 16)
        return every[wanted.start - 2 * first :][: len(wanted)]


@dataclass(frozen=True)
class ViewRunner:
    """Crops a view to its tissue, and runs each crop in the largest tiles that fit `memory_bytes`."""

    session: Session
    network: Network
    tiling: TilingName
    memory_bytes: int

    def run(self, mr: np.ndarray, region: np.ndarray, advance: Callable[[float], None]) -> ViewResult:
        """The view's HU, with air where the network did not run. `advance` is told each finished share of the view."""
        step = self.network.plane_step if self.tiling == "fast" and len(region) > 8 else 1
        source = mr[..., ::step, :, :]
        hu = np.full(source.shape[-3:], AIR_HU, np.float32)
        boxes = self._crops(region[::step])

        def run_crop(box: Box) -> None:
            while True:
                fused = fuse(crop(source, box), self._tiling(hu[box].shape), self.session.run, self._batch_voxels)
                grown = self._grown(box, fused, hu.shape)
                if grown == box:
                    np.clip(fused, *self.network.hu_range, out=hu[box])
                    return
                box = grown

        for _ in in_threads(run_crop, boxes, self.session.callers):
            advance(1 / len(boxes))
        return ViewResult(hu, step)

    def maps_empty_space_to_air(self, channels: int) -> bool:
        """Whether the network maps an empty tile to air. If it does, empty space can be skipped."""
        shape = map(round_up, (1, 32, 32), self.network.size_multiple)
        return bool(self.session.run(np.zeros((1, channels, *shape), np.float32)).max() < _TISSUE_HU)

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

    def _grown(self, box: Box, hu: np.ndarray, shape: tuple[int, ...]) -> Box:
        """The box, widened wherever the network found tissue at its edge: that tissue is dark on MR, and goes on."""
        sides = list(box)
        for axis in range(3 - self.network.dimensions, 3):
            before, after = (
                _GROWTH_VOXELS if np.count_nonzero(hu.take(end, axis) > _TISSUE_HU) >= _TISSUE_VOXELS else 0
                for end in (0, -1)
            )
            sides[axis] = slice(max(0, box[axis].start - before), min(shape[axis], box[axis].stop + after))
        return tuple(sides)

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
    start = max(0, min(start - (size - needed) // (2 * lattice) * lattice, round_up(length - size, lattice)))
    return slice(start, min(length, start + size))
