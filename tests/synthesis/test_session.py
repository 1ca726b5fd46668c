import pytest

import mr2ct
import mr2ct_models
from mr2ct.synthesis.gpu import find_gpu
from tests.bundles import stub_bundle


@pytest.mark.skipif(find_gpu() is not None, reason="this machine has a GPU")
def test_without_a_gpu_cuda_is_an_error_and_auto_reports_the_cpu(tiny_bundle):
    with pytest.raises(mr2ct.DeviceError, match=r"No CUDA GPU is working.*580.*Turing"):
        mr2ct_models.load(tiny_bundle, "cuda").open()
    assert mr2ct_models.load(tiny_bundle, "auto").open().device == "cpu"


@pytest.mark.skipif(find_gpu() is None, reason="this machine has no GPU")
@pytest.mark.parametrize("name", ["brain-t1", "limb-t1"])
def test_a_gpu_passes_the_known_answer_in_fp16(name):
    session = mr2ct_models.load(name, "cuda").open()
    assert (session.device, session.precision) == ("cuda", "fp16")


def test_a_precision_that_misses_the_known_answer_is_not_used(tmp_path):
    assert mr2ct_models.load(stub_bundle(tmp_path / "a", wrong_forms=["int8"]), "cpu").open().precision == "fp32"
    with pytest.raises(mr2ct.ModelError, match="missed the known answer by 100 HU"):
        mr2ct_models.load(stub_bundle(tmp_path / "b", wrong_forms=["int8", "fp32"]), "cpu").open()


def test_a_changed_graph_is_refused(tmp_path):
    graph = stub_bundle(tmp_path / "a") / "fp32.onnx"
    graph.write_bytes(graph.read_bytes() + b"\0")
    with pytest.raises(mr2ct.ModelError, match="SHA-256"):
        mr2ct_models.load(tmp_path / "a").open()


def test_a_manifest_saved_by_notepad_loads_and_a_misspelt_key_is_named(tmp_path):
    manifest = stub_bundle(tmp_path / "a") / "model.toml"
    text = manifest.read_text()
    manifest.write_text(text, "utf-8-sig", newline="\r\n")
    assert mr2ct_models.load(tmp_path / "a").name == "a"
    manifest.write_text(text.replace("n4 =", "n3 ="))
    with pytest.raises(mr2ct.ModelError, match=r"preprocessing\.n3"):
        mr2ct_models.load(tmp_path / "a")
