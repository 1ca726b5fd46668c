"""ONNX Runtime sessions that have passed the bundle's known-answer test."""

import hashlib
import io
import logging
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from mr2ct.bundle.manifest import BundleFile, Manifest, Network, Output, Precision
from mr2ct.core.errors import DeviceError, DeviceLostError, ModelError
from mr2ct.core.settings import Device
from mr2ct.core.threads import CORES
from mr2ct.synthesis.gpu import NOT_FOUND, REQUIREMENTS, find_gpu, is_fatal

logger = logging.getLogger(__name__)

PRECISIONS: dict[str, tuple[Precision, ...]] = {"cuda": ("fp16", "fp32"), "cpu": ("int8", "fp32")}  # fastest first
_CUDA_OPTIONS = {"cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested"}
_MAX_CALLERS = 16


@dataclass(frozen=True)
class Session:
    """A model's graphs, open on one device. `callers` threads should call `run` side by side to keep it busy.

    `nhwc` says that the GPU holds its maps channels last, which is faster but which some layers fail in.
    """

    runtimes: tuple[ort.InferenceSession, ...]
    network: Network
    device: str
    precision: Precision
    callers: int
    nhwc: bool

    @property
    def members(self) -> list["Session"]:
        """A session for each graph of an ensemble."""
        return [replace(self, runtimes=(runtime,)) for runtime in self.runtimes]

    def run(self, tiles: np.ndarray) -> np.ndarray:
        """HU, indexed (tile, plane, row, column), for normalised MR, indexed (tile, channel, plane, row, column).

        A single channel needs no axis. An ensemble gives its mean.
        """
        batch = graph_input(tiles, self.network.dimensions)
        answers = [self._answer(runtime, batch) for runtime in self.runtimes]
        hu = answers[0] if len(answers) == 1 else np.mean(answers, axis=0)
        output = self.network.output
        if output != Output():
            hu = hu * np.float32(output.scale_hu) + np.float32(output.offset_hu)
        if not np.isfinite(hu).all():
            raise ModelError("The network returned values that are not finite (NaN or Inf), so no CT was made.")
        return hu.reshape(len(tiles), *tiles.shape[-3:])

    def _answer(self, runtime: ort.InferenceSession, batch: np.ndarray) -> np.ndarray:
        (source,) = runtime.get_inputs()
        wanted = self.network.output.tensor or runtime.get_outputs()[0].name
        count = len(batch)
        if count == 1 and isinstance(source.shape[0], int):  # a graph may be fixed to the batch that it was traced with
            batch = batch.repeat(source.shape[0], axis=0)
        try:
            answer = runtime.run([wanted], {source.name: batch})[0]
        except Exception as error:  # ONNX Runtime's errors share no base class
            _raise_if_fatal(error)
            raise ModelError(f"The network failed on {self.device}: {error}") from error
        if answer.shape != (len(batch), 1, *batch.shape[2:]):
            raise ModelError(f"The network returned shape {answer.shape} for an input of shape {batch.shape}.")
        return answer[:count]


def graph_input(tiles: np.ndarray, dimensions: int) -> np.ndarray:
    """Tiles as a graph takes them. For a 2D network, each plane is one item of the batch."""
    batch = tiles.reshape(len(tiles), -1, *tiles.shape[-3:])
    return batch if dimensions == 3 else batch.swapaxes(1, 2).reshape(-1, batch.shape[1], *batch.shape[-2:])


