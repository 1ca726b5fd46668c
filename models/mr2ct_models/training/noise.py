"""Random values shaped for a batch of patches, drawn on the batch's own device."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional


def uniform(like: Tensor, low: float, high: float) -> Tensor:
    """One random value for each patch, shaped to broadcast over it."""
    return torch.rand(len(like), *[1] * (like.ndim - 1), device=like.device) * (high - low) + low


def chance(like: Tensor, probability: float) -> Tensor:
    """For each patch, 1 with this probability and otherwise 0."""
    return (uniform(like, 0, 1) < probability).float()


def smooth_field(like: Tensor, cell: float) -> Tensor:
    """Noise of about unit spread that varies over `cell` voxels."""
    size: Sequence[int] = like.shape[2:]
    knots = torch.randn(len(like), 1, *(round(length / cell) + 1 for length in size), device=like.device)
    return 1.4 * functional.interpolate(knots, size, mode="trilinear" if len(size) == 3 else "bilinear")


def blur(image: Tensor) -> Tensor:
    """A 1-2-1 filter along rows and columns."""
    planes = functional.pad(image.reshape(-1, 1, *image.shape[-2:]), (1, 1, 1, 1), mode="replicate")
    return functional.avg_pool2d(functional.avg_pool2d(planes, 2, 1), 2, 1).reshape(image.shape)
