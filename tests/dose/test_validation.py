import json
import subprocess
import sys

import numpy as np
import pytest

from mr2ct.dose.analysis.dvh import Dvh
from mr2ct.dose.analysis.robustness import sample_scenarios
from mr2ct.dose.engines.planning import PLANNING_SCENARIOS
from mr2ct.dose.structures.roi import Roi
from mr2ct.io.dicom.rt.dose import read_dose
from mr2ct_service.cli import main
from tests.dose.phantoms import drawn, saved, skull, tank
from tests.io.dicom.rt.objects import photon_plan, rtstruct, square

# Runs the command line, and lists every use of the network that Python sees, the making of a socket included.
WATCHED = """
import json, sys
import pydicom  # if urllib3 is installed, this import binds a socket to ::1, and closes it, to learn whether IPv6 works
events = []
sys.addaudithook(lambda name, _: name.startswith(("socket.", "urllib.", "http.")) and events.append(name))
from mr2ct_service.cli import main
status = main(sys.argv[2:])
loaded = [name for name in ("logfire", "opentelemetry", "pydantic_ai", "huggingface_hub") if name in sys.modules]
during = list(events)
import socket
socket.socket().close()
json.dump({"events": during, "loaded": loaded, "control": events[len(during):]}, open(sys.argv[1], "w"))
sys.exit(status)
"""


def validate(folder, real, synthetic, *options):
    scans = saved(real, folder / "real.nii"), saved(synthetic, folder / "synthetic.nii")
    assert main(["validate", *scans, str(folder / "out"), "--grid", "3", *map(str, options)]) == 0
    return json.loads((folder / "out/validation.json").read_text())


@pytest.fixture(scope="module")
def protons(tmp_path_factory):
    """A CT against itself, in a process of its own."""
    folder = tmp_path_factory.mktemp("protons")
    ct, target = (
        saved(skull(), folder / "ct.nii"),
        saved(drawn(lambda x, y, z: x**2 + y**2 + z**2 < 100), folder / "CTV.nii"),
    )
    options = ["--beam", "proton", "--structures", target, "--grid", "3", "--robustness", "--scenarios", "10"]
    subprocess.run(
        [sys.executable, "-c", WATCHED, folder / "watched.json", "validate", ct, ct, folder / "out", *options],
        check=True,
    )
    return json.loads((folder / "out/validation.json").read_text()), folder


def assert_equal_everywhere(result):
    assert (result["passed"], result["headline"]) == (True, "Pass")
    assert (
        result["gamma_pass_percent"]
        == result["coronal_gamma_pass_percent"]
        == dict.fromkeys(("1%/1mm", "2%/2mm", "3%/3mm"), 100)
    )
    assert {value for each in result["structures"] for value in each["difference_percent"].values()} == {0}


def test_a_ct_against_itself_passes_everywhere_for_protons(protons):
    result, _ = protons
    assert_equal_everywhere(result)
    assert result["range_shift"]["max_absolute_mm"] == 0
    assert result["structures"][0]["real"]["d50_gy"] == pytest.approx(60)
    assert result["structures"][0]["real"]["d95_gy"] > 57


def test_an_all_water_ct_fails_for_protons(protons):
    water = protons[0]["baselines"]["water"]
    assert not water["passed"]
    assert water["doses"]["gamma_pass_percent"]["1%/1mm"] < 80
    assert water["doses"]["range_shift"]["mean_mm"] == pytest.approx(9 * 0.618, abs=0.7)


def test_the_plan_holds_up_under_sampled_errors(protons):
    robustness = protons[0]["robustness"]
    (target,) = robustness["structures"]
    band = target["real"]
    assert (robustness["scenarios"], robustness["kept"], band) == (10, 9, target["synthetic"])
    assert 56 < band["worst"]["d95_gy"] < band["nominal"]["d95_gy"]
    assert np.subtract(band["high_curve_percent"], band["low_curve_percent"]).max() > 1


def test_nothing_leaves_the_machine(protons):
    watched = json.loads((protons[1] / "watched.json").read_text())
    assert watched == {"events": [], "loaded": [], "control": ["socket.__new__"]}


def test_the_scenarios_are_those_of_the_paper():
    assert len({(*shift, error) for shift, error in PLANNING_SCENARIOS}) == 21
    assert {(np.abs(shift).sum(), abs(error)) for shift, error in PLANNING_SCENARIOS} == {
        (0, 0),
        (0, 0.03),
        (3, 0),
        (3, 0.03),
    }
    np.testing.assert_allclose(sample_scenarios(1000)[1:].std(axis=0), (1.2, 1.2, 1.2, 0.016), rtol=0.07)


def test_photons_cover_a_stated_sphere_and_pass_on_the_same_ct(tmp_path):
    result = validate(tmp_path, skull(), skull(), "--beam", "photon", "--gantry", 0, "--gantry", 120, "--gantry", 240)
    assert_equal_everywhere(result)
    assert "sphere of 18 mm radius" in result["method"][0]
    written = Dvh.of(
        read_dose(tmp_path / "out/dose-real.dcm").image,
        Roi.shell("", "target", np.array(result["isocentre_mm"]), 0, 18),
    )
    assert written.dose_gy(95) == pytest.approx(45, abs=0.01)
    assert written.dose_gy(2) < 49
    # 5.6 mm less of water-equivalent path, at about 0.45 % for each.
    assert result["baselines"]["water"]["doses"]["structures"][0]["difference_percent"]["dmean"] == pytest.approx(
        2.5, abs=0.7
    )


