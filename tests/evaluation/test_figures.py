import csv
import json
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
import SimpleITK as sitk

import mr2ct
import mr2ct_models
from mr2ct.core.errors import InputError
from mr2ct.evaluation.figures import measure
from mr2ct.evaluation.pair import Scan, align
from mr2ct.imaging.grids import image_like, values
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.qa.record import CheckName
from mr2ct.result.reading import read_ct
from mr2ct_service.cli import main
from tests.dose.phantoms import drawn, pair_of, saved, skull, tank


def test_bone_that_reads_low():
    figures = measure(pair_of(skull(), skull(700)))
    bone_share = figures.tissues["bone"].volume_cc / figures.volume_cc
    assert bone_share == pytest.approx((51**2 - 42**2) / 54**2, rel=0.05)
    assert figures.mae_hu == -figures.mean_error_hu == pytest.approx(500 * bone_share)
    assert (figures.tissues["bone"].mean_error_hu, figures.tissues["soft"].mae_hu, figures.bone_dice) == (-500, 0, 1)
    assert figures.outline_distance.max_mm == 0
    assert figures.path_length_difference.mean_mm == pytest.approx(-9 * 500 * 1.306 / 2650, abs=0.3)


def test_a_body_that_is_too_small():
    shrunk = drawn(lambda x, y, z: np.where(np.maximum(abs(x), abs(y)) > 51, -1000, 0))
    figures = measure(pair_of(tank(), shrunk))
    assert figures.outline_distance.mean_mm == pytest.approx(3, abs=0.05)
    assert figures.mae_hu == pytest.approx(1000 * (1 - (34 / 36) ** 2))


def test_the_order_and_direction_of_axes_do_not_matter():
    real, synthetic = tank(900), tank(500)
    turned = measure(pair_of(sitk.DICOMOrient(real, "RAS"), sitk.DICOMOrient(synthetic, "PIR")))
    assert turned == measure(pair_of(real, synthetic))


def test_couch_mask_and_scanner_padding_are_not_the_patient():
    grid = {"size": (140, 150, 8), "spacing_mm": 1}
    extras = drawn(lambda x, y, z: np.select([y > 62, (y < -54) & (y > -56), x > 66], [300, 200, -3024], -1000), **grid)
    real = image_like(np.where(values(extras) == -1000, values(tank(**grid)), values(extras)), extras)
    figures = measure(pair_of(tank(**grid), tank(**grid)))
    assert measure(pair_of(real, tank(**grid))).volume_cc == pytest.approx(figures.volume_cc, rel=0.03)


def test_only_the_shared_slices_count_and_the_real_ct_can_fill_the_ends():
    short = skull(700)[:, :, 6:18]
    cropped, filled = pair_of(skull(), short), pair_of(skull(), short, fill=True)
    assert (
        measure(cropped).mae_hu == measure(filled).mae_hu == pytest.approx(measure(pair_of(skull(), skull(700))).mae_hu)
    )
    assert (values(cropped.real)[0].max(), values(filled.synthetic)[0].max(), values(filled.synthetic)[12].max()) == (
        -1000,
        1200,
        700,
    )
    assert "50 %" in cropped.notes[0]
    assert "filled in" in filled.notes[0]


def test_differing_frames_of_reference_are_registered(data):
    folder = data / "head/visible-male"
    real, moved = (sitk.BinShrink(read_ct(folder / name).image, [2] * 3) for name in ("ct.nii.gz", "ct_on_mr.nii.gz"))
    with pytest.raises(InputError, match="add --register"):
        align(Scan(real), Scan(moved))
    pair = align(Scan(real, "1.2"), Scan(moved, "1.3"))
    assert measure(pair).bone_dice > 0.9
    published = sitk.Euler3DTransform((0, -28, 5), 0.0638944, 0.0086325, 0.0218240, (252.796, 271.473, 1173.823))
    np.testing.assert_allclose(
        pair.to_synthetic.TransformPoint(published.TransformPoint((40, 20, 0))), (40, 20, 0), atol=0.5
    )


