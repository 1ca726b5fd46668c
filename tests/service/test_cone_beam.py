"""A job's cone-beam checks. The abdomen's cone-beam CT is real, and its planning CT stands in for the synthetic one."""

import re

import SimpleITK as sitk
from playwright.sync_api import expect

import mr2ct
from mr2ct.io.dicom.write.mr import write_mr_series
from tests.service.pages import sign_in
from tests.service.servers import eventually, zipped


def test_each_days_check_has_its_verdict_and_report_on_the_page(page, service, data, tmp_path):
    real = data / "abdomen/cbct/pancreas-001.nii.gz"
    planning_ct = mr2ct.read_series(data / "abdomen/ct/pancreas-001.nii.gz", modality="CT").image
    mr = write_mr_series(sitk.Maximum(planning_ct + 1000, 0), tmp_path / "mr")
    job_id = service.release(service.submit(zipped(mr), "minus-1000"))["id"]
    path = f"/v1/jobs/{job_id}/cbct"

    sign_in(page, service, job_id)
    with page.expect_file_chooser() as chooser:
        page.locator("#cbct").get_by_role("button", name="files").click()
    chooser.value.set_files(real)
    expect(page.locator("#cbct .chip")).to_have_text("pass")
    with page.expect_download() as download:
        page.locator("#cbct").get_by_role("button", name="Report").click()
    assert f"job {job_id}" in download.value.path().read_text("utf-8")
    assert service.job(job_id)["attention"] is None

    wider = sitk.ReadImage(real)
    wider.SetSpacing([1.3 * wider.GetSpacing()[0], *wider.GetSpacing()[1:]])
    sitk.WriteImage(wider, tmp_path / "wider.nii")
    answer = service.client.post(path, params={"wait": 100}, content=(tmp_path / "wider.nii").read_bytes())
    assert (answer.status_code, answer.json()["verdict"]) == (202, "fail")
    check = answer.headers["Location"]
    assert service.client.get(f"{check}/cbct.json").json()["origin"]["model_name"] == "minus-1000"
    expect(page.locator("#cbct .chip")).to_have_text(["fail", "pass"])
    expect(page.locator("#verdict strong")).to_have_text("Cone-beam")
    page.get_by_role("button", name="Dismiss", exact=True).click()
    expect(page.locator("#verdict strong")).to_have_text("Approved")
    assert (service.job(job_id)["cbct_verdict"], service.job(job_id)["cleared"]) == ("fail", True)

    service.client.post(f"/v1/jobs/{job_id}/reject", json={"reason": "It no longer fits."})
    submitter = {"Authorization": f"Bearer {service.keys('add', 'treatment room')[1]}"}
    assert not re.search("data:image", service.client.get(f"{check}/report.html", headers=submitter).text)
    assert "data:image" in service.client.get(f"{check}/report.html").text
    eventually(lambda: not list(service.data_dir.glob(f"jobs/{job_id}/cbct/*/input")))
    service.client.delete(f"/v1/jobs/{job_id}")
    assert service.client.get(f"{check}/report.html").status_code == 409
    entries = service.client.get("/v1/audit", params={"job_id": job_id}).json()["entries"][::-1]
    assert [entry["detail"]["verdict"] for entry in entries if entry["action"] == "cbct-verdict"] == ["pass", "fail"]
    assert [entry["action"] for entry in entries].count("cbct-submit") == 2


def test_a_withheld_ct_takes_no_check_and_a_wrong_upload_is_refused_once(service, uncorrected_zip, mr_zip):
    job_id = service.finish(service.submit(uncorrected_zip))["id"]
    path = f"/v1/jobs/{job_id}/cbct"
    assert service.client.post(path, content=mr_zip).status_code == 409
    service.release(job_id)
    first, again = (service.client.post(path, params={"wait": 100}, content=mr_zip).json() for _ in range(2))
    assert (first["state"], "The images are not CT" in first["error"]) == ("rejected", True)
    assert [again] == service.client.get(path).json()["checks"] == [first]
    assert service.client.get(f"{path}/{first['id']}/report.html").status_code == 409
    assert service.client.get(f"{path}/{job_id}").status_code == 404
