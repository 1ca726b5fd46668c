"""A model of two channels whose right answer is known, and a limb for it."""

import numpy as np
import onnx
import tomli_w
from onnx import TensorProto, helper, numpy_helper

from mr2ct_service.cli import main
from tests.models.cohorts import limb
from tests.models.dixon import WATER_AND_FAT, dixon_of

WATER, FAT = dixon_of(limb(0)[1])
GAINS = (2.08, 0.9)


def import_two_channels(folder, channels=WATER_AND_FAT, spacing_mm=(3, 3, 4), gains=GAINS):
    """Imports a graph that gives HU = gains[0] * first + gains[1] * second - 1000."""
    weights = numpy_helper.from_array(np.float32(gains).reshape(1, 2, 1, 1), "weights")
    scan, ct = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", count, "rows", "columns"])
        for name, count in (("scan", 2), ("ct", 1))
    )
    graph = helper.make_graph([helper.make_node("Conv", ["scan", "weights"], ["ct"])], "two", [scan], [ct], [weights])
    description = {
        "name": folder.name,
        "site": "thigh",
        "sequence": "T1 Dixon",
        "intended_use": "Tests",
        "licence": "None",
        "channels": [channel.model_dump(mode="json", exclude_defaults=True) for channel in channels],
        "preprocessing": {"spacing_mm": list(spacing_mm)},
        "network": {"dimensions": 2, "output": {"offset_hu": -1000}},
        "qa": {"profile": "limb"},
    }
    files = [folder.with_suffix(suffix) for suffix in (".onnx", ".toml")]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), files[0])
    files[1].write_text(tomli_w.dumps(description))
    assert main(["import", *map(str, files), str(folder)]) == 0
    return folder


def assert_is_the_limbs_ct(slices):
    """Muscle and fat have their HU only if water and fat went into the network in the right order."""
    hu = np.array([one.pixel_array for one in slices])
    muscle, fat = (np.count_nonzero(abs(hu - wanted) < 50) for wanted in (35, -95))
    assert (len(slices), muscle > 1500, fat > 200, hu.max() < 250) == (WATER.GetDepth(), True, True, True)
