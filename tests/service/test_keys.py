import re

import httpx
import pytest

from mr2ct.core.errors import UsageError
from mr2ct_service.keys import operator_key
from mr2ct_service.settings import ServiceSettings


def bearer(key):
    return {"Authorization": f"Bearer {key.strip()}"}


def test_only_the_health_checks_need_no_key(service):
    open_paths = set()
    with httpx.Client(base_url=service.url, trust_env=False) as stranger:
        for path, operations in service.client.get("/openapi.json").json()["paths"].items():
            for method in operations:
                for headers in ({}, bearer("wrong")):
                    if stranger.request(method, re.sub(r"{\w+}", "0", path), headers=headers).status_code != 401:
                        open_paths.add(path)
    assert open_paths == {"/healthz", "/readyz"}


def test_a_submitter_cannot_approve_and_the_record_names_who_did(service, uncorrected_zip):
    script = bearer(service.keys("add", "planning script")[1])
    physicist = bearer(service.keys("add", "physicist", "--role", "approver")[1])
    job_id, others = service.submit(uncorrected_zip, headers=script), service.submit(b"no image")
    service.finish(job_id)
    checks = [check["name"] for check in service.client.get(f"/v1/jobs/{job_id}/qa.json").json()["checks"]]

    def approve(headers):
        return service.client.post(
            f"/v1/jobs/{job_id}/approve", json={"checks": checks, "reason": "x"}, headers=headers
        )

    assert approve(script).status_code == 403
    assert service.client.get("/v1/audit", headers=script).status_code == 403
    assert service.client.delete(f"/v1/jobs/{others}", headers=script).status_code == 403
    assert service.client.post(f"/v1/jobs/{job_id}/reject", json={"reason": "x"}, headers=script).status_code == 403
    report = f"/v1/jobs/{job_id}/report.html"
    assert "data:image" in service.client.get(report).text
    assert not re.search("<img|data:image", withheld := service.client.get(report, headers=script).text)
    assert "not corrected" in withheld
    assert approve(physicist).json()["approved_by"] == "physicist"
    second = approve({}).json()
    assert (second["approved_by"], second["notice"][:40]) == ("physicist", "physicist had already approved this CT, ")
    assert "data:image" in service.client.get(report, headers=script).text
    assert service.client.delete(f"/v1/jobs/{job_id}", headers=script).status_code == 200
    entries = service.client.get("/v1/audit", params={"job_id": job_id}).json()["entries"]
    assert {entry["action"]: entry["actor"] for entry in entries} == {
        "submit": "planning script",
        "download": "operator",
        "approve": "physicist",
        "erase": "planning script",
    }

    service.keys("revoke", "physicist")
    assert service.client.get("/v1/jobs", headers=physicist).status_code == 401
    assert "physicist\tapprover\trevoked" in service.keys("list")[1]
    assert service.keys("add", "physicist")[0] == 2
    secret = script["Authorization"].split()[1].encode()
    assert not any(secret in path.read_bytes() for path in [*service.data_dir.glob("*sqlite3*"), service.log_file])


def test_the_first_key_is_private_and_stays(tmp_path):
    settings = ServiceSettings(data_dir=tmp_path, api_key=None)
    key = operator_key(settings)
    assert len(key) > 40
    assert (tmp_path / "api-key").stat().st_mode & 0o777 == 0o600
    assert operator_key(settings) == key


def test_a_blank_key_is_refused(tmp_path):
    with pytest.raises(UsageError, match="API key"):
        operator_key(ServiceSettings(data_dir=tmp_path, api_key="  "))
