"""From two patients' scans and doses to a daily `pass`, and each way in which that must not work."""

import json
import shutil
import tomllib
from datetime import date
from typing import get_args

import numpy as np
import pydicom
import pytest

import mr2ct
from mr2ct.bundle.manifest import Normalisation
from mr2ct.bundle.training_scans import fingerprint_of, write_training_scans
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.qa.record import CheckName
from mr2ct_service.cli import main
from tests.bundles import stub_bundle
from tests.commissioning.test_cohort import cohort, statistic
from tests.dose.phantoms import as_dicom, drawn, saved
from tests.dose.test_clinic import DOSE_GY, ORIGIN, RECALCULATED_GY
from tests.io.dicom.rt.objects import FRAME, photon_plan, rtdose
from tests.qa.trusted import ANYTHING_GOES

SCANNER = {"Manufacturer": "Generated", "ProtocolName": "T1", "FrameOfReferenceUID": FRAME, "PatientAge": "050Y"}
RADII_MM = {"a": 45, "b": 50}


def bundle_in(folder, **changes):
    return stub_bundle(folder / "stub", **{"spacing_mm": (3, 3, 3), "qa": ANYTHING_GOES} | changes)


def write_mr(folder, name, **tags):
    inside = drawn(lambda x, y, z: 1.0 * (np.hypot(x, y) < RADII_MM[name]))
    texture = drawn(lambda x, y, z: np.random.default_rng(RADII_MM[name]).uniform(450, 550, x.shape))
    shutil.rmtree(folder / f"mr-{name}", ignore_errors=True)
    return write_mr_series(texture * inside, folder / f"mr-{name}", **SCANNER | {"PatientID": name} | tags)


def convert(mr, output, bundle, **options):
    shutil.rmtree(output, ignore_errors=True)
    return mr2ct.convert(mr, output, mr2ct.Model(bundle), accept=get_args(CheckName), report=False, **options).qa


