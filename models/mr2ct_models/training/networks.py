"""Generators and discriminators. Tensors are (batch, channel, [slices,] rows, columns).

A CT is held in HU / 1000 throughout training, and an MR as the model's normalisation leaves it.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

HU_PER_UNIT = 1000.0
AIR = -1.0


def full_precision(like: Tensor) -> torch.autocast:
    """Turns mixed precision off, for last layers and long sums: bfloat16 would give steps of several HU."""
    return torch.autocast("cuda" if like.is_cuda else "cpu", enabled=False)


def _leaky(maps: Tensor) -> Tensor:
    return functional.leaky_relu(maps, 0.1)


def _conv_norm(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs))


def _conv_norm_relu(*widths: int) -> nn.Sequential:
    return nn.Sequential(*(layer for pair in pairwise(widths) for layer in (_conv_norm(*pair), nn.ReLU())))


class DenseBlock(nn.Module):
    """Six convolutions: k maps, four times k more from all that came before, and the 5k reduced to k."""

    def __init__(self, k: int) -> None:
        super().__init__()
        self.first = nn.Conv3d(k, k, 3, padding=1)
        self.grow = nn.ModuleList(nn.Conv3d(seen * k, k, (1, 3, 3), padding=(0, 1, 1)) for seen in range(2, 6))
        self.reduce = nn.Conv3d(5 * k, k, 1)

    def forward(self, features: Tensor) -> Tensor:
        """The features plus the block's correction."""
        maps = [_leaky(self.first(features))]
        for convolution in self.grow:
            maps.append(_leaky(convolution(torch.cat([features, *maps], 1))))
        return features + self.reduce(torch.cat(maps, 1)) * 0.3


class PlainBlock(nn.Module):
    """What the baselines have in place of a dense block: two 3 × 3 × 3 convolutions, with about as many weights."""

    def __init__(self, k: int) -> None:
        super().__init__()
        self.widen = nn.Conv3d(k, 2 * k, 3, padding=1)
        self.narrow = nn.Conv3d(2 * k, k, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        """The features plus the block's correction."""
        return features + self.narrow(_leaky(self.widen(features))) * 0.3


class VolumeGenerator(nn.Module):
    """The dense-cycle-GAN's generator: two convolutions down, the blocks, two transposed convolutions up, tanh."""

    def __init__(self, k: int, blocks: Sequence[nn.Module], channels: int = 1) -> None:
        super().__init__()
        self.down = nn.ModuleList(nn.Conv3d(inputs, k, (3, 4, 4), (1, 2, 2), 1) for inputs in (channels, k))
        self.blocks = nn.Sequential(*blocks)
        self.up = nn.ModuleList(nn.ConvTranspose3d(k, outputs, (1, 4, 4), (1, 2, 2), (0, 1, 1)) for outputs in (k, 1))

    def forward(self, image: Tensor) -> Tensor:
        """The image in the other modality."""
        half_size = _leaky(self.down[0](image))
        features = self.blocks(_leaky(self.down[1](half_size)))
        with full_precision(image):
            features = _leaky(self.up[0](features.float()) + half_size)
            return torch.tanh(self.up[1](features)) * 2.0 + 0.5


class ResidualBlock(nn.Module):
    """Two convolutions with batch norm, added to their input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = _conv_norm(width, width)
        self.second = _conv_norm(width, width)

    def forward(self, features: Tensor) -> Tensor:
        """The features plus the block's correction."""
        return functional.relu(features + self.second(functional.relu(self.first(features))))


class ResidualUNet(nn.Module):
    """The 2D network of `brain-t1`."""

    def __init__(self, widths: Sequence[int], channels: int = 1) -> None:
        super().__init__()
        self.stem = _conv_norm_relu(channels, widths[0], widths[0])
        self.down = nn.ModuleList(
            nn.Sequential(_conv_norm(fine, coarse, stride=2), nn.ReLU(), ResidualBlock(coarse))
            for fine, coarse in pairwise(widths)
        )
        self.up = nn.ModuleList(nn.ConvTranspose2d(coarse, fine, 2, 2) for fine, coarse in pairwise(widths))
        self.merge = nn.ModuleList(ResidualBlock(width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        """The image in the other modality."""
        features, skips = self.stem(image), []
        for down in self.down:
            skips.append(features)
            features = down(features)
        for up, merge in zip(reversed(self.up), reversed(self.merge), strict=True):
            features = merge(up(features) + skips.pop())
        with full_precision(image):
            return self.head(features.float())


class UNet(nn.Module):
    """The U-Net GAN's generator. Its sigmoid spans one fixed range, −1100 to 3100 HU, for every patient."""

    def __init__(self, widths: Sequence[int], channels: int = 1) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            _conv_norm_relu(fine, *[coarse] * 3) for fine, coarse in pairwise([channels, *widths])
        )
        self.dropout = nn.Dropout(0.5)
        self.up = nn.ModuleList(nn.ConvTranspose2d(coarse, fine, 2, 2) for fine, coarse in pairwise(widths))
        self.merge = nn.ModuleList(_conv_norm_relu(2 * width, width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], 1, 1)
        nn.init.constant_(self.head.get_parameter("bias"), -1.0)  # starts near water

    def forward(self, image: Tensor) -> Tensor:
        """The image in the other modality."""
        first, *others = self.down
        features, skips = first(image), []
        for down in others:
            skips.append(features)
            features = down(functional.max_pool2d(features, 2))
        features = self.dropout(features)
        for up, merge in zip(reversed(self.up), reversed(self.merge), strict=True):
            features = merge(torch.cat([up(features), skips.pop()], 1))
        with full_precision(image):
            return torch.sigmoid(self.head(features.float())) * 4.2 + -1.1


class PatchDiscriminator(nn.Module):
    """The dense-cycle-GAN's discriminator: a score for each neighbourhood, 1 where real and 0 where generated."""

    def __init__(self, channels: int, dimensions: int) -> None:
        super().__init__()
        convolution = nn.Conv3d if dimensions == 3 else nn.Conv2d
        stride = (1, 2, 2)[-dimensions:]
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise((channels, 16, 32, 64)):
            self.layers.extend([convolution(inputs, outputs, 3, stride, 1), nn.LeakyReLU(0.2)])  # type: ignore[arg-type]
        self.layers.append(convolution(64, 1, 1))

    def forward(self, image: Tensor) -> Tensor:
        """A map of scores."""
        return self.layers(image).float()


class ClassifierDiscriminator(nn.Module):
    """The U-Net GAN's discriminator: six convolutions and five dense layers. The loss applies its sigmoid."""

    def __init__(self, channels: int, rows: int, columns: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise((channels, 2, 4, 8, 16, 32, 64)):
            self.layers.extend([_conv_norm(inputs, outputs, stride=2), nn.ReLU()])
            rows, columns = (rows + 1) // 2, (columns + 1) // 2
        self.layers.append(nn.Flatten())
        for inputs, outputs in pairwise((64 * rows * columns, 256, 128, 64, 32)):
            self.layers.extend([nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(0.2)])
        self.layers.append(nn.Linear(32, 1))

    def forward(self, image: Tensor) -> Tensor:
        """One logit for each patch."""
        return self.layers(image).float()
