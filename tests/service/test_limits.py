"""Limits, on a gateway with small ones and no worker, so that its queue only grows."""

import io
import os
import socket
import stat
import subprocess
import zipfile
from pathlib import Path

import psutil
import pydicom
import pytest
import SimpleITK as sitk

from mr2ct.phantom import head_phantom
from mr2ct_workers.errors import MEMORY_ADVICE
from tests.service.servers import KEY, Faults, eventually, zipped

LIMITS = {
    "max_upload_bytes": 1_000_000,
    "max_unpacked_bytes": 5_000_000,
    "max_files": 20,
    "max_queue_length": 3,
    "max_submissions_per_minute": 40,
    "upload_idle_s": 1,
}


@pytest.fixture(scope="module")
def strict_gateway(new_service):
    with new_service(workers=0, **LIMITS) as service:
        yield service


@pytest.fixture
def strict(strict_gateway):
    yield strict_gateway
    for job in strict_gateway.client.get("/v1/jobs?state=queued").json()["jobs"]:
        strict_gateway.client.delete(f"/v1/jobs/{job['id']}")
    assert strict_gateway.leftovers() == list((strict_gateway.data_dir / "jobs").iterdir()) == []


def archive_of(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return buffer.getvalue()


def first_line_after_sending(service, content_length, body=b""):
    head = f"POST /v1/jobs?model=tiny HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\n"
    with socket.create_connection(("127.0.0.1", service.port)) as connection:
        connection.sendall(f"{head}Content-Length: {content_length}\r\n\r\n".encode() + body)
        return connection.makefile().readline()


def test_a_declared_size_is_refused_before_the_body_is_sent(strict):
    assert " 413 " in first_line_after_sending(strict, 10**12)


def test_a_stalled_upload_is_dropped(strict):
    assert " 408 " in first_line_after_sending(strict, 1000, b"PK")


@pytest.mark.parametrize("path", ["/v1/jobs", "/v1/batches"])
@pytest.mark.parametrize(
    ("body", "limit"),
    [
        (lambda: {"content": iter([bytes(400_000)] * 3)}, "1,000,000 bytes"),
        (lambda: {"content": archive_of([("zeros", bytes(6_000_000))])}, "5,000,000 bytes"),
        (lambda: {"content": archive_of((str(number), b"x") for number in range(21))}, "20 files"),
        (lambda: {"files": [("files", b"x")] * 21}, "20 files"),
    ],
    ids=["chunked", "unpacked", "members", "parts"],
)
def test_too_much_is_refused_by_naming_the_limit(strict, path, body, limit):
    response = strict.client.post(f"{path}?model=tiny", **body())
    assert response.status_code == 413
    assert limit in response.json()["detail"]


def test_a_json_body_is_bounded(strict):
    assert strict.client.post("/v1/jobs/0/approve", json={"reason": "x" * 100_000}).status_code == 413


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/zip", b""),
        ("multipart/form-data", b"--b\r\n\r\nx\r\n--b--"),
        ("multipart/form-data; boundary=b", b"--b\r\n\r\nthe last slices never came\r\n--b\r\n"),
    ],
)
def test_an_empty_or_cut_body_makes_no_job(strict, content_type, body):
    response = strict.client.post("/v1/jobs?model=tiny", content=body, headers={"Content-Type": content_type})
    assert response.status_code == 400


def test_a_full_queue_refuses_new_jobs_but_answers_a_retry(strict):
    ids = [strict.submit(b"x", headers={"Idempotency-Key": str(number)}) for number in range(3)]
    refusal = strict.client.post("/v1/jobs?model=tiny", content=b"x")
    assert (refusal.status_code, int(refusal.headers["retry-after"]) > 0) == (429, True)
    assert strict.submit(b"x", headers={"Idempotency-Key": "0"}) == ids[0]
    strict.client.delete(f"/v1/jobs/{ids[1]}")
    strict.submit(b"x")


def test_one_key_that_submits_too_fast_does_not_hold_up_another(strict):
    hasty = {"Authorization": f"Bearer {strict.keys('add', 'hasty')[1]}"}
    answers = [strict.client.post("/v1/jobs?model=tiny", headers=hasty) for _ in range(41)]
    assert [answer.status_code for answer in answers] == [400] * 40 + [429]
    assert 0 < int(answers[-1].headers["retry-after"]) <= 60
    strict.submit(b"x")


