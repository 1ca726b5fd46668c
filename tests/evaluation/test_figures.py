import csv
import json
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

import mr2ct
import mr2ct_models
from mr2ct.core.errors import InputError
from mr2ct.evaluation.alignment import align, deformed
from mr2ct.evaluation.figures import measure
from mr2ct.evaluation.input_ct import InputCt
from mr2ct.imaging.grid import Grid, array_of
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.qa.record import CheckName
from mr2ct.result.reading import read_ct
from mr2ct_service.cli import main
from tests.dose.phantoms import aligned, as_dicom, drawn, saved, skull, tank


def test_bone_that_reads_low():
    figures = measure(aligned(skull(), skull(700)))
    bone_share = figures.tissues["bone"].volume_cc / figures.volume_cc
    assert bone_share == pytest.approx((51**2 - 42**2) / 54**2, rel=0.05)
    assert figures.mae_hu == -figures.mean_error_hu == pytest.approx(500 * bone_share)
    assert (figures.tissues["bone"].mean_error_hu, figures.tissues["soft"].mae_hu, figures.bone_dice) == (-500, 0, 1)
    assert figures.outline_distance.max_mm == 0
    assert figures.path_length_difference.mean_mm == pytest.approx(-9 * 500 * 1.306 / 2650, abs=0.3)


def test_a_body_that_is_too_small():
    shrunk = drawn(lambda x, y, z: np.where(np.maximum(abs(x), abs(y)) > 51, -1000, 0))
    figures = measure(aligned(tank(), shrunk))
    assert figures.outline_distance.mean_mm == pytest.approx(3, abs=0.05)
    assert figures.mae_hu == pytest.approx(1000 * (1 - (34 / 36) ** 2))


def test_the_order_and_direction_of_axes_do_not_matter():
    real, synthetic = tank(900), tank(500)
    turned = measure(aligned(sitk.DICOMOrient(real, "RAS"), sitk.DICOMOrient(synthetic, "PIR")))
    assert turned == measure(aligned(real, synthetic))


def test_couch_mask_and_scanner_padding_are_not_the_patient():
    grid = {"size": (140, 150, 8), "spacing_mm": 1}
    extras = drawn(lambda x, y, z: np.select([y > 62, (y < -54) & (y > -56), x > 66], [300, 200, -3024], -1000), **grid)
    real = Grid.of(extras).image(np.where(array_of(extras) == -1000, array_of(tank(**grid)), array_of(extras)))
    figures = measure(aligned(tank(**grid), tank(**grid)))
    assert measure(aligned(real, tank(**grid))).volume_cc == pytest.approx(figures.volume_cc, rel=0.03)


def test_only_the_shared_slices_count_and_the_real_ct_can_fill_the_ends():
    short = skull(700)[:, :, 6:18]
    cropped, filled = aligned(skull(), short), aligned(skull(), short, fill=True)
    assert (
        measure(cropped).mae_hu == measure(filled).mae_hu == pytest.approx(measure(aligned(skull(), skull(700))).mae_hu)
    )
    assert (cropped.real[0].max(), cropped.synthetic[0].max()) == (1200, -1000)
    assert (filled.synthetic[0].max(), filled.synthetic[12].max()) == (1200, 700)
    assert "50 %" in cropped.notes[0]
    assert "filled in" in filled.notes[0]


def test_differing_frames_of_reference_are_registered(data):
    folder = data / "head/visible-male"
    real, moved = (sitk.BinShrink(read_ct(folder / name).image, [2] * 3) for name in ("ct.nii.gz", "ct_on_mr.nii.gz"))
    with pytest.raises(InputError, match="add --register"):
        align(InputCt(real), InputCt(moved))
    pair = align(InputCt(real, "1.2"), InputCt(moved, "1.3"))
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
        aligned(skull(), synthetic)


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
    assert (tmp_path / "out/report.html").read_text("utf-8").count("data:image/svg") == 4


def test_a_conversion_is_measured_without_the_dose_extra(phantom, tiny_bundle, tmp_path):
    model, accept = mr2ct_models.load(tiny_bundle), get_args(CheckName)
    mr2ct.convert(phantom, tmp_path / "first", model, accept=accept, report=False)
    qa = mr2ct.convert(
        phantom, tmp_path / "second", model, accept=accept, reference=tmp_path / "first/ct", report=False
    ).qa
    assert qa.evaluation.mae_hu < 1
    assert not qa.evaluation.registered
    extras = ["pyRadPlan", "pymedphys", "numba", "torch"]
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


def legs(x, y, z):
    radius = np.hypot(abs(x) - 30, y)
    return np.select([radius < 9, radius < 24], [900, 40], -1000)


@pytest.mark.parametrize(
    ("spoil", "lost"),
    [
        (lambda ct: drawn(lambda x, y, z: np.where(x > 0, -1000, legs(x, y, z))), 0.5),
        (lambda ct: ct[:20], 0.5),
        (lambda ct: ct[:, 20:], 0.5),
        (lambda ct: drawn(lambda x, y, z: np.where(z > 18, -1000, legs(x, y, z))), 0.25),
    ],
    ids=["a leg is air", "a leg is out of view", "one side is out of view", "empty slices"],
)
def test_what_the_synthetic_ct_lacks_counts(spoil, lost):
    figures = measure(aligned(drawn(legs), spoil(drawn(legs))))
    assert figures.volume_cc == measure(aligned(drawn(legs), drawn(legs))).volume_cc
    assert figures.mae_hu == pytest.approx(lost * 1160, rel=0.02)
    assert figures.body_dice == pytest.approx(2 * (1 - lost) / (2 - lost))
    assert f"lacks {100 * lost:.0f} %" in figures.notes[0]


