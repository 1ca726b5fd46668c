"""ONNX Runtime sessions that have proved themselves on the bundle's known-answer test."""

import ctypes
import hashlib
import io
import logging
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from mr2ct.bundle.manifest import BundleFile, Manifest, Precision
from mr2ct.core.errors import DeviceError, ModelError
from mr2ct.core.settings import Device
from mr2ct.core.threads import CORES

logger = logging.getLogger(__name__)

_PRECISIONS: dict[str, tuple[Precision, ...]] = {"cuda": ("fp16", "fp32"), "cpu": ("int8", "fp32")}
_CUDA_OPTIONS = {"prefer_nhwc": "1", "cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested"}
_MAX_CALLERS = 16


@dataclass(frozen=True)
class Session:
    """`callers` is how many threads should call `run` side by side to keep the device busy."""

    runtime: ort.InferenceSession
    dimensions: int
    device: str
    precision: Precision
    callers: int

    def run(self, tiles: np.ndarray) -> np.ndarray:
        """HU for normalised MR, both indexed (tile, plane, row, column)."""
        batch = tiles[:, None] if self.dimensions == 3 else tiles.reshape(-1, 1, *tiles.shape[2:])
        try:
            hu = self.runtime.run(["hu"], {"mr": batch})[0]
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(f"The network failed on {self.device}: {error}") from error
        if hu.shape != batch.shape:
            raise ModelError(f"The network returned shape {hu.shape} for an input of shape {batch.shape}.")
        if not np.isfinite(hu).all():
            raise ModelError("The network returned values that are not finite (NaN or Inf), so no CT was made.")
        return hu.reshape(tiles.shape)


def open_session(folder: Path, manifest: Manifest, device: Device, precision: Precision | None = None) -> Session:
    """The fastest device and precision that gives the known answer."""
    devices = ["cuda", "cpu"] if device == "auto" and has_cuda_driver() else ["cpu" if device == "auto" else device]
    known = np.load(io.BytesIO(_verified(folder, manifest.known_answer)))
    misses = []
    for name in devices:
        for form in [precision] if precision else _PRECISIONS[name]:
            if form not in manifest.graphs:
                continue
            graph = manifest.graphs[form]
            content = _verified(folder, graph)
            try:
                session = create_session(content, manifest.network.dimensions, name, form)
                error_hu = float(np.abs(session.run(known["mr"]) - known["hu"]).mean())
                if error_hu <= graph.tolerance_hu:
                    return session
                miss = f"It missed the known answer by {error_hu:.3g} HU (limit {graph.tolerance_hu:.3g})."
            except (DeviceError, ModelError) as error:
                if isinstance(error, DeviceError) and device == "cuda":
                    raise
                miss = str(error)
            misses.append(f"{name} in {form}: {miss}")
            logger.warning("Model %s is not run on %s", manifest.name, misses[-1])
    raise ModelError(f"Model {manifest.name} passes its known-answer test on no device. {' '.join(misses)}")


def create_session(graph: bytes, dimensions: int, device: str, precision: Precision) -> Session:
    # Planes are small enough to stay in one core's cache, so each core takes its own. A 3D tile is shared out.
    callers = min(CORES, _MAX_CALLERS) if dimensions == 2 and device == "cpu" else 1
    options = ort.SessionOptions()
    options.intra_op_num_threads = CORES if callers == 1 else 1
    options.enable_mem_pattern = False  # it plans per input shape, and every crop has its own
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 4
    providers: list[Any] = ["CPUExecutionProvider"]
    if device == "cuda":
        providers.insert(0, ("CUDAExecutionProvider", _CUDA_OPTIONS))
    try:
        with redirect_stdout(io.StringIO()):  # ONNX Runtime prints its complaints about libraries
            if device == "cuda":
                ort.preload_dlls()
            runtime = ort.InferenceSession(graph, options, providers=providers, enable_fallback=False)
    except Exception as error:
        if device == "cuda":
            raise _no_gpu(str(error)[:300]) from error
        raise ModelError(f"ONNX Runtime cannot load the graph: {error}") from error
    if device == "cuda" and "CUDAExecutionProvider" not in runtime.get_providers():
        raise _no_gpu("ONNX Runtime fell back to the CPU")
    return Session(runtime, dimensions, device, precision, callers)


def _no_gpu(cause: str) -> DeviceError:
    return DeviceError(
        f"No CUDA GPU is working ({cause}). Install the NVIDIA driver and the `cuda` extra, or use --device cpu."
    )


def has_cuda_driver() -> bool:
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def _verified(folder: Path, entry: BundleFile) -> bytes:
    path = folder / entry.file
    content = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(content).hexdigest() != entry.sha256:
        raise ModelError(f"The bundle's {entry.file} is missing or does not match its SHA-256. Copy the bundle again.")
    return content