def write_table(folder, **columns):
    columns = {
        "real": "ct-{}",
        "mr": "mr-{}",
        "synthetic": "result-{}",
        "real_dose": "real-{}",
        "synthetic_dose": "other-{}",
    } | columns
    columns = {name: cell for name, cell in columns.items() if cell}
    rows = [
        ",".join(["case", *columns]),
        *(",".join(["{}", *columns.values()]).replace("{}", name) for name in RADII_MM),
    ]
    (folder / "cases.csv").write_text("\n".join(rows))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Two cylinders, whose real CTs are what the stub model makes of their MRs but for 5 HU."""
    folder = tmp_path_factory.mktemp("exported")
    bundle = bundle_in(folder)
    for name, radius_mm in RADII_MM.items():
        convert(write_mr(folder, name), folder / f"result-{name}", bundle)
        real = drawn(lambda x, y, z, radius_mm=radius_mm: np.where(np.hypot(x, y) < radius_mm, 45, -1000))
        as_dicom(real, folder / f"ct-{name}", PatientID=name, PatientName=f"Doe^{name}", FrameOfReferenceUID=FRAME)
        rtdose(folder / f"real-{name}", DOSE_GY, ORIGIN, PatientID=name, Manufacturer="Planner")
        rtdose(folder / f"other-{name}", RECALCULATED_GY, ORIGIN, PatientID=name, Manufacturer="Planner")
    write_table(folder)
    return folder


@pytest.fixture
def site(exported, tmp_path, monkeypatch):
    shutil.copytree(exported, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MR2CT_COMMISSIONING_RECORD", str(tmp_path / "site.toml"))
    return tmp_path


def daily(site, bundle=None, **options):
    qa = convert(site / "mr-a", site / "today", bundle or site / "stub", **options)
    return next(check for check in qa.checks if check.name == "commissioning"), qa.provenance.beam_types


def sign(*arguments):
    return main(["sign", *arguments, "--by", "Medical physics"])


def test_a_cohort_only_reports_and_a_signature_commissions_exactly_what_ran(site):
    status, result = cohort(site, "--beam", "photon", "--curve-name", "CT 120 kV", "--record", "site.toml")
    assert (status, statistic(result, "Image", "mean error")["mean"]) == (0, pytest.approx(-5, abs=0.1))
    assert "mr2ct sign" in result["commissioning"]
    assert not list(site.rglob("commissioning.toml")) and not (site / "site.toml").exists()
    assert sign("out", "--beam", "proton") == 2

    assert sign("out") == sign("out") == 0
    (entry,) = tomllib.loads((site / "site.toml").read_text())["commissioned"]
    assert (entry["by"], entry["on"], entry["validated_with"]) == ("Medical physics", date.today(), "mr2ct cohort")
    assert "patients is 2, not 10" in entry["note"]
    check, beams = daily(site)
    assert (check.level, beams) == ("pass", ["photon"])
    assert "photon" in pydicom.dcmread(next((site / "today/ct").iterdir())).ImageComments
    assert "tiling" in daily(site, tiling="paper")[0].message
    halved = bundle_in(site / "halved", normalisation=Normalisation(percentile=50, target=0.25))
    assert "model hash" in daily(site, halved)[0].message

    sha256 = mr2ct.Model(site / "stub").sha256
    for page in (site / "out/report.html", site / "out" / result["cases"][0]["folder"] / "result/report.html"):
        named = ("Doe, a", sha256, "Planner", "CT 120 kV", "own verdict", "review", "mr-a", "ct-a", "other-a")
        assert [words for words in named if words not in page.read_text("utf-8")] == []


def test_plain_slices_from_a_planning_system_commission(site, no_case_reports):
    for name in RADII_MM:
        shutil.copytree(site / f"result-{name}/ct", site / f"slices-{name}")
    write_table(site, synthetic="slices-{}")
    assert (cohort(site, "--beam", "photon")[0], sign("out"), daily(site)[0].level) == (0, 0, "pass")


def copy_one_patient(site):
    for name in ("ct", "mr", "result"):
        shutil.rmtree(site / f"{name}-b")
    write_mr_series(mr2ct.read_series(site / "mr-a").image, site / "mr-b", **SCANNER, PatientID="b")
    saved(mr2ct.read_series(site / "ct-a", modality="CT").image, site / "ct-b.nii")
    (site / "ct-b.nii").rename(site / "ct-b")
    convert(site / "mr-b", site / "result-b", site / "stub")


def fail_a_check(site):
    convert(write_mr(site, "b", ImageType=["ORIGINAL", "PRIMARY", "M", "ND"]), site / "result-b", site / "stub")


def fail_a_check_in_plain_slices(site):
    fail_a_check(site)
    (site / "result-b/qa.json").unlink()


def train_on_one(site):
    write_training_scans(site / "stub", [fingerprint_of(mr2ct.read_series(site / "mr-b").image, "MR")])


def mix_protocols(site):
    convert(write_mr(site, "b", ProtocolName="T1 new"), site / "result-b", site / "stub")


def mix_models(site):
    convert(site / "mr-b", site / "result-b", bundle_in(site / "other", ceiling=41))


def swap_a_ct(site):
    convert(site / "mr-b", site / "again", site / "stub")
    shutil.copy(site / "again/qa.json", site / "result-b")


@pytest.mark.parametrize(
    ("spoil", "status", "cause"),
    [
        (copy_one_patient, 5, "count as one patient"),
        (fail_a_check, 5, "failed a check (distortion)"),
        (fail_a_check_in_plain_slices, 5, "failed a check (distortion)"),
        (train_on_one, 5, "was trained on this patient"),
        (mix_models, 5, "another model"),
        (swap_a_ct, 5, "not that CT's"),
        (lambda site: write_mr(site, "b"), 5, "another MR"),
        (lambda site: write_table(site, real="result-{}"), 5, "says that it is a synthetic CT"),
        (mix_protocols, 0, "differ in protocol"),
    ],
)
def test_what_must_not_commission(site, no_case_reports, capsys, spoil, status, cause):
    spoil(site)
    assert cohort(site, "--beam", "photon", "--model", "stub")[0] == status
    assert cause in capsys.readouterr().out
    assert (sign("out"), (site / "site.toml").exists()) == (3, False)


def test_images_alone_cannot_be_signed(site, capsys):
    write_table(site, real_dose=None, synthetic_dose=None)
    assert (cohort(site)[0], sign("out")) == (0, 3)
    assert "needs dose" in capsys.readouterr().err


def test_the_site_signs_for_its_own_validation(site, capsys):
    assert main(["sign", "result-a", "--by", " "]) == 2
    assert sign("mr-a") == 3
    assert sign("result-a", "result-b", "--beam", "proton", "--beam", "photon") == 0
    check, beams = daily(site)
    assert (check.level, beams, "own tools" in check.message) == ("pass", ["photon", "proton"], True)
    fail_a_check(site)
    assert (sign("result-a", "result-b"), "failed a check" in capsys.readouterr().err) == (3, True)


def test_constancy_and_a_resumed_cohort_notice_another_model(site, no_case_reports):
    photon_plan(site / "plan")
    write_table(site, synthetic=None, real_dose=None, synthetic_dose=None, plan="plan")
    status, first = cohort(site, "--beam", "photon", "--grid", 6, "--model", "stub")
    assert status == 0
    for tissue_hu, status in ((40, 0), (60, 5)):
        bundle = bundle_in(site / f"{tissue_hu}", ceiling=tissue_hu)
        command = ["constancy", "out", f"after-{tissue_hu}", "--model", str(bundle)]
        assert (main(command), main(command)) == (status, 2)
        result = json.loads((site / f"after-{tissue_hu}/constancy.json").read_text())
        change_hu, _, change_d95, *_ = (each["value"] for each in result["cases"][0]["judgements"])
        assert change_hu == pytest.approx(tissue_hu - 40, abs=0.1)
        assert result["same_model"] == (change_d95 == 0) == (status == 0)
    halved = bundle_in(site / "halved", normalisation=Normalisation(percentile=50, target=0.25))
    _, resumed = cohort(site, "--beam", "photon", "--grid", 6, "--model", halved)
    assert statistic(resumed, "Image", "MAE")["mean"] > 2 * statistic(first, "Image", "MAE")["mean"]
