import json

import numpy as np
import pytest

from mr2ct_service.cli import main
from tests.io.dicom.rt.objects import OTHER_FRAME, registration, rtdose, rtstruct, square

Z, Y, X = np.mgrid[-20:21:2, -24:25:2, -24:25:2]
DOSE_GY = 50 / (1 + np.exp((np.sqrt(X**2 + Y**2 + Z**2) - 16) / 1.5))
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
    result = compare(DOSE_GY)
    assert result["structures"][1]["covered_percent"] == pytest.approx(62.5, abs=2)
    assert any("copied without being recalculated" in sentence for sentence in result["method"])
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "&lt;img src=x&gt;=肝" in page
    assert HOSTILE not in page


def test_the_planning_system_s_registration_joins_two_frames(compare, tmp_path):
    matrix = np.array([[0, -1, 0, 100], [1, 0, 0, 30], [0, 0, 1, -7], [0, 0, 0, 1]])
    centre_there = np.linalg.inv(matrix)[:3, 3]
    there = {"origin": ORIGIN + centre_there, "FrameOfReferenceUID": OTHER_FRAME}
    assert "different frames of reference" in compare(DOSE_GY, **there)
    assert "hardly overlap" in compare(DOSE_GY, "--no-register", **there)
    result = compare(DOSE_GY, "--registration", registration(tmp_path / "reg", matrix), **there)
    assert result["gamma_pass_percent"]["1%/1mm"] == 100
    assert result["target_difference_percent"] < 0.1


def test_doses_of_different_kinds_are_refused(compare):
    assert "different kinds" in compare(DOSE_GY / 25, DoseSummationType="FRACTION")


def test_another_patient_s_structures_are_refused(compare, tmp_path):
    rtstruct(tmp_path / "structures", {("PTV", "PTV"): [square(4, z) for z in (0, 2)]}, frame="9.9")
    assert "another frame of reference" in compare(DOSE_GY)


def test_an_export_from_raystation(data, tmp_path):
    export = str(data / "rt/dcpt-water-ramp.zip")
    assert (
        main(["compare-doses", export, export, str(tmp_path / "out"), "--structures", export, "--target", "Cube101010"])
        == 0
    )
    result = json.loads((tmp_path / "out/validation.json").read_text())
    assert result["passed"]
    assert result["structures"][0]["volume_cc"] == pytest.approx(1040, rel=0.02)