def open_session(
    folder: Path, manifest: Manifest, device: Device, precision: Precision | None = None, nhwc: bool = True
) -> Session:
    """Opens the fastest device, precision and layout that gives the known answer."""
    devices = [device] if device != "auto" else ["cuda", "cpu"] if find_gpu() else ["cpu"]
    choices = [
        (name, each, channels_last)
        for name in devices
        for each in ([precision] if precision else PRECISIONS[name])
        for channels_last in ([True, False] if nhwc and name == "cuda" else [False])
        if each in manifest.graphs
    ]
    if not choices:
        raise ModelError(f"Model {manifest.name} has no {precision} graph. It has: {', '.join(manifest.graphs)}.")
    known_mr, known_hu = read_known_answer(folder, manifest)
    misses = []
    for name, each, channels_last in choices:
        graph = manifest.graphs[each]
        contents = [_verified(folder, member) for member in graph.members]
        try:
            session = create_session(contents, manifest.network, name, each, channels_last)
            error_hu = float(np.abs(session.run(known_mr) - known_hu).mean())
            if error_hu <= graph.tolerance_hu:
                return session
            miss = f"It missed the known answer by {error_hu:.3g} HU (limit {graph.tolerance_hu:.3g})."
        except (DeviceError, ModelError) as error:
            no_gpu = isinstance(error, DeviceError) and device == "cuda" and not channels_last
            if no_gpu or isinstance(error, DeviceLostError):
                raise
            miss = str(error)
        misses.append(f"{name} in {each}{', NHWC' if channels_last else ''}: {miss}")
        logger.warning("Model %s is not run on %s", manifest.name, misses[-1])
    raise ModelError(f"Model {manifest.name} passes its known-answer test on no device. {' '.join(misses)}")


def read_known_answer(folder: Path, manifest: Manifest) -> tuple[np.ndarray, np.ndarray]:
    """The tile of the known-answer test, and the HU that the fp32 graph gave for it when the bundle was made."""
    with np.load(io.BytesIO(_verified(folder, manifest.known_answer))) as known:
        return known["mr"], known["hu"]


def create_session(
    graphs: Iterable[bytes], network: Network, device: str = "cpu", precision: Precision = "fp32", nhwc: bool = False
) -> Session:
    """Opens graphs without testing them."""
    # Planes are small enough to stay in one core's cache, so each core takes its own. A 3D tile is shared out.
    callers = min(CORES, _MAX_CALLERS) if network.dimensions == 2 and device == "cpu" else 1
    options = ort.SessionOptions()
    options.intra_op_num_threads = CORES if callers == 1 else 1
    options.enable_mem_pattern = False  # it plans per input shape, and every crop has its own
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 4
    runtimes = tuple(_on_gpu(graph, options, nhwc) if device == "cuda" else _on_cpu(graph, options) for graph in graphs)
    return Session(runtimes, network, device, precision, callers, nhwc)


def _on_cpu(graph: bytes, options: ort.SessionOptions) -> ort.InferenceSession:
    try:
        return ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:
        raise ModelError(f"ONNX Runtime cannot load the graph: {error}") from error


def _on_gpu(graph: bytes, options: ort.SessionOptions, nhwc: bool) -> ort.InferenceSession:
    cuda_options = _CUDA_OPTIONS | {"prefer_nhwc": "1" if nhwc else "0"}
    providers: list[Any] = [("CUDAExecutionProvider", cuda_options), "CPUExecutionProvider"]
    gpu = find_gpu()
    if gpu and gpu.problem:
        raise _no_gpu(gpu.problem)
    try:
        with redirect_stdout(io.StringIO()):  # ONNX Runtime prints its complaints about libraries
            ort.preload_dlls()
            runtime = ort.InferenceSession(graph, options, providers=providers, enable_fallback=False)
    except Exception as error:
        _raise_if_fatal(error)
        raise _no_gpu(str(error)[:300] if gpu else NOT_FOUND) from error
    if "CUDAExecutionProvider" not in runtime.get_providers():
        raise _no_gpu("CUDA's libraries did not load" if gpu else NOT_FOUND)
    return runtime


def _no_gpu(cause: str) -> DeviceError:
    return DeviceError(
        f"No CUDA GPU is working ({cause}). It takes the `cuda` extra on x86-64, {REQUIREMENTS}. Or use --device cpu."
    )


def _raise_if_fatal(error: Exception) -> None:
    if is_fatal(error):
        raise DeviceLostError(
            f"The GPU failed, and this process cannot use it again: {str(error)[:300]} "
            "Try again. If it recurs, run `mr2ct doctor`, or use --device cpu."
        ) from error


def _verified(folder: Path, entry: BundleFile) -> bytes:
    path = folder / entry.file
    content = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(content).hexdigest() != entry.sha256:
        raise ModelError(f"The bundle's {entry.file} is missing or does not match its SHA-256. Copy the bundle again.")
    return content
