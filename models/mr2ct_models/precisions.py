"""Makes the int8 and fp16 forms of an fp32 graph."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from onnxruntime.transformers.float16 import convert_float_to_float16

_CONVOLUTIONS = ("Conv", "ConvTranspose")
_ALWAYS_INTEGER = ["Conv", "Relu", "MaxPool", "Transpose", "Reshape"]


def to_fp16(graph: onnx.ModelProto) -> onnx.ModelProto:
    """The scaling to HU stays in fp32: above 2,048, fp16 counts in twos."""
    graph = _named_copy(graph)
    return convert_float_to_float16(graph, keep_io_types=True, node_block_list=_from_last_convolution(graph)[1:])


def to_int8(graph: onnx.ModelProto, inputs: Sequence[np.ndarray]) -> onnx.ModelProto:
    """Static, per channel. The first and last layers stay in float, where rounding would cost most and gain least."""
    graph = _named_copy(graph)
    _fold_scales(graph)
    _unfold_upsampling(graph)
    # Rounding the sums of a dense network as well costs it a whole HU. A ReLU network does not notice.
    if not any(node.op_type == "LeakyRelu" for node in graph.graph.node):
        return _quantise(graph, inputs, [*_ALWAYS_INTEGER, "Add", "Concat"], {})
    ranges = _shared_ranges(_quantise(graph, inputs, _ALWAYS_INTEGER, {}))
    graph = _quantise(graph, inputs, _ALWAYS_INTEGER, ranges)
    _concatenate_as_integers(graph)
    return graph


def _quantise(
    graph: onnx.ModelProto, inputs: Sequence[np.ndarray], operators: list[str], ranges: dict[str, np.ndarray]
) -> onnx.ModelProto:
    first = next(node.name for node in graph.graph.node if node.op_type in _CONVOLUTIONS)
    overrides = {name: [{"rmin": np.array(low), "rmax": np.array(high)}] for name, (low, high) in ranges.items()}
    with tempfile.TemporaryDirectory() as folder, _no_advice():
        source, target = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        onnx.save(graph, source)
        quantize_static(
            source,
            target,
            _Inputs(inputs),
            op_types_to_quantize=operators,
            nodes_to_exclude=[first, *_from_last_convolution(graph)],
            per_channel=True,
            reduce_range=True,  # with 7-bit weights, no CPU's 16-bit partial sums can saturate
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
            # In a dense network, one bright outlier would coarsen every map: there the tiles' ranges are averaged.
            extra_options={"TensorQuantOverrides": overrides, "CalibMovingAverage": "Add" not in operators},
        )
        return onnx.load(target)


def _rounded_concatenations(graph: onnx.ModelProto) -> list[tuple[onnx.NodeProto, onnx.NodeProto]]:
    joins = {node.output[0]: node for node in graph.graph.node if node.op_type == "Concat"}
    roundings = (node for node in graph.graph.node if node.op_type == "QuantizeLinear")
    return [(joins[node.input[0]], node) for node in roundings if node.input[0] in joins]


def _shared_ranges(graph: onnx.ModelProto) -> dict[str, np.ndarray]:
    """One range for all the concatenations of a dense block, so that each of its maps is rounded only once."""
    constants, of_map, of_join = _constants(graph), dict[str, np.ndarray](), {}
    for join, rounding in _rounded_concatenations(graph):
        scale, zero = (constants[name] for name in rounding.input[1:])
        own = (np.array([0, 255], np.float32) - zero) * scale
        shared = next((of_map[name] for name in join.input if name in of_map), own)
        shared[:] = min(shared[0], own[0]), max(shared[1], own[1])
        of_map |= dict.fromkeys(join.input, shared)
        of_join[join.output[0]] = shared
    return of_join


def _concatenate_as_integers(graph: onnx.ModelProto) -> None:
    """Rounds before concatenating instead of after, which gives the same numbers and copies a quarter of the bytes."""
    constants, nodes, rounded = _constants(graph), list(graph.graph.node), dict[tuple[object, ...], str]()
    for join, rounding in _rounded_concatenations(graph):
        place, levels = nodes.index(rounding), rounding.input[1:]
        maps, added = list[str](), []
        for name in join.input:
            key = (name, *(constants[level].item() for level in levels))
            if key not in rounded:
                rounded[key] = f"{rounding.name}/{len(maps)}"
                added.append(helper.make_node("QuantizeLinear", [name, *levels], [rounded[key]], rounded[key]))
            maps.append(rounded[key])
        nodes[place : place + 1] = [*added, helper.make_node("Concat", maps, rounding.output, rounding.name, axis=1)]
        if not any(join.output[0] in node.input for node in nodes):
            nodes.remove(join)
    _set_nodes(graph, nodes)


class _Inputs(CalibrationDataReader):
    def __init__(self, inputs: Sequence[np.ndarray]) -> None:
        self._feeds = ({"mr": batch} for batch in inputs)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


@contextmanager
def _no_advice() -> Iterator[None]:
    """The quantiser advises, on the root logger, a preparation that these graphs do not need."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _named_copy(graph: onnx.ModelProto) -> onnx.ModelProto:
    copy = onnx.load_from_string(graph.SerializeToString())
    for node in copy.graph.node:
        node.name = node.output[0]
    return copy


