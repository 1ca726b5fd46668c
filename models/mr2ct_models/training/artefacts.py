"""Puts scanner artefacts into MR patches and leaves their CT alone, so that a network learns to see through them.

Lengths are in voxels of the model's grid. Signals are shares of `level`, the normalised signal of typical tissue.
"""

import torch
from torch import Tensor
from torch.nn import functional

from mr2ct_models.training.noise import blur, chance, smooth_field, uniform
from mr2ct_models.training.recipe import Artefacts

MAX_NOISE = 0.2
MAX_GHOST = 0.16
MAX_MOTION_VOXELS = 3
MAX_BAND_VOXELS = 16
MAX_SLICE_VOXELS = 6
MAX_COLLECTION_VOXELS = 16


def with_artefacts(mr: Tensor, brain_depth: Tensor, shares: Artefacts, level: float) -> Tensor:
    """Spoils each patch with each artefact, by its share. The order is that in which a scan acquires them."""
    if shares.dark_lesions:
        mr = _sometimes(shares.dark_lesions, mr, _with_dark_lesion(mr, brain_depth, level))
    if shares.markers:
        mr = _sometimes(shares.markers, mr, _with_marker(mr, -brain_depth, level))
    for share, spoil in (
        (shares.motion, _with_motion),
        (shares.thick_slices, _with_thick_slices),
        (shares.coarse_voxels, _with_coarse_voxels),
        (shares.dim_bands, _with_dim_bands),
        (shares.shading, _with_shading),
        (shares.ghosts, _with_ghosts),
    ):
        if share:
            mr = _sometimes(share, mr, spoil(mr))
    if shares.noise:
        mr = _sometimes(shares.noise, mr, _with_grainy_noise(mr, level))
    return mr


def as_ghost_in_air(mr: Tensor) -> Tensor:
    """Dims a patch to the ghost that it would leave in a plane beside the patient."""
    return mr * uniform(mr, 0, 1).square() * MAX_GHOST * 0.75


def _sometimes(share: float, clean: Tensor, spoiled: Tensor) -> Tensor:
    return torch.lerp(clean, spoiled, chance(clean, share))


def _along_either_axis(mr: Tensor) -> Tensor:
    """Each voxel's row or its column, whichever is drawn for the patch."""
    rows, columns = (torch.arange(length, device=mr.device) for length in mr.shape[-2:])
    return torch.where(chance(mr, 0.5) > 0, rows[:, None], columns).float()


def _random_integer(low: int, high: int) -> int:
    """A random integer for the whole batch. It is drawn on the host, which would otherwise wait for the device."""
    return int(torch.randint(low, high + 1, ()))


def _with_dark_lesion(mr: Tensor, brain_depth: Tensor, level: float) -> Tensor:
    """A cavity anywhere in the brain, or a collection of fluid under the skull."""
    is_collection = chance(mr, 0.6)
    extent = ((smooth_field(mr, 64) + is_collection * 0.8) * 1.2).clamp(0, 1)
    collection = (uniform(mr, 2, MAX_COLLECTION_VOXELS) * extent - brain_depth + 0.5).clamp(0, 1)
    cavity = ((blur(blur(smooth_field(mr, 32))) - uniform(mr, 0.3, 1.2)) * 8).clamp(0, 1)
    lesion = torch.lerp(cavity, collection, is_collection) * brain_depth.clamp(0, 1)
    return torch.lerp(mr, level * uniform(mr, 0.2, 0.7).square().expand_as(mr), lesion)


