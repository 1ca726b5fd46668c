"""What `mr2ct doctor` tries of the GPU and the models."""

import logging
import time
from collections.abc import Iterator

import numpy as np

from mr2ct.core.diagnosis import Diagnosis
from mr2ct.core.errors import DeviceError, DeviceLostError, Mr2ctError
from mr2ct.core.settings import Device, Settings
from mr2ct.synthesis.gpu import REQUIREMENTS, Gpu, find_gpu
from mr2ct.synthesis.model import Model
from mr2ct.synthesis.session import PRECISIONS, read_known_answer
from mr2ct_models import catalogue

_TIMED_RUNS = 3
_LONGEST_TIMING_S = 2.0


def diagnose_models() -> Iterator[Diagnosis]:
    """Tries the NVIDIA driver, then each model's known answer and its time on each device that should work."""
    try:
        settings = Settings()
    except Mr2ctError as error:
        yield Diagnosis("Settings", False, str(error), "Correct that variable, and run this again.")
        return
    gpu = find_gpu()
    yield diagnose_gpu(gpu, settings.device)
    if settings.models_dir and not settings.models_dir.is_dir():
        yield Diagnosis("Models", False, f"{settings.models_dir} is not a folder.", "Correct MR2CT_MODELS_DIR.")
    devices: list[Device] = ["cpu", "cuda"] if gpu and not gpu.problem and settings.device != "cpu" else ["cpu"]
    for name in catalogue.names(settings):
        for device in devices:
            yield _diagnose_model(name, device, settings)


def diagnose_gpu(gpu: Gpu | None, device: Device) -> Diagnosis:
    """Whether the GPU can serve. Having none is in order, unless the settings ask for one."""
    advice = f"A GPU needs {REQUIREMENTS}. To work without one, set MR2CT_DEVICE=cpu."
    if gpu is None:
        if device == "cuda":
            return Diagnosis("GPU", False, "MR2CT_DEVICE is cuda, and no NVIDIA driver or card was found.", advice)
        return Diagnosis("GPU", True, "No NVIDIA driver or card was found, so models run on the CPU.")
    if gpu.problem:
        return Diagnosis("GPU", device == "cpu", f"It cannot be used: {gpu.problem}.", advice)
    return Diagnosis("GPU", True, f"{gpu}{'. MR2CT_DEVICE is cpu, so it is not used' if device == 'cpu' else ''}.")


def _diagnose_model(name: str, device: Device, settings: Settings) -> Diagnosis:
    subject = f"Model {name} on {device}"
    logging.disable(logging.WARNING)  # what opening would log is in the finding
    try:
        model = catalogue.load(name, device, settings=settings)
        finding = _known_answer_and_time(model)
    except DeviceLostError as error:
        return Diagnosis(
            subject, False, str(error), "Look for Xid errors in the kernel's log, and restart the machine."
        )
    except DeviceError as error:
        return Diagnosis(subject, False, str(error), 'Install the extra with: pip install -c constraints.txt ".[cuda]"')
    except Mr2ctError as error:
        return Diagnosis(
            subject, False, str(error), "Copy the bundle again, or install mr2ct with its constraints.txt."
        )
    finally:
        logging.disable(logging.NOTSET)
    fastest = next(precision for precision in PRECISIONS[device] if precision in model.manifest.graphs)
    if model.open().precision != fastest:
        advice = "It runs slower, and a commissioning entry for the other precision does not hold. Reinstall mr2ct."
        return Diagnosis(subject, False, f"It fails in {fastest}. {finding}", advice)
    return Diagnosis(subject, True, finding)


def _known_answer_and_time(model: Model) -> str:
    session = model.open()
    mr, hu = read_known_answer(model.folder, model.manifest)
    seconds: list[float] = []
    while len(seconds) < _TIMED_RUNS and sum(seconds) < _LONGEST_TIMING_S:
        start = time.perf_counter()
        answer = session.run(mr)
        seconds.append(time.perf_counter() - start)
    layout = ", without NHWC" if session.device == "cuda" and not session.nhwc else ""
    return (
        f"In {session.precision}{layout} it gives the known answer to {np.abs(answer - hu).mean():.2f} HU, "
        f"in {1000 * min(seconds):.1f} ms for {hu.size:,} voxels."
    )
