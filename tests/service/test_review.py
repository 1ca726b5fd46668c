"""The review page, in real Chromium."""

import hashlib
import re
import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from playwright.sync_api import expect
from pydicom.uid import generate_uid
from scipy import ndimage

from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.phantom import head_phantom
from mr2ct.qa.judge import place
from mr2ct.qa.regions import NOT_VALIDATED, SIGNAL_VOID, BodyBelowPlane
from mr2ct.synthesis.synthesize import Synthesis
from mr2ct_workers.jobs.results import PREVIEW_FILE
from mr2ct_workers.worker.preview import write_preview
from tests.io.two_channels import FAT, WATER
from tests.service.pages import sign_in
from tests.service.servers import KEY, PATIENT_ID, Service, zipped

MARKUP = "<script>alert(1)</script><i>"
UNCORRECTED = ["ORIGINAL", "PRIMARY", "M", "ND"]
GREYS = """canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return [canvas.width, Array.from(data.filter((_, index) => index % 4 === 0))];
}"""


def greys(page, plane="axial"):
    width, values = page.locator(f"#{plane} canvas").evaluate(GREYS)
    return np.reshape(values, (-1, width))


def drop(page, path):
    """As from a file manager: Chromium itself reads the path."""
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 140, "y": 170, "data": data})


def test_the_page_shows_nothing_without_a_valid_key(page, service):
    sign_in(page, service, key="wrong")
    expect(page.get_by_text("That key is not valid.")).to_be_visible()
    expect(page.locator("#app")).to_be_hidden()
    assert service.client.get("/").headers["Content-Security-Policy"].startswith("default-src 'none'")

    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_withheld_ct_is_looked_at_approved_and_downloaded(page, service, write_mr, tmp_path):
    mr = write_mr(PatientName=f"{MARKUP}^Ülo=山田^太郎", PatientID="<b>مريم</b>", ImageType=UNCORRECTED)
    (tmp_path / "mr.zip").write_bytes(zipped(mr))
    sign_in(page, service)
    page.get_by_label("Model").select_option("tiny")
    page.get_by_label("Convert").select_option("One series")
    page.locator("#files").set_input_files(tmp_path / "mr.zip")

    expect(page.locator("#verdict strong")).to_have_text("Withheld")
    expect(page.locator("#patient")).to_have_text(f"{MARKUP} Ülo / 山田 太郎")
    expect(page.locator("#facts")).to_contain_text("<b>مريم</b>")
    expect(page.locator(".check", has_text="distortion").first).to_contain_text("not corrected")
    expect(page.locator(".check", has_text="distortion").first.locator("b.fail")).to_have_text("none")
    expect(page.locator("#axial canvas")).to_be_visible()
    expect(page.get_by_role("button", name="↓ CT")).to_be_disabled()

    job_id = page.url.partition("#")[2]
    page.get_by_label("Reason").fill(MARKUP)
    page.get_by_role("button", name="Approve").click()
    assert not service.job(job_id)["cleared"], "each failed check must be ticked first"
    for box in page.get_by_label("Accept the failed check").all():
        box.check()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#verdict strong")).to_have_text("Approved")
    expect(page.locator("#verdict")).to_contain_text(re.compile("Approved by operator, .*, accepting distortion"))
    expect(page.locator("#verdict")).to_contain_text(MARKUP)

    with page.expect_download() as download:
        page.get_by_role("button", name="↓ CT").click()
    assert hashlib.sha256(download.value.path().read_bytes()).hexdigest() == service.job(job_id)["ct_sha256"]
    entries = service.client.get("/v1/audit", params={"job_id": job_id}).json()["entries"]
    assert [entry["detail"]["reason"] for entry in entries if entry["action"] == "approve"] == [MARKUP]


def test_a_dropped_folder_of_patients_becomes_a_batch(page, service, write_mr, tmp_path):
    names = [f"Иванов {generate_uid()[-6:]}", f"Παππάς {generate_uid()[-6:]}"]
    for name in names:
        shutil.copytree(write_mr(PatientName=name), tmp_path, dirs_exist_ok=True)
        for path in tmp_path.glob("MR*"):
            path.rename(path.with_name(f"{name}-{path.name}"))
    shutil.copytree(write_mr(SeriesDescription=MARKUP, ImageType=["ORIGINAL", "PRIMARY", "P"]), tmp_path / "phase")
    sign_in(page, service)
    expect(page.locator("#drop")).to_be_visible()
    drop(page, tmp_path)
    expect(page.locator("#uploads")).to_contain_text("Choose the model first")
    page.get_by_label("Model").select_option("tiny")
    drop(page, tmp_path)

    expect(page.locator("#uploads")).to_contain_text("2 series queued, 1 skipped.")
    page.reload()
    page.get_by_role("button", name="List its batch").click()
    expect(page.locator(".job")).to_have_count(3)
    expect(page.locator(".job", has_text=MARKUP)).to_contain_text(
        re.compile(f"Quirin.*Passed over.*{PATIENT_ID}.*phase image")
    )
    for name in names:
        page.get_by_role("link", name=name).click()
        expect(page.locator("#patient")).to_have_text(name)
    jobs = service.client.get("/v1/jobs", params={"batch_id": service.job(page.url.partition("#")[2])["batch_id"]})
    inputs = [service.data_dir / "jobs" / job["id"] / "input" for job in jobs.json()["jobs"]]
    assert sum(len(list(folder.iterdir())) for folder in inputs) == len(list(tmp_path.glob("*.dcm")))


