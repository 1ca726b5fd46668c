import json
import shutil

import pytest
import SimpleITK as sitk

import mr2ct_models
from mr2ct_service.cli import main
from tests.models.cohorts import write_patient
from tests.models.training.tiny import tiny_command


def levels(output):
    return {check["name"]: check["level"] for check in json.loads((output / "qa.json").read_text())["checks"]}


@pytest.mark.parametrize("recipe", ["limb-fine-tune", "unet-mae"])
def test_from_exports_to_a_converted_ct_in_three_commands(recipe, tmp_path):
    for seed, name in enumerate(["Ames", "Byrd", "Cole"]):
        write_patient(tmp_path / "exports" / name, seed, ["mr", "ct"])
    data, run, bundle = tmp_path / "pairs", tmp_path / "run", tmp_path / "ours"
    assert main(["prepare", str(tmp_path / "exports"), str(data), "--registration", "none"]) == 0
    faster = [
        "--set",
        "training.learning_rate=0.02",
        "--set",
        "model.site=limb",
        "--set",
        "model.preprocessing.n4=true",
    ]
    assert main(tiny_command(recipe, data, run, "--steps", "120", *faster)) == 0
    assert main(["export", str(run), str(bundle)]) == 0

    manifest = mr2ct_models.load(bundle).manifest
    in_training = json.loads((run / "validation.json").read_text())["mae_hu"]
    assert manifest.accuracy.mae_hu == pytest.approx(in_training, rel=0.1)
    assert {"fat", "soft", "bone"} <= set(manifest.accuracy.tissues)
    assert manifest.name == "ours" and manifest.qa.protocol.contrast == "T1"
    model = mr2ct_models.load(bundle)
    for side in ("train", "val"):
        assert model.was_trained_on(sitk.ReadImage(next(data.glob(f"{side}/*/mr.nii.gz")))) is (side == "train")
    texts = (bundle / "README.md").read_text() + (bundle / "model.toml").read_text()
    assert f"{manifest.accuracy.mae_hu} HU" in texts
    assert not any(word in texts for word in ("Ames", "Byrd", "Cole", str(tmp_path)))

    convert = ["convert", str(tmp_path / "exports/Ames/mr.nii.gz"), "--model", str(bundle)]
    assert main([*convert, str(tmp_path / "first")]) in (0, 4)
    failed = [name for name, level in levels(tmp_path / "first").items() if level == "fail"]
    assert "validation" not in failed
    assert main([*convert, str(tmp_path / "second"), *(f"--accept={name}" for name in failed)]) == 0
    assert (tmp_path / "second/ct.nii.gz").exists()


def test_export_needs_the_runs_own_scans_and_claims_no_accuracy_without_pairs(cohort, tmp_path, capsys):
    data = shutil.copytree(cohort / "train", tmp_path / "data/train").parent
    run, bundle = str(tmp_path / "run"), tmp_path / "ours"
    assert main(["export", run, str(bundle)]) == 2
    assert main(tiny_command("fcn", data, run, "--steps", "1")) == 0
    moved = data.rename(tmp_path / "moved")
    assert main(["export", run, str(bundle)]) == 3
    assert "--data" in capsys.readouterr().err and not bundle.exists()
    assert main(["export", run, str(bundle), "--data", str(moved)]) == 0
    assert mr2ct_models.load(bundle).manifest.accuracy is None
    assert "Never measured" in (bundle / "README.md").read_text()
    assert main(["export", run, str(bundle), "--data", str(moved)]) == 2
