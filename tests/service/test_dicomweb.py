"""STOW-RS and WADO-RS, with Orthanc's client and dicomweb-client."""

import io
import random
import subprocess

import pydicom
import pytest
import requests
from dicomweb_client import DICOMwebClient
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian, RTStructureSetStorage

from mr2ct_service.api.dicomweb_retrieve import in_explicit_vr
from tests.io.dicom.series import edit
from tests.io.two_channels import FAT, WATER, assert_is_the_limbs_ct
from tests.models.dixon import write_dixon
from tests.service.peers import Orthanc, assert_same_ct, dcmtk, jobs_of, study_of, wait_for_jobs
from tests.service.servers import KEY, zipped


@pytest.fixture
def client(service):
    with requests.Session() as session:
        session.trust_env = False
        yield DICOMwebClient(
            f"{service.url}/dicom-web/tiny", session, headers={"Authorization": f"Bearer {KEY}"}, chunk_size=10_000
        )


def stow(service, parts, path="tiny/studies?complete=true", **headers):
    """Chunked, and with a boundary that is not quoted."""
    pieces = [b"--a.b\r\nContent-Type: application/dicom\r\n\r\n" + part + b"\r\n" for part in parts]
    headers = {"Content-Type": "multipart/related; type=application/dicom; boundary=a.b", **headers}
    return service.client.post(f"/dicom-web/{path}", content=iter([*pieces, b"--a.b--"]), headers=headers)


def contents(folder):
    return [path.read_bytes() for path in sorted(folder.iterdir())]


def test_round_trip_with_orthancs_client(service, write_mr, tmp_path):
    mr = write_mr()
    with Orthanc(tmp_path).running() as orthanc:
        server = {"Url": f"{service.url}/dicom-web/tiny/", "HttpHeaders": {"Authorization": f"Bearer {KEY}"}}
        orthanc.client.put("/dicom-web/servers/sct", json=server).raise_for_status()
        orthanc.post("/dicom-web/servers/sct/stow", json={"Resources": [orthanc.load(mr)]})
        [job] = wait_for_jobs(service, mr)
        service.release(job["id"])
        orthanc.post("/dicom-web/servers/sct/retrieve", json={"Resources": [{"Study": job["study_uid"]}]})
        assert_same_ct(orthanc.instances(study_of(mr), "CT"), service.ct_slices(job["id"]))
        assert len(orthanc.instances(study_of(mr), "RTSTRUCT")) == 1


def test_a_series_in_several_requests_gives_one_whole_ct(service, client, write_mr):
    mr = write_mr()
    instances = [pydicom.dcmread(path) for path in sorted(mr.iterdir())]
    for share in (instances[::2], instances[1::2]):
        stored = client.store_instances(share).ReferencedSOPSequence
        assert [one.ReferencedSOPInstanceUID for one in stored] == [one.SOPInstanceUID for one in share]
    [job] = [job for job in wait_for_jobs(service, mr) if not job["superseded_by"]]
    study, series = job["study_uid"], job["series_uid"]
    assert service.client.get(f"/dicom-web/tiny/studies/{study}/series/{series}").status_code == 409

    service.release(job["id"])
    ct = client.retrieve_series(study, series)
    assert len(ct) == len(instances)
    assert_same_ct(ct, service.ct_slices(job["id"]))
    assert client.retrieve_instance(study, series, ct[3].SOPInstanceUID) == ct[3]
    [outline] = [one for one in client.retrieve_study(study) if one.Modality == "RTSTRUCT"]
    assert client.retrieve_series(study, outline.SeriesInstanceUID) == [outline]

    answer = service.client.get(f"/dicom-web/tiny/studies/{study}/series/{outline.SeriesInstanceUID}").content
    assert f"transfer-syntax={ExplicitVRLittleEndian}\r\n".encode() in answer[:200]
    assert outline.file_meta.TransferSyntaxUID == ExplicitVRLittleEndian
    assert outline == pydicom.dcmread(io.BytesIO(service.client.get(f"/v1/jobs/{job['id']}/rtstruct.dcm").content))

    jpeg = 'multipart/related; type="application/dicom"; transfer-syntax=1.2.840.10008.1.2.4.50'
    assert service.client.get(f"/dicom-web/tiny/studies/{study}", headers={"Accept": jpeg}).status_code == 406
    service.client.delete(f"/v1/jobs/{job['id']}")
    assert service.client.get(f"/dicom-web/tiny/studies/{study}").status_code == 404


def test_a_complete_series_is_a_job_at_once(service, write_mr):
    response = stow(service, contents(write_mr()))
    assert (response.status_code, response.headers["Content-Type"]) == (200, "application/dicom+json")
    assert service.client.get(response.headers["Location"], params={"wait": 60}).json()["verdict"]


