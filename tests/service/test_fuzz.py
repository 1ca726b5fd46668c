"""Damaged uploads: each is refused or ends as a job with a stated outcome. None gives a 500 or hangs."""

import io
import random
import zipfile

import httpx
import pytest


def damage(data, generator, within=None):
    data = bytearray(data)
    for _ in range(generator.choice([1, 2, 8])):
        at = generator.randrange(min(within or len(data), len(data)) or 1)
        match generator.randrange(5):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + generator.randint(1, 8)]
            case 2:
                data[at:at] = generator.randbytes(generator.randint(1, 8))
            case 3:
                data[at : at + 4] = generator.choice([b"\xff" * 4, bytes(4), b"\xff\xff\xff\x7f"])
            case _:
                data[at : at + 1] = generator.randbytes(1)
    return bytes(data)


def pack(slices):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(slices):
            archive.writestr(zipfile.ZipInfo(f"{number}.dcm"), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def damaged_zip(slices, generator):
    archive = pack(slices)
    directory = archive.index(b"PK\x01\x02")
    if generator.random() < 0.5:
        return damage(archive, generator), "application/zip"
    return archive[:directory] + damage(archive[directory:], generator), "application/zip"


def damaged_header(slices, generator):
    victim = generator.randrange(len(slices))
    header_length = slices[victim].rindex(b"\xe0\x7f\x10\x00") + 12
    changed = [*slices[:victim], damage(slices[victim], generator, header_length), *slices[victim + 1 :]]
    return pack(changed), "application/zip"


def damaged_multipart(slices, generator):
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    request = httpx.Request("POST", "/", files=[("files", ("a/1.dcm", one[:40])) for one in slices], headers=headers)
    return damage(request.read(), generator), headers["Content-Type"]


@pytest.mark.parametrize("make", [damaged_zip, damaged_header, damaged_multipart])
def test_damaged_uploads(service, mr_folder, make):
    slices = [path.read_bytes() for path in sorted(mr_folder.iterdir())[20:24]]
    accepted = {}
    for seed in range(60):
        body, content_type = make(slices, random.Random(seed))
        response = service.client.post("/v1/jobs?model=tiny", content=body, headers={"Content-Type": content_type})
        assert response.status_code in (202, 400, 413, 422), f"seed {seed}: {response.text}"
        if response.status_code == 202:
            accepted[seed] = response.json()["id"]
    assert accepted
    for seed, job_id in accepted.items():
        job = service.finish(job_id)
        assert job["state"] in ("rejected", "succeeded"), f"seed {seed}: {job['error']}"
