import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from mr2ct.core.errors import DeviceError, ModelError, UsageError
from mr2ct.synthesis.gpu import Gpu
from mr2ct_models.training import loop, processes, run
from mr2ct_models.training.batches import Batches
from mr2ct_models.training.dataset import find_split
from mr2ct_models.training.trainer import Trainer
from mr2ct_service.cli import main
from tests.models.cohorts import write_patient
from tests.models.training.tiny import CPU, tiny, tiny_command

MR2CT = Path(sys.executable).with_name("mr2ct")
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}


def train(recipe, folder):
    return loop.train(recipe, find_split(recipe), folder, CPU)


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def test_training_learns_and_draws_its_curves(cohort, tmp_path):
    untrained = train(tiny("unet-mi", cohort, 1), tmp_path / "one")
    trained = train(tiny("unet-mi", cohort, 150, "training.learning_rate=0.01"), tmp_path / "many")
    assert trained.mae_hu < untrained.mae_hu / 2
    assert "ct mutual information" in (tmp_path / "many/losses.csv").read_text()
    assert (tmp_path / "many/curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_killed_run_resumes_to_the_same_bytes(cohort, tmp_path):
    def command(name):
        return tiny_command("limb-t1", cohort, tmp_path / name, "--steps", "30", "--set", "training.average=0.9")

    process = subprocess.Popen([MR2CT, *command("killed"), "--checkpoint-seconds", "0"], env=ONE_THREAD)
    curves = tmp_path / "killed/losses.csv"
    while process.poll() is None and not (curves.exists() and "\n3," in curves.read_text()):
        time.sleep(0.05)
    process.kill()
    process.wait()
    assert 3 <= torch.load(tmp_path / "killed/checkpoint.pt")["steps_done"] < 30
    assert main(command("killed")) == main(command("whole")) == main([*command("other"), "--seed", "1"]) == 0
    assert weights(tmp_path / "killed") == weights(tmp_path / "whole") != weights(tmp_path / "other")
    assert curves.read_text() == (tmp_path / "whole/losses.csv").read_text()


@pytest.mark.parametrize(("before", "after"), [("fp32", "fp16"), ("fp16", "bf16")])
def test_a_run_resumes_in_another_precision(before, after, cohort, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "write_curves", lambda *_: signal.default_int_handler(signal.SIGINT, None))
        recipe = tiny("gan", cohort, 3, f"precision={before}")
        loop.train(recipe, find_split(recipe), tmp_path, CPU, checkpoint_s=0)
    first = torch.load(tmp_path / "checkpoint.pt")
    assert train(tiny("gan", cohort, 3, f"precision={after}"), tmp_path).mae_hu < 2000
    last = torch.load(tmp_path / "checkpoint.pt")
    assert (first["steps_done"], last["steps_done"]) == (1, 3)
    assert last["history"][: len(first["history"])] == first["history"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="PyTorch has a GPU here")
def test_a_gpu_that_pytorch_cannot_use_is_not_passed_over_in_silence(monkeypatch):
    monkeypatch.setattr(processes, "find_gpu", lambda: None)
    assert processes.choose_device("auto") == CPU
    monkeypatch.setattr(processes, "find_gpu", lambda: Gpu("NVIDIA A100", (8, 0), (13, 0)))
    with pytest.raises(DeviceError, match=r"no working CUDA.*--device cpu"):
        processes.choose_device("auto")
    assert processes.choose_device("cpu") == CPU


def test_two_processes_step_along_the_mean_of_their_gradients(cohort, tmp_path, monkeypatch):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = tiny_command("fcn", cohort, tmp_path, "--steps", "1")
    subprocess.run([*torchrun, "--nproc-per-node=2", "--no-python", MR2CT, *command], env=ONE_THREAD, check=True)

    recipe, gradients = tiny("fcn", cohort, 1), []
    batches = Batches(recipe, find_split(recipe).training, CPU)
    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", lambda *_: None)
    for rank in (0, 1):
        monkeypatch.setattr(loop.processes, "rank", lambda rank=rank: rank)
        trainer = Trainer(recipe, CPU)
        trainer.step(batches)
        gradients.append(trainer.nets["to_ct"].blocks[0].widen.weight.grad)
    start = Trainer(recipe, CPU).nets["to_ct"].blocks[0].widen.weight
    moved = load_file(tmp_path / "weights.safetensors")["blocks.0.widen.weight"] - start
    clear = sum(gradients).abs() > 1e-7
    # Adam's first step is against the gradient's sign.
    assert torch.equal(moved.sign()[clear], -sum(gradients).sign()[clear])
    assert not torch.equal(moved.sign()[clear], -gradients[0].sign()[clear])


@pytest.mark.parametrize(("option", "count"), [(["--folds", "2"], 2), (["--leave-one-out"], 3)])
def test_cross_validation_scores_each_patient_once_unseen(option, count, cohort, tmp_path):
    assert main(tiny_command("fcn", cohort, tmp_path, "--steps", "1", *option)) == 0
    scored = json.loads((tmp_path / "cross-validation.json").read_text())["patients"]
    assert sorted(one["patient"] for one in scored) == ["anna", "bert", "cleo"]
    splits = [run.read_run(fold).split for fold in tmp_path.glob("fold-*")]
    assert len(splits) == count
    for split in splits:
        unseen = {case.patient for case in split.validation} | {"dora", "emil"}
        assert not unseen & {case.patient for case in split.training}


def test_no_run_and_no_other_file_is_overwritten(cohort, tmp_path):
    data = shutil.copytree(cohort, tmp_path / "data")
    train(tiny("fcn", cohort, 1), tmp_path / "run")
    before = weights(tmp_path / "run")
    train(tiny("fcn", data, 1), tmp_path / "run")
    with pytest.raises(UsageError, match="differs in: stages"):
        train(tiny("fcn", data, 2), tmp_path / "run")
    with run.claimed(tmp_path / "run", run.read_run(tmp_path / "run")), pytest.raises(UsageError, match="Another"):
        train(tiny("fcn", data, 1), tmp_path / "run")
    write_patient(data / "train/anna", seed=99)
    with pytest.raises(UsageError, match="differs in: scans"):
        train(tiny("fcn", data, 1), tmp_path / "run")
    with pytest.raises(UsageError, match="other files"):
        train(tiny("fcn", data, 1), data)
    assert weights(tmp_path / "run") == before


def test_a_patient_on_both_sides_is_refused(cohort, tmp_path, capsys):
    data = shutil.copytree(cohort, tmp_path / "data")
    assert main(tiny_command("fcn", data, tmp_path / "run", "--set", "data.ct=['val/*/ct.nii.gz']")) == 3
    shutil.copytree(data / "val/dora", data / "train/dora")
    assert main(tiny_command("fcn", data, tmp_path / "run")) == 3
    assert capsys.readouterr().err.count("both trained and validated on: dora") == 2


def test_a_run_that_diverges_stops_without_weights(cohort, tmp_path):
    with pytest.raises(ModelError, match="no longer a number"):
        train(tiny("fcn", cohort, 20, "training.learning_rate=1e30"), tmp_path)
    assert not (tmp_path / "weights.safetensors").exists()
