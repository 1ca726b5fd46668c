"""Bundles whose networks are plain arithmetic, so that the right answer is known."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mr2ct.bundle.manifest import Accuracy, Description, Graph, Network, Normalisation, Preprocessing
from mr2ct_models.bundle import KNOWN_ANSWER_FILE, file_entry, write_manifest

MEDIAN_TO_HALF = Normalisation(percentile=50, target=0.5)


def linear_graph(dimensions, gain, offset, ceiling=np.inf, poison_above=None):
    """hu = min(gain * mr + offset, ceiling), and NaN where mr exceeds `poison_above`."""
    constants = {"gain": gain, "offset": offset, "ceiling": ceiling, "nan": np.nan, "limit": poison_above or np.inf}
    nodes = [
        helper.make_node("Mul", ["mr", "gain"], ["scaled"]),
        helper.make_node("Add", ["scaled", "offset"], ["line"]),
        helper.make_node("Min", ["line", "ceiling"], ["capped"]),
        helper.make_node("Greater", ["mr", "limit"], ["poisoned"]),
        helper.make_node("Where", ["poisoned", "nan", "capped"], ["hu"]),
    ]
    shape = ["batch", 1, "slices", "rows", "columns"] if dimensions == 3 else ["batch", 1, "rows", "columns"]
    mr, hu = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in ("mr", "hu"))
    tensors = [numpy_helper.from_array(np.float32(value), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "linear", [mr], [hu], tensors)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def stub_bundle(
    folder,
    *,
    gain=4000.0,
    offset=-1000.0,
    ceiling=40.0,
    poison_above=None,
    spacing_mm=(1, 1, 1),
    normalisation=MEDIAN_TO_HALF,
    n4=False,
    network=None,
    wrong_forms=(),
    **described,
):
    """By default, air stays air and tissue becomes 40 HU. Each of `wrong_forms` gives an answer 100 HU off."""
    network = network or Network(dimensions=2)
    folder.mkdir(parents=True)
    question = np.linspace(0, 1, 64, dtype=np.float32).reshape(1, 1, 8, 8)
    np.savez(folder / KNOWN_ANSWER_FILE, mr=question, hu=np.minimum(gain * question + offset, ceiling))
    graphs = {}
    for form in dict.fromkeys(("fp32", *wrong_forms)):
        error = 100 * (form in wrong_forms)
        graph = linear_graph(network.dimensions, gain, offset + error, ceiling + error, poison_above)
        onnx.save(graph, folder / f"{form}.onnx")
        graphs[form] = Graph(**file_entry(folder / f"{form}.onnx").model_dump(), tolerance_hu=1)
    stated = {
        "name": folder.name,
        "site": "test",
        "sequence": "any",
        "intended_use": "Tests.",
        "licence": "Apache-2.0",
        "preprocessing": Preprocessing(spacing_mm=spacing_mm, normalisation=normalisation, n4=n4),
        "network": network,
        "accuracy": Accuracy(data="arithmetic", patients=1, mae_hu=0),
    }
    write_manifest(folder, Description(**stated | described), graphs)
    return folder


def identity_bundle(folder, **options):
    return stub_bundle(folder, **{"gain": 1.0, "offset": 0.0, "ceiling": np.inf, "normalisation": None} | options)
