"""C-STORE in and out, with DCMTK and Orthanc as the peers."""

import io
import socket
import struct
import subprocess
import zipfile
from types import SimpleNamespace

import psutil
import pydicom
import pytest
from pydicom.uid import MRImageStorage, generate_uid
from pynetdicom import AE

from tests.io.dicom.series import edit
from tests.io.two_channels import FAT, WATER, assert_is_the_limbs_ct
from tests.models.dixon import write_dixon
from tests.service.peers import Orthanc, assert_same_ct, call, dcmtk, jobs_of, storescp, study_of, wait_for_jobs
from tests.service.servers import PATIENT_ID, Postgres, Service, eventually, free_port

ROUTES = """
[[route]]
ae_title = "TO_PACS"
model = "tiny"
callers = ["ORTHANC", {{ ae_title = "SCANNER", address = "127.0.0.0/8" }}, {{ae_title = "FAR", address = "192.0.2.1"}}]
send_to = [{{ ae_title = "ORTHANC", host = "127.0.0.1", port = {pacs_port}, checks = true, report = true }}]

[[route]]
ae_title = "TO_TPS"
model = "tiny"
callers = ["SCANNER"]
send_to = [{{ ae_title = "TPS", host = "127.0.0.1", port = {tps_port} }}]

[[route]]
ae_title = "WATER"
model = "tiny"
callers = ["SCANNER"]
description = "*dixon*"
image_type = ["W"]

[[route]]
ae_title = "DIXON"
model = "dixon"
callers = ["SCANNER"]

[[route]]
ae_title = "KEEP"
model = "tiny"
callers = ["SCANNER"]
"""
MAX_FILES = 200


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with Orthanc(tmp_path_factory.mktemp("orthanc")).running() as server:
        yield server


@pytest.fixture(scope="module")
def node(new_service, orthanc, tmp_path_factory, request):
    """On PostgreSQL where there is one. test_examples.py runs a route on SQLite."""
    routes, port, tps_port = tmp_path_factory.mktemp("routes") / "routes.toml", free_port(), free_port()
    routes.write_text(ROUTES.format(pacs_port=orthanc.dicom_port, tps_port=tps_port))
    settings = {"routes": routes, "quiet_s": 0.5, "send_retry_s": 0.1}
    settings |= {"max_files": MAX_FILES, "max_upload_bytes": 2**24}
    if Postgres.program:
        settings["database_url"] = request.getfixturevalue("postgres").new_database()

    def store(called, *files, options=()):
        run = call("storescu", port, *options, *files, called=called)
        assert run.returncode == 0, run.stderr

    with new_service(dicom_port=port, **settings) as service:
        yield SimpleNamespace(service=service, port=port, tps_port=tps_port, store=store, settings=settings)


def slices(folder):
    return sorted(folder.iterdir())


def delivered(service, job_id):
    return eventually(lambda: (job := service.job(job_id))["delivery"] == "sent" and job)


def audited(service, action):
    entries = service.client.get("/v1/audit?limit=1000").json()["entries"]
    return [entry for entry in entries if entry["action"] == action]


def pixels(paths):
    return {one.get("PixelData") for one in map(pydicom.dcmread, paths)}


def stored_pixels(node, job):
    return pixels(slices(node.service.data_dir / "jobs" / job["id"] / "input"))


def syntaxes(paths):
    return {pydicom.dcmread(path).file_meta.TransferSyntaxUID for path in paths}


def associate(node, called):
    entity = AE("SCANNER")
    entity.add_requested_context(MRImageStorage, pydicom.uid.ExplicitVRLittleEndian)
    return entity.associate("127.0.0.1", node.port, ae_title=called)


@pytest.mark.parametrize(
    ("calling", "called", "refusal"),
    [
        ("SCANNER", "TO_PACS", None),
        ("STRANGER", "TO_PACS", "Calling AE Title Not Recognized"),
        ("FAR", "TO_PACS", "Calling AE Title Not Recognized"),
        ("ORTHANC", "TO_TPS", "Calling AE Title Not Recognized"),
        ("SCANNER", "MR2CT", "Called AE Title Not Recognized"),
    ],
)
def test_only_a_routes_own_callers_are_answered(node, calling, called, refusal):
    run = call("echoscu", node.port, calling=calling, called=called)
    assert (run.returncode == 0) == (refusal is None)
    assert (refusal or "") in run.stderr


