import numpy as np
import onnx
import pytest
import torch

import mr2ct_models
from mr2ct.bundle.manifest import Network
from mr2ct.core.errors import ModelError
from mr2ct_models.training.graph import check_agreement, write_graph
from mr2ct_models.training.recipe import Generator
from mr2ct_models.training.recipe_files import read_recipe
from mr2ct_models.training.weights import build_generator, load_weights

PLAIN = {"Conv", "ConvTranspose", "Relu", "LeakyRelu", "Tanh", "Sigmoid", "Add", "Mul", "Concat", "MaxPool"}


def tiles(settings):
    slices = 3 if settings.dimensions == 3 else 1
    return [np.random.default_rng(0).random((1, slices, 32, columns), np.float32) for columns in (32, 64)]


@pytest.mark.parametrize("name", mr2ct_models.names())
def test_shipped_weights_give_the_shipped_graph(name):
    """The weights of the first two models were rounded to 16 bits after their graphs were made."""
    settings, model = read_recipe(name).generator, mr2ct_models.load(name)
    generator = load_weights(build_generator(settings), name)
    assert check_agreement(generator, model.manifest.network, model.folder / "fp32.onnx", tiles(settings)) < 1


@pytest.mark.parametrize(
    ("kind", "widths"), [("dense", [4]), ("fcn", [4]), ("unet", [4, 8]), ("residual-unet", [4, 8])]
)
def test_each_kind_exports_as_plain_operators_of_any_size(kind, widths, tmp_path):
    settings = Generator(kind=kind, widths=widths, blocks=2)
    generator, graph = build_generator(settings), tmp_path / "graph.onnx"
    generator(torch.rand(2, 1, *[8] * settings.dimensions))  # moves batch norm's statistics off 0 and 1
    network = Network(dimensions=settings.dimensions, size_multiple=(1, 4, 4))
    write_graph(generator, read_recipe("fcn").model.model_copy(update={"network": network}), graph)
    assert {node.op_type for node in onnx.load(graph).graph.node} <= PLAIN | {"Constant", "Cast", "Identity"}
    assert check_agreement(generator, network, graph, tiles(settings)) < 0.01
    with pytest.raises(ModelError, match="differs from PyTorch"):
        check_agreement(build_generator(settings), network, graph, tiles(settings))