@pytest.mark.parametrize(
    ("synthetic", "cause"),
    [(drawn(lambda x, y, z: x**2 + y**2), "not in HU"), (drawn(lambda x, y, z: -1000), "only air")],
)
def test_what_is_not_a_ct_is_refused(synthetic, cause):
    with pytest.raises(InputError, match=cause):
        pair_of(skull(), synthetic)


def test_the_command_with_a_mask_writes_maps_and_profiles(tmp_path, capsys):
    files = [
        saved(image, tmp_path / f"{number}.nii.gz") for number, image in enumerate((tank(900), tank(500), tank(1) > 0))
    ]
    assert main(["evaluate", *files[:2], "--mask", files[2], "--json", "--output", str(tmp_path / "out")]) == 0
    assert json.loads(capsys.readouterr().out)["mae_hu"] == 400
    assert sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out/difference.nii.gz")).min() == -400
    with (tmp_path / "out/profiles.csv").open() as file:
        in_slab = [float(row["position_mm"]) for row in csv.DictReader(file) if row["synthetic_hu"] == "500.0"]
    assert in_slab == [-46.5, -43.5, -40.5, -37.5, -34.5, -31.5]
    assert (tmp_path / "out/report.html").read_text("utf-8").count("data:image/png") == 9


def test_a_conversion_is_measured_without_the_dose_extra(phantom, tiny_bundle, tmp_path):
    model, accept = mr2ct_models.load(tiny_bundle), get_args(CheckName)
    mr2ct.convert(phantom, tmp_path / "first", model, accept=accept, report=False)
    qa = mr2ct.convert(
        phantom, tmp_path / "second", model, accept=accept, reference=tmp_path / "first/ct", report=False
    ).qa
    assert qa.evaluation.mae_hu < 1
    assert not qa.evaluation.registered
    extras = ["pyRadPlan", "pymedphys", "numba", "matplotlib", "skimage", "torch"]
    blocked = f"import sys; sys.modules.update(dict.fromkeys({extras}))"
    command = [sys.executable, "-c", f"{blocked}; from mr2ct_service.cli import main; sys.exit(main())"]
    scans = tmp_path / "first/ct", tmp_path / "second"
    assert (
        json.loads(subprocess.check_output([*command, "evaluate", *scans, "--json", "--output", tmp_path / "out"]))[
            "mae_hu"
        ]
        == 0
    )
    refused = subprocess.run(
        [*command, "validate", *scans, tmp_path / "dose", "--beam", "photon"], capture_output=True, text=True
    )
    assert (refused.returncode, ".[dose]" in refused.stderr) == (2, True)


def test_the_air_that_pads_a_written_ct_is_not_data(tiny_bundle, tmp_path):
    slab = drawn(lambda x, y, z: 500.0 * (abs(y) < 54), size=(12, 40, 24))
    conversion = mr2ct.convert(
        write_mr_series(slab, tmp_path / "mr"),
        tmp_path / "out",
        mr2ct_models.load(tiny_bundle),
        accept=get_args(CheckName),
        report=False,
    )
    assert conversion.qa.provenance.source_grid.size == (12, 40, 24)
    for synthetic in ("out", "out/ct"):
        assert measure(align(Scan(tank() + 40), read_ct(tmp_path / synthetic))).mae_hu < 30


def test_convert_warns_of_another_patient_s_reference(tiny_bundle, tmp_path, capsys):
    for patient in "ab":
        write_mr_series(500 * (tank() > -500), tmp_path / patient, PatientID=patient, FrameOfReferenceUID="1.2")
    options = ["--model", str(tiny_bundle), *(f"--accept={name}" for name in get_args(CheckName))]
    assert main(["convert", str(tmp_path / "a"), str(tmp_path / "ct"), *options]) == 0
    for patient in "ab":
        folders = str(tmp_path / patient), str(tmp_path / f"out-{patient}")
        assert main(["convert", *folders, *options, "--reference", str(tmp_path / "ct")]) == 0
        assert ("different patient IDs" in capsys.readouterr().out) == (patient == "b")