def test_round_trip_with_orthanc_sends_only_after_approval(node, orthanc, write_mr):
    mr, service = write_mr(ImageType=["ORIGINAL", "PRIMARY", "M", "ND"]), node.service
    orthanc.client.put("/modalities/sct", json=["TO_PACS", "127.0.0.1", node.port]).raise_for_status()
    orthanc.post("/modalities/sct/store", json=[orthanc.load(mr)])
    [job] = wait_for_jobs(service, mr)
    assert (job["verdict"], job["delivery"], job["submitted_by"]) == ("fail", "held", "dicom:ORTHANC")

    later = write_mr()  # one route sends in order, so this overtaking shows that the first is passed by
    node.store("TO_PACS", *slices(later))
    delivered(service, service.release(wait_for_jobs(service, later)[0]["id"])["id"])
    assert orthanc.instances(study_of(mr), "CT") == []

    service.release(job["id"], reason="Nur ventrale Felder für Zwölfer")
    assert delivered(service, job["id"])["delivery_attempts"] == 1
    assert_same_ct(orthanc.instances(study_of(mr), "CT"), service.ct_slices(job["id"]))
    [outline] = orthanc.instances(study_of(mr), "RTSTRUCT")
    assert outline.PatientID == PATIENT_ID
    assert "Nur ventrale Felder für" in orthanc.instances(study_of(mr), "CT")[0].ImageComments
    for modality, name in (("SR", "checks.dcm"), ("OT", "report.dcm")):
        download = service.client.get(f"/v1/jobs/{job['id']}/{name}").raise_for_status().content
        assert orthanc.instances(study_of(mr), modality) == [pydicom.dcmread(io.BytesIO(download))]
    assert PATIENT_ID not in service.log_file.read_text()


def test_sending_is_retried_across_a_restart_and_two_gateways_send_once(node, write_mr, models_dir, tmp_path):
    mr, service = write_mr(), node.service
    node.store("TO_TPS", *slices(mr))
    job_id = service.release(wait_for_jobs(service, mr)[0]["id"])["id"]
    job = eventually(lambda: (job := service.job(job_id))["delivery"] == "retrying" and job)
    assert job["delivery_error"] == f"TPS@127.0.0.1:{node.tps_port}: It cannot be reached."
    assert (job["attention"], job["destinations_hold"]) == ("stuck", None)
    assert "mr2ct_stuck_deliveries 1.0" in service.client.get("/metrics").text

    service.kill(service.gateway)
    service.start()
    shared = {"data_dir": service.data_dir, "models_dir": models_dir, "dicom_port": free_port()}
    second = Service(tmp_path / "second", workers=0, **shared, **node.settings)
    with second, storescp(tmp_path / "tps", node.tps_port, "+xi", "--unique-filenames", "--fork"):
        assert delivered(service, job_id)["delivery_error"] is None
    received, served = [pydicom.dcmread(path) for path in slices(tmp_path / "tps")], service.ct_slices(job_id)
    assert len(received) == len(served) + 1
    assert_same_ct([one for one in received if one.Modality == "CT"], served)
    assert [entry["job_id"] for entry in audited(service, "send")].count(job_id) == 1


def test_a_series_half_received_outlasts_a_kill(node, write_mr):
    mr, service = write_mr(), node.service
    association = associate(node, "KEEP")
    assert {association.send_c_store(path).Status for path in slices(mr)[:20]} == {0}
    service.kill(service.gateway)
    association.abort()
    service.start()
    node.store("KEEP", *slices(mr)[20:])
    job = eventually(lambda: (job := wait_for_jobs(service, mr)[-1])["verdict"] and job)
    assert "slices may be missing" in job["hold"]
    assert len(service.ct_slices(service.release(job["id"])["id"])) == len(slices(mr))


def test_late_slices_supersede_the_first_job_which_is_never_sent(node, write_mr, tmp_path):
    mr, service = write_mr(), node.service
    node.store("TO_TPS", *slices(mr)[:-6])
    first_id = service.release(wait_for_jobs(service, mr)[0]["id"])["id"]
    node.store("TO_TPS", *slices(mr)[-6:])
    with storescp(tmp_path / "tps", node.tps_port):
        first, second = wait_for_jobs(service, mr, 2)
        delivered(service, service.release(second["id"])["id"])
    assert (first["superseded_by"], first["delivery"], first["cleared"]) == (second["id"], "cancelled", False)
    assert service.client.post(f"/v1/jobs/{first_id}/approve", json={"reason": "late"}).status_code == 409
    received = [pydicom.dcmread(path) for path in (tmp_path / "tps").glob("CT*")]
    assert [one.SeriesInstanceUID for one in received] == [second["series_uid"]] * len(slices(mr))


