"""Holds a graph against its description, and fills in what the graph itself says: its tile and its size multiple."""

import math

import numpy as np
import onnxruntime as ort

from mr2ct.bundle.manifest import Description, Network
from mr2ct.core.errors import InputError, ModelError
from mr2ct.synthesis.session import create_session

Shape = list[int | None]  # None is a size that the graph leaves free

MAX_TILE_VALUES = 2**28
_TRIAL_SIZES = (16, 32, 64, 128, 256)
_MOST_TRIAL_VOXELS = 2**24
_SAME_ANSWER_HU = 0.01


class MisfitError(InputError):
    """The graph cannot be run as its description says."""


def fitted_network(graph: bytes, description: Description) -> Network:
    """The description's network with the sizes that the graph needs. Raises if the graph does not fit, saying how."""
    network = description.network
    assert network.tile
    try:
        (runtime,) = create_session([graph], network).runtimes
    except ModelError as error:
        raise MisfitError(str(error)) from None
    batch, channels, *fixed = _input_shape(runtime, description)
    size = _tile_size(fixed, network.tile.size or (0,) * network.dimensions)
    trial = _Trial(runtime, network, batch or 1, channels or description.channel_count * network.slices)
    working = trial.working_size(size)
    trial.require_repeatable(working)
    multiples = [1 if stated else trial.size_multiple(working, axis) for axis, stated in enumerate(size)]
    size_multiple = tuple(np.lcm([1, *multiples][-3:], network.size_multiple).tolist())
    tile = network.tile.model_copy(update={"size": size})
    return network.model_copy(update={"tile": tile, "size_multiple": size_multiple})


def _input_shape(runtime: ort.InferenceSession, description: Description) -> Shape:
    network, inputs = description.network, runtime.get_inputs()
    if len(inputs) != 1:
        names = ", ".join(each.name for each in inputs)
        raise MisfitError(f"It has {len(inputs)} inputs ({names}). It needs one, with several images as its channels.")
    (source,) = inputs
    if source.type != "tensor(float)":
        raise MisfitError(f"Its input is a {source.type}. Export it in float32: `import` makes the lower precisions.")
    rank = network.dimensions + 2
    shape: Shape = [size if isinstance(size, int) else None for size in source.shape] or [None] * rank
    found = f"Its input {source.name!r} has the shape {_spelt(shape)}"
    if len(shape) != rank:
        way_out = f"State dimensions = {len(shape) - 2}." if len(shape) in (4, 5) else "Export it with those axes."
        raise MisfitError(
            f"{found}, and with dimensions = {network.dimensions} it needs {rank} axes: batch, channel, then space. "
            + way_out
        )
    needed = description.channel_count * network.slices
    if shape[1] not in (None, needed):
        way_out = "Name each under [[channels]] or, if they are neighbouring slices, state network.slices."
        if shape[-1] == needed:
            way_out = "Its channels seem to come last: export it with channels first."
        raise MisfitError(f"{found}, which is {shape[1]} channels, and the description gives {needed}. {way_out}")
    return shape


def _tile_size(fixed: Shape, stated: tuple[int, ...]) -> tuple[int, ...]:
    if any(ours and theirs and ours != theirs for ours, theirs in zip(stated, fixed, strict=True)):
        raise MisfitError(f"Its tile is fixed at {_spelt(fixed)}, and network.tile.size is {list(stated)}.")
    return tuple(theirs or ours for ours, theirs in zip(stated, fixed, strict=True))


def _spelt(shape: Shape | tuple[int, ...]) -> str:
    return " × ".join("any" if size is None else str(size) for size in shape)


class _Trial:
    """Runs a graph on noise, to find the sizes for which it returns one image as large as its input."""

    def __init__(self, runtime: ort.InferenceSession, network: Network, batch: int, channels: int) -> None:
        self.runtime, self.network, self.leading = runtime, network, (batch, channels)
        names = [output.name for output in runtime.get_outputs()]
        self.output = network.output.tensor or names[0]
        if self.output not in names or (len(names) > 1 and not network.output.tensor):
            raise MisfitError(f"Its outputs are {', '.join(names)}. Name the CT among them as network.output.tensor.")

    def answer(self, size: tuple[int, ...]) -> np.ndarray:
        """The graph's output for one tile of this size."""
        shape = (*self.leading, *size)
        if math.prod(shape) > MAX_TILE_VALUES:
            raise MisfitError(f"An input of {_spelt(shape)} is past the limit of {MAX_TILE_VALUES:,} values a tile.")
        noise = np.random.default_rng(0).random(shape, np.float32)
        try:
            (answer,) = self.runtime.run([self.output], {self.runtime.get_inputs()[0].name: noise})
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise MisfitError(f"It fails on an input of {_spelt(shape)}: {str(error)[:300]}") from None
        if getattr(answer, "dtype", None) != np.float32:
            raise MisfitError("Its output is not float32, as a CT must be. Is it a segmentation?")
        if answer.shape != (shape[0], 1, *size):
            raise MisfitError(
                f"For an input of {_spelt(shape)} it returns {_spelt(answer.shape)}. "
                f"A CT has one channel and the input's size: {_spelt((shape[0], 1, *size))}."
            )
        return answer

    def takes(self, size: tuple[int, ...]) -> bool:
        """Whether the graph gives an answer at this size."""
        try:
            self.answer(size)
        except MisfitError:
            return False
        return True

    def working_size(self, size: tuple[int, ...]) -> tuple[int, ...]:
        """A size that the graph takes, with the free axes as small as will do."""
        trials = list(dict.fromkeys(tuple(stated or free for stated in size) for free in _TRIAL_SIZES))
        trials = [trials[0], *(each for each in trials[1:] if np.prod(each) <= _MOST_TRIAL_VOXELS)]
        try:
            return next(filter(self.takes, trials[:-1]), None) or self.answer(trials[-1]).shape[2:]
        except MisfitError as error:
            raise MisfitError(
                f"{error}{'' if all(size) else ' If it needs a size, state network.tile.size.'}"
            ) from None

    def size_multiple(self, working: tuple[int, ...], axis: int) -> int:
        """The least step by which a free axis can grow. Two steps are tried, since one may work by chance."""
        for step in (2**power for power in range(working[axis].bit_length())):
            grown = ((*working[:axis], working[axis] + count * step, *working[axis + 1 :]) for count in (1, 3))
            if all(map(self.takes, grown)):
                return step
        raise MisfitError(f"It declares free sizes, but runs only at {_spelt(working)}. State network.tile.size.")

    def require_repeatable(self, size: tuple[int, ...]) -> None:
        """Refuses a graph whose answer is not finite, or changes from run to run."""
        first, second = self.answer(size), self.answer(size)
        if not np.abs(first - second).max() * self.network.output.scale_hu <= _SAME_ANSWER_HU:
            raise MisfitError("Its answer is not finite, or differs between two runs. Export it in evaluation mode.")
