import re
import shutil
import socket
import ssl
from pathlib import Path

import onnxruntime
import psutil
import pydicom
import pytest

from tests.bundles import stub_bundle
from tests.service.peers import certificate
from tests.service.servers import KEY, eventually, is_gone


def test_the_demo_over_tls_with_a_key_made_at_first_start(new_service, tmp_path):
    private_key, pem = certificate(tmp_path, "mr2ct")
    with new_service(
        arguments=["--demo"],
        verify=ssl.create_default_context(cafile=pem),
        tls_certificate=pem,
        tls_key=private_key,
        api_key="",
        models_dir=stub_bundle(tmp_path / "models" / "brain-t1", spacing_mm=(4, 4, 4)).parent,
    ) as service:
        ending = eventually(
            lambda: re.search("(The result is in|The demo.* (failed|ended)) ?(.*)", service.log_file.read_text())
        )
        result = Path(ending[3])
        assert {path.name for path in result.iterdir()} == {"ct", "rtstruct.dcm", "qa.json", "report.html"}
        assert pydicom.dcmread(next((result / "ct").iterdir())).Modality == "CT"

        key = (service.data_dir / "api-key").read_text().strip()
        assert key not in service.log_file.read_text()
        assert service.client.get("/v1/jobs", headers={"Authorization": f"Bearer {key}"}).status_code == 200
        assert service.client.get("/readyz").status_code == 200
        assert service.command("worker", "--check").returncode == 0

        workers = psutil.Process(service.gateway.pid).children(recursive=True)
        service.gateway.terminate()
        assert service.gateway.wait() == 0
        eventually(lambda: all(map(is_gone, workers)))


def test_stopping_the_gateway_tells_a_waiting_client_to_try_again(new_service):
    with new_service(workers=0) as service, socket.create_connection(("127.0.0.1", service.port)) as waiting:
        job_id = service.submit(b"x")
        waiting.sendall(f"GET /v1/jobs/{job_id}?wait=300 HTTP/1.1\r\nAuthorization: Bearer {KEY}\r\n\r\n".encode())
        service.job(job_id)  # answered after the first request was read
        service.gateway.terminate()
        assert " 503 " in waiting.makefile().readline()
        assert service.gateway.wait() == 0


def test_a_taken_port_is_a_clear_error(service):
    run = service.command("serve", "--port", str(service.port))
    assert (run.returncode, "try another with --port" in run.stderr) == (2, True)


def test_a_worker_that_is_told_to_use_a_missing_gpu_stops(service):
    if shutil.which("nvidia-smi") and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this machine has a GPU")
    run = service.command("worker", "--device", "cuda")
    assert run.returncode == 1
    assert "CUDA" in run.stderr.splitlines()[-1]
    assert "Traceback" not in run.stderr
