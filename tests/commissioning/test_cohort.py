import csv
import json
import shutil
from typing import get_args

import numpy as np
import pytest
from scipy import stats

import mr2ct
import mr2ct_models
from mr2ct.commissioning import run
from mr2ct.commissioning.cases import read_cases
from mr2ct.core.errors import InputError
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.qa.record import CheckName
from mr2ct_service.cli import main
from tests.bundles import stub_bundle
from tests.dose.phantoms import drawn, saved, skull
from tests.dose.test_clinic import DOSE_GY
from tests.io.dicom.rt.objects import photon_plan, rtdose

SCANNER = {"Manufacturer": "Generated", "ManufacturerModelName": "Cylinder", "ProtocolName": "T1"}


def cohort(folder, *options, output="out"):
    (folder / "limits.toml").write_text("patients = 2")
    status = main(
        [
            "cohort",
            str(folder / "cases.csv"),
            str(folder / output),
            "--tolerances",
            str(folder / "limits.toml"),
            *map(str, options),
        ]
    )
    return status, json.loads((folder / output / "cohort.json").read_text("utf-8"))


def clinic_cases(folder, gains):
    rows = [f"{name},real{number},synthetic{number},50" for number, name in enumerate(gains)]
    for number, gain in enumerate(gains.values()):
        rtdose(folder / f"real{number}", DOSE_GY)
        rtdose(folder / f"synthetic{number}", gain * DOSE_GY)
    (folder / "cases.csv").write_text("\n".join(["case,real_dose,synthetic_dose,prescription_gy", *rows]), "utf-8")


def statistic(result, group, name):
    return next(each for each in result["statistics"] if (each["group"], each["name"]) == (group, name))


def test_statistics_of_the_clinic_s_doses(tmp_path):
    clinic_cases(tmp_path, {"a": 1.001, "=1+<b>": 0.994, "c": 1.003})
    status, result = cohort(tmp_path, "--beam", "photon")
    largest, percents = statistic(result, "Target", "Dmax"), np.array([0.1, -0.6, 0.3])
    assert (status, largest["worst_case"]) == (0, "=1+<b>")
    assert (largest["mean"], largest["sd"]) == pytest.approx((percents.mean(), percents.std(ddof=1)), abs=1e-3)
    assert largest["p_t_test"] == pytest.approx(stats.ttest_rel(50 + percents / 2, [50] * 3).pvalue, abs=1e-3)
    assert result["commissioning"].startswith("Nothing was commissioned: to show its model")
    with (tmp_path / "out/patients.csv").open(encoding="utf-8") as file:
        row = list(csv.DictReader(file))[1]
    assert (row["case"], float(row["Target: Dmax (%)"])) == ("'=1+<b>", pytest.approx(-0.6, abs=1e-3))
    assert "=1+&lt;b&gt;" in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("gains", "failed"),
    [
        ({"a": 1.007, "b": 1.008}, "mean target D50 difference, %"),
        ({"a": 1.03, "b": 0.97}, "patients outside their own tolerances"),
        ({"a": 1.001}, "patients"),
        ({"a": 1.001, "b": 0.0}, "patients that could not be compared"),
    ],
)
def test_a_cohort_outside_a_tolerance_fails(tmp_path, gains, failed):
    clinic_cases(tmp_path, gains)
    status, result = cohort(tmp_path, "--beam", "proton")
    assert (status, result["passed"]) == (5, False)
    assert failed in [each["name"] for each in result["judgements"] if not each["passed"]]


def test_an_interrupted_cohort_resumes_and_a_changed_input_is_redone(tmp_path, monkeypatch):
    clinic_cases(tmp_path, {"a": 1.001, "b": 1.002, "c": 1.003})
    compare, started = run.compare_patient_doses, []

    def interrupted_once(case, *arguments):
        started.append(case.name)
        if started == ["a", "b"]:
            raise KeyboardInterrupt
        return compare(case, *arguments)

    monkeypatch.setattr(run, "compare_patient_doses", interrupted_once)
    assert main(["cohort", str(tmp_path / "cases.csv"), str(tmp_path / "out"), "--beam", "photon"]) == 130
    assert cohort(tmp_path, "--beam", "photon")[0] == 0
    rtdose(tmp_path / "synthetic0", 0.999 * DOSE_GY)
    _, result = cohort(tmp_path, "--beam", "photon")
    assert started == ["a", "b", "b", "c", "a"]
    assert statistic(result, "Target", "Dmax")["values"]["a"] == pytest.approx(-0.1, abs=1e-3)


def test_another_patient_s_file_is_not_counted_unless_vouched_for(tmp_path):
    clinic_cases(tmp_path, {"a": 1.001, "b": 1.002})
    rtdose(tmp_path / "synthetic1", DOSE_GY, PatientID="P2")
    status, result = cohort(tmp_path, "--beam", "photon")
    assert (status, statistic(result, "Target", "Dmax")["patients"]) == (5, 1)
    assert "different patient IDs" in result["cases"][1]["error"]
    table = (tmp_path / "cases.csv").read_text().replace("prescription_gy", "prescription_gy,ids_differ")
    (tmp_path / "cases.csv").write_text(table + ",yes")
    assert cohort(tmp_path, "--beam", "photon")[0] == 0


def test_a_folder_with_other_files_is_not_written_to(tmp_path):
    clinic_cases(tmp_path, {"a": 1})
    (tmp_path / "cases").mkdir()
    (tmp_path / "report.html").write_text("mine")
    assert main(["cohort", str(tmp_path / "cases.csv"), str(tmp_path), "--beam", "photon"]) == 2
    assert (tmp_path / "report.html").read_text() == "mine"


