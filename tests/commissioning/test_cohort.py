import csv
import json

import numpy as np
import pytest
from scipy import stats

from mr2ct.commissioning import run
from mr2ct_service.cli import main
from tests.dose.test_clinic import DOSE_GY
from tests.io.dicom.rt.objects import rtdose

pytestmark = pytest.mark.usefixtures("no_case_reports")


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
        dose_gy = np.roll(DOSE_GY, number, axis=2)
        rtdose(folder / f"real{number}", dose_gy, PatientID=f"P{number}")
        rtdose(folder / f"synthetic{number}", gain * dose_gy, PatientID=f"P{number}")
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
    assert result["commissioning"].startswith("This cohort cannot be signed. Case 'a' does not show its model")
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
        ({"a": 1.001, "b": 1.0}, "patients that could not be compared"),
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

    def interrupted_once(inputs, *arguments):
        started.append(inputs.files.name)
        if started == ["a", "b"]:
            raise KeyboardInterrupt
        return compare(inputs, *arguments)

    monkeypatch.setattr(run, "compare_patient_doses", interrupted_once)
    assert main(["cohort", str(tmp_path / "cases.csv"), str(tmp_path / "out"), "--beam", "photon"]) == 130
    assert cohort(tmp_path, "--beam", "photon")[0] == 0
    rtdose(tmp_path / "synthetic0", 0.999 * DOSE_GY, PatientID="P0")
    _, result = cohort(tmp_path, "--beam", "photon")
    assert started == ["a", "b", "b", "c", "a"]
    assert statistic(result, "Target", "Dmax")["values"]["a"] == pytest.approx(-0.1, abs=1e-3)


def test_another_patient_s_file_is_not_counted_unless_vouched_for(tmp_path):
    clinic_cases(tmp_path, {"a": 1.001, "b": 1.002})
    rtdose(tmp_path / "synthetic1", 1.002 * np.roll(DOSE_GY, 1, axis=2), PatientID="P2")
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


def test_a_patient_counts_once_however_many_plans_and_ids(tmp_path):
    clinic_cases(tmp_path, {"a": 1.001, "again": 1.002, "renamed": 1.003, "b": 1.006})
    for side, gain in (("real", 1), ("synthetic", 1.002)):
        rtdose(tmp_path / f"{side}1", gain * DOSE_GY[1:], PatientID="p0")
    rtdose(tmp_path / "real2", DOSE_GY, PatientID="P2")
    rtdose(tmp_path / "synthetic2", 1.003 * DOSE_GY, PatientID="P2")
    _, result = cohort(tmp_path, "--beam", "photon")
    assert [each["patient"] for each in result["cases"]] == ["a", "a", "a", "b"]
    assert (result["judgements"][0]["value"], statistic(result, "Target", "Dmax")["patients"]) == (2, 2)
    assert statistic(result, "Target", "Dmax")["mean"] == pytest.approx(0.4, abs=1e-3)
    assert "count as one patient: a, again, renamed." in " ".join(result["caveats"])
