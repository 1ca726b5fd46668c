"""A generator as an ONNX graph, proved to give what PyTorch gives."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mr2ct.core.errors import ModelError
from mr2ct.synthesis.session import create_session
from mr2ct_models.training.networks import HU_PER_UNIT
from mr2ct_models.training.recipe import Generator

MAX_DISAGREEMENT_HU = 1.0


class _InHounsfieldUnits(nn.Module):
    def __init__(self, generator: nn.Module) -> None:
        super().__init__()
        self.net = generator

    def forward(self, mr: Tensor) -> Tensor:
        return self.net(mr) * HU_PER_UNIT


def write_graph(generator: nn.Module, settings: Generator, path: Path) -> None:
    axes = {0: "batch"} | dict(enumerate(("slices", "rows", "columns")[-settings.dimensions :], 2))
    example = torch.zeros(1, 1, *[2 * settings.size_multiple] * settings.dimensions)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        # The tracing exporter folds batch norm and gives plain operators, which the int8 form relies on.
        torch.onnx.export(
            _InHounsfieldUnits(generator).eval(),
            (example,),
            path,
            input_names=["mr"],
            output_names=["hu"],
            dynamic_axes={"mr": axes, "hu": axes},
            opset_version=17,
            dynamo=False,
        )


@torch.no_grad()
def check_agreement(generator: nn.Module, settings: Generator, graph: Path, tiles: Iterable[np.ndarray]) -> float:
    """The largest difference in HU at any voxel, with the graph run as serving runs it. Tiles are (1, z, y, x)."""
    session, reference = create_session(graph.read_bytes(), settings.dimensions, "cpu", "fp32"), generator.eval()
    differences = []
    for tile in tiles:
        mr = torch.from_numpy(tile)
        expected = reference(mr[None] if settings.dimensions == 3 else mr).reshape(tile.shape) * HU_PER_UNIT
        differences.append(np.abs(session.run(tile) - expected.numpy()).max())
    worst_hu = float(np.max(differences))
    if not worst_hu <= MAX_DISAGREEMENT_HU:
        raise ModelError(f"The ONNX graph differs from PyTorch by {worst_hu:.3g} HU, so no bundle was written.")
    return worst_hu