def test_a_corrected_id_stops_a_transfer_and_the_record_says_what_the_destination_holds(node, write_mr, tmp_path):
    mr, service = write_mr(PatientID="WRONG"), node.service
    node.store("TO_TPS", *slices(mr))
    with storescp(tmp_path / "tps", node.tps_port, "--sleep-after", "1"):
        wrong_id = service.release(wait_for_jobs(service, mr)[0]["id"])["id"]
        eventually(lambda: len(slices(tmp_path / "tps")) >= 2)
        edit(slices(mr), PatientID="RIGHT")
        node.store("TO_TPS", *slices(mr))
        wrong, right = wait_for_jobs(service, mr, 2)
        [stop] = eventually(lambda: [entry for entry in audited(service, "send-stop") if entry["job_id"] == wrong_id])
    held = len(slices(tmp_path / "tps"))
    assert held < len(slices(mr))
    assert (wrong["superseded_by"], wrong["attention"], right["hold"]) == (right["id"], "recall", None)
    holds = f"TPS@127.0.0.1:{node.tps_port} holds {held} of {len(slices(mr)) + 1} files"
    assert service.job(wrong_id)["destinations_hold"] == stop["detail"]["destinations_hold"] == holds
    assert service.client.get(f"/v1/jobs/{wrong_id}/ct.zip").status_code == 409


def test_channels_in_two_associations_make_one_ct(node, tmp_path):
    write_dixon([WATER, FAT], tmp_path)
    node.store("DIXON", *slices(tmp_path / "FAT"))
    eventually(lambda: list(node.service.data_dir.glob("inbox/*/*/waiting")))
    node.store("DIXON", *slices(tmp_path / "WATER"))
    [job] = wait_for_jobs(node.service, tmp_path / "WATER")
    assert_is_the_limbs_ct(node.service.ct_slices(node.service.release(job["id"])["id"]))


def test_a_series_sent_twice_makes_one_job(node, write_mr):
    mr = write_mr()
    for _ in range(2):
        node.store("KEEP", *slices(mr))
        jobs = wait_for_jobs(node.service, mr)
    assert [(job["delivery"], job["superseded_by"]) for job in jobs] == [(None, None)]


def test_a_series_short_of_its_count_tag_is_refused_until_the_rest_comes(node, write_mr, mr_folder):
    count = len(slices(mr_folder))
    mr = write_mr(ImagesInAcquisition=count)
    node.store("KEEP", *slices(mr)[:-1])
    [short] = wait_for_jobs(node.service, mr)
    assert short["state"] == "rejected"
    assert f"{count - 1} of its {count} images" in short["error"]
    node.store("KEEP", slices(mr)[-1])
    assert wait_for_jobs(node.service, mr, 2)[1]["verdict"]


def test_a_transfer_that_breaks_off_gives_no_ct(node, write_mr):
    mr = write_mr()
    node.store("KEEP", *slices(mr)[:-3], options=["--abort"])
    [job] = wait_for_jobs(node.service, mr)
    assert (job["state"], job["verdict"]) == ("rejected", None)
    assert "broke off" in job["error"]


def test_an_open_association_keeps_its_series_open(node, write_mr):
    mr, other = write_mr(), write_mr()
    association = associate(node, "KEEP")
    association.send_c_store(slices(mr)[0])
    node.store("KEEP", *slices(other)[:2])
    eventually(lambda: jobs_of(node.service, other))
    assert jobs_of(node.service, mr) == []
    association.release()
    assert len(wait_for_jobs(node.service, mr)) == 1


def test_a_route_takes_its_own_part_and_passes_over_other_series(node, write_mr):
    shared = {"StudyInstanceUID": generate_uid(), "SeriesInstanceUID": generate_uid(), "SeriesDescription": "T1 DIXON"}
    water, fat = (write_mr(ImageType=["DERIVED", "PRIMARY", part, "DIS3D"], **shared) for part in "WF")
    other = write_mr(StudyInstanceUID=shared["StudyInstanceUID"], ImageType=["DERIVED", "PRIMARY", "W"])
    node.store("WATER", *slices(other), *slices(fat), *slices(water))
    [job] = wait_for_jobs(node.service, water)
    sources = node.service.ct_slices(node.service.release(job["id"])["id"])[0].SourceImageSequence
    assert {one.ReferencedSOPInstanceUID for one in sources} == {
        pydicom.dcmread(path).SOPInstanceUID for path in slices(water)
    }
    [skipped] = node.service.client.get("/v1/jobs?attention=passed-over").json()["jobs"]
    assert (skipped["patient_id"], skipped["error"]) == (PATIENT_ID, 'Route WATER takes only description = "*dixon*".')
    assert not list((node.service.data_dir / "jobs" / skipped["id"]).rglob("*.dcm"))
    assert [entry["job_id"] for entry in audited(node.service, "pass-over")] == [skipped["id"]]

    node.store("KEEP", *slices(fat), *slices(water))
    refused = wait_for_jobs(node.service, water, 2)[1]
    assert ("several volumes" in refused["error"], refused["series_choices"]) == (True, 2)
    chosen = node.service.client.post(f"/v1/jobs/{refused['id']}/series", json={"series": job["series"]}).json()
    assert (chosen["route"], node.service.finish(chosen["id"])["series_description"]) == (
        "KEEP",
        job["series_description"],
    )


