import re
import subprocess
import sys
from pathlib import Path

from tests.service.openapi import OPENAPI_FILE, generated
from tests.service.servers import KEY

# A real job lets the requests get past 404. Batches get an unknown model, since each one starts a process.
CONFIGURATION = """
hooks = "hooks"
parameters = {{ model = "tiny", "path.id" = "{job_id}" }}

[[operations]]
include-operation-id = "erase_job"
parameters = {{ "path.id" = "0" }}

[[operations]]
include-operation-id = "reject_job"
parameters = {{ "path.id" = "0" }}

[[operations]]
include-operation-id = "create_batch"
parameters = {{ model = "unknown" }}
"""
HOOKS = """
import schemathesis

schemathesis.serializer("multipart/related")(lambda _context, value: repr(value).encode())
"""


def test_the_committed_document_matches_the_code():
    assert OPENAPI_FILE.read_text("utf-8") == generated(), "run: python -m tests.service.openapi"


def test_the_service_keeps_to_its_document(service, mr_zip, tmp_path):
    job_id = service.release(service.submit(mr_zip))["id"]
    (tmp_path / "hooks.py").write_text(HOOKS)
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION.format(job_id=job_id))
    checks = (
        "not_a_server_error,status_code_conformance,content_type_conformance,"
        "response_headers_conformance,response_schema_conformance,ignored_auth"
    )
    run = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", OPENAPI_FILE, "--url", service.url),
            *("--header", f"Authorization: Bearer {KEY}", "--checks", checks, "--seed", "1", "--max-examples", "5"),
            *("--phases", "examples,coverage,fuzzing"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout


def test_the_reference_page_lists_every_path_and_loads_nothing(service):
    page = service.client.get("/docs").text
    assert all(path in page for path in service.client.get("/openapi.json").json()["paths"])
    assert not re.search(r"<script|src=|https?://|url\(", page)
