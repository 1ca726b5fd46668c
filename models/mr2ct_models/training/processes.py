"""The device, and the other processes when `torchrun` starts several."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, distributed
from torch.nn.utils import parameters_to_vector

from mr2ct.core.errors import DeviceError
from mr2ct.synthesis.gpu import NOT_FOUND, REQUIREMENTS, find_gpu


def choose_device(wanted: str) -> torch.device:
    """This process's GPU, or the CPU if that is asked for or the machine has no GPU."""
    if wanted == "cpu":
        return torch.device("cpu")
    gpu = find_gpu()
    if torch.cuda.is_available() and not (gpu and gpu.problem and (torch.version.cuda or "").startswith("13")):
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    if gpu is None and wanted == "auto":
        return torch.device("cpu")
    cause = NOT_FOUND if gpu is None else gpu.problem or "this PyTorch has no working CUDA"
    raise DeviceError(
        f"PyTorch cannot use a GPU: {cause}. It needs its CUDA build, {REQUIREMENTS}. "
        "To train on the CPU, which takes far longer, give --device cpu."
    )


@contextmanager
def joined(device: str) -> Iterator[torch.device]:
    """Yields this process's device, in a group with the others if `torchrun` started several."""
    chosen = choose_device(device)
    on_gpu = chosen.type == "cuda"
    if on_gpu:
        torch.cuda.set_device(chosen)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield chosen
        return
    distributed.init_process_group("nccl" if on_gpu else "gloo")
    try:
        yield chosen
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    """This process's number. The first one writes the run's files."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def count() -> int:
    """How many processes train together."""
    return distributed.get_world_size() if distributed.is_initialized() else 1


def wait_for_all() -> None:
    """Returns once every process has come here."""
    if count() > 1:
        distributed.barrier()


def average_across_processes(tensors: Sequence[Tensor]) -> None:
    """Replaces each tensor with its mean over the processes, in one message."""
    if count() > 1:
        flat = parameters_to_vector(tensor.contiguous() for tensor in tensors) / count()
        distributed.all_reduce(flat)
        for tensor, part in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape))
