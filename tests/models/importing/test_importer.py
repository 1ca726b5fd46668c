import json
import shutil

import numpy as np
import onnx
import pytest
import SimpleITK as sitk
import torch
from monai.inferers import sliding_window_inference
from torch import nn

import mr2ct
import mr2ct_models
from mr2ct_service.cli import main
from tests.models.cohorts import limb, write_cohort
from tests.models.importing.graphs import export, imported, run_import, scan, small_unet, z_score

array = sitk.GetArrayFromImage
OUTPUT = {"scale_hu": 200, "offset_hu": -50}
SHORTEST_DESCRIPTION = """
name = "our-pelvis"
site = "pelvis"
sequence = "T2"
intended_use = "Prostate, photons"
licence = "For use in our department"
preprocessing = { spacing_mm = [2, 2, 2], normalisation = { kind = "z-score" } }
network = { dimensions = 3, output = { scale_hu = 800, offset_hu = -150 } }
qa = { profile = "trunk" }
"""


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def assert_gives(model, image, output):
    np.testing.assert_allclose(array(mr2ct.synthesize(image, model).ct), output.numpy() * 200 - 50, atol=0.05)


@pytest.mark.parametrize("profile", ["trunk", "head"])
@pytest.mark.parametrize("free", [False, True])
def test_the_shortest_description_gives_the_networks_own_ct_and_fails_validation(free, profile, tmp_path):
    network, (image, voxels) = small_unet(3), scan()
    graph = export(network, (1, 1, *voxels.shape), tmp_path / "graph.onnx", free)
    (tmp_path / "our.toml").write_text(SHORTEST_DESCRIPTION.replace("trunk", profile), "utf-8-sig", newline="\r\n")
    assert main(["import", str(graph), str(tmp_path / "our.toml"), str(tmp_path / "ours")]) == 0

    model = mr2ct_models.load(tmp_path / "ours")
    expected = (network(z_score(voxels)[None, None])[0, 0] * 800 - 150).clamp(-1024, 3071)
    made = mr2ct.synthesize(image, model, settings=mr2ct.Settings(tile_memory_mb=16))
    np.testing.assert_allclose(array(made.ct), expected, atol=0.1)
    np.testing.assert_array_equal(array(made.mr), voxels)
    assert model.manifest.network.size_multiple == ((2, 2, 2) if free else (1, 1, 1))
    sitk.WriteImage(image, tmp_path / "mr.nii")
    assert main(["convert", str(tmp_path / "mr.nii"), str(tmp_path / "result"), "--model", str(model.folder)]) == 4
    checks = json.loads((tmp_path / "result/qa.json").read_text())["checks"]
    assert {check["name"]: check["level"] for check in checks}["validation"] == "fail"


@pytest.mark.parametrize(("weighting", "mode"), [("gaussian", "gaussian"), ("uniform", "constant")])
def test_tiles_and_axes_are_those_of_monai(weighting, mode, tmp_path):
    """The tile overhangs one axis, and the graph is fixed to a batch of two."""
    network, (image, voxels) = small_unet(3), scan()
    graph = export(network, (2, 1, 16, 12, 22), tmp_path / "graph.onnx")
    tile = {"overlap": 0.3, "weighting": weighting, "layout": "monai"}
    model = imported(graph, {"dimensions": 3, "axes": "RAS", "tile": tile, "output": OUTPUT})
    ras = z_score(voxels).permute(2, 1, 0).flip(0, 1)
    expected = sliding_window_inference(ras[None, None], (16, 12, 22), 1, network, 0.3, mode)[0, 0]
    assert_gives(model, image, expected.flip(0, 1).permute(2, 1, 0))