def test_dropped_nifti_files_are_channels_by_their_names(page, service, tmp_path):
    for name, image in (("water", WATER), ("fat", FAT)):
        sitk.WriteImage(image, tmp_path / f"P1_{name}.nii.gz")
    sign_in(page, service)
    page.get_by_label("Model").select_option("dixon")
    page.get_by_label("Convert").select_option("One series")
    drop(page, tmp_path)
    expect(page.locator("#readout")).to_contain_text("HU at the cross")


def test_slices_are_drawn_the_right_way_round_and_follow_the_controls(page, service, tmp_path):
    head = head_phantom(spacing_mm=4)
    voxels = sitk.GetArrayFromImage(head)
    z, y, x = (size // 2 for size in voxels.shape)
    voxels[z : z + 8, y - 7 : y + 1, x : x + 8] = 3 * np.percentile(voxels, 99)  # superior, anterior and left
    marked = sitk.GetImageFromArray(voxels)
    marked.CopyInformation(head)
    job_id = service.submit(zipped(write_mr_series(marked, tmp_path / "mr")))
    sign_in(page, service, job_id)
    expect(page.locator("#readout")).to_have_text("40 HU at the cross")
    outlined = greys(page)
    page.get_by_label("Outline").uncheck()
    inside = ndimage.binary_fill_holes(greys(page) > 0)
    assert np.array_equal(outlined != greys(page), inside & ~ndimage.binary_erosion(inside))
    expect(page.locator("#coronal figcaption")).to_contain_text("Synthetic CT · coronal")

    for window, tissue in (("Soft tissue", 128), ("Bone", 82)):
        page.get_by_role("button", name=window).click()
        assert (greys(page).max(), greys(page).min()) == (tissue, 0)

    page.get_by_label("Blend from MR to CT").fill("0")
    for plane, expected in (("axial", "LA"), ("coronal", "LS"), ("sagittal", "AS")):
        picture, (left, right, top, bottom) = greys(page, plane), page.locator(f"#{plane} b").all_text_contents()
        row, column = np.argwhere(picture == 255).mean(axis=0) - np.array(picture.shape) / 2
        assert (right if column > 0 else left) + (bottom if row > 0 else top) == expected

    before, position = greys(page), page.get_by_label("Axial position")
    first = int(position.input_value())
    page.locator("#axial canvas").hover()
    page.mouse.wheel(0, 100)
    expect(position).to_have_value(str(first - 1))
    page.locator("#axial canvas").press("ArrowDown")
    expect(position).to_have_value(str(first - 2))
    assert not np.array_equal(greys(page), before)


@pytest.mark.parametrize(("name", "label"), [(SIGNAL_VOID, "Signal void"), (NOT_VALIDATED, "Not validated")])
def test_a_marked_region_is_drawn_in_its_place_until_it_is_switched_off(page, service, mr_zip, name, label):
    job_id = service.submit(mr_zip)
    service.finish(job_id)
    service.client.get(f"/v1/jobs/{job_id}/report.html").raise_for_status()
    grid = Grid((20, 20, 20), (1, 1, 1), (0, 0, 0))
    block = Synthesis(*[grid.image(np.ones(grid.shape, np.float32))] * 4, detached=())
    right_half = BodyBelowPlane(name, np.array([9.5, 0, 0]), np.array([1.0, 0, 0]))
    write_preview(block, [right_half], service.data_dir / "jobs" / job_id / "result" / PREVIEW_FILE)
    sign_in(page, service, job_id)
    page.get_by_label("Outline").uncheck()
    marked = greys(page)
    page.get_by_label(label).uncheck()
    assert np.array_equal(marked != greys(page), np.tile(np.arange(20) < 10, (20, 1)))


def test_a_point_that_a_check_names_is_one_click_away(page, service, mr_zip):
    job_id = service.submit(mr_zip)
    service.finish(job_id)
    qa = service.client.get(f"/v1/jobs/{job_id}/qa.json").json()
    qa["checks"][0] |= {"level": "review", "message": f"Look around {place((21, -37, 30))}."}
    qa["checks"][0]["measurements"] = [{"name": "cut_area_cm2", "level": "review", "value": 4.5, "limit": "at most 3"}]
    page.route("**/qa.json", lambda route: route.fulfill(json=qa))
    sign_in(page, service, job_id)
    expect(page.locator("#axial canvas")).to_be_visible()
    expect(page.get_by_text("cut area: 4.5 cm² (wanted: at most 3 cm²)")).to_be_visible()
    page.get_by_role("button", name="x 21").click()
    captions = [page.locator(f"#{plane} figcaption").inner_text() for plane in ("sagittal", "coronal", "axial")]
    assert [float(caption.split()[-2]) for caption in captions] == pytest.approx([21, -37, 30], abs=2)


def test_a_submitter_neither_sees_nor_approves_a_withheld_ct(page, service, uncorrected_zip):
    key = service.keys("add", "review-page")[1]
    sign_in(page, service, service.submit(uncorrected_zip), key)
    expect(page.locator("#viewer-note")).to_contain_text("only an approver")
    expect(page.locator(".check").first).to_be_visible()
    expect(page.get_by_role("button", name="Approve")).to_be_hidden()


def test_a_refusal_and_an_erasure_show_no_images(page, service, mr_zip):
    good, bad = service.submit(mr_zip), service.submit(b"no image")
    sign_in(page, service, good)
    expect(page.locator("#axial canvas")).to_be_visible()
    for answer in ("dismiss", "accept"):
        assert not service.job(good)["erased_at"]
        page.once("dialog", lambda dialog, answer=answer: PATIENT_ID in dialog.message and getattr(dialog, answer)())
        page.get_by_role("button", name="Erase").click()
    expect(page.locator("#verdict strong")).to_have_text("Erased")
    expect(page.locator("#axial canvas")).to_be_hidden()
    page.locator(f"a[href='#{bad}']").click()
    expect(page.locator("#verdict")).to_contain_text("no DICOM images")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator(f"a[href='#{bad}']")).to_have_count(0)