def _with_marker(mr: Tensor, from_skin: Tensor, level: float) -> Tensor:
    """A bright capsule or ring on the skin, or just clear of it."""
    radius = uniform(mr, 2.5, 7)
    fitting = ((from_skin - radius - uniform(mr, -1.5, 2)).abs() < 1) & (from_skin > 0)
    found, place = (fitting * torch.rand_like(mr)).flatten(1).max(1)
    rows, columns = mr.shape[-2:]
    down = torch.arange(rows, device=mr.device)[:, None] - (place // columns % rows).view_as(radius)
    across = torch.arange(columns, device=mr.device) - (place % columns).view_as(radius)
    angle = uniform(mr, 0, torch.pi)
    along = (down * angle.cos() + across * angle.sin()) / uniform(mr, 1, 2)
    distance = torch.hypot(along, across * angle.cos() - down * angle.sin())
    hole = (0.35 * radius - distance + 0.5).clamp(0, 1) * chance(mr, 0.2)
    marker = ((radius - distance + 0.5).clamp(0, 1) - hole) * from_skin.clamp(0, 1) * (found > 0).view_as(radius)
    return mr + torch.lerp(marker, blur(marker), 0.7) * level * uniform(mr, 1, 3.5)


def _with_motion(mr: Tensor) -> Tensor:
    """The mean of positions on both sides of the true one."""
    rows, columns = (_random_integer(-MAX_MOTION_VOXELS, MAX_MOTION_VOXELS) // 2 for _ in range(2))
    moved = (mr.roll((rows, columns), (-2, -1)) + mr.roll((-rows, -columns), (-2, -1))) / 2
    return torch.lerp(mr, moved, uniform(mr, 0.3, 1))


def _resampled(mr: Tensor, row_step: float, column_step: float) -> Tensor:
    """Averages into larger voxels, then interpolates back as preprocessing does."""
    planes = mr.reshape(-1, 1, *mr.shape[-2:])
    size = round(mr.shape[-2] / row_step), round(mr.shape[-1] / column_step)
    coarse = functional.interpolate(planes, size, mode="area")
    return functional.interpolate(coarse, mr.shape[-2:], mode="bilinear").reshape(mr.shape)


def _with_thick_slices(mr: Tensor) -> Tensor:
    """Thick slices seen edge on."""
    thickness = _random_integer(4, 2 * MAX_SLICE_VOXELS) / 2
    return _sometimes(0.7, _resampled(mr, 1, thickness), _resampled(mr, thickness, 1))


def _with_coarse_voxels(mr: Tensor) -> Tensor:
    step = _random_integer(13, 22) / 10
    return _resampled(mr, step, step)


def _with_dim_bands(mr: Tensor) -> Tensor:
    """One band seen edge on, every second slice, or a dim slice seen face on."""
    position, gain = _along_either_axis(mr), uniform(mr, 0.15, 0.75)
    centre, width = uniform(mr, 0, min(mr.shape[-2:])), uniform(mr, 1, MAX_BAND_VOXELS)
    band = ((width / 2 - (position - centre).abs()) / uniform(mr, 1, 2.5) + 0.5).clamp(0, 1)
    blinds = 0.25 + 0.25 * (position * torch.pi / uniform(mr, 1, 5)).sin()
    kind = uniform(mr, 0, 1)
    dimmed = torch.where(kind < 0.65, band, torch.where(kind < 0.8, blinds, 0.85))
    return mr * (1 - dimmed * (1 - gain))


def _with_shading(mr: Tensor) -> Tensor:
    """A coil's strong, uncorrected profile."""
    return mr * (uniform(mr, 0.2, 0.5) * blur(smooth_field(mr, 96)).clamp(-2.2, 1.6)).exp()


def _with_ghosts(mr: Tensor) -> Tensor:
    """Faint copies along the phase direction, which may add to the signal or take from it."""
    axis = _random_integer(-2, -1)
    shift = _random_integer(8, max(8, mr.shape[axis] // 2))
    copies = mr.roll(shift, axis) + mr.roll(-shift, axis) * chance(mr, 0.7)
    phase = uniform(mr, 0, 1).square() * torch.pi + chance(mr, 0.3) * smooth_field(mr, 16)
    ghost = copies * uniform(mr, 0.02, MAX_GHOST)
    return torch.hypot(mr + ghost * phase.cos(), ghost * phase.sin())


def _with_grainy_noise(mr: Tensor, level: float) -> Tensor:
    """Rician noise of voxels one to three times the grid's, whose magnitude is taken before they are interpolated."""
    grain = max(1.0, _random_integer(4, 30) / 10)
    planes = mr.reshape(-1, 1, *mr.shape[-2:])
    size = [round(length / grain) for length in mr.shape[-2:]]
    coarse = functional.interpolate(planes, size, mode="area")
    spread = (level * uniform(mr, 0.02, MAX_NOISE)).flatten().repeat_interleave(len(planes) // len(mr))
    spread = spread.view(-1, 1, 1, 1)
    noisy = torch.hypot(coarse + spread * torch.randn_like(coarse), spread * torch.randn_like(coarse))
    change = functional.interpolate(noisy - coarse, mr.shape[-2:], mode="bilinear")
    return (mr + change.reshape(mr.shape)).clamp(min=0)
