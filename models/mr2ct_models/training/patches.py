"""Cuts random, randomly warped patches from volumes that stay on the device.

All volumes share one flat tensor, so a batch is four gathers however many patients it draws on, and the host
never waits for the device.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mr2ct.imaging.hounsfield import BONE_FROM_HU
from mr2ct_models.training.networks import HU_PER_UNIT
from mr2ct_models.training.noise import chance, smooth_field, uniform
from mr2ct_models.training.recipe import Augmentation
from mr2ct_models.training.volumes import Volume

CENTRES_PER_STACK = 2048
OVERHANG_VOXELS = 4


class PatchSource:
    """Volumes on the device, to cut patches from. Each view of each volume is drawn from equally often."""

    def __init__(self, volumes: Sequence[Volume], device: torch.device) -> None:
        random = np.random.default_rng(0)
        starts, sizes, strides, centres, start = [], [], [], [], 0
        for volume in volumes:
            _, slices, rows, columns = volume.channels.shape
            body = volume.weight == 1
            bone = body & (volume.ct * HU_PER_UNIT > BONE_FROM_HU)
            found = [np.flatnonzero(where) for where in (body, bone if bone.any() else body)]
            points = np.stack(np.unravel_index([random.choice(each, CENTRES_PER_STACK) for each in found], body.shape))
            for axis in volume.view_axes:
                order = [axis, *(other for other in range(3) if other != axis)]
                starts.append(start)
                sizes.append(np.take((slices, rows, columns), order))
                strides.append(np.take((rows * columns, columns, 1), order))
                centres.append(np.moveaxis(points[order], 0, -1))
            start += body.size
        self.starts, self.sizes, self.strides, self.centres = (
            torch.tensor(np.array(table), device=device) for table in (starts, sizes, strides, centres)
        )
        self.voxels = torch.cat([torch.from_numpy(volume.channels).flatten(1).T.to(device) for volume in volumes])

    def draw(self, count: int, patch: Sequence[int], warp: Augmentation, bone_share: float = 0.0) -> Tensor:
        """Random patches, indexed (patch, channel, *size), with 0 in every channel beyond a volume's edge."""
        device = self.voxels.device
        stack = torch.randint(len(self.starts), (count,), device=device)
        on_bone = (torch.rand(count, device=device) < bone_share).long()
        centre = self.centres[stack, on_bone, torch.randint(CENTRES_PER_STACK, (count,), device=device)]
        size, stride = (table[stack].T[..., None, None, None] for table in (self.sizes, self.strides))
        slices, rows, columns = (1, *patch)[-3:]
        down, across = _warped_offsets(count, rows, columns, warp, device)
        z = _keep_inside(centre[:, 0], size[0], slices, 0) + _offsets(slices, device)[:, None, None]
        y = _keep_inside(centre[:, 1] + _jitter(count, rows, device), size[1], rows, OVERHANG_VOXELS) + down
        x = _keep_inside(centre[:, 2] + _jitter(count, columns, device), size[2], columns, OVERHANG_VOXELS) + across

        slice_start = self.starts[stack].view(-1, 1, 1, 1) + z * stride[0]
        total = torch.zeros((), device=device)
        for row in (y.floor().long(), y.floor().long() + 1):
            for column in (x.floor().long(), x.floor().long() + 1):
                inside = (z >= 0) & (z < size[0]) & (row >= 0) & (row < size[1]) & (column >= 0) & (column < size[2])
                share = (1 - (y - row).abs()) * (1 - (x - column).abs()) * inside
                index = (slice_start + row * stride[1] + column * stride[2]) * inside
                total = total + self.voxels[index] * share[..., None]
        return total.movedim(-1, 1).reshape(count, -1, *patch)


def _offsets(length: int, device: torch.device) -> Tensor:
    return torch.arange(length, device=device) - length // 2


def _jitter(count: int, length: int, device: torch.device) -> Tensor:
    return torch.randint(-(length // 4), length // 4 + 1, (count,), device=device)


def _keep_inside(centre: Tensor, size: Tensor, length: int, overhang: int) -> Tensor:
    """Moves a patch's centre so that little of it hangs over the edge; a volume smaller than it is centred."""
    low = (size // 2).clamp(max=length // 2 - overhang)
    high = torch.maximum(size - (length - length // 2) + overhang, size // 2)
    return centre.view(-1, 1, 1, 1).clamp(low, high)


def _warped_offsets(
    count: int, rows: int, columns: int, warp: Augmentation, device: torch.device
) -> tuple[Tensor, Tensor]:
    like = torch.empty(count, 1, rows, columns, device=device)
    angle = uniform(like, -1, 1) * math.radians(warp.rotation_degrees)
    down = _offsets(rows, device)[:, None] * uniform(like, -warp.scale, warp.scale).exp()
    across = _offsets(columns, device) * uniform(like, -warp.scale, warp.scale).exp()
    across = across * (1 - 2 * chance(like, 0.5 * warp.flip))
    down, across = angle.cos() * down - angle.sin() * across, angle.sin() * down + angle.cos() * across
    if warp.elastic_voxels:
        down, across = (offset + warp.elastic_voxels * smooth_field(like, 32) for offset in (down, across))
    return down, across
