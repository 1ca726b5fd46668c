"""Loss terms. Each takes a weight per voxel, so that only voxels with a true value count."""

import torch
from torch import Tensor
from torch.nn import functional

from mr2ct_models.training.networks import full_precision

HISTOGRAM_RANGE = (-1.1, 2.1)
HISTOGRAM_BINS = 48
_TINY = 1e-8


def _weighted_mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum() / weight.sum().clamp(min=_TINY)


def p_distance(generated: Tensor, real: Tensor, weight: Tensor, p: float) -> Tensor:
    """The mean of |generated − real| to the power p: the mean absolute error at 1, the dense-cycle-GAN's at 1.5."""
    return _weighted_mean((generated - real).abs().pow(p), weight)


def gradient_difference(generated: Tensor, real: Tensor, weight: Tensor) -> Tensor:
    """Summed over the axes, the mean squared difference between the absolute forward differences."""
    total = generated.new_zeros(())
    for axis in range(2, generated.ndim):
        steps = generated.shape[axis] - 1
        both_ends = torch.minimum(weight.narrow(axis, 0, steps), weight.narrow(axis, 1, steps))
        total = total + _weighted_mean((generated.diff(dim=axis).abs() - real.diff(dim=axis).abs()).square(), both_ends)
    return total


def mutual_information(generated: Tensor, real: Tensor, weight: Tensor) -> Tensor:
    """The mean mutual information in nats, from a joint histogram that spreads each voxel over the nearest bins."""
    with full_precision(generated):
        joint = (_soft_bins(generated) * weight.flatten(1)[..., None]).transpose(1, 2) @ _soft_bins(real)
    joint = joint / joint.sum((1, 2), keepdim=True).clamp(min=_TINY)
    independent = joint.sum(1, keepdim=True) * joint.sum(2, keepdim=True)
    return (joint * ((joint + _TINY).log() - (independent + _TINY).log())).sum((1, 2)).mean()


def _soft_bins(image: Tensor) -> Tensor:
    """(batch, voxels, bins): a Gaussian of half a bin about each value, summing to 1."""
    low, high = HISTOGRAM_RANGE
    position = (image.flatten(1) - low) * ((HISTOGRAM_BINS - 1) / (high - low))
    distance = position[..., None] - torch.arange(HISTOGRAM_BINS, device=image.device)
    return torch.softmax(-2 * distance.square(), dim=-1)


def l1_adversarial(scores: Tensor, real: bool) -> Tensor:
    """The adversarial loss as the mean absolute distance of a discriminator's scores from 1 (real) or 0 (generated)."""
    return (scores - float(real)).abs().mean()


def cross_entropy_adversarial(logits: Tensor, real: bool) -> Tensor:
    """The adversarial loss as the binary cross-entropy of a discriminator's sigmoid."""
    return functional.binary_cross_entropy_with_logits(logits, torch.full_like(logits, float(real)))