def test_an_imported_plan_with_the_clinic_s_curve_on_another_grid(tmp_path):
    plan, curve = photon_plan(tmp_path / "plan.dcm"), tmp_path / "curve.csv"
    curve.write_text("HU,density\n-1000,0\n0,1\n1200,1\n")
    other = skull(0, size=(120, 120, 30), spacing_mm=(1, 1, 2.4))
    result = validate(tmp_path, skull(), other, "--beam", "photon", "--plan", plan, "--calibration", curve)
    assert (result["prescription_gy"], result["structures"][0]["name"]) == (10, "High dose")
    assert result["image"]["mae_hu"] > 300
    assert result["baselines"]["water"]["doses"]["target_difference_percent"] < 1e-3, "this curve makes bone water"


def test_the_clinic_s_outline_leaves_out_a_solid_couch(tmp_path):
    couch = drawn(lambda x, y, z: 1200.0 * (y > 54), size=(40, 50, 24))
    patient, box = tank(size=(40, 50, 24)), [square(53, z) for z in np.arange(-34.5, 35, 3)]
    structures = rtstruct(
        tmp_path / "structures", {("Skin", "EXTERNAL"): box, ("PTV", "PTV"): [square(6, z) for z in (-1.5, 1.5)]}
    )
    plan = photon_plan(tmp_path / "plan", first={"GantryAngle": 180})
    result = validate(
        tmp_path, patient + couch, patient, "--beam", "photon", "--plan", plan, "--structures", structures
    )
    assert result["target_difference_percent"] < 0.01
    assert result["image"]["mae_hu"] == 0


@pytest.mark.parametrize("outline", [False, True], ids=["", "with the synthetic CT's own outline"])
def test_a_lost_side_counts_in_the_dose(tmp_path, outline):
    box = [square(54, z) for z in np.arange(-34.5, 35, 3)]
    regions = {("PTV", "PTV"): [square(6, z) for z in (-1.5, 1.5)]}
    if outline:
        regions["BODY", "EXTERNAL"] = [np.minimum(points, (15, 54, 99)) for points in box]
    plan, structures = photon_plan(tmp_path / "plan", first={"GantryAngle": 90}), rtstruct(tmp_path / "rs", regions)
    result = validate(tmp_path, tank(), tank()[:25], "--beam", "photon", "--plan", plan, "--structures", structures)
    assert (result["passed"], result["target_difference_percent"] > 10) == (False, True)
    assert result["image"]["mae_hu"] == pytest.approx(1000 * 39 / 108)


def test_the_headline_says_when_plain_water_did_better(tmp_path, capsys):
    dense = drawn(lambda x, y, z: np.where(np.maximum(abs(x), abs(y)) > 54, -1000, 70))
    result = validate(tmp_path, tank(20), dense, "--beam", "photon", "--plan", photon_plan(tmp_path / "plan"))
    headline = "Within tolerance, but plain water did better"
    assert (result["passed"], result["headline"]) == (True, headline)
    assert capsys.readouterr().out.splitlines()[-1].startswith(headline)
    assert f'class="verdict review">\n<strong>{headline}' in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_deformable_registration_is_reported_but_does_not_decide(tmp_path):
    thinner = drawn(lambda x, y, z: np.where((abs(x) > 54) | (y > 54) | (y < -48), -1000, 0), (44, 44, 12))
    options = "--beam", "photon", "--plan", photon_plan(tmp_path / "plan", y=(-9, 9)), "--deformable"
    result = validate(tmp_path, tank(size=(44, 44, 12)), thinner, *options)
    assert not result["passed"]
    assert result["deformed"]["target_difference_percent"] < result["target_difference_percent"] / 2
    assert result["image"]["deformed"]["mae_hu"] < result["image"]["mae_hu"] / 2


def test_monte_carlo_reports_its_own_noise(tmp_path, mcsquare):
    target = saved(drawn(lambda x, y, z: x**2 + y**2 + z**2 < 40), tmp_path / "CTV.nii")
    options = "--beam", "proton", "--structures", target, "--gantry", 0, "--monte-carlo", "--protons", 20_000
    simulated = validate(tmp_path, skull(), skull(0), *options)["monte_carlo"]
    assert simulated["doses"]["range_shift"]["mean_mm"] == pytest.approx(5, abs=1.5)
    assert 0 < abs(simulated["noise"]["range_shift"]["mean_mm"]) < 1
    assert read_dose(tmp_path / "out/dose-synthetic-monte-carlo.dcm").kind == "EFFECTIVE PLAN"


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--beam photon --monte-carlo", 2, "protons only"),
        ("--beam photon --grid 0", 2, "grid_mm"),
        ("--beam photon --prescription nan", 2, "prescription_gy"),
        ("--beam photon --target PTV", 2, "needs the structures"),
        ("--beam proton --plan plan.dcm", 2, "not protons"),
        ("--beam photon --structures PTV.nii", 3, "lies in the body"),
        ("--beam photon --tolerances limits.toml", 3, "gama"),
        ("--beam photon --plan missing.dcm", 3, "does not exist"),
    ],
)
def test_refusals_leave_nothing_behind(tmp_path, monkeypatch, capsys, options, status, cause):
    monkeypatch.chdir(tmp_path)
    photon_plan(tmp_path / "plan.dcm")
    saved(drawn(lambda x, y, z: x > 50), "PTV.nii")
    (tmp_path / "limits.toml").write_text("gama = 3")
    assert main(["validate", saved(skull(), "ct.nii"), "ct.nii", "out", *options.split()]) == status
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
