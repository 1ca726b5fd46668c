"""Random changes to MR intensities, on the device. Changes of shape are made as patches are cut."""

import torch
from torch import Tensor

from mr2ct_models.training.noise import blur, chance, smooth_field, uniform
from mr2ct_models.training.recipe import Augmentation


def vary_intensity(mr: Tensor, limits: Augmentation) -> Tensor:
    if limits.gamma:
        mr = mr.clamp(min=0) ** uniform(mr, -limits.gamma, limits.gamma).exp()
    if limits.bumps:
        mr = mr * (1 + uniform(mr, -limits.bumps, limits.bumps) * (-((mr - uniform(mr, 0, 1)) / 0.25).square()).exp())
    if limits.gain:
        mr = mr * uniform(mr, -limits.gain, limits.gain).exp()
    if limits.bias_field:
        mr = mr * (uniform(mr, 0, limits.bias_field) * smooth_field(mr, 48)).exp()
    if limits.blur:
        mr = torch.lerp(mr, blur(blur(mr)), chance(mr, limits.blur) * uniform(mr, 0, 1))
    if limits.noise:
        mr = with_rician_noise(mr, uniform(mr, 0, 1).square() * limits.noise)
    return mr


def with_rician_noise(mr: Tensor, spread: Tensor) -> Tensor:
    return torch.hypot(mr + spread * torch.randn_like(mr), spread * torch.randn_like(mr))


def with_texture(mr: Tensor) -> Tensor:
    """A network's MR is smooth where the CT is, and a generator must not learn to rely on that."""
    return mr * (uniform(mr, 0, 0.12) * smooth_field(mr, 3) + uniform(mr, 0, 0.12) * smooth_field(mr, 9)).exp()