def _from_last_convolution(graph: onnx.ModelProto) -> list[str]:
    nodes = list(graph.graph.node)
    last = max(index for index, node in enumerate(nodes) if node.op_type in _CONVOLUTIONS)
    return [node.name for node in nodes[last:]]


def _constants(graph: onnx.ModelProto) -> dict[str, np.ndarray]:
    tensors = {tensor.name: tensor for tensor in graph.graph.initializer}
    tensors |= {node.output[0]: node.attribute[0].t for node in graph.graph.node if node.op_type == "Constant"}
    return {name: numpy_helper.to_array(tensor) for name, tensor in tensors.items() if tensor.data_type}


def _add_constant(graph: onnx.ModelProto, name: str, value: np.ndarray) -> str:
    graph.graph.initializer.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
    return name


def _set_nodes(graph: onnx.ModelProto, nodes: Sequence[onnx.NodeProto]) -> None:
    used = {name for node in nodes for name in node.input}
    nodes = [node for node in nodes if node.op_type != "Constant" or node.output[0] in used]
    tensors = [tensor for tensor in graph.graph.initializer if tensor.name in used]
    graph.graph.CopyFrom(helper.make_graph(nodes, graph.graph.name, graph.graph.input, graph.graph.output, tensors))


def _fold_scales(graph: onnx.ModelProto) -> None:
    """A convolution times a number is a convolution."""
    constants, nodes = _constants(graph), list(graph.graph.node)
    makers = {node.output[0]: node for node in nodes}
    uses = [name for node in nodes for name in node.input]
    for node in [node for node in nodes if node.op_type == "Mul"]:
        maker, scale = makers.get(node.input[0]), constants.get(node.input[1])
        if not maker or maker.op_type != "Conv" or uses.count(node.input[0]) > 1 or scale is None or scale.size > 1:
            continue
        if all(name in constants for name in maker.input[1:]):
            for index, name in enumerate(maker.input[1:], 1):
                maker.input[index] = _add_constant(graph, f"{node.name}/{index}", constants[name] * scale.item())
            maker.output[0] = node.output[0]
            nodes.remove(node)
    _set_nodes(graph, nodes)


def _unfold_upsampling(graph: onnx.ModelProto) -> None:
    """ONNX Runtime has no fast integer transposed convolution. A 2 × 2 one of stride 2 is a 1 × 1 convolution to four
    times the channels and a shuffle, written channels-last so that it meets the integer kernels' layout.
    """
    constants, nodes = _constants(graph), []
    for node in graph.graph.node:
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        plain = attributes.get("group", 1) == 1 and not any(attributes.get("pads", []))
        doubling = attributes.get("kernel_shape") == attributes.get("strides") == [2, 2]
        if node.op_type == "ConvTranspose" and plain and doubling and all(name in constants for name in node.input[1:]):
            nodes += _as_convolution(graph, node, *(constants[name] for name in node.input[1:]))
        else:
            nodes.append(node)
    _set_nodes(graph, nodes)


def _as_convolution(
    graph: onnx.ModelProto, node: onnx.NodeProto, weights: np.ndarray, bias: np.ndarray | None = None
) -> list[onnx.NodeProto]:
    channels, nodes = weights.shape[1], list[onnx.NodeProto]()

    def apply(operator: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        name = f"{node.name}/{len(nodes)}"
        names = [
            one if isinstance(one, str) else _add_constant(graph, f"{name}/{n}", one) for n, one in enumerate(inputs)
        ]
        nodes.append(helper.make_node(operator, names, [name], name, **attributes))  # type: ignore[arg-type]
        return name

    kernels = weights.transpose(2, 3, 1, 0).reshape(4 * channels, -1, 1, 1)
    biases = np.zeros(4 * channels, np.float32) if bias is None else np.tile(bias, 4)
    maps = apply("Transpose", apply("Conv", node.input[0], kernels, biases), perm=[0, 2, 3, 1])
    maps = apply("Transpose", apply("Reshape", maps, np.array([0, 0, 0, 2, 2 * channels])), perm=[0, 1, 3, 2, 4])
    rows = apply("Mul", apply("Shape", node.input[0], start=2, end=3), np.array([2]))
    maps = apply("Reshape", maps, apply("Concat", np.array([0]), rows, np.array([-1, channels]), axis=0))
    apply("Transpose", maps, perm=[0, 3, 1, 2])
    nodes[-1].output[0] = node.output[0]
    return nodes
