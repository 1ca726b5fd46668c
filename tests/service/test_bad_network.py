"""The review page loses nothing behind a proxy that cuts, stalls and resets, in Chromium and in Firefox."""

import pytest
from pydicom.uid import generate_uid

from tests.service import browsers
from tests.service.proxy import FaultyProxy
from tests.service.servers import KEY, eventually, zipped

UPLOAD = "POST /v1/jobs?"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def new_tab(request, tmp_path_factory):
    with getattr(browsers, request.param)(tmp_path_factory.mktemp("profile")) as opener:
        yield opener


@pytest.fixture
def proxy(service):
    proxy = FaultyProxy(service.port)
    yield proxy
    proxy.close()


@pytest.fixture
def tab(new_tab, proxy):
    with new_tab() as tab:
        yield tab


@pytest.fixture
def export(write_mr, service, tmp_path):
    """Writes a ZIP of a new patient. Returns its path, and a function that lists the patient's jobs."""

    def write():
        patient_id = generate_uid()[-12:]
        (tmp_path / patient_id).write_bytes(zipped(write_mr(PatientID=patient_id)))
        search = {"patient": patient_id}
        return tmp_path / patient_id, lambda: service.client.post("/v1/jobs/search", json=search).json()["jobs"]

    return write


def sign_in(tab, proxy, job_id=""):
    tab.goto(f"{proxy.url}/#{job_id}")
    tab.fill("#key", KEY)
    tab.click("#sign-in button")


def upload(tab, path):
    tab.wait_for("#drop")
    tab.fill("#model", "tiny")
    tab.fill("#scope", "jobs")
    tab.set_files("#files", path)


def test_an_upload_whose_answers_are_lost_makes_one_job_even_if_it_is_dropped_again(tab, proxy, export):
    path, jobs = export()
    proxy.faults[UPLOAD] = "lose"
    sign_in(tab, proxy)
    upload(tab, path)
    tab.wait_for("#uploads", "Trying again")
    eventually(lambda: len(proxy.spoiled) >= 2)
    tab.click("#uploads button")
    tab.wait_for("#uploads", "Cancelled")
    upload(tab, path)
    tab.wait_for("#uploads", "Trying again")
    proxy.faults.clear()
    tab.wait_for("#uploads", "1 series queued")
    assert len(jobs()) == 1


def test_a_stalled_upload_holds_up_no_other_and_can_be_cancelled(tab, proxy, export):
    (stalled, stalled_jobs), (other, other_jobs) = export(), export()
    proxy.faults[UPLOAD] = "stall"
    sign_in(tab, proxy)
    upload(tab, stalled)
    eventually(lambda: proxy.spoiled)
    proxy.faults.clear()
    upload(tab, other)
    tab.wait_for("#uploads", "1 series queued")
    tab.click("#uploads p:last-child button")
    tab.wait_for("#uploads", "Cancelled")
    assert (len(stalled_jobs()), len(other_jobs())) == (0, 1)


@pytest.mark.parametrize("fault", ["reset", "cut", "stall"])
def test_a_job_gets_its_slices_and_its_form_after_failed_requests(tab, proxy, service, mr_zip, fault):
    job_id = service.finish(service.submit(mr_zip))["id"]
    proxy.faults |= {"/preview": fault, "/qa.json": fault}
    sign_in(tab, proxy, job_id)
    if fault == "stall":
        eventually(lambda: len(proxy.spoiled) == 2)
    else:
        tab.wait_for("#viewer-note", "Trying again")
        tab.wait_for("#checks", "Trying again")
    proxy.faults.clear()
    tab.wait_for("#readout", "HU at the cross")
    tab.wait_for("#approve")


def test_a_503_signs_nobody_out(tab, proxy):
    proxy.faults["/v1/"] = "503"
    sign_in(tab, proxy)
    tab.wait_for("#sign-in-error", "503")
    proxy.faults.clear()
    tab.wait_for("#caller", "operator")
    proxy.faults["/v1/"] = "503"
    tab.wait_for("#connection", "out of date")
    tab.goto(f"{proxy.url}/?again")
    tab.wait_for("#sign-in-error", "503")
    proxy.faults.clear()
    tab.wait_for("#caller", "operator")


def test_a_typed_reason_outlasts_an_upload_a_failed_approval_and_a_reload(tab, proxy, service, mr_zip, export):
    job_id = service.finish(service.submit(mr_zip))["id"]
    sign_in(tab, proxy, job_id)
    tab.wait_for("#approve")
    tab.fill("#reason", "Looked at every slice")
    upload(tab, export()[0])
    tab.wait_for("#uploads", "1 series queued")
    proxy.faults["/approve"] = "reset"
    tab.click("#approve")
    tab.wait_for("#job-error", "safe to try again")
    assert tab.js("location.hash + reason.value") == f"#{job_id}Looked at every slice"

    proxy.faults["/approve"] = "lose"
    tab.goto(f"{proxy.url}/?again#{job_id}")
    tab.wait_for("#approve")
    tab.click("#approve")
    tab.wait_for("#verdict", "Looked at every slice")
    entries = service.client.get("/v1/audit", params={"job_id": job_id}).json()["entries"]
    assert [entry["action"] for entry in entries].count("approve") == 1