@pytest.fixture(scope="module")
def commissioned(tmp_path_factory):
    """Two cylinders, whose real CTs are what the stub model makes of their MRs but for 5 HU."""
    folder = tmp_path_factory.mktemp("commissioned")
    bundle = stub_bundle(folder / "stub", spacing_mm=(3, 3, 3))
    photon_plan(folder / "plan")
    for name, radius_mm in (("a", 45), ("b", 50)):
        inside = drawn(lambda x, y, z, radius_mm=radius_mm: 1.0 * (np.hypot(x, y) < radius_mm))
        write_mr_series(500 * inside, folder / f"mr-{name}", **SCANNER)
        saved(1045 * inside - 1000, folder / f"ct-{name}.nii")
    (folder / "cases.csv").write_text("case,real,mr,plan\na,ct-a.nii,mr-a,plan\nb,ct-b.nii,mr-b,plan\n")
    status, result = cohort(
        folder, "--beam", "photon", "--grid", 4, "--model", bundle, "--record", folder / "site.toml"
    )
    assert status == 0
    return folder, result


def test_the_daily_check_reads_the_record_of_a_cohort_that_passed(commissioned, tmp_path):
    folder, result = commissioned
    assert statistic(result, "Image", "mean error")["mean"] == pytest.approx(-5, abs=0.1)

    def level(name, **settings):
        model = mr2ct_models.load(folder / "stub")
        qa = mr2ct.convert(
            folder / "mr-a",
            tmp_path / name,
            model,
            accept=get_args(CheckName),
            settings=mr2ct.Settings(**settings),
            report=False,
        ).qa
        return next(check.level for check in qa.checks if check.name == "commissioning")

    assert (level("before"), level("after", commissioning_record=folder / "site.toml")) == ("review", "pass")


def test_images_alone_or_mixed_protocols_commission_nothing(commissioned, tmp_path):
    for name in ("ct-a.nii", "ct-b.nii", "plan"):
        shutil.copy(commissioned[0] / name, tmp_path)
    shutil.copytree(commissioned[0] / "mr-a", tmp_path / "mr-a")
    write_mr_series(
        mr2ct.read_series(commissioned[0] / "mr-b").image, tmp_path / "mr-b", **SCANNER | {"ProtocolName": "T1 new"}
    )
    options = "--model", commissioned[0] / "stub", "--record", tmp_path / "site.toml"
    (tmp_path / "cases.csv").write_text("case,real,mr\na,ct-a.nii,mr-a\nb,ct-b.nii,mr-b\n")
    assert "needs dose" in cohort(tmp_path, *options)[1]["commissioning"]
    shutil.copy(commissioned[0] / "cases.csv", tmp_path)
    assert "differ in model" in cohort(tmp_path, *options, "--beam", "photon", "--grid", 6)[1]["commissioning"]
    assert not (tmp_path / "site.toml").exists()


@pytest.mark.parametrize(("tissue_hu", "status"), [(40, 0), (60, 5)])
def test_constancy_notices_a_model_that_has_drifted(commissioned, tmp_path, tissue_hu, status):
    model = (
        commissioned[0] / "stub"
        if tissue_hu == 40
        else stub_bundle(tmp_path / "stub", spacing_mm=(3, 3, 3), ceiling=tissue_hu)
    )
    assert main(["constancy", str(commissioned[0] / "out"), str(tmp_path / "out"), "--model", str(model)]) == status
    result = json.loads((tmp_path / "out/constancy.json").read_text())
    change_hu, _, change_d95, *_ = (each["value"] for each in result["cases"][0]["judgements"])
    assert change_hu == pytest.approx(tissue_hu - 40, abs=0.1)
    assert main(["constancy", str(commissioned[0] / "out"), str(tmp_path / "out"), "--model", str(model)]) == 2
    assert result["same_model"] == (change_d95 == 0) == (status == 0)


@pytest.fixture
def table(tmp_path):
    (tmp_path / "scans").mkdir()
    for name in ("a b.nii", "c.nii"):
        saved(skull(size=(4, 4, 4)), tmp_path / "scans" / name)

    def read(text):
        (tmp_path / "cases.csv").write_bytes(text.encode())
        return read_cases(tmp_path / "cases.csv")

    return read


def test_a_table_as_a_spreadsheet_saves_it(table):
    clean = table("case,real,synthetic,prescription_gy,register\n#007,scans/a b.nii,scans/c.nii,50.4,yes\n")
    assert (clean[0].name, clean[0].prescription_gy, clean[0].register_scans) == ("#007", 50.4, True)
    typed = "\ufeffBrain cohort;;\r\n\r\nCase;Real ;Synthetic;Prescription Gy;Register;Notes;\r\n"
    typed += "#007; scans\\a b.nii;scans/c.nii;50,4;TRUE;a, b;\r\n;;;\r\n"
    assert table(typed) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("case,real,synthetic\n", "a row for each patient"),
        ("case,real,sinthetic\na,scans/c.nii,scans/c.nii", "'sinthetic' is unknown"),
        ("case,real,synthetic\na,scans/c.nii,gone.nii", "Line 2: the path in column `synthetic`"),
        ("case,real,synthetic\na,scans/c.nii", "Line 2: give `real` with"),
        ("case,real,synthetic\na,scans/c.nii,scans/c.nii,9", "under no column"),
        ("case,real,synthetic\na,scans/c.nii,scans/c.nii\nb,scans/c.nii,scans/c.nii", "Line 3 repeats the files"),
    ],
)
def test_a_wrong_table_is_refused_before_any_work(table, text, cause):
    with pytest.raises(InputError, match=cause):
        table(text)
