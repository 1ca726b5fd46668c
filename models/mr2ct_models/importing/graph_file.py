"""Reads an ONNX file as data. It holds standard operators and numbers, and nothing in it is run as code."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx
from onnx import external_data_helper, inliner

from mr2ct.core.errors import InputError, LimitError

MAX_GRAPH_BYTES = 2**31 - 1  # that of ONNX's own format
_STANDARD_DOMAINS = ("", "ai.onnx")
# A loop need never end, and a random draw would give another CT each time.
_REFUSED_OPERATORS = {
    "Loop",
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}


def read_graph(path: Path) -> onnx.ModelProto:
    """The graph, with any weights that lie in files beside it taken in."""
    if not path.is_file():
        raise InputError(f"The graph {path} is not a file.")
    _refuse_too_large(path, path.stat().st_size)
    try:
        graph = onnx.load(path, "protobuf", load_external_data=False)
    except Exception:  # protobuf's own error, or another for bytes that are no graph at all
        graph = onnx.ModelProto()
    if not graph.graph.node:
        raise InputError(
            f"{path.name} is not an ONNX graph, or is truncated. A PyTorch checkpoint is never opened, since that "
            "can run code: write the network with torch.onnx.export."
        )
    outside = [tensor for tensor in graph.graph.initializer if external_data_helper.uses_external_data(tensor)]
    try:
        _refuse_too_large(path, sum(external_data_helper.ExternalDataInfo(one).length or 0 for one in outside))
        onnx.load_external_data_for_model(graph, str(path.parent))  # it refuses a file outside that folder
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise InputError(
            f"The weights of {path.name} must lie in its own folder, and cannot be read: {error}"
        ) from None
    graph = inliner.inline_local_functions(graph) if graph.functions else graph
    refused = {
        ".".join(filter(None, (node.domain, node.op_type)))
        for node in _all_nodes(graph.graph.node)
        if node.domain not in _STANDARD_DOMAINS or node.op_type in _REFUSED_OPERATORS
    }
    if refused:
        raise InputError(
            f"{path.name} has operators that are not standard ONNX, or that loop or draw at random: "
            f"{', '.join(sorted(refused))[:300]}. Export the plain network, in evaluation mode."
        )
    _drop_weights_from_inputs(graph)
    return graph


def _refuse_too_large(path: Path, size: int) -> None:
    if size > MAX_GRAPH_BYTES:
        raise LimitError(f"The graph {path.name} is past the limit of 2 GiB. Import an ensemble as separate graphs.")


def _all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            for branch in (attribute.g, *attribute.graphs):
                yield from _all_nodes(branch.node)


def _drop_weights_from_inputs(graph: onnx.ModelProto) -> None:
    """Older exporters list the weights as inputs too."""
    weights = {tensor.name for tensor in graph.graph.initializer}
    for listed in [each for each in graph.graph.input if each.name in weights]:
        graph.graph.input.remove(listed)
        graph.ir_version = max(graph.ir_version, 4)  # the first that allows this
