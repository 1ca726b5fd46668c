import pytest

from mr2ct.synthesis.gpu import Gpu, find_gpu
from mr2ct_models import catalogue
from mr2ct_models.diagnosis import diagnose_gpu
from mr2ct_service.cli import main
from tests.bundles import stub_bundle

OLD_CARD = Gpu("Tesla P100", (6, 0), (13, 0))


@pytest.mark.parametrize(
    ("gpu", "device", "ok", "words"),
    [
        (None, "auto", True, "run on the CPU"),
        (None, "cuda", False, "580"),
        (OLD_CARD, "auto", False, "older than Turing"),
        (OLD_CARD, "cpu", True, "older than Turing"),
        (Gpu("NVIDIA T4", (7, 5), (13, 0)), "auto", True, "NVIDIA T4"),
    ],
)
def test_a_gpu_is_a_problem_only_where_it_would_be_used_and_cannot(gpu, device, ok, words):
    diagnosis = diagnose_gpu(gpu, device)
    assert diagnosis.ok is ok
    assert words in diagnosis.finding + diagnosis.advice


@pytest.mark.skipif(find_gpu() is not None, reason="this machine has a GPU")
def test_the_doctor_passes_a_sound_site_and_names_each_unsound_model(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(catalogue, "SHIPPED", stub_bundle(tmp_path / "models/sound").parent)
    monkeypatch.setenv("MR2CT_DATA_DIR", str(tmp_path))
    assert main(["doctor"]) == 0
    assert "Model sound on cpu: In fp32 it gives the known answer to 0.00 HU" in capsys.readouterr().out

    stub_bundle(tmp_path / "models/slow", wrong_forms=["int8"])
    (stub_bundle(tmp_path / "models/damaged") / "fp32.onnx").write_bytes(b"")
    assert main(["doctor"]) == 1
    problems = [line for line in capsys.readouterr().out.splitlines() if line.startswith("PROBLEM")]
    assert len(problems) == 2
    assert "damaged on cpu: The bundle's fp32.onnx" in problems[0] and "slow on cpu: It fails in int8" in problems[1]
