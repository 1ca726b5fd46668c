"""`mr2ct serve --demo`: convert a generated head over HTTP, as a client would."""

import json
import ssl
import sys
import tempfile
import zipfile
from io import BytesIO
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from mr2ct_service.gateway import Gateway
from mr2ct_workers.jobs.archive import pack_zip
from mr2ct_workers.store.storage import files_in
from mr2ct_workers.store.tables import UNFINISHED, State

_MODEL = "brain-t1"


def run_demo(gateway: Gateway, url: str) -> None:
    """Converts the phantom, and prints where the result is or why there is none."""
    try:
        print(_convert_phantom(gateway, url), flush=True)
    except OSError as error:
        cause = json.load(error)["detail"] if isinstance(error, HTTPError) else error
        print(f"The demo failed: {cause}", file=sys.stderr)


def _convert_phantom(gateway: Gateway, url: str) -> str:
    from mr2ct.phantom import write_head_phantom

    # The server is this very process, and its certificate names the host as others know it.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=context))

    def call(path: str, body: bytes | None = None, media_type: str = "application/zip") -> bytes:
        headers = {"Authorization": f"Bearer {gateway.operator_key}", "Content-Type": media_type}
        with opener.open(Request(url + path, body, headers)) as response:
            return response.read()

    print(f"Converting a generated head phantom with {_MODEL} ...", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        write_head_phantom(Path(scratch, "mr"))
        with pack_zip(files_in(Path(scratch)), Path(scratch))[0] as upload:
            job = json.loads(call(f"/v1/jobs?model={_MODEL}", upload.read()))
    while job["state"] in UNFINISHED:
        job = json.loads(call(f"/v1/jobs/{job['id']}?wait=30"))
    if job["verdict"] is None:
        return f"The demo's job ended as {job['state']}: {job['error']}"

    path = f"/v1/jobs/{job['id']}"
    lines = [f"Verdict: {job['verdict']}", *(f"  {reason}" for reason in (job["reasons"] or "").splitlines())]
    if job["state"] == State.REJECTED:
        failed = [check["name"] for check in json.loads(call(f"{path}/qa.json"))["checks"] if check["level"] == "fail"]
        call(f"{path}/approve", json.dumps({"checks": failed, "reason": "demo phantom"}).encode(), "application/json")
        lines.append(f"The phantom is no real head, so QA withheld its CT. The demo accepted: {', '.join(failed)}.")
    output = gateway.store.storage.root / "demo" / job["id"][:8]
    zipfile.ZipFile(BytesIO(call(f"{path}/ct.zip"))).extractall(output / "ct")
    for name in ("rtstruct.dcm", "qa.json", "report.html"):
        (output / name).write_bytes(call(f"{path}/{name}"))
    return "\n".join([*lines, f"The result is in {output}", f"Still serving at {url}; Ctrl-C stops."])
