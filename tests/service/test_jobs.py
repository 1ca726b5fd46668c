import hashlib
import io
import json
import re
import urllib.error
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

import mr2ct
import mr2ct_models
from mr2ct.phantom import head_phantom
from tests.io.dicom.series import edit
from tests.service.servers import KEY, PATIENT_ID, PATIENT_NAME, eventually, zipped


def as_form(folder, field="files"):
    return [(field, (f"{PATIENT_ID}/{path.name}", path.read_bytes())) for path in sorted(folder.iterdir())]


def post_form(service, files, path="/v1/jobs?model=tiny", **options):
    return service.client.post(path, files=files, **options)


@pytest.fixture(scope="module")
def done(service, mr_zip):
    return service.release(service.submit(mr_zip))


@pytest.fixture(scope="module")
def library_ct(mr_folder, tiny_bundle, tmp_path_factory):
    output = tmp_path_factory.mktemp("library") / "out"
    conversion = mr2ct.convert(mr_folder, output, mr2ct_models.load(tiny_bundle), hold=True, report=False)
    mr2ct.release(output, [check.name for check in conversion.qa.checks])
    return output / "ct"


def test_the_download_is_the_ct_that_the_library_makes(service, done, library_ct):
    expected = [pydicom.dcmread(path) for path in sorted(library_ct.iterdir())]
    slices = service.ct_slices(done["id"])
    assert [one.ImagePositionPatient for one in slices] == [one.ImagePositionPatient for one in expected]
    assert np.array_equal([one.pixel_array for one in slices], [one.pixel_array for one in expected])


def test_a_finished_job_is_flat_and_holds_what_a_planning_system_asks_for(service, done):
    ct = service.ct_slices(done["id"])[0]
    assert not any(isinstance(value, dict | list) for value in done.values())
    assert (done["state"], done["progress"], done["error"], done["cleared"]) == ("succeeded", 100, None, True)
    assert (done["patient_id"], done["patient_name"]) == (PATIENT_ID, PATIENT_NAME)
    assert (done["study_uid"], done["series_uid"]) == (ct.StudyInstanceUID, ct.SeriesInstanceUID)


def test_the_hashes_are_those_of_the_upload_and_the_download(service, done, mr_zip):
    response = service.client.get(f"/v1/jobs/{done['id']}/ct.zip")
    assert int(response.headers["content-length"]) == len(response.content)
    assert done["ct_sha256"] == hashlib.sha256(response.content).hexdigest()
    assert done["input_sha256"] == hashlib.sha256(mr_zip).hexdigest()


def test_the_outline_refers_to_the_ct(service, done):
    outline = pydicom.dcmread(io.BytesIO(service.client.get(f"/v1/jobs/{done['id']}/rtstruct.dcm").content))
    study = outline.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence[0]
    assert study.RTReferencedSeriesSequence[0].SeriesInstanceUID == done["series_uid"]


def test_the_uncertainty_map_can_be_downloaded(service, done, tmp_path):
    response = service.client.get(f"/v1/jobs/{done['id']}/uncertainty.nii.gz").raise_for_status()
    (tmp_path / "map.nii.gz").write_bytes(response.content)
    assert sitk.ReadImage(tmp_path / "map.nii.gz").GetDimension() == 3


def test_more_than_a_thousand_files_as_multipart(service, mr_folder, done):
    notes = [("files", (f"note{number}.txt", b"not an image")) for number in range(1100)]
    job = service.release(post_form(service, notes + as_form(mr_folder)).json()["id"])
    assert len(service.ct_slices(job["id"])) == len(service.ct_slices(done["id"]))


def test_an_emptied_last_slice_is_noticed_in_a_multipart_upload(service, mr_folder):
    files = [*as_form(mr_folder)[:-1], ("files", (f"{PATIENT_ID}/last.dcm", b""))]
    job = service.finish(post_form(service, files).json()["id"])
    assert (job["state"], job["verdict"]) == ("rejected", None)
    assert "truncated" in job["error"]


