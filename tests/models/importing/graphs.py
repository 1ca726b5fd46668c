"""Small networks as their libraries export them, and a way to import one."""

import warnings

import numpy as np
import tomli_w
import torch
from torch import nn

import mr2ct_models
from mr2ct.imaging.grid import Grid
from mr2ct_service.cli import main

PLAIN = {"name": "ours", "site": "pelvis", "sequence": "T2", "intended_use": "Tests", "licence": "None"}


def small_unet(dimensions, channels=1, seed=0):
    """It has instance normalisation, so that each voxel depends on the whole tile, and needs even sizes."""
    convolution, norm, up = (getattr(nn, f"{kind}{dimensions}d") for kind in ("Conv", "InstanceNorm", "ConvTranspose"))

    class UNet(nn.Module):
        def __init__(self):
            super().__init__()
            self.first = nn.Sequential(convolution(channels, 4, 3, padding=1), norm(4, affine=True), nn.LeakyReLU())
            self.coarse = nn.Sequential(convolution(4, 8, 3, 2, 1), norm(8), nn.LeakyReLU(), up(8, 4, 2, 2))
            self.head = convolution(8, 1, 1)

        def forward(self, mr):
            fine = self.first(mr)
            return self.head(torch.cat([fine, self.coarse(fine)], 1))

    torch.manual_seed(seed)
    return UNet().eval()


def export(network, shape, path, free=False):
    """With `free`, the graph declares that it takes any size."""
    axes = {"scan": {axis: f"size{axis}" for axis in range(len(shape)) if axis != 1}} if free else None
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (torch.zeros(shape),), path, input_names=["scan"], dynamic_axes=axes, dynamo=False)
    return path


def run_import(graph, network, *options, preprocessing=None, **stated):
    steps = {"spacing_mm": [2, 2, 2], "normalisation": {"kind": "z-score"}} | (preprocessing or {})
    description = graph.with_name("description.toml")
    description.write_text(tomli_w.dumps(PLAIN | {"preprocessing": steps, "network": network} | stated))
    return main(["import", str(graph), str(description), str(graph.with_name("bundle")), *options])


def imported(graph, network, *options, **stated):
    assert run_import(graph, network, *options, **stated) == 0
    return mr2ct_models.load(graph.with_name("bundle"), "cpu", "fp32")


def scan(shape=(18, 30, 26), seed=0):
    """A noisy block of tissue in a corner of much air, as an image and as its array."""
    voxels = np.random.default_rng(seed).uniform(1, 10, shape).astype(np.float32)
    voxels[2:12, 3:14, 4:17] *= 100
    return Grid(shape[::-1], (2.0, 2.0, 2.0), (0.0, 0.0, 0.0)).image(voxels), voxels


def z_score(voxels):
    return torch.from_numpy((voxels - voxels.mean()) / voxels.std())