def test_one_of_several_series_is_chosen_and_its_ct_rejected(page, service, write_mr):
    sign_in(page, service, service.submit(zipped(write_mr(PatientID="FIRST"), write_mr(PatientID="SECOND"))))
    page.locator(".choice", has_text="SECOND").get_by_role("button", name="Convert").click()
    expect(page.locator("#verdict strong")).to_have_text("Review")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Reason").fill("The patient moved.")
    page.get_by_role("button", name="Reject").click()
    expect(page.locator("#verdict")).to_contain_text(re.compile("Rejected by operator, .*The patient moved"))
    expect(page.get_by_role("button", name="↓ CT")).to_be_disabled()
    assert service.job(page.url.partition("#")[2])["patient_id"] == "SECOND"


def test_a_second_approver_is_told_of_the_first_and_gets_a_nifti_outline(page, service, tmp_path):
    sitk.WriteImage(head_phantom(spacing_mm=4), tmp_path / "mr.nii.gz")
    job_id = service.submit((tmp_path / "mr.nii.gz").read_bytes())
    sign_in(page, service, job_id)
    page.get_by_label("Reason").fill("Mine")
    service.release(job_id, "Theirs")
    expect(page.locator("#job-error")).to_contain_text("operator approved this CT first")
    with page.expect_download() as download:
        page.get_by_role("button", name="↓ Outline").click()
    assert download.value.path().read_bytes() == service.client.get(f"/v1/jobs/{job_id}/body.nii.gz").content


def test_the_worklist_finds_patients_keeps_its_place_and_cancels(page, service, write_mr):
    with Service(service.folder / "idle", workers=0, models_dir=service.environment["MR2CT_MODELS_DIR"]) as idle:
        page.on("request", lambda request: urls.append(request.url))
        urls, smiths = [], [idle.submit(zipped(write_mr(PatientName="Smith^John", PatientID=one))) for one in "AB"]
        for _ in range(50):
            idle.submit(b"no image")
        sign_in(page, idle)
        expect(page.get_by_text("No job matches.")).to_be_visible()
        page.get_by_label("Show").select_option("all")
        page.get_by_role("button", name="Older jobs").click()
        expect(page.locator(".job")).to_have_count(2)
        idle.submit(b"no image")
        page.reload()
        expect(page.locator(".job")).to_have_text([re.compile(f"Smith JohnQueuedID {one}") for one in "BA"])

        page.get_by_label("Show").select_option("any")
        page.get_by_label("Patient").fill("john smith a")
        expect(page.locator(".job")).to_have_count(1)
        page.locator(".job").click()
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Cancel job").click()
        expect(page.locator("#verdict strong")).to_have_text("Cancelled")
        assert [idle.job(job_id)["state"] for job_id in smiths] == ["cancelled", "queued"]
        assert "smith" not in f"{urls} {page.url} {idle.log_file.read_text()}".lower()
