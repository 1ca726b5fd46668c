"""What can be checked without a container engine."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.service.servers import Service

ROOT = Path(__file__).parents[1]
SECRETS = {"MR2CT_API_KEY": "key", "POSTGRES_PASSWORD": "postgres-secret", "REDIS_PASSWORD": "redis-secret"}


@pytest.fixture(scope="module")
def configure():
    for command in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(command[0]) and subprocess.run([*command, "version"], capture_output=True).returncode == 0:
            break
    else:
        pytest.skip("Docker Compose is not installed")

    def run(*options, secrets=SECRETS):
        arguments = [*command, "--env-file", os.devnull, *options, "config", "--format", "json"]
        environment = {name: value for name, value in os.environ.items() if name not in SECRETS} | secrets
        return subprocess.run(arguments, cwd=ROOT, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(configure, missing):
    run = configure(secrets=SECRETS | {missing: ""})
    assert (run.returncode != 0, f"set {missing} in .env" in run.stderr) == (True, True)


def test_only_the_gateway_is_published_and_only_on_loopback(configure):
    services = json.loads(configure().stdout)["services"]
    assert set(services) == {"gateway", "worker", "postgres", "redis"}
    published = {(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])}
    assert published == {("gateway", "127.0.0.1")}
    assert services["worker"]["environment"] | {"MR2CT_API_KEY": "key"} == services["gateway"]["environment"]


@pytest.mark.parametrize(("profile", "gpus"), [("gpu", [["0"]]), ("gpu2", [["0"], ["1"]])])
def test_each_gpu_gets_a_worker_of_its_own(configure, profile, gpus):
    services = json.loads(configure("--profile", profile).stdout)["services"].values()
    workers = [service for service in services if service.get("build", {}).get("dockerfile", "").endswith(".cuda")]
    assert [worker["deploy"]["resources"]["reservations"]["devices"][0]["device_ids"] for worker in workers] == gpus


def test_the_health_check_follows_the_gateway(tmp_path):
    service = Service(tmp_path, workers=0)
    check = [sys.executable, ROOT / "docker" / "healthcheck.py", str(service.port)]
    with service:
        assert subprocess.run(check).returncode == 0
    assert subprocess.run(check, capture_output=True).returncode == 1