def test_a_nifti_body_gives_a_nifti_ct(service, tmp_path):
    sitk.WriteImage(head_phantom(spacing_mm=4), tmp_path / "mr.nii.gz")
    job = service.release(service.submit((tmp_path / "mr.nii.gz").read_bytes()))
    archive = zipfile.ZipFile(io.BytesIO(service.client.get(f"/v1/jobs/{job['id']}/ct.zip").content))
    assert archive.namelist() == ["ct.nii.gz"]
    assert service.client.get(f"/v1/jobs/{job['id']}/rtstruct.dcm").status_code == 409
    assert "not DICOM" in service.client.get(f"/v1/jobs/{job['id']}/checks.dcm").json()["detail"]
    (tmp_path / "body.nii.gz").write_bytes(service.client.get(f"/v1/jobs/{job['id']}/body.nii.gz").content)
    assert set(np.unique(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "body.nii.gz")))) == {0, 1}
    service.client.post(f"/v1/jobs/{job['id']}/reject", json={"reason": "no"})
    for name in ("body.nii.gz", "ct.nii.gz"):
        assert service.client.get(f"/v1/jobs/{job['id']}/{name}").status_code == 409


def test_a_reference_ct_adds_figures(service, mr_folder, library_ct):
    job = service.finish(post_form(service, as_form(mr_folder) + as_form(library_ct, "reference")).json()["id"])
    assert job["verdict"], job["error"]
    assert service.client.get(f"/v1/jobs/{job['id']}/qa.json").json()["evaluation"]["mae_hu"] < 5


def test_series_picks_one_of_several(service, write_mr):
    export = zipped(write_mr(SeriesNumber=3), write_mr(SeriesNumber=4, PatientID="OTHER"))
    refused = service.finish(service.submit(export))
    assert refused["state"] == "rejected"
    assert "series=" in refused["error"]
    for name in ("ct.zip", "qa.json", "report.html"):
        assert service.client.get(f"/v1/jobs/{refused['id']}/{name}").status_code == 409
    assert service.client.post("/v1/jobs?model=tiny&series=4", content=export).json()["patient_id"] == "OTHER"

    path = f"/v1/jobs/{refused['id']}/series"
    choices = {one["patient_id"]: one["series"] for one in service.client.get(path).json()["series"]}
    assert (set(choices), refused["series_choices"]) == ({PATIENT_ID, "OTHER"}, 2)
    assert service.client.post(path, json={"series": "5-000000"}).status_code == 422
    [chosen] = {service.client.post(path, json={"series": choices["OTHER"]}).json()["id"] for _ in range(2)}
    assert {one.PatientID for one in service.ct_slices(service.release(chosen)["id"])} == {"OTHER"}
    assert service.job(refused["id"])["attention"] is None
    assert service.client.post(f"/v1/jobs/{chosen}/series", json={"series": choices["OTHER"]}).status_code == 409


def test_a_withheld_ct_is_released_by_naming_its_failed_checks(service, uncorrected_zip):
    job = service.finish(service.submit(uncorrected_zip))
    path = f"/v1/jobs/{job['id']}"
    assert (job["state"], job["verdict"], job["cleared"]) == ("rejected", "fail", False)
    assert "distortion: " in job["reasons"]
    assert service.client.get(f"{path}/report.html").status_code == 200
    for approval in (
        {"checks": [], "reason": "none named"},
        {"checks": ["distortoin"], "reason": "misspelt"},
        {"checks": ["distortion"], "reason": "  "},
    ):
        assert service.client.post(f"{path}/approve", json=approval).status_code == 422
    for name in ("ct.zip", "rtstruct.dcm", "checks.dcm", "report.dcm"):
        assert service.client.get(f"{path}/{name}").status_code == 409

    job = service.release(job["id"], reason="<b>measured</b> on a phantom")
    assert (job["state"], job["verdict"], job["cleared"], job["approved_by"]) == ("succeeded", "fail", True, "operator")
    assert hashlib.sha256(service.client.get(f"{path}/ct.zip").content).hexdigest() == job["ct_sha256"]
    assert "distortion" in service.client.get(f"{path}/qa.json").json()["accepted"]
    for one in service.ct_slices(job["id"]):
        assert one.SeriesDescription == "Synthetic CT (QA fail, approved) tiny"
        assert re.search("Approved by operator on .*: <b>measured</b> on a phantom$", one.ImageComments)
    assert "&lt;b&gt;measured&lt;/b&gt; on a phantom" in service.client.get(f"{path}/report.html").text
    assert service.release(job["id"], reason=job["approval_reason"]) == job
    assert "yours was not recorded" in service.release(job["id"], reason="on second thoughts")["notice"]


