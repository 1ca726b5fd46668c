import json
import re
import shutil

import pytest
import SimpleITK as sitk

import mr2ct
import mr2ct_models
from mr2ct.io.channels import read_channels
from mr2ct_service.cli import main
from tests.models.cohorts import limb, write_dicom, write_patient
from tests.models.dixon import dixon_of, write_dixon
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


def test_a_fine_tune_is_shown_beside_its_start_and_a_worse_one_is_not_exported_unasked(cohort, tmp_path, capsys):
    def train(name, steps, learning_rate, *more):
        options = ["--steps", str(steps), "--set", f"training.learning_rate={learning_rate}", *more]
        assert main(tiny_command("fcn", cohort, tmp_path / name, *options)) == 0
        return json.loads((tmp_path / name / "validation.json").read_text())

    first = train("first", 20, 0.01)
    better = train("better", 30, 0.005, "--start-from", str(tmp_path / "first"))
    assert better["start"]["patients"] == first["patients"]
    dora = (f"{scores['patients'][0]['mae_hu']:.1f}" for scores in (first, better))
    assert re.search(" +".join(["dora", *dora]), capsys.readouterr().out)
    assert main(["export", str(tmp_path / "better"), str(tmp_path / "good")]) == 0

    worse = train("worse", 2, 1, "--start-from", str(tmp_path / "good"))
    assert worse["start"]["mae_hu"] == pytest.approx(better["mae_hu"])
    command = ["export", str(tmp_path / "worse"), str(tmp_path / "bad")]
    assert main(command) == 3
    assert "WORSE" in capsys.readouterr().err and not (tmp_path / "bad").exists()
    (tmp_path / "worse/validation.json").write_text(json.dumps(worse | {"start": None}))  # as release 0.1.0 wrote it
    assert main(command) == 3
    assert main([*command, "--even-if-worse"]) == 0
    assert "worse than the model that it started from" in (tmp_path / "bad/README.md").read_text()


def test_the_tags_set_the_limits_and_may_not_contradict_the_stated_sequence(tmp_path, capsys):
    t2 = {"SeriesDescription": "t2_tse", "ScanningSequence": "SE", "EchoTime": 90, "RepetitionTime": 4000}
    for seed, age in enumerate(["006Y", "009Y", "012Y"]):
        folder = write_patient(tmp_path / f"exports/P{seed}", seed, ["ct"])
        tags = {"PatientID": f"secret-{seed}", "PatientAge": age, "PatientBirthDate": "", "MagneticFieldStrength": 0.35}
        write_dicom(limb(seed)[0], folder / "mr", **t2, **tags)
    write_dicom(limb(3)[0], write_patient(tmp_path / "exports/odd", 3, ["ct"]) / "mr")
    data, run, bundle = tmp_path / "pairs", tmp_path / "run", tmp_path / "ours"
    prepare = ["prepare", str(tmp_path / "exports"), str(data), "--registration=none", "--validation-share=0"]
    assert main([*prepare, "--sequence", "FLAIR"]) == 3
    assert "describe a T2 scan" in capsys.readouterr().err
    assert main(prepare) == 0
    assert "odd: flagged. Its MR is T1, and most are T2" in capsys.readouterr().out

    assert main(tiny_command("fcn", data, run, "--steps", "1")) == 0
    assert "Warning" in capsys.readouterr().out
    assert main(["export", str(run), str(bundle)]) == 3
    assert "a T2 scan for 3 of the patients" in capsys.readouterr().err
    assert main(tiny_command("fcn", data, run, "--steps", "1", "--set", "model.sequence=Turbo spin echo")) == 0
    assert main(["export", str(run), str(bundle)]) == 0
    limits = mr2ct_models.load(bundle).manifest.qa
    assert limits.protocol.contrast == "T2"
    assert [limits.measures["field_strength_t"].level(tesla) for tesla in (0.35, 1.5)] == ["pass", "review"]
    assert [limits.measures["age_years"].level(age) for age in (8, 40)] == ["pass", "review"]
    assert not any(b"secret" in path.read_bytes() for path in [*data.rglob("*.json"), run / "run.json"])


def test_dixon_goes_from_exports_to_a_ct(tmp_path, capsys):
    for seed in range(4):
        water, fat = dixon_of(limb(seed)[1])
        folder = write_patient(tmp_path / f"exports/P{seed}", seed, ["ct"])
        write_dixon([fat, water] if seed == 3 else [water, fat], folder / "mr", one_series=seed == 1)
    (tmp_path / "dixon.toml").write_text(
        'extends = "brain-fine-tune"\nmodel.site = "limb"\nmodel.sequence = "T1 Dixon"\n'
        'model.channels = [{ name = "water", image_type = ["WATER"] }, { name = "fat", image_type = ["FAT"] }]'
    )
    recipe, data, run, bundle = (str(tmp_path / name) for name in ("dixon.toml", "pairs", "run", "ours"))
    assert main(["prepare", str(tmp_path / "exports"), data, "--registration=none", "--for", recipe]) == 0
    assert "P3: refused. Water and fat seem to be swapped" in capsys.readouterr().out
    assert main(tiny_command(recipe, data, run, "--steps", "100", "--set", "training.learning_rate=0.02")) == 0
    assert main(["export", run, bundle]) == 0

    model = mr2ct_models.load(bundle)
    in_training = json.loads((tmp_path / "run/validation.json").read_text())["mae_hu"]
    assert model.manifest.accuracy.mae_hu == pytest.approx(in_training, rel=0.1)
    _, images = read_channels(tmp_path / "exports/P0", model.manifest.channels)
    hu, real = (sitk.GetArrayFromImage(ct) for ct in (mr2ct.synthesize(images, model).ct, limb(0)[1]))
    assert hu[real == -1000].mean() < hu[real == -100].mean() < -50 < 0 < hu[real == 45].mean()
    with pytest.raises(mr2ct.InputError, match="swapped"):
        mr2ct.synthesize(images[::-1], model)
