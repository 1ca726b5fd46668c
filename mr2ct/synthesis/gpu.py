"""What NVIDIA's driver says of this machine's GPU, and which of CUDA's errors end a process's use of it."""

import ctypes
import re
import sys
from dataclasses import dataclass

NOT_FOUND = "no NVIDIA driver or card was found"
REQUIREMENTS = "an NVIDIA driver of version 580 or later, and a Turing (GTX 16, RTX 20, T4) or later card"

# The pinned wheels are built for CUDA 13, which came with driver 580 and dropped the cards before Turing.
_LEAST_CUDA_VERSION = (13, 0)
_LEAST_COMPUTE_CAPABILITY = (7, 5)
_COMPUTE_CAPABILITY_ATTRIBUTES = (75, 76)
_STUB_LIBRARY, _NO_DEVICE = 34, 100
# The errors after which CUDA fails every later call. In cuDNN and cuBLAS, they show as a failed execution.
_FATAL = re.compile(
    r"CUDA (failure|error):? (214|220|226|700|702|709|710|71[4-9]|999)\b|STATUS_EXECUTION_FAILED"
    r"|illegal (memory access|instruction)|unspecified launch failure|misaligned address|uncorrectable (ECC|NVLink)"
    r"|launch timed out|device-side assert|hardware stack error|invalid program counter|cudaErrorUnknown",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Gpu:
    """The first GPU. `cuda_version` is the newest that the driver runs. `error` is CUDA's, if the driver fails."""

    name: str = "NVIDIA GPU"
    compute_capability: tuple[int, ...] = ()
    cuda_version: tuple[int, ...] = ()
    error: int = 0

    @property
    def problem(self) -> str | None:
        """Why the pinned CUDA libraries cannot use this GPU, or None if they should."""
        if self.error:
            return f"the NVIDIA driver does not start (CUDA error {self.error}); after an update, restart the machine"
        if self.compute_capability < _LEAST_COMPUTE_CAPABILITY:
            return f"the {self.name} is older than Turing (compute capability {_dotted(self.compute_capability)})"
        if self.cuda_version < _LEAST_CUDA_VERSION:
            return f"the NVIDIA driver is too old: it runs CUDA up to {_dotted(self.cuda_version)}, not 13"
        return None

    def __str__(self) -> str:
        return f"{self.name}, compute capability {_dotted(self.compute_capability)}, CUDA {_dotted(self.cuda_version)}"


def find_gpu() -> Gpu | None:
    """The GPU that this process would use, working or not. None without an NVIDIA driver or a visible card."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    if error := driver.cuInit(0):
        return None if error in (_STUB_LIBRARY, _NO_DEVICE) else Gpu(error=error)
    device, number, name = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(100)
    driver.cuDeviceGet(ctypes.byref(device), 0)
    driver.cuDeviceGetName(name, len(name), device)
    capability = []
    for attribute in _COMPUTE_CAPABILITY_ATTRIBUTES:
        driver.cuDeviceGetAttribute(ctypes.byref(number), attribute, device)
        capability.append(number.value)
    driver.cuDriverGetVersion(ctypes.byref(number))
    version = (number.value // 1000, number.value % 1000 // 10)
    return Gpu(name.value.decode(errors="replace"), tuple(capability), version)


def is_fatal(error: Exception) -> bool:
    """Whether an error of ONNX Runtime leaves the GPU unusable until the process ends."""
    return bool(_FATAL.search(str(error)))


def _dotted(numbers: tuple[int, ...]) -> str:
    return ".".join(map(str, numbers))
