"""Random changes to MR intensities, on the device. Changes of shape are made as patches are cut."""

import torch
from torch import Tensor

from mr2ct_models.training.networks import HU_PER_UNIT
from mr2ct_models.training.noise import blur, chance, smooth_field, uniform
from mr2ct_models.training.recipe import Augmentation


def vary_intensity(mr: Tensor, limits: Augmentation) -> Tensor:
    """Changes the contrast, gain, shading, sharpness and noise of each patch at random."""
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
    """Adds the noise of a magnitude image."""
    return torch.hypot(mr + spread * torch.randn_like(mr), spread * torch.randn_like(mr))


def with_texture(mr: Tensor, ct: Tensor) -> Tensor:
    """Roughens an MR that a network made from a CT, and varies its fat and marrow.

    Such an MR is smooth where the CT is and has one signal for each tissue. A generator must not rely on either.
    """
    hu = ct * HU_PER_UNIT
    fat = blur(((hu > -200) & (hu < -30)).float())
    marrow = (blur(blur((hu > 150).float())) * 4 - 3).clamp(0, 1) * (1.2 - hu / 1000).clamp(0, 1)
    mr = mr * (fat * uniform(mr, -0.4, 0.6) + marrow * (uniform(mr, -0.6, 0.8) + 0.3 * smooth_field(mr, 8))).exp()
    mr = (mr + uniform(mr, 0, 1.5) * (mr - blur(mr))).clamp(min=0)
    return mr * (uniform(mr, 0, 0.12) * smooth_field(mr, 3) + uniform(mr, 0, 0.12) * smooth_field(mr, 9)).exp()