@pytest.mark.parametrize(("ends", "mode"), [("repeat", "edge"), ("padding", "constant")])
def test_neighbouring_slices_come_in_the_networks_own_direction(ends, mode, tmp_path):
    network, (image, voxels) = small_unet(2, channels=3), scan()
    graph = export(network, (1, 3, 8, 8), tmp_path / "graph.onnx", free=True)
    stated = {"views": ["coronal"], "axes": "LAI", "slices": 3, "slices_past_ends": ends}
    model = imported(graph, {"dimensions": 2, "output": OUTPUT} | stated)
    ali = np.pad(z_score(voxels).permute(1, 2, 0).flip(0, 2), [(1, 1), (0, 0), (0, 0)], mode)
    expected = network(torch.from_numpy(np.stack([ali[:-2], ali[1:-1], ali[2:]], axis=1)))[:, 0]
    assert_gives(model, image, expected.flip(0, 2).permute(2, 0, 1))


def test_an_ensemble_gives_its_mean_and_its_spread_and_each_member_counts_in_the_hash(tmp_path):
    networks, (image, voxels) = [small_unet(3, seed=seed) for seed in range(3)], scan()
    graphs = [export(one, (1, 1, *voxels.shape), tmp_path / f"{n}.onnx") for n, one in enumerate(networks)]
    model = imported(graphs[0], {"dimensions": 3, "output": OUTPUT}, ensemble=["0.onnx", "1.onnx", "2.onnx"])
    answers = torch.stack([network(z_score(voxels)[None, None])[0, 0] for network in networks])
    assert_gives(model, image, answers.mean(0))
    made = mr2ct.synthesize(image, model)
    spread = answers.std(0, correction=0).numpy() * 200 * array(made.body)
    np.testing.assert_allclose(array(made.uncertainty), spread, atol=0.1)

    shutil.move(model.folder, tmp_path / "three")
    assert imported(graphs[0], {"dimensions": 3, "output": OUTPUT}, ensemble=["1.onnx"]).sha256 != model.sha256
    (tmp_path / "three/fp32-3.onnx").write_bytes(graphs[0].read_bytes())
    with pytest.raises(mr2ct.ModelError, match=r"fp32-3\.onnx"):
        mr2ct_models.load(tmp_path / "three").open()


def test_with_pairs_it_is_measured_and_gets_int8_and_limits(tmp_path, capsys):
    pairs = write_cohort(tmp_path / "pairs")
    graph = export(small_unet(3), (1, 1, 8, 16, 16), tmp_path / "graph.onnx")
    steps = {"spacing_mm": [3, 3, 4]}
    model = imported(graph, {"dimensions": 3, "output": OUTPUT}, "--data", str(pairs), preprocessing=steps)
    errors = [
        np.abs(array(mr2ct.synthesize(mr, model).ct) - array(ct))[array(mask) > 0].mean()
        for mr, ct, mask in (limb(3), limb(4))
    ]
    assert model.manifest.accuracy.mae_hu == pytest.approx(np.mean(errors), abs=0.06)
    assert mr2ct_models.load(model.folder, "cpu").open().precision == "int8"
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(model.folder / "int8.onnx").graph.node}
    assert model.manifest.qa.measures["thickness_mm"].patients == 4
    assert model.was_trained_on(limb(0)[0]) and not model.was_trained_on(limb(3)[0])
    assert "plain water would be nearer" in capsys.readouterr().out  # its weights are random


def test_a_forgotten_output_scale_draws_a_warning(tmp_path, capsys):
    graph = export(small_unet(2), (1, 1, 64, 64), tmp_path / "graph.onnx")
    shutil.rmtree(imported(graph, {"dimensions": 2, "output": OUTPUT}).folder)
    assert "Warning" not in capsys.readouterr().out
    imported(graph, {"dimensions": 2})
    assert "which is no CT" in capsys.readouterr().out


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, mr):
        return self.function(mr)


