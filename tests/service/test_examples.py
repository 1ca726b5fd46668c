"""The scripts in examples/ and the routes, at a site where a CT can pass."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pydicom
import pytest

from tests.io.dicom.series import edit
from tests.service.passing import SCANNER, passing_site
from tests.service.peers import assert_same_ct, call, jobs_of, storescp, wait_for_jobs
from tests.service.servers import KEY, PATIENT_ID, eventually, free_port
from tests.tools import tool

EXAMPLES = Path(__file__).parents[2] / "examples"
CS_LIBRARIES = ["System.IO.Compression", "System.IO.Compression.FileSystem", "System.Runtime.Serialization"]


@pytest.fixture(scope="module")
def site(new_service, write_mr, tmp_path_factory):
    folder, dicom_port, planning_port = tmp_path_factory.mktemp("site"), free_port(), free_port()
    routes = (EXAMPLES / "routes.toml").read_text().replace("brain-t1", "tiny").replace("11113", str(planning_port))
    (folder / "routes.toml").write_text(routes)
    settings = passing_site(folder, write_mr(**SCANNER)) | {"routes": folder / "routes.toml", "quiet_s": 0.5}
    with new_service(dicom_port=dicom_port, send_retry_s=0.1, **settings) as service:
        environment = {"MR2CT_URL": service.url, "MR2CT_API_KEY": KEY, "MR2CT_MODEL": "tiny"}
        yield SimpleNamespace(service=service, environment=environment, port=dicom_port, planning_port=planning_port)


@pytest.fixture(scope="module", params=["python3", "python2.7", "mono"])
def script(request, site, tmp_path_factory):
    if request.param == "mono":
        program = tmp_path_factory.mktemp("mono") / "Eclipse.exe"
        options = ["-langversion:5", "-warnaserror", f"-out:{program}", *(f"-r:{name}" for name in CS_LIBRARIES)]
        subprocess.run([tool("mcs"), *options, EXAMPLES / "Eclipse.cs"], check=True)
        command = [tool("mono"), program]
    else:
        command = [sys.executable if request.param == "python3" else python2(), "-S", EXAMPLES / "mr2ct_raystation.py"]

    def run(*arguments, **changes):
        environment = os.environ | site.environment | changes
        return subprocess.run([*command, *arguments], env=environment, capture_output=True, text=True)

    return run


def python2():
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = next(pyenv.glob("versions/2.7*/bin/python"), None) or shutil.which("python2.7")
    return found or pytest.skip("Python 2.7 is not installed")


def latest_job(site):
    return site.service.client.get("/v1/jobs?limit=1").json()["jobs"][0]


def assert_holds_result(folder, site, job_id):
    assert_same_ct(map(pydicom.dcmread, folder.glob("CT*")), site.service.ct_slices(job_id))
    assert pydicom.dcmread(folder / "rtstruct.dcm").Modality == "RTSTRUCT"


def test_a_ct_that_passes_is_downloaded_and_never_over_another(script, site, write_mr, tmp_path):
    mr = write_mr(**SCANNER).rename(tmp_path / "Zwölfer 山田")
    run, job = script(mr, tmp_path / "ct"), latest_job(site)
    assert (run.returncode, job["verdict"]) == (0, "pass"), run.stderr
    assert job["series_uid"] in run.stdout
    assert_holds_result(tmp_path / "ct", site, job["id"])
    assert "not empty" in script(mr, tmp_path / "ct").stderr


@pytest.mark.parametrize(("correction", "verdict"), [("DIS2D", "review"), ("ND", "fail")])
def test_any_other_verdict_stops_with_its_reasons_until_approved(script, site, write_mr, tmp_path, correction, verdict):
    mr = write_mr(ImageType=["ORIGINAL", "PRIMARY", "M", correction], **SCANNER)
    run, job = script(mr, tmp_path / "ct"), latest_job(site)
    assert (run.returncode, job["verdict"]) == (1, verdict)
    assert job["reasons"] in run.stderr
    assert not (tmp_path / "ct").exists()

    site.service.release(job["id"])
    edit(sorted(mr.iterdir()), InstanceCreationTime="235959")  # as a new export does
    assert script(mr if verdict == "review" else job["id"], tmp_path / "ct").returncode == 0
    assert_holds_result(tmp_path / "ct", site, job["id"])

    site.service.client.post(f"/v1/jobs/{job['id']}/reject", json={"reason": "It moved."})
    assert "operator rejected this CT: It moved." in script(mr, tmp_path / "again").stderr
    assert latest_job(site)["id"] == job["id"]


def test_refusals_are_shown_without_a_traceback(script, tmp_path):
    (tmp_path / "notes.txt").write_text("no image")
    for changes, message in (({}, "no DICOM images"), ({"MR2CT_API_KEY": "wrong"}, "valid key")):
        run = script(tmp_path, tmp_path / "ct", **changes)
        assert (run.returncode, message in run.stderr, "Traceback" in run.stderr) == (1, True, False), run.stderr


def test_python_2_names_a_service_that_is_down(tmp_path):
    program = "import mr2ct_raystation as script; script.TRIES = 1; script.main(['0' * 32, 'ct'])"
    environment = {"PYTHONPATH": EXAMPLES, "MR2CT_URL": f"http://127.0.0.1:{free_port()}"}
    run = subprocess.run([python2(), "-Bc", program], env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert run.stderr.startswith("mr2ct cannot be reached")


@pytest.mark.parametrize("package", ["raystation", "connect"])
def test_the_raystation_script_imports_nothing_into_another_patient(site, write_mr, monkeypatch, package):
    """The stand-in shows that the script's own steps are sound. It says nothing of RayStation's real calls."""
    for name, value in site.environment.items():
        monkeypatch.setenv(name, value)
    mr, imported = write_mr(**SCANNER), []

    def export_with_a_warning(ExportFolderPath, IgnorePreConditionWarnings, **_):
        if not IgnorePreConditionWarnings:
            raise SystemError("The examination is not approved.")
        shutil.copytree(mr, ExportFolderPath, dirs_exist_ok=True)

    current = SimpleNamespace(
        PatientID="someone else",
        Name="MR 1",
        CaseName="Case 1",
        Save=lambda: None,
        ScriptableDicomExport=export_with_a_warning,
        QuerySeriesFromPath=lambda SearchCriterias, **_: [SearchCriterias],
        ImportDataFromPath=lambda SeriesOrInstances, **_: imported.extend(SeriesOrInstances),
    )
    monkeypatch.setitem(sys.modules, package, SimpleNamespace(get_current=lambda _: current))
    with pytest.raises(Exception, match="not that of the open patient"):
        runpy.run_path(str(EXAMPLES / "mr2ct_raystation.py"), run_name="__main__")
    current.PatientID = PATIENT_ID
    runpy.run_path(str(EXAMPLES / "mr2ct_raystation.py"), run_name="__main__")
    assert not list(EXAMPLES.glob(f"{package}*")), "it would hide RayStation's package"
    assert imported == [{"PatientID": PATIENT_ID, "StudyInstanceUID": latest_job(site)["study_uid"]}]


def test_the_example_route_sends_a_pass_unattended_and_holds_a_review(site, write_mr, tmp_path):
    doubtful, good = write_mr(ImageType=["ORIGINAL", "PRIMARY", "M", "DIS2D"], **SCANNER), write_mr(**SCANNER)
    with storescp(tmp_path, site.planning_port):
        for mr in (doubtful, good):
            assert call("storescu", site.port, "+sd", mr, calling="MR_SIM", called="SCT_BRAIN").returncode == 0
            [job] = wait_for_jobs(site.service, mr)
        eventually(lambda: site.service.job(job["id"])["delivery"] == "sent")
    assert [(job["verdict"], job["delivery"]) for job in jobs_of(site.service, doubtful)] == [("review", "held")]
    assert_same_ct(map(pydicom.dcmread, tmp_path.glob("CT*")), site.service.ct_slices(job["id"]))
    assert len(list(tmp_path.glob("RS*"))) == 1
