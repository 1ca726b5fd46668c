"""Makes the int8 and fp16 graphs from an fp32 one."""

import logging
import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from onnxruntime.transformers.float16 import convert_float_to_float16

_CONVOLUTIONS = ("Conv", "ConvTranspose")
_ALWAYS_INTEGER = ["Conv", "Relu", "MaxPool", "Transpose", "Reshape"]
_LEAST_INT8_OPSET = 13
_USUAL_PERCENTILES = (0.003, 99.997)
_RANGE_SAMPLES = 500_000


def has_convolutions(graph: onnx.ModelProto) -> bool:
    """Whether a graph has any layer that a lower precision would speed up."""
    return any(node.op_type in _CONVOLUTIONS for node in graph.graph.node)


def to_fp16(graph: onnx.ModelProto) -> onnx.ModelProto:
    """The graph in half precision. The scaling to HU stays in fp32: above 2,048, fp16 counts in twos."""
    graph = _named_copy(graph)
    return convert_float_to_float16(graph, keep_io_types=True, node_block_list=_from_last_convolution(graph)[1:])


def to_int8(graph: onnx.ModelProto, inputs: Sequence[np.ndarray]) -> onnx.ModelProto:
    """One of mr2ct's own graphs in int8, with a scale for each channel's weights, calibrated on `inputs`.

    The first and last layers stay in float, where rounding would cost most and gain least.
    """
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


def to_int8_imported(
    graph: onnx.ModelProto, inputs: Sequence[np.ndarray], float_layers: Sequence[int]
) -> Iterator[onnx.ModelProto]:
    """Any graph with its convolutions in int8: once for each count of last convolutions that are to stay in float."""
    if next(each.version for each in graph.opset_import if each.domain in ("", "ai.onnx")) < _LEAST_INT8_OPSET:
        graph = onnx.version_converter.convert_version(graph, _LEAST_INT8_OPSET)
    graph = _named_copy(graph)
    _unfold_upsampling(graph)
    ranges = _usual_ranges(graph, inputs)
    for count in float_layers:
        yield _quantise(graph, inputs, _ALWAYS_INTEGER, ranges, count)


