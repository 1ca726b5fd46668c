"""The device, and the other processes when `torchrun` starts several."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, distributed
from torch.nn.utils import parameters_to_vector

from mr2ct.core.errors import DeviceError


@contextmanager
def joined(device: str) -> Iterator[torch.device]:
    if device == "cuda" and not torch.cuda.is_available():
        raise DeviceError("PyTorch finds no GPU. Install its CUDA build, or train with --device cpu.")
    on_gpu = device != "cpu" and torch.cuda.is_available()
    chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if on_gpu else torch.device("cpu")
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
    return distributed.get_rank() if distributed.is_initialized() else 0


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def wait_for_all() -> None:
    if count() > 1:
        distributed.barrier()


def average_across_processes(tensors: Sequence[Tensor]) -> None:
    """In place, as one message."""
    if count() > 1:
        flat = parameters_to_vector(tensor.contiguous() for tensor in tensors) / count()
        distributed.all_reduce(flat)
        for tensor, part in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape))
