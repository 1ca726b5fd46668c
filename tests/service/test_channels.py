"""A model of water and fat, through an upload and a batch."""

import SimpleITK as sitk

from tests.io.dicom.series import edit
from tests.io.two_channels import FAT, WATER, assert_is_the_limbs_ct
from tests.models.dixon import write_dixon
from tests.service.servers import zipped


def test_an_upload_of_two_scans_is_refused_until_series_names_one_set(service, tmp_path):
    write_dixon([WATER, FAT], tmp_path / "first")
    again = write_dixon([FAT, WATER], tmp_path / "again", one_series=True)
    edit(again.glob("*/*"), SeriesInstanceUID="1.2.5.9", SeriesNumber=9)
    refused = service.finish(service.submit(zipped(tmp_path), "dixon"))
    assert ("Several series fit" in refused["error"], refused["series_choices"]) == (True, 2)
    job = service.release(service.submit(zipped(tmp_path), "dixon", series="1,2"))
    assert_is_the_limbs_ct(service.ct_slices(job["id"]))
    assert "lacks the channel 'fat'" in service.finish(service.submit(zipped(again / "WATER"), "dixon"))["error"]


def test_a_batch_makes_a_job_of_each_set_and_names_what_a_patient_lacks(service, tmp_path):
    for patient_id, images in (("WHOLE", [WATER, FAT]), ("SHORT", [WATER])):
        edit(write_dixon(images, tmp_path / patient_id, one_series=True).glob("*/*"), PatientID=patient_id)
    for name, image in {"Smith_water": WATER, "Smith_fat": FAT, "Jones_fat": FAT}.items():
        sitk.WriteImage(image, tmp_path / f"{name}.nii.gz")
    files = [("files", (str(path.relative_to(tmp_path)), path.read_bytes())) for path in tmp_path.rglob("*.*")]
    batch = service.client.post("/v1/batches?model=dixon", files=files).raise_for_status().json()

    jobs = {job["patient_id"]: service.release(job["id"]) for job in batch["jobs"]}
    assert set(jobs) == {"WHOLE", None}
    assert_is_the_limbs_ct(service.ct_slices(jobs["WHOLE"]["id"]))
    assert {series["patient_id"]: series["reason"] for series in batch["skipped"]} == {
        "SHORT": "The upload lacks the channel 'fat' of this scan.",
        None: "The upload lacks the channel 'water' of this scan.",
    }
    assert not list(service.data_dir.rglob("*Smith*"))