def test_an_unreadable_part_is_reported_and_gives_no_ct(service, write_mr):
    *parts, last = contents(write_mr())
    response = stow(service, [*parts, last[:200]])
    answer = pydicom.Dataset.from_json(response.json())
    assert (response.status_code, len(answer.ReferencedSOPSequence)) == (202, len(parts))
    assert [one.FailureReason for one in answer.OtherFailuresSequence] == [0xC000]
    job = service.client.get(response.headers["Location"]).json()
    assert (job["state"], job["verdict"]) == ("rejected", None)


def test_a_request_that_is_cut_short_leaves_its_series_in_doubt(service, write_mr):
    mr = write_mr()
    *parts, last = contents(mr)
    stow(service, parts, "tiny/studies")
    headers = {"Content-Type": "multipart/related; type=application/dicom; boundary=a.b"}
    cut = service.client.post("/dicom-web/tiny/studies", content=b"--a.b\r\n\r\n" + last[:-500], headers=headers)
    assert cut.status_code == 400
    assert "broke off" in wait_for_jobs(service, mr)[0]["error"]


def test_a_contour_too_long_for_explicit_vr_arrives_whole(tmp_path):
    outline, contour, points = pydicom.Dataset(), pydicom.Dataset(), [number / 4 for number in range(30_000)]
    outline.SOPClassUID, outline.SOPInstanceUID = RTStructureSetStorage, "1.2.3"
    outline.ROIContourSequence = [structure := pydicom.Dataset()]
    structure.ContourSequence, contour.ContourData = [contour], points
    outline.ensure_file_meta()
    outline.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    outline.save_as(tmp_path / "implicit.dcm", enforce_file_format=True)
    with pytest.warns(UserWarning, match="64 kByte"):
        (tmp_path / "explicit.dcm").write_bytes(in_explicit_vr(tmp_path / "implicit.dcm"))
    subprocess.run([dcmtk("dcmconv"), "+uc", "+ti", tmp_path / "explicit.dcm", tmp_path / "back.dcm"], check=True)
    assert pydicom.dcmread(tmp_path / "back.dcm").ROIContourSequence[0].ContourSequence[0].ContourData == points


def test_instances_of_another_study_are_refused(service, write_mr):
    mr = write_mr()
    response = stow(service, contents(mr)[:2], "tiny/studies/1.2.3?complete=true")
    assert (response.status_code, len(pydicom.Dataset.from_json(response.json()).FailedSOPSequence)) == (409, 2)
    assert jobs_of(service, mr) == []


def test_a_route_admits_only_its_own_keys(service, write_mr):
    parts, key = contents(write_mr()), service.keys("add", "pacs")[1]
    assert stow(service, parts, "SCT/studies").status_code == 403
    response = stow(service, parts, "SCT/studies?complete=true", Authorization=f"Bearer {key}")
    assert service.client.get(response.headers["Location"]).json()["route"] == "SCT"


def test_wrong_requests_are_refused_by_name(service):
    assert stow(service, [b"x"], Authorization="Bearer wrong").status_code == 401
    assert "Choose one of" in stow(service, [b"x"], "huge/studies").json()["detail"]
    assert stow(service, [b"x"], **{"Content-Type": "application/zip"}).status_code == 415


def test_damaged_instances_never_give_a_server_error_or_stick_in_the_inbox(service, write_mr):
    generator, parts = random.Random(0), contents(write_mr())[20:22]
    for _ in range(40):
        damaged = bytearray(parts[0])
        for _ in range(generator.randint(1, 12)):
            damaged[generator.randrange(128, 1400)] = generator.randrange(256)
        assert stow(service, [bytes(damaged), parts[1]]).status_code in (200, 202)
    assert list(service.data_dir.glob("inbox/*/*/")) == []


def test_a_study_uid_that_two_patients_share_gives_neither_ct(service, write_mr):
    mr, jobs = write_mr(), []
    for patient_id in ("WRONG", "RIGHT"):
        edit(sorted(mr.iterdir()), PatientID=patient_id)
        jobs.append(service.release(service.submit(zipped(mr), reuse=True)))
    wrong, right = jobs
    study = f"/dicom-web/tiny/studies/{study_of(mr)}"
    assert "different patients" in service.client.get(study).json()["detail"]
    assert b"WRONG" not in service.client.get(f"{study}/series/{right['series_uid']}").raise_for_status().content
    service.client.post(f"/v1/jobs/{wrong['id']}/reject", json={"reason": "Not this patient"})
    assert b"WRONG" not in service.client.get(study).raise_for_status().content


def test_channels_in_two_requests_give_one_job(service, tmp_path):
    write_dixon([WATER, FAT], tmp_path)
    assert "Location" not in stow(service, contents(tmp_path / "FAT"), "dixon/studies?complete=true").headers
    location = stow(service, contents(tmp_path / "WATER"), "dixon/studies?complete=true").headers["Location"]
    assert_is_the_limbs_ct(service.ct_slices(service.release(location.rpartition("/")[2])["id"]))