def test_the_job_and_its_report_say_who_decided_and_why(service, mr_zip):
    job_id = service.submit(mr_zip)
    assert service.finish(job_id)["verdict"] == "review"
    path = f"/v1/jobs/{job_id}"
    assert "must approve" in service.client.get(f"{path}/report.html").text
    assert service.release(job_id, reason="looks sound")["approval_reason"] == "looks sound"
    assert "must approve" not in service.client.get(f"{path}/report.html").text

    assert service.client.post(f"{path}/reject", json={}).status_code == 422
    job = service.client.post(f"{path}/reject", json={"reason": "<i>wrong</i> side"}).raise_for_status().json()
    assert (job["state"], job["cleared"], job["attention"]) == ("rejected", False, None)
    assert (job["rejected_by"], job["rejection_reason"]) == ("operator", "<i>wrong</i> side")
    assert [service.client.get(f"{path}/{name}").status_code for name in ("ct.zip", "rtstruct.dcm")] == [409, 409]
    assert "operator rejected" in service.client.post(f"{path}/approve", json={"reason": "after all"}).json()["detail"]
    report = service.client.get(f"{path}/report.html").text
    assert "Rejected: do not use this CT" in report
    assert "&lt;i&gt;wrong" in report
    assert "Approved" not in report


def test_the_metrics_count_a_ct_until_it_is_approved(service, mr_zip):
    def metric(name):
        return float(re.search(rf"^mr2ct_{name} (.*)", service.client.get("/metrics").text, re.MULTILINE)[1])

    job_id = service.finish(service.submit(mr_zip))["id"]
    waiting = metric("waiting_approvals")
    assert metric("oldest_waiting_approval_seconds") > 0
    service.release(job_id)
    assert metric("waiting_approvals") == waiting - 1


def test_an_idempotency_key_gives_one_job_even_to_requests_that_race(service, mr_folder):
    def post(files):
        return post_form(service, files, headers={"Idempotency-Key": f"plan-{PATIENT_ID}"})

    with ThreadPoolExecutor(4) as pool:
        ids = {response.json()["id"] for response in pool.map(post, [as_form(mr_folder)] * 4)}
    assert len(ids) == 1
    assert post(as_form(mr_folder)[::-1]).json()["id"] in ids
    assert post(as_form(mr_folder)[1:]).status_code == 409
    listed = {job["id"] for job in service.client.get("/v1/jobs?limit=1000&include_skipped=true").json()["jobs"]}
    assert {folder.name for folder in (service.data_dir / "jobs").iterdir()} <= listed


def test_reuse_finds_the_job_of_an_mr_that_was_exported_again(service, write_mr):
    mr = write_mr()
    first = service.submit(zipped(mr), reuse=True)
    edit(sorted(mr.iterdir()), InstanceCreationTime="235959")
    assert post_form(service, as_form(mr)[::-1], "/v1/jobs?model=tiny&reuse=true").json()["id"] == first
    service.client.delete(f"/v1/jobs/{first}")
    second = service.submit(zipped(mr), reuse=True)
    edit(sorted(mr.iterdir()), PatientID="CORRECTED")
    assert len({first, second, service.submit(zipped(mr), reuse=True)}) == 3


