"""Tiles as a graph is given them, to calibrate and test it on. Each is indexed (1, channel, plane, row, column)."""

from collections.abc import Iterator

import numpy as np

from mr2ct.bundle.manifest import ARRAY_AXES, VIEWS, Description, Network
from mr2ct.core.errors import ModelError
from mr2ct.phantom import head_phantom
from mr2ct.synthesis.preprocess import Mr, network_input
from mr2ct.synthesis.sliding_window import network_axes, padded, reoriented, tile_shape, with_neighbours
from mr2ct.synthesis.tiling import round_up

# Where along the diagonal of a volume an imported network's tiles are taken, so that some hold its surface.
_PLACES = (0.5, 0.15, 0.85)


def sample_tiles(mr: Mr, description: Description, rows: int = 224, planes: int = 8) -> list[np.ndarray]:
    """Tiles of each view. Where the network leaves their size free, they have at most these rows and planes."""
    network, volume = description.network, network_input(mr, description).channels
    shape = volume.shape[1:]
    axes = [axis for axis in map(VIEWS.index, network.views) if 1 not in shape or shape[axis] == 1]
    if not axes:
        raise ModelError("A calibration image is a single slice in a plane that the model has no view of.")
    if network.tile:
        return [tile for axis in axes for tile in _window_tiles(volume, axis, network, rows, 4 * planes)]
    return [_middle_tile(np.moveaxis(volume, axis + 1, 1), network, rows, planes) for axis in axes]


def known_question(description: Description) -> np.ndarray:
    """The input of the known-answer test. It is generated, so that no patient's image travels in a bundle."""
    one_channel = description.model_copy(update={"channels": ()})
    tile = sample_tiles(head_phantom(2), one_channel, rows=64, planes=4)[0]
    # Channels that differ show a graph which mixes them up.
    return np.concatenate([np.roll(tile, 3 * number, axis=-1) for number in range(description.channel_count)], axis=1)


def _middle_tile(view: np.ndarray, network: Network, rows: int, planes: int) -> np.ndarray:
    shape = np.minimum(view.shape[1:], (planes if network.dimensions == 3 else 1, rows, rows))
    starts = (np.array(view.shape[1:]) - shape) // 2
    if rows <= 64:  # a small tile starts at the edge, so that it holds air, skin and bone as well as what lies deep
        starts[2] = 0
    tile = view[:, *map(slice, starts, starts + shape)]
    padding = [(0, round_up(size, step) - size) for size, step in zip(shape, network.size_multiple, strict=True)]
    return np.pad(tile, [(0, 0), *padding])[None]


def _window_tiles(volume: np.ndarray, axis: int, network: Network, rows: int, planes: int) -> Iterator[np.ndarray]:
    assert network.tile
    volume = reoriented(volume, ARRAY_AXES, network_axes(network, axis))
    shape = tile_shape(network, np.minimum(volume.shape[1:], (planes, rows, rows)).tolist())
    volume, _ = padded(volume, shape, network.tile.padding)
    for place in _PLACES:
        starts = (np.subtract(volume.shape[1:], shape) * place).astype(int)
        box = tuple(map(slice, starts, starts + shape))
        stack = volume[:, box[0]] if network.dimensions == 3 else with_neighbours(volume, starts[0], network)
        yield stack[None, ..., *box[1:]].copy()