def test_a_gateway_with_no_worker_is_alive_but_not_ready(strict):
    assert "No worker" in strict.client.get("/readyz").json()["detail"]
    assert strict.command("worker", "--check").returncode == 1


def test_names_in_an_upload_cannot_leave_the_job(service, mr_folder, tmp_path):
    slices = [path.read_bytes() for path in sorted(mr_folder.iterdir())]
    names = [f"{'../' * 12}{tmp_path}/{n}" if n % 2 else f"{tmp_path}/{n}" for n in range(len(slices))]
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    archive = archive_of([(link, str(tmp_path)), ("link/through", b"x"), *zip(names, slices, strict=True)])
    form = [("files", member) for member in zip(names, slices, strict=True)]
    ids = [
        service.submit(archive),
        service.client.post("/v1/jobs?model=tiny", files=form).json()["id"],
        service.client.post("/v1/batches?model=tiny", content=archive).json()["jobs"][0]["id"],
    ]
    assert all(service.finish(job_id)["verdict"] for job_id in ids)
    assert list(tmp_path.iterdir()) == []


def test_too_many_voxels_are_refused_from_the_headers(service, write_mr):
    folder = write_mr()
    for path in folder.iterdir():
        image = pydicom.dcmread(path)
        image.Rows = image.Columns = 30_000
        image.save_as(path)
    job = service.finish(service.submit(zipped(folder)))
    assert job["state"] == "rejected"
    assert "limit" in job["error"]


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux")
def test_an_input_that_runs_the_worker_out_of_memory_gets_the_memory_advice(service, mr_zip, tmp_path):
    """The model's grid for this MR takes over 500 MB, and ITK says so with a RuntimeError."""
    service.client.get(f"/v1/jobs/{service.finish(service.submit(mr_zip))['id']}/report.html")
    [worker] = [one for one in psutil.Process(service.gateway.pid).children() if "process" in one.cmdline()[-1]]
    huge = head_phantom(spacing_mm=4)
    huge.SetSpacing((45, 45, 45))
    sitk.WriteImage(huge, tmp_path / "mr.nii.gz")
    soft, hard = worker.rlimit(psutil.RLIMIT_AS)
    worker.rlimit(psutil.RLIMIT_AS, (worker.memory_info().vms + 2**28, hard))
    try:
        job = service.finish(service.submit((tmp_path / "mr.nii.gz").read_bytes()))
    finally:
        worker.rlimit(psutil.RLIMIT_AS, (soft, hard))
    assert (job["state"], job["error"]) == ("failed", f"The worker ran out of memory. {MEMORY_ADVICE}")


def test_a_full_disk_gives_clear_failures_and_the_service_goes_on(new_service, mr_zip, tmp_path_factory):
    """The data folder is a small tmpfs that only the service's own processes have mounted."""
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run(" ".join([*private, "true"]), shell=True, capture_output=True).returncode:
        pytest.skip("needs unshare")
    mount = 'mkdir "$MR2CT_DATA_DIR" && mount -t tmpfs -o size=32m none "$MR2CT_DATA_DIR" && exec "$@"'
    faults = Faults(tmp_path_factory.mktemp("faults"))
    with new_service(
        launcher=[*private, mount, "sh"], environment=faults.environment, lease_s=4, sweep_interval_s=0.2
    ) as service:
        service.data_dir = Path(f"/proc/{service.gateway.pid}/root{service.data_dir}")
        filler = service.data_dir / "filler"
        faults.set("hold-start")
        running = service.submit(mr_zip)
        eventually(lambda: faults.arrivals("start"))
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(40_000_000))
        assert service.client.post("/v1/jobs?model=tiny", content=mr_zip).status_code == 507
        assert service.client.get("/readyz").status_code == 503

        os.truncate(filler, filler.stat().st_size - 100_000)
        faults.lift("hold-start")
        job = service.finish(running)
        assert (job["state"], "storage is full" in job["error"]) == ("failed", True)
        assert service.client.get(f"/v1/jobs/{running}/ct.zip").status_code == 409
        assert service.client.delete(f"/v1/jobs/{running}").status_code == 200
        filler.unlink()
        assert service.release(service.submit(mr_zip))["cleared"]
        eventually(lambda: not service.leftovers())