@pytest.mark.parametrize(
    ("converter", "proposal"),
    [
        (["dcmcjpeg"], "-xs"),
        (["dcmcjpls"], "-xt"),
        (["dcmcrle"], "-xr"),
        (["dcmconv", "+tb"], "-xb"),
        (["dcmconv", "+td"], "-xd"),
        (["dcmconv", "+ti"], "-xi"),
    ],
)
def test_instances_are_stored_in_the_syntax_they_came_in(node, write_mr, converter, proposal):
    mr = write_mr()
    files = slices(mr)[20:24]
    for path in files:
        subprocess.run([dcmtk(converter[0]), *converter[1:], path, path], check=True)
    node.store("KEEP", *files, options=[proposal, "--required"])
    [job] = wait_for_jobs(node.service, mr)
    assert job["verdict"], job["error"]
    assert stored_pixels(node, job) == pixels(files)
    assert len(syntaxes(files) | syntaxes(slices(node.service.data_dir / "jobs" / job["id"] / "input"))) == 1


@pytest.mark.parametrize(
    ("name", "proposal", "refusal"),
    [
        ("siemens_jpeg2000", "-xv", None),
        ("philips_enhanced_rawdata", "-xe", None),
        ("philips_classic_rescale", "-xi", "10 of its 11"),
        ("ge_missing_slice", "-xe", "10 of its 11"),
        ("uih_oblique_sagittal", "-xe", "8 of its 160"),
    ],
)
def test_vendors_series_and_count_tags(node, data, tmp_path, name, proposal, refusal):
    with zipfile.ZipFile(data / "vendor-series" / f"{name}.zip") as archive:
        members = [member for member in sorted(archive.namelist()) if not member.endswith("/")][:10]
        for number, member in enumerate(members):
            (tmp_path / str(number)).write_bytes(archive.read(member))
    node.store("KEEP", *slices(tmp_path), options=[proposal, "--required"])
    [job] = wait_for_jobs(node.service, tmp_path)
    assert refusal in job["error"] if refusal else job["started_at"]
    assert stored_pixels(node, job) == pixels(slices(tmp_path))


def test_a_series_past_the_limit_is_refused_and_gives_no_ct(node, write_mr):
    mr = write_mr()
    instance, association = pydicom.dcmread(slices(mr)[0]), associate(node, "KEEP")
    instance.EncapsulatedDocument = bytes(2**24 * 2 // 5)
    statuses = []
    for number in range(3):
        instance.SOPInstanceUID, instance.ImagePositionPatient = generate_uid(), [0, 0, number]
        statuses.append(association.send_c_store(instance))
    association.release()
    assert [status.Status for status in statuses] == [0, 0, 0xA700]
    assert "past the limit" in statuses[2].ErrorComment
    assert "was refused" in wait_for_jobs(node.service, mr)[0]["error"]


def test_an_instance_without_a_series_is_refused(node, mr_folder):
    instance, association = pydicom.dcmread(slices(mr_folder)[0]), associate(node, "KEEP")
    del instance.SeriesInstanceUID
    assert association.send_c_store(instance).Status == 0xC000
    association.release()


def test_an_oversized_message_is_cut_off_unread(node):
    with socket.create_connection(("127.0.0.1", node.port), timeout=30) as connection:
        connection.sendall(struct.pack(">BBL", 1, 0, 2**31))
        assert connection.recv(1) == b""
    assert call("echoscu", node.port, called="KEEP").returncode == 0


def test_the_receiver_is_off_until_configured(service):
    listening = [one for one in psutil.Process(service.gateway.pid).net_connections() if one.status == "LISTEN"]
    assert [one.laddr.port for one in listening] == [service.port]