def test_a_lost_crown_counts_but_a_shorter_neck_does_not():
    head = drawn(lambda x, y, z: np.where(x**2 + y**2 + np.maximum(z + 20, 0) ** 2 < 50**2, 40, -1000))
    assert measure(aligned(head, head[:, :, :16])).mae_hu > 50
    assert measure(aligned(head, head[:, :, 8:])).mae_hu == 0


def test_the_mr_s_box_gives_the_ends_of_a_written_ct_but_does_not_excuse_its_sides(tiny_bundle, tmp_path):
    slab = drawn(lambda x, y, z: 500.0 * (abs(y) < 54), size=(12, 40, 12))
    model, accept = mr2ct_models.load(tiny_bundle), get_args(CheckName)
    mr2ct.convert(write_mr_series(slab, tmp_path / "mr"), tmp_path / "out", model, accept=accept, report=False)
    for synthetic in ("out", "out/ct"):
        figures = measure(align(InputCt(tank() + 40), read_ct(tmp_path / synthetic)))
        assert (figures.volume_cc, figures.body_dice) == pytest.approx((10.8 * 10.8 * 3.6, 0.5), rel=0.05)


SPOILERS = {
    "offset": lambda hu, x, y, z, strength: np.where(hu > -1000, hu + 300 * strength, hu),
    "weak bone": lambda hu, x, y, z, strength: np.where(hu > 200, hu - 900 * strength, hu),
    "spike": lambda hu, x, y, z, strength: np.where(
        abs(x - 31) + abs(y - 16) + abs(z - 1) < 3, 3e4 * strength + hu, hu
    ),
    "lost side": lambda hu, x, y, z, strength: np.where(x > 55 - 70 * strength, -1000, hu),
    "lost end": lambda hu, x, y, z, strength: np.where(z > 36 - 40 * strength, -1000, hu),
    "swelling": lambda hu, x, y, z, strength: np.where((hu < -900) & (np.hypot(x - 30, y) < 24 + 6 * strength), 40, hu),
}


@settings(max_examples=30)
@given(st.sampled_from(list(SPOILERS)), st.floats(0, 0.9), st.floats(0.01, 0.5), st.booleans())
def test_a_worse_synthetic_ct_never_gets_better_figures(fault, strength, more, also_cropped):
    def badness(strength, crop):
        synthetic = drawn(lambda x, y, z: SPOILERS[fault](legs(x, y, z), x, y, z, strength))
        found = measure(aligned(drawn(legs), synthetic[:, :25] if crop else synthetic))
        errors = [found.mae_hu, found.path_length_difference.max_absolute_mm, found.outline_distance.max_mm]
        scores = [found.psnr_db or 1000, found.body_dice, found.bone_dice, found.volume_cc]
        return np.array([*errors, *(each.mae_hu for each in found.tissues.values()), *np.negative(scores)])

    # Cropping takes away what has swollen, and a short path makes up for a dense one.
    also_cropped &= fault.startswith(("lost", "weak"))
    assert (badness(strength + more, also_cropped) >= badness(strength, False) - 1e-4).all()


def test_an_object_that_the_synthetic_ct_makes_up_lengthens_the_path():
    ghost = drawn(lambda x, y, z: 1040.0 * ((abs(y + 43.5) < 1) & (abs(x) < 50)))
    assert measure(aligned(drawn(legs), drawn(legs) + ghost)).path_length_difference.max_absolute_mm > 3


@pytest.mark.parametrize(("mask", "note"), [(lambda x, y, z: x > 0, "leaves 50 %"), (lambda x, y, z: x < 99, "air")])
def test_a_mask_that_flatters_is_noted(mask, note):
    assert note in " ".join(measure(aligned(drawn(legs), drawn(legs) + 5), drawn(mask)).notes)


def test_a_change_of_shape_between_two_days_is_reported_both_ways():
    cts = aligned(
        skull(size=(44, 44, 12)),
        sitk.Resample(skull(size=(44, 44, 12)), sitk.ScaleTransform(3, (0.94, 1.06, 1)), sitk.sitkLinear, -1000),
    )
    figures = measure(cts, deformed=deformed(cts))
    assert figures.mae_hu == measure(cts).mae_hu
    assert figures.deformed.mae_hu < 0.7 * figures.mae_hu
    assert 2 < figures.deformed.largest_shift_mm < 9


def test_each_ct_can_be_chosen_from_one_export(tmp_path, capsys):
    for number, hu in ((2, 900), (3, 500), (4, 0)):
        as_dicom(tank(hu), tmp_path / str(number), SeriesNumber=number, FrameOfReferenceUID="1.2")
    command = ["evaluate", str(tmp_path), str(tmp_path), "--json"]
    for option, number in (("--real-series", "2"), ("--synthetic-series", "3")):
        assert main(command) == 3
        assert option in capsys.readouterr().err
        command += [option, number]
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out)["tissues"]["bone"]["mean_error_hu"] == -400


def test_convert_warns_of_another_patient_s_reference(tiny_bundle, tmp_path, capsys):
    for patient in "ab":
        write_mr_series(500 * (tank() > -500), tmp_path / patient, PatientID=patient, FrameOfReferenceUID="1.2")
    options = ["--model", str(tiny_bundle), *(f"--accept={name}" for name in get_args(CheckName))]
    assert main(["convert", str(tmp_path / "a"), str(tmp_path / "ct"), *options]) == 0
    for patient in "ab":
        folders = str(tmp_path / patient), str(tmp_path / f"out-{patient}")
        assert main(["convert", *folders, *options, "--reference", str(tmp_path / "ct")]) == 0
        assert ("different patient IDs" in capsys.readouterr().out) == (patient == "b")
