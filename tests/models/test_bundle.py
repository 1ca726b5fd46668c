import numpy as np
import onnx
import pytest
import SimpleITK as sitk
from onnx import numpy_helper

import mr2ct
import mr2ct_models
from mr2ct.bundle.manifest import read_manifest
from mr2ct.phantom import head_phantom
from mr2ct.synthesis.session import create_session, graph_input
from mr2ct_models.bundle import Pair, write_graphs
from mr2ct_models.precisions import to_int8
from mr2ct_models.sample_tiles import sample_tiles


@pytest.mark.parametrize("name", ["brain-t1", "limb-t1"])
def test_the_rewritten_int8_graph_gives_the_fp32_answer(name):
    model = mr2ct_models.load(name, "cpu", "fp32")
    dimensions = model.manifest.network.dimensions
    tile = sample_tiles(head_phantom(3), model.manifest, rows=96, planes=3)[0]
    graph = to_int8(onnx.load(model.folder / "fp32.onnx"), [graph_input(tile, dimensions)])
    answer = create_session([graph.SerializeToString()], model.manifest.network).run(tile)
    assert max(numpy_helper.to_array(one).max() for one in graph.graph.initializer if one.data_type == one.INT8) <= 64
    assert np.abs(answer - model.open().run(tile)).mean() < 10


def test_a_form_that_costs_more_than_1_hu_is_left_out(tmp_path):
    """Against the fp32 graph's own answer, all of int8's rounding counts as error."""
    model, mr = mr2ct_models.load("limb-t1", "cpu", "fp32"), head_phantom(3)[8:30, 20:44, 28:32]
    made = mr2ct.synthesize(mr, model).ct
    pair = Pair(mr, made, sitk.Cast(made > -2000, sitk.sitkUInt8))
    bundle = tmp_path
    write_graphs(bundle, [onnx.load(model.folder / "fp32.onnx")], model.manifest, [mr], [pair])
    assert set(read_manifest(bundle).graphs) == {"fp32", "fp16"}
    assert not (bundle / "int8.onnx").exists()
    assert mr2ct_models.load(bundle, "cpu").open().precision == "fp32"
