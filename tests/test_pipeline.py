import json
from typing import get_args

import pydicom
import pytest
import SimpleITK as sitk

import mr2ct
import mr2ct_models
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.phantom import head_phantom
from mr2ct.qa.record import CheckName, failures
from mr2ct_service.cli import main
from tests.bundles import stub_bundle

EVERY_CHECK = get_args(CheckName)


@pytest.fixture(scope="module")
def uncorrected(tmp_path_factory):
    return write_mr_series(head_phantom(4), tmp_path_factory.mktemp("nd"), ImageType=["ORIGINAL", "PRIMARY", "M", "ND"])


def test_a_value_that_is_not_finite_fails_the_job_and_leaves_nothing(tmp_path, phantom):
    model = mr2ct_models.load(
        stub_bundle(tmp_path / "bundle", spacing_mm=(4, 4, 4), normalisation=None, poison_above=2)
    )
    with pytest.raises(mr2ct.ModelError, match="not finite"):
        mr2ct.convert(phantom, tmp_path / "out", model)
    assert [entry.name for entry in tmp_path.iterdir()] == ["bundle"]


@pytest.mark.parametrize("exists", [False, True])
def test_an_interrupted_run_leaves_nothing(tmp_path, phantom, tiny_bundle, exists):
    def interrupt(percent, stage):
        if stage == "write":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mr2ct.convert(
            phantom, tmp_path if exists else tmp_path / "out", mr2ct_models.load(tiny_bundle), progress=interrupt
        )
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("exists", [False, True])
def test_a_result_that_appears_meanwhile_is_not_overwritten(tmp_path, phantom, tiny_bundle, exists):
    output = tmp_path if exists else tmp_path / "out"

    def get_there_first(percent, stage):
        if stage == "write":
            output.mkdir(exist_ok=True)
            (output / "qa.json").write_text("earlier")

    with pytest.raises(mr2ct.UsageError, match="Nothing is overwritten"):
        mr2ct.convert(phantom, output, mr2ct_models.load(tiny_bundle), progress=get_there_first)
    assert [(file.name, file.read_text()) for file in tmp_path.rglob("*.*")] == [("qa.json", "earlier")]


def test_progress_rises_to_100(tmp_path, phantom, tiny_bundle):
    seen = []
    model = mr2ct_models.load(tiny_bundle)
    mr2ct.convert(phantom, tmp_path, model, accept=EVERY_CHECK, progress=lambda percent, _: seen.append(percent))
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (0, 100)


def test_a_held_ct_is_released_only_by_naming_every_failure(tmp_path, uncorrected, tiny_bundle):
    failed = failures(mr2ct.convert(uncorrected, tmp_path, mr2ct_models.load(tiny_bundle), hold=True).qa.checks)
    with pytest.raises(mr2ct.WithheldError, match="distortion"):
        mr2ct.release(tmp_path, set(EVERY_CHECK) - {"distortion"})
    assert not (tmp_path / "ct").exists()
    assert mr2ct.release(tmp_path, failed).accepted == mr2ct.release(tmp_path, failed).accepted == failed
    assert "Accepted failures: distortion" in pydicom.dcmread(tmp_path / "ct" / "CT0001.dcm").ImageComments


def test_nifti_in_gives_nifti_out(tmp_path, tiny_bundle):
    sitk.WriteImage(head_phantom(4), tmp_path / "mr.nii.gz")
    done = mr2ct.convert(tmp_path / "mr.nii.gz", tmp_path / "out", mr2ct_models.load(tiny_bundle), accept=EVERY_CHECK)
    made = done.synthesis.patient_ct
    written = sitk.Resample(sitk.ReadImage(tmp_path / "out" / "ct.nii.gz", sitk.sitkFloat32), made)
    assert abs(sitk.GetArrayFromImage(written - made)).max() <= 0.5


def test_the_command_lines_exit_statuses(tmp_path, uncorrected, tiny_bundle, capsys):
    def convert(source, output, *options, model=tiny_bundle):
        return main(["convert", str(source), str(tmp_path / output), "--model", str(model), *options])

    assert convert(uncorrected, "withheld") == 4
    assert "distortion" in capsys.readouterr().err
    assert not list((tmp_path / "withheld").rglob("*.dcm"))
    assert json.loads((tmp_path / "withheld" / "qa.json").read_text())["verdict"] == "fail"
    assert convert(uncorrected, "taken", *(f"--accept={name}" for name in EVERY_CHECK)) == 0
    assert len(list((tmp_path / "taken" / "ct").iterdir())) == 45
    assert convert(uncorrected, "taken") == 2
    assert convert(uncorrected, "a", "--accept", "nonsense") == 2
    assert convert(uncorrected, "b", model="no-such-model") == 2
    assert convert(tmp_path / "nowhere", "c") == 3
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["taken", "withheld"]


def test_inspect_prints_an_id_that_series_takes(phantom, capsys):
    assert main(["inspect", str(phantom)]) == 0
    identifier = capsys.readouterr().out.splitlines()[1].split()[0]
    assert mr2ct.read_series(phantom, identifier).image.GetSize() == (46, 56, 45)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("CT_SLICE_SPACING", "2", "no setting"),
        ("CT_STATION_NAME", "Röntgen", "plain ASCII"),
        ("DEVICE", "gpu", "device"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value, cause):
    monkeypatch.setenv(f"MR2CT_{name}", value)
    with pytest.raises(mr2ct.UsageError, match=cause):
        mr2ct.Settings()