def _usual_ranges(graph: onnx.ModelProto, inputs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """The range of each convolution's input and output, averaged over tiles and without their rarest values.

    Instance normalisation blows up a speck in an empty tile. The full range would leave tissue only a few levels.
    """
    convolutions = [node for node in graph.graph.node if node.op_type == "Conv"][1:]
    names = list(dict.fromkeys(name for node in convolutions for name in (node.input[0], node.output[0])))
    if not names:
        return {}
    probe = _named_copy(graph)
    known = {output.name for output in probe.graph.output}
    probe.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names if name not in known)
    runtime = ort.InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    ends = [
        [np.percentile(each.ravel()[:: each.size // _RANGE_SAMPLES | 1], _USUAL_PERCENTILES) for each in maps]
        for maps in (runtime.run(names, feed) for feed in _feeds(graph, inputs))
    ]
    return dict(zip(names, np.array(ends, np.float32).mean(axis=0), strict=True))


def _feeds(graph: onnx.ModelProto, inputs: Sequence[np.ndarray]) -> Iterator[dict[str, np.ndarray]]:
    source = graph.graph.input[0]
    fixed_batch = max([1, *(axis.dim_value for axis in source.type.tensor_type.shape.dim[:1])])
    return ({source.name: batch.repeat(fixed_batch, axis=0)} for batch in inputs)


def _quantise(
    graph: onnx.ModelProto,
    inputs: Sequence[np.ndarray],
    operators: list[str],
    ranges: dict[str, np.ndarray],
    float_layers: int = 1,
) -> onnx.ModelProto:
    first = next(node.name for node in graph.graph.node if node.op_type in _CONVOLUTIONS)
    overrides = {name: [{"rmin": np.array(low), "rmax": np.array(high)}] for name, (low, high) in ranges.items()}
    with tempfile.TemporaryDirectory() as folder, _no_advice():
        source, target = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        onnx.save(graph, source)
        quantize_static(
            source,
            target,
            _Inputs(_feeds(graph, inputs)),
            op_types_to_quantize=operators,
            nodes_to_exclude=[first, *_from_last_convolution(graph, float_layers)],
            per_channel=True,
            reduce_range=True,  # with 7-bit weights, no CPU's 16-bit partial sums can saturate
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
            # One bright outlier would coarsen every map, so the tiles' ranges are averaged.
            extra_options={"TensorQuantOverrides": overrides, "CalibMovingAverage": True},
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
    def __init__(self, feeds: Iterator[dict[str, np.ndarray]]) -> None:
        self._feeds = feeds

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


def _from_last_convolution(graph: onnx.ModelProto, count: int = 1) -> list[str]:
    """The names of the last `count` convolutions, and of all nodes among and after them."""
    nodes = list(graph.graph.node)
    last = [index for index, node in enumerate(nodes) if node.op_type in _CONVOLUTIONS][-count:][0]
    return [node.name for node in nodes[last:]]


def _constants(graph: onnx.ModelProto) -> dict[str, np.ndarray]:
    tensors = {tensor.name: tensor for tensor in graph.graph.initializer}
    tensors |= {node.output[0]: node.attribute[0].t for node in graph.graph.node if node.op_type == "Constant"}
    return {name: numpy_helper.to_array(tensor) for name, tensor in tensors.items() if tensor.data_type}


def _add_constant(graph: onnx.ModelProto, name: str, value: np.ndarray) -> str:
    graph.graph.initializer.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
    return name


def _set_nodes(graph: onnx.ModelProto, nodes: Sequence[onnx.NodeProto]) -> None:
    branches = [inner for node in nodes for attribute in node.attribute for inner in attribute.g.node]
    used = {name for node in (*nodes, *branches) for name in node.input}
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
    """Rewrites each transposed convolution whose kernel is its stride, since ONNX Runtime has no fast integer one.

    It becomes a 1 × 1 convolution to more channels and a shuffle, written channels last as the integer kernels are.
    """
    constants, nodes = _constants(graph), []
    for node in graph.graph.node:
        given = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        plain = given.get("group", 1) == 1 and set(given.get("dilations", [1])) == {1} and "output_shape" not in given
        unpadded = not any([*given.get("pads", []), *given.get("output_padding", [])])
        if node.op_type == "ConvTranspose" and plain and unpadded and all(name in constants for name in node.input[1:]):
            weights, *bias = (constants[name] for name in node.input[1:])
            if list(weights.shape[2:]) == given.get("strides"):
                nodes += _as_convolution(graph, node, weights, *bias)
                continue
        nodes.append(node)
    _set_nodes(graph, nodes)


def _as_convolution(
    graph: onnx.ModelProto, node: onnx.NodeProto, weights: np.ndarray, bias: np.ndarray | None = None
) -> list[onnx.NodeProto]:
    inputs, channels, *strides = weights.shape
    space = list(range(1, len(strides) + 1))  # the spatial axes of a channels-last map
    nodes: list[onnx.NodeProto] = []

    def apply(operator: str, *operands: str | np.ndarray, **attributes: object) -> str:
        name = f"{node.name}/{len(nodes)}"
        names = [
            one if isinstance(one, str) else _add_constant(graph, f"{name}/{n}", one) for n, one in enumerate(operands)
        ]
        nodes.append(helper.make_node(operator, names, [name], name, **attributes))  # type: ignore[arg-type]
        return name

    kernels = np.moveaxis(weights, (0, 1), (-1, -2)).reshape(-1, inputs, *[1] * len(strides))
    biases = np.tile(np.zeros(channels, np.float32) if bias is None else bias, math.prod(strides))
    maps = apply("Conv", node.input[0], kernels, biases)
    maps = apply("Transpose", maps, perm=[0, *(axis + 1 for axis in space), 1])
    # Each axis is interleaved with the offsets along it. Those of the last axis lie in the right order already.
    maps = apply("Reshape", maps, np.array([0] * (len(space) + 1) + [*strides[:-1], strides[-1] * channels]))
    maps = apply("Transpose", maps, perm=[0, *(each for axis in space for each in (axis, axis + len(space)))])
    size = apply("Gather", apply("Shape", node.input[0]), np.array(space) + 1)
    shape = apply("Concat", np.array([0]), apply("Mul", size, np.array(strides)), np.array([channels]), axis=0)
    apply("Transpose", apply("Reshape", maps, shape), perm=[0, len(space) + 1, *space])
    nodes[-1].output[0] = node.output[0]
    return nodes
