import json

import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom.uid import RTIonPlanStorage
from scipy.spatial.transform import Rotation

from mr2ct.dose.analysis.comparison import compare_doses
from mr2ct.dose.structures.roi import Roi
from mr2ct.imaging.grid import Grid
from mr2ct_service.cli import main
from tests.io.dicom.rt.objects import OTHER_FRAME, of_plan, registration, rtdose, rtstruct, square

Z, Y, X = np.mgrid[-20:21:2, -24:25:2, -24:25:2]
DOSE_GY = 50 / (1 + np.exp((np.sqrt(X**2 + Y**2 + Z**2) - 16) / 1.5))
RECALCULATED_GY = DOSE_GY * (1 + X / 1e4)
ORIGIN = np.array([-24, -24, -20])
HOSTILE = "<img src=x>=肝"


@pytest.fixture
def compare(tmp_path, capsys):
    rtdose(tmp_path / "real", DOSE_GY, ORIGIN)
    regions = {
        ("PTV", "PTV"): [square(4, z) for z in (-2, 0, 2)],
        (HOSTILE, "ORGAN"): [square(4, z, 24) for z in (-2, 0, 2)],
    }
    structures = rtstruct(tmp_path / "structures", regions)

    def run(dose_gy, *options, origin=ORIGIN, **changes):
        other = rtdose(tmp_path / "synthetic", dose_gy, origin, **changes)
        arguments = [tmp_path / "real", other, tmp_path / "out", "--structures", structures, *options]
        if main(["compare-doses", *map(str, arguments)]):
            return capsys.readouterr().err
        return json.loads((tmp_path / "out/validation.json").read_text())

    return run


@pytest.mark.parametrize(("gain", "passed"), [(1.015, True), (0.97, False)])
def test_a_known_difference_is_measured_and_judged(compare, gain, passed):
    result = compare(gain * DOSE_GY, "--prescription", 50)
    assert result["structures"][0]["difference_percent"]["dmean"] == pytest.approx(100 * (gain - 1), abs=0.02)
    assert result["gamma_pass_percent"]["1%/1mm"] < 95
    assert result["passed"] == passed


def test_a_structure_partly_outside_the_grid_is_marked_and_names_stay_text(compare, tmp_path):
    result = compare(1.001 * DOSE_GY)
    assert result["structures"][1]["covered_percent"] == pytest.approx(62.5, abs=2)
    assert f"Partly outside the dose grid, and not judged there: {HOSTILE}." in result["caveats"]
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "&lt;img src=x&gt;=肝" in page
    assert HOSTILE not in page


def test_the_planning_system_s_registration_joins_two_frames(compare, tmp_path):
    matrix = np.array([[0, -1, 0, 100], [1, 0, 0, 30], [0, 0, 1, -7], [0, 0, 0, 1]])
    centre_there = np.linalg.inv(matrix)[:3, 3]
    there = {"origin": ORIGIN + centre_there, "FrameOfReferenceUID": OTHER_FRAME}
    assert "different frames of reference" in compare(RECALCULATED_GY, **there)
    assert "hardly overlap" in compare(RECALCULATED_GY, "--no-register", **there)
    result = compare(RECALCULATED_GY, "--registration", registration(tmp_path / "reg", matrix), **there)
    assert result["gamma_pass_percent"]["1%/1mm"] == 100
    assert result["target_difference_percent"] < 0.1


@pytest.mark.parametrize("turn_deg", [0, 3])
def test_moving_a_dose_into_the_real_frame_does_not_blur_it(compare, tmp_path, turn_deg):
    matrix = np.eye(4)
    matrix[:3, :3] = turn = Rotation.from_euler("z", turn_deg, degrees=True).as_matrix()
    back = {"origin": ORIGIN @ turn, "ImageOrientationPatient": turn[:2].ravel().round(9).tolist()}
    joined = registration(tmp_path / "reg", matrix)
    result = compare(1.002 * DOSE_GY, "--registration", joined, FrameOfReferenceUID=OTHER_FRAME, **back)
    organ = result["structures"][1]
    assert organ["synthetic"]["d2_gy"] == pytest.approx(1.002 * organ["real"]["d2_gy"], rel=1e-3)
    assert result["gamma_pass_percent"]["1%/1mm"] == 100


def test_doses_of_different_kinds_are_refused(compare):
    assert "different kinds" in compare(DOSE_GY / 25, DoseSummationType="FRACTION")


def test_another_patient_s_structures_are_refused(compare, tmp_path):
    rtstruct(tmp_path / "structures", {("PTV", "PTV"): [square(4, z) for z in (0, 2)]}, frame="9.9")
    assert "another frame of reference" in compare(RECALCULATED_GY)


@pytest.mark.parametrize("prescription_gy", [1000, 60, 2])
def test_a_prescription_that_is_not_this_dose_s_is_refused(compare, prescription_gy):
    assert f"The prescription is {prescription_gy} Gy, but the target 'PTV' gets 50 Gy" in compare(
        1.08 * DOSE_GY, "--prescription", prescription_gy
    )


def test_one_fraction_s_doses_show_their_whole_difference(compare, tmp_path):
    rtdose(tmp_path / "real", DOSE_GY / 25, ORIGIN)
    assert "prescription is 60 Gy" in compare(1.08 * DOSE_GY / 25, "--prescription", 60)
    assert compare(1.08 * DOSE_GY / 25)["target_difference_percent"] == pytest.approx(8, abs=0.05)


