"""What users stored with release 0.1.0 opens whole.

`0.1.0.tar.xz` was written by that release, from the head phantom, and is never made again. It holds a stopped
service's data folder, a bundle, a commissioning record, the shipped manifests, and what the API said then.
"""

import hashlib
import json
import re
import tarfile
import tomllib
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine

import mr2ct
import mr2ct_models
from mr2ct.bundle.manifest import read_manifest
from mr2ct.qa.site_record import read_record
from mr2ct.result.reading import read_qa
from mr2ct_service.backup import restore
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.database import Database
from tests.service.conftest import postgres  # noqa: F401
from tests.service.servers import Service, eventually, zipped


def unpack(folder):
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("released"))


def in_postgres(sqlite_file, url):
    """Fills a PostgreSQL database as that release would have: its schema, and the same rows."""
    alembic, tables = Config(), MetaData()
    alembic.set_main_option("script_location", "mr2ct_workers.store:migrations")
    source, target = create_engine(f"sqlite:///{sqlite_file}"), Database(JobSettings(database_url=url)).engine
    with source.connect() as old, target.begin() as new:
        alembic.attributes["connection"] = new
        command.upgrade(alembic, "0001")
        tables.reflect(old)
        for table in (tables.tables[name] for name in ("batches", "jobs", "audit")):
            for row in old.execute(table.select()).mappings():
                new.execute(table.insert(), {name: value for name, value in row.items() if name != "number"})
    source.dispose()
    target.dispose()
    return url


@pytest.fixture(scope="module")
def answers(site):
    return json.loads((site / "answers.json").read_text())


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def service(request, tmp_path_factory):
    site = unpack(tmp_path_factory.mktemp("service"))
    settings = {"models_dir": site / "models", "commissioning_record": site / "record.toml", "retention_days": 0}
    if request.param == "postgres":
        empty = request.getfixturevalue("postgres").new_database()
        settings["database_url"] = in_postgres(site / "data" / "jobs.sqlite3", empty)
    with Service(site, **settings) as started:
        yield started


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
    unknown_then = ("patient_id", "patient_name", "series_description") if kind == "refused" else ()
    assert_holds(service.job(then["job"]["id"]), {key: then["job"][key] for key in then["job"].keys() - unknown_then})
    for file, sha256 in then["sha256"].items():
        response = service.client.get(f"/v1/jobs/{then['job']['id']}/{file}").raise_for_status()
        assert hashlib.sha256(response.content).hexdigest() == sha256, file


def test_the_worklist_finds_its_jobs_by_patient_and_by_what_they_need(service, answers):
    ids = {kind: one["job"]["id"] for kind, one in answers["jobs"].items()}

    def found(**search):
        return {job["id"] for job in service.client.post("/v1/jobs/search", json=search).json()["jobs"]}

    named = {ids[kind] for kind in ("passed", "withheld", "approved", "refused", "queued")}
    eventually(lambda: found(patient="quirin zwolfer") >= named)
    assert not found(patient="73519046") & {ids["erased"], ids["nifti"]}
    assert (found(attention="withheld"), found(attention="refused")) == ({ids["withheld"]}, {ids["refused"]})
    assert answers["batch"]["jobs"][0]["id"] in found(attention="approval")
    approved = service.job(ids["approved"])
    assert (approved["approval_reason"], approved["accepted_checks"]) == ("Measured on the grid phantom", "distortion")
    assert service.job(ids["erased"])["erased_by"] == "operator"


def test_a_copy_of_its_data_folder_can_be_restored(tmp_path, answers):
    unpack(tmp_path)
    restored = restore(tmp_path / "data", JobSettings(data_dir=tmp_path / "new"))
    ids = {kind: one["job"]["id"] for kind, one in answers["jobs"].items()}
    assert (restored.jobs, restored.missing) == (7, [])
    assert {ids["withheld"], ids["queued"]} <= set(restored.held)
    assert ids["passed"] not in restored.held, "it had been downloaded"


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
    slices = service.ct_slices(job_id)
    assert [one.SeriesDescription for one in slices] == ["Synthetic CT (QA fail, approved) tiny"] * 30
    assert re.search("Accepted failures: distortion. .* Approved by operator .*: a test$", slices[0].ImageComments)


def test_a_ct_that_was_approved_then_has_its_approval_in_the_new_documents(service, answers):
    path = f"/v1/jobs/{answers['jobs']['approved']['job']['id']}"
    assert b"Measured on the grid phantom" in service.client.get(f"{path}/checks.dcm").raise_for_status().content
    assert "Measured on the grid phantom" in service.client.get(f"{path}/report.html").text