@pytest.mark.parametrize(
    ("function", "shape", "network", "cause"),
    [
        (torch.relu, (1, 1, 8, 8), {"dimensions": 3}, "State dimensions = 2"),
        (torch.relu, (1, 3, 8, 8), {"dimensions": 2}, "3 channels, and the description gives 1"),
        (torch.relu, (1, 8, 8, 1), {"dimensions": 2}, "channels first"),
        (torch.relu, (1, 1, 8, 8), {"dimensions": 2, "tile": {"size": [8, 16]}}, "fixed at 8 × 8"),
        (lambda mr: torch.cat([mr, -mr], 1), (1, 1, 8, 8), {"dimensions": 2}, "returns 1 × 2 × 8 × 8"),
        (lambda mr: mr[..., 2:], (1, 1, 8, 8), {"dimensions": 2}, "returns 1 × 1 × 8 × 6"),
        (lambda mr: mr > 0, (1, 1, 8, 8), {"dimensions": 2}, "not float32"),
        (lambda mr: (-mr, mr.exp()), (1, 1, 8, 8), {"dimensions": 2}, "network.output.tensor"),
        (lambda mr: mr + torch.rand_like(mr), (1, 1, 8, 8), {"dimensions": 2}, "RandomUniformLike"),
        (lambda mr: (-mr).log(), (1, 1, 8, 8), {"dimensions": 2}, "not finite"),
    ],
)
def test_a_graph_that_does_not_fit_is_told_how(function, shape, network, cause, tmp_path, capsys):
    assert run_import(export(Function(function), shape, tmp_path / "graph.onnx"), network) == 3
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "bundle").exists()


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ({"network": {"dimensions": 2, "axes": "RLS"}}, "one each of"),
        ({"network": {"dimensions": 2, "slices": 2}}, "odd"),
        ({"network": {"dimensions": 2, "tiles": {}}}, "network.tiles"),
        ({"preprocessing": {"normalisation": {"kind": "clipped-percentile"}}}, "needs percentiles"),
        ({"preprocessing": {"normalisation": {"kind": "z-score", "target": 1}}}, "takes no target"),
        ({"accuracy": {"data": "a paper", "patients": 9, "mae_hu": 1}}, "cannot be stated"),
        ({"site": "pelvis and femoral heads"}, "add qa.profile"),
    ],
)
def test_a_mistake_in_the_description_is_named(stated, cause, tmp_path, capsys):
    assert run_import(tmp_path / "graph.onnx", **{"network": {"dimensions": 2}} | stated) == 2
    assert cause in capsys.readouterr().err


def test_a_tile_past_the_limit_is_refused_before_it_is_allocated(tmp_path, capsys):
    graph = export(small_unet(3), (1, 1, 4, 4, 4), tmp_path / "graph.onnx", free=True)
    assert run_import(graph, {"dimensions": 3, "tile": {"size": [4096] * 3}}) == 3
    assert "past the limit" in capsys.readouterr().err


def test_a_checkpoint_is_not_opened(tmp_path, capsys):
    class LeavesAMark:
        def __reduce__(self):
            return open, (str(tmp_path / "mark"), "w")

    torch.save(LeavesAMark(), tmp_path / "graph.onnx")
    assert run_import(tmp_path / "graph.onnx", {"dimensions": 2}) == 3
    assert "torch.onnx.export" in capsys.readouterr().err
    assert not (tmp_path / "mark").exists()


def test_weights_beside_the_graph_are_taken_in_and_those_elsewhere_are_not(tmp_path, capsys):
    network, (image, voxels) = small_unet(3), scan()
    graph = export(network, (1, 1, *voxels.shape), tmp_path / "graph.onnx")
    onnx.save(onnx.load(graph), graph, save_as_external_data=True, location="weights", size_threshold=64)
    model = imported(graph, {"dimensions": 3, "output": OUTPUT})
    assert_gives(model, image, network(z_score(voxels)[None, None])[0, 0])

    (tmp_path / "inner").mkdir()
    (tmp_path / "weights").rename(tmp_path / "ghts")
    (tmp_path / "inner/graph.onnx").write_bytes(graph.read_bytes().replace(b"weights", b"../ghts"))
    assert run_import(tmp_path / "inner/graph.onnx", {"dimensions": 3}) == 3
    assert "must lie in its own folder" in capsys.readouterr().err
