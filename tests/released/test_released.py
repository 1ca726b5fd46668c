"""What users stored with release 0.1.0 opens whole.

`0.1.0.tar.xz` was written by that release, from the head phantom, and is never made again. It holds a stopped
service's data folder, a bundle, a commissioning record, the shipped manifests, and what the API said then.
"""

import hashlib
import json
import tarfile
import tomllib
from pathlib import Path

import pytest

import mr2ct
import mr2ct_models
from mr2ct.bundle.manifest import read_manifest
from mr2ct.qa.site_record import read_record
from mr2ct.result.reading import read_qa
from tests.service.servers import Service, zipped


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def answers(site):
    return json.loads((site / "answers.json").read_text())


@pytest.fixture(scope="module")
def service(site):
    with Service(site, models_dir=site / "models", commissioning_record=site / "record.toml", retention_days=0) as one:
        yield one


def assert_holds(now, then):
    """Every value of `then` is in `now`, which may have more."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == then


def test_each_qa_json_is_read_with_all_its_values(site):
    files = sorted(site.glob("data/jobs/*/result/qa.json"))
    assert len(files) >= 5
    for file in files:
        assert_holds(read_qa(file.parent).model_dump(mode="json"), json.loads(file.read_text()))


@pytest.mark.parametrize("name", ["brain-t1", "limb-t1", "abdomen-t1"])
def test_a_manifest_is_read_with_all_its_values(site, name):
    folder = site / "manifests" / name
    assert_holds(read_manifest(folder).model_dump(mode="json"), tomllib.loads((folder / "model.toml").read_text()))


def test_a_bundle_converts(site, tmp_path):
    model = mr2ct_models.load(site / "models" / "tiny")
    conversion = mr2ct.convert(site / "mr", tmp_path / "result", model)
    assert conversion.qa.verdict != "fail"
    assert len(list((tmp_path / "result" / "ct").iterdir())) == 30


def test_the_commissioning_record_is_read_with_all_its_values(site):
    file = site / "record.toml"
    assert_holds(read_record(file).model_dump(), tomllib.loads(file.read_text()))


@pytest.mark.parametrize("kind", ["passed", "withheld", "approved", "nifti", "refused", "erased"])
def test_a_job_and_its_files_are_as_they_were(service, answers, kind):
    then = answers["jobs"][kind]
    assert_holds(service.job(then["job"]["id"]), then["job"])
    for file, sha256 in then["sha256"].items():
        response = service.client.get(f"/v1/jobs/{then['job']['id']}/{file}").raise_for_status()
        assert hashlib.sha256(response.content).hexdigest() == sha256, file


def test_the_batch_and_the_audit_record_are_kept(service, answers):
    assert_holds(service.client.get(f"/v1/batches/{answers['batch']['id']}").json(), answers["batch"])
    then = answers["audit"]["entries"]
    assert_holds(service.client.get("/v1/audit").json()["entries"][-len(then) :], then)


def test_an_idempotency_key_still_gives_its_job(service, site, answers):
    job_id = answers["jobs"]["passed"]["job"]["id"]
    upload = (site / "data/jobs" / job_id / "input/upload").read_bytes()
    assert service.submit(upload, headers={"Idempotency-Key": "first"}) == job_id
    assert service.submit(zipped(site / "mr")) != job_id


def test_a_job_that_was_waiting_is_run(service, answers):
    assert service.finish(answers["jobs"]["queued"]["job"]["id"])["state"] == "succeeded"


def test_a_withheld_ct_can_be_released(service, answers):
    job_id = answers["jobs"]["withheld"]["job"]["id"]
    assert service.release(job_id)["cleared"]
    assert len(service.ct_slices(job_id)) == 30