@pytest.mark.parametrize(
    ("path", "body", "advice"),
    [
        ("/v1/jobs/0/reject", {"reason": " "}, "Give a reason, of up to 2,000 characters."),
        ("/v1/jobs/0/reject", [], "Send a JSON object as the body, with Content-Type: application/json."),
        ("/v1/jobs?model=tiny&series=T1 axial", {}, "Give the series' ID, number or UID"),
        ("/v1/jobs/search", {"attention": "urgent"}, "Give `attention` as 'any', 'approval'"),
        ("/v1/jobs/search", {"name": "Smith"}, "The body has a field that this request does not take."),
    ],
)
def test_a_wrong_request_is_explained_in_plain_words(service, path, body, advice):
    response = service.client.post(path, json=body)
    assert (response.status_code, response.json()["detail"][: len(advice)]) == (422, advice)


def test_paging_meets_each_job_once_while_more_arrive(service, done):
    for _ in range(5):
        service.submit(b"no image")
    expected = [job["id"] for job in service.client.get("/v1/jobs?limit=1000").json()["jobs"]]
    met, query = [], {"limit": 4}
    while query.get("cursor", 0) is not None:
        page = service.client.get("/v1/jobs", params=query).json()
        met += [job["id"] for job in page["jobs"]]
        query["cursor"] = page["next_cursor"]
        service.submit(b"no image")
    assert met == expected


def test_a_ct_leads_back_to_its_job(service, done):
    assert service.client.get("/v1/jobs", params={"series_uid": done["series_uid"]}).json()["jobs"] == [done]
    assert service.client.get("/v1/jobs?series_uid=1.2.3").json()["jobs"] == []


def test_erasing_leaves_the_record_and_no_trace_of_the_patient(service, write_mr):
    export = zipped(write_mr(PatientID="ERASE-ME-4711", ImageType=["ORIGINAL", "PRIMARY", "M", "ND"]))
    job = service.release(service.submit(export), reason="looked right")
    assert service.client.post("/v1/jobs/search", json={"patient": "erase-me"}).json()["jobs"] == [job]
    path = f"/v1/jobs/{job['id']}"
    qa = service.client.get(f"{path}/qa.json").json()
    service.client.get(f"{path}/ct.zip")
    erased = service.client.delete(path).json()
    assert erased["erased_at"]
    assert (erased["patient_id"], erased["cleared"], erased["ct_sha256"]) == (None, False, job["ct_sha256"])
    assert service.client.delete(path).json() == erased
    assert [service.client.get(f"{path}/{name}").status_code for name in ("ct.zip", "report.html")] == [409, 409]
    assert service.client.get(f"{path}/qa.json").json() == qa

    eventually(lambda: not service.leftovers())
    assert not (service.data_dir / "jobs" / job["id"]).exists()
    files = [*service.data_dir.glob("jobs.sqlite3*"), *service.data_dir.glob("patients/*.json")]
    assert not any(b"erase-me" in file.read_bytes().lower() for file in files)
    entries = service.client.get("/v1/audit", params={"job_id": job["id"]}).json()["entries"][::-1]
    steps = [entry for entry in entries if entry["detail"].get("file") != "qa.json"]
    assert [entry["action"] for entry in steps] == ["submit", "approve", "download", "erase"]
    assert steps[1]["detail"]["reason"] == "looked right"