@pytest.mark.parametrize(
    ("dose_gy", "changes"),
    [
        (DOSE_GY, {}),
        ((DOSE_GY / 50 * 65535).round() * 50 / 65535, {}),
        (DOSE_GY, {"origin": ORIGIN + 0.4}),
        (DOSE_GY[2:, 1:, 1:], {"origin": np.add(ORIGIN, (2, 2, 4))}),
        ((DOSE_GY[..., 1:] + DOSE_GY[..., :-1]) / 2, {"origin": np.add(ORIGIN, (1, 0, 0))}),
    ],
    ids=["as it was", "in 16 bits", "moved", "cropped", "interpolated"],
)
def test_a_plan_that_was_never_recalculated_is_refused(compare, dose_gy, changes):
    assert "without being recalculated" in compare(dose_gy, **changes)


@pytest.mark.parametrize(
    ("options", "changes", "cause"),
    [
        ((), {"TissueHeterogeneityCorrection": "WATER"}, "as if in water"),
        (("--beam", "proton"), of_plan("1.1"), "photon plans"),
        (("--beam", "photon"), of_plan("1.1", sop_class=RTIonPlanStorage), "proton plans"),
    ],
)
def test_a_dose_that_cannot_test_the_ct_for_this_beam_is_refused(compare, options, changes, cause):
    assert cause in compare(RECALCULATED_GY, *options, **changes)


def test_a_dose_grid_that_stops_short_of_an_error_does_not_hide_it(compare):
    result = compare(RECALCULATED_GY[..., :16])
    assert (result["passed"], result["gamma_pass_percent"]["2%/2mm"] < 90) == (False, True)
    assert "has no dose on the synthetic CT" in result["caveats"][0]


@pytest.mark.parametrize(("maker", "hidden"), [("Planner", True), ("mr2ct", False)])
def test_gamma_counts_inside_the_clinic_s_outline_but_not_only_inside_the_synthetic_ct_s(
    compare, tmp_path, maker, hidden
):
    regions = {
        ("PTV", "PTV"): [square(4, z) for z in (-2, 0, 2)],
        ("BODY", ""): [square(9, z) for z in range(-8, 9, 2)],
    }
    dataset = pydicom.dcmread(rtstruct(tmp_path / "structures", regions))
    dataset.Manufacturer = maker
    dataset.save_as(tmp_path / "structures")
    assert (compare(DOSE_GY * (X < 12))["gamma_pass_percent"]["2%/2mm"] == 100) == hidden


def test_what_weakens_a_pass_stands_beside_it(compare, tmp_path):
    (tmp_path / "limits.toml").write_text("patient_target_percent = 9\npatient_gamma_2_2_percent = 50")
    result = compare(1.03 * DOSE_GY, "--tolerances", tmp_path / "limits.toml", PatientID="P2", Manufacturer="Other")
    banner = (tmp_path / "out/report.html").read_text("utf-8").split('class="verdict pass"')[1].split("</section>")[0]
    assert result["passed"]
    for words in ("different patient IDs", "different planning systems", "times a constant", "is 9, not 2"):
        assert words in banner


SPOILERS = {
    "hotter": lambda strength: DOSE_GY * (1 + 0.1 * strength),
    "colder on one side": lambda strength: DOSE_GY * (1 - 0.2 * strength * (X > 0)),
    "a spike": lambda strength: DOSE_GY + 500 * strength * ((X == 0) & (Y == 0) & (Z == 0)),
    "a smaller grid": lambda strength: 0.99 * DOSE_GY[..., : 25 - int(12 * strength)],
}


@settings(max_examples=8)
@given(st.sampled_from(list(SPOILERS)), st.floats(0, 0.7), st.floats(0.05, 0.3))
def test_a_worse_dose_never_gets_better_figures(fault, strength, more):
    def image(dose_gy):
        return Grid(dose_gy.shape[::-1], (2, 2, 2), tuple(ORIGIN.astype(float))).image(dose_gy)

    balls = [Roi.shell(role, role, np.array([x, 0, 0]), 0, 6) for role, x in (("target", 0), ("organ", 15))]

    def badness(strength):
        found = compare_doses(image(DOSE_GY), image(SPOILERS[fault](strength)), balls, 50, (0, 0, 0), DOSE_GY > 0)
        failing = 100 - np.array([*found.gamma_pass_percent.values()])
        return np.array([found.target_difference_percent, found.organ_difference_percent, *failing])

    assert (badness(strength + more) >= badness(strength) - 1e-4).all()


def test_an_export_from_raystation_with_a_dose_for_each_beam(unzip, data, tmp_path, capsys):
    export, beams = data / "rt/dcpt-water-ramp.zip", unzip("dcpt-water-ramp.zip")
    whole, first, _ = sorted(beams.glob("RD*"))
    whole.unlink()
    command = ["compare-doses", export, beams, tmp_path / "out", "--structures", export, "--target", "Cube101010"]
    assert (main(list(map(str, command))), "without being recalculated" in capsys.readouterr().err) == (3, True)
    dataset = pydicom.dcmread(first)
    dataset.DoseGridScaling = f"{1.02 * dataset.DoseGridScaling:.8g}"
    dataset.save_as(first)
    assert main(list(map(str, command))) == 0
    result = json.loads((tmp_path / "out/validation.json").read_text())
    assert (result["passed"], result["beam"]) == (True, "proton")
    assert result["structures"][0]["difference_percent"]["dmean"] == pytest.approx(1, abs=0.05)
    assert "RayStation 14.0" in (tmp_path / "out/report.html").read_text("utf-8")
