"""A generator as an ONNX graph, proved to give what PyTorch gives."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mr2ct.bundle.manifest import Description, Network
from mr2ct.core.errors import ModelError
from mr2ct.synthesis.session import create_session, graph_input
from mr2ct_models.training.networks import HU_PER_UNIT

MAX_DISAGREEMENT_HU = 1.0


class _InHounsfieldUnits(nn.Module):
    def __init__(self, generator: nn.Module) -> None:
        super().__init__()
        self.net = generator

    def forward(self, mr: Tensor) -> Tensor:
        return self.net(mr) * HU_PER_UNIT


def write_graph(generator: nn.Module, model: Description, path: Path) -> None:
    """Writes a generator as a graph that takes any size and gives HU."""
    dimensions = model.network.dimensions
    axes = {0: "batch"} | dict(enumerate(("slices", "rows", "columns")[-dimensions:], 2))
    example = torch.zeros(1, model.channel_count, *[2 * model.network.size_multiple[-1]] * dimensions)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        # The tracing exporter folds batch norm and gives plain operators, which the int8 graph relies on.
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
def check_agreement(generator: nn.Module, network: Network, graph: Path, tiles: Iterable[np.ndarray]) -> float:
    """The largest difference in HU between PyTorch and the served graph, at any voxel. Raises if it is too large."""
    session = create_session([graph.read_bytes()], network)
    differences = []
    for tile in tiles:
        expected = generator.eval()(torch.from_numpy(graph_input(tile, network.dimensions))) * HU_PER_UNIT
        differences.append(np.abs(session.run(tile).ravel() - expected.numpy().ravel()).max())
    worst_hu = float(np.max(differences))
    if not worst_hu <= MAX_DISAGREEMENT_HU:
        raise ModelError(f"The ONNX graph differs from PyTorch by {worst_hu:.3g} HU, so no bundle was written.")
    return worst_hu