def test_a_batch_makes_a_job_of_each_series_that_fits(service, write_mr, library_ct):
    gapped = write_mr(PatientID="GAP")
    sorted(gapped.iterdir())[20].unlink()
    export = zipped(write_mr(PatientID="BATCH-A"), gapped, library_ct, write_mr(PatientID="BATCH-B"))

    def post():
        return service.client.post("/v1/batches?model=tiny", content=export, headers={"Idempotency-Key": "monday"})

    response = post()
    assert response.status_code == 202
    batch = service.client.get(response.headers["location"], params={"wait": 100}).json()
    assert batch["finished"]
    assert batch["total"] == sum(batch["counts"].values()) == 2
    assert [job["patient_id"] for job in batch["jobs"]] == ["BATCH-A", "BATCH-B"]
    assert ["not an MR" in series["reason"] for series in batch["skipped"]] == [False, True]
    assert "missing" in batch["skipped"][0]["reason"]
    assert batch["skipped"][0]["patient_id"] == "GAP"
    [gap] = service.client.post("/v1/jobs/search", json={"patient": "gap"}).json()["jobs"]
    assert (gap["id"], gap["attention"]) == (batch["skipped"][0]["job_id"], "passed-over")
    assert service.client.get("/v1/jobs", params={"batch_id": batch["id"]}).json()["jobs"] == batch["jobs"][::-1]
    assert post().json()["id"] == batch["id"]
    second = service.data_dir / "jobs" / batch["jobs"][1]["id"] / "input"
    assert {pydicom.dcmread(path).PatientID for path in second.iterdir()} == {"BATCH-B"}


def test_a_batch_skips_another_contrast(service, write_mr):
    t2 = write_mr(SeriesDescription="T2 TSE", ScanningSequence="SE", RepetitionTime=5000, EchoTime=100, FlipAngle=90)
    batch = service.client.post("/v1/batches?model=brain-t1", content=zipped(t2)).json()
    assert (batch["jobs"], batch["finished"]) == ([], True)
    assert "T2" in batch["skipped"][0]["reason"]


def test_a_batch_of_no_images_is_refused(service):
    response = service.client.post("/v1/batches?model=tiny", content=b"no image")
    assert (response.status_code, "no DICOM" in response.json()["detail"]) == (422, True)


@pytest.mark.parametrize(("key", "model", "status"), [("wrong", "tiny", 401), (KEY, "nonesuch", 422)])
def test_urllib_sees_the_refusal_of_a_large_upload_and_not_a_broken_pipe(service, key, model, status):
    request = urllib.request.Request(
        f"{service.url}/v1/jobs?model={model}", bytes(30_000_000), {"Authorization": f"Bearer {key}"}
    )
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    assert refusal.value.headers["content-type"] == "application/problem+json"
    assert json.load(refusal.value)["status"] == status


def test_a_model_is_a_name_and_never_a_path(service, tiny_bundle, mr_zip):
    response = service.client.post("/v1/jobs", params={"model": str(tiny_bundle)}, content=mr_zip)
    assert response.status_code == 422
    assert "brain-t1, " in response.json()["detail"]
    catalogue = {model["name"]: model for model in service.client.get("/v1/models").json()["models"]}
    assert catalogue["tiny"]["sha256"] == mr2ct_models.load(tiny_bundle).sha256


def test_logs_metrics_and_file_names_hold_no_patient(service, done, mr_folder):
    service.finish(post_form(service, as_form(mr_folder), headers={"Idempotency-Key": PATIENT_ID}).json()["id"])
    service.client.get(f"/v1/jobs/{PATIENT_ID}?name={PATIENT_ID}")
    service.client.get(f"/{PATIENT_ID}")
    assert service.client.post("/v1/jobs/search", json={"patient": f"Quirin {PATIENT_ID}"}).json()["jobs"]
    assert service.client.get("/v1/jobs", params={"patient_id": PATIENT_ID}).status_code == 422
    log, metrics = service.log_file.read_text(), service.client.get("/metrics").text
    assert any(json.loads(line).get("job") == done["id"] for line in log.splitlines()[2:])
    assert 'mr2ct_jobs{state="succeeded"} 0' not in metrics
    assert "mr2ct_workers 1.0" in metrics
    database = [file.read_text("latin-1") for file in service.data_dir.glob("jobs.sqlite3*")]
    for text in (log, metrics, *database, *map(str, (service.data_dir / "jobs").rglob("*"))):
        assert PATIENT_ID not in text
        assert "Quirin" not in text
