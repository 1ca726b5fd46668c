"""A real head through each door. From the repository's root, with the `dev` extra, DCMTK and Chromium:

    python -m benchmarks.doors DATA [--runs 3]

Each figure is the median of the seconds from the first byte sent, with a warm worker. Every run sends a series that
the service has not seen, because it erases the job before. C-STORE includes the shortest quiet period, 0.5 s.
"""

import argparse
import shutil
import statistics
import tempfile
import time
import zipfile
from collections import defaultdict
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.inputs import HEAD
from tests.service.peers import call, storescp
from tests.service.servers import KEY, Service, eventually, free_port, zipped

MODEL = "brain-t1"
ROUTE = """[[route]]
ae_title = "SCT"
model = "{model}"
callers = ["SCANNER"]
send_to = [{{ ae_title = "TPS", host = "127.0.0.1", port = {port} }}]
"""


def newest_job(service):
    """The ID of the newest job, or a false value if there is none or it was erased."""
    jobs = service.client.get("/v1/jobs?limit=1").json()["jobs"]
    return jobs and not jobs[0]["erased_at"] and jobs[0]["id"]


def by_http(service, mr, mark):
    """Uploads a ZIP and downloads the CT. `mark` notes the time of each stage, and `mark(None)` starts the clock."""
    body = zipped(mr)
    mark(None)
    job_id = service.submit(body, MODEL)
    mark("accepted")
    service.release(job_id)
    mark("CT made")
    service.client.get(f"/v1/jobs/{job_id}/ct.zip").raise_for_status()
    mark("CT received")


def by_dicomweb(service, mr, mark):
    """Sends by STOW-RS and fetches by WADO-RS."""
    head = b"--part\r\nContent-Type: application/dicom\r\n\r\n"
    pieces = [*(head + path.read_bytes() + b"\r\n" for path in mr.rglob("*.dcm")), b"--part--"]
    headers = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=part'}
    mark(None)
    url = f"/dicom-web/{MODEL}/studies"
    service.client.post(f"{url}?complete=true", content=iter(pieces), headers=headers).raise_for_status()
    mark("accepted")
    job = service.release(newest_job(service))
    mark("CT made")
    service.client.get(f"{url}/{job['study_uid']}").raise_for_status()
    mark("CT received")


def by_c_store(service, mr, mark):
    """Sends by C-STORE, and waits until the route has delivered the CT."""
    mark(None)
    call("storescu", service.environment["MR2CT_DICOM_PORT"], *mr.rglob("*.dcm"), called="SCT").check_returncode()
    mark("accepted")
    job_id = service.release(eventually(lambda: newest_job(service)))["id"]
    mark("CT made")
    eventually(lambda: service.job(job_id)["delivery"] == "sent")
    mark("CT received")


def by_review_page(service, mr, mark):
    """Uploads a folder in Chromium, and waits for the first slice."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(300_000)
        page.goto(service.url)
        page.get_by_label("API key").fill(KEY)
        page.keyboard.press("Enter")
        page.get_by_label("Model").select_option(MODEL)
        mark(None)
        page.locator("#folder").set_input_files(mr)
        page.wait_for_function("() => location.hash")
        mark("accepted")
        page.wait_for_function("() => !document.getElementById('planes').hidden")
        mark("first slice shown")


def measure(door, service, mr, runs):
    """The median time to each stage of one door, as text. The first run warms up, and is not counted."""
    seconds, started = defaultdict(list), []

    def mark(stage):
        if stage is None:
            started.append(time.perf_counter())
        elif len(started) > 1:
            seconds[stage].append(time.perf_counter() - started[-1])

    for _ in range(runs + 1):
        door(service, mr, mark)
        job_id = newest_job(service)
        service.client.get(f"/v1/jobs/{job_id}/report.html").raise_for_status()  # the worker is idle again
        service.client.delete(f"/v1/jobs/{job_id}").raise_for_status()
    return ", ".join(f"{stage} {statistics.median(times):.2f} s" for stage, times in seconds.items())


def main():
    """Prints a line for each door."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--head", default=HEAD, help="a ZIP below DATA (default: %(default)s)")
    arguments = parser.parse_args()
    doors = {"HTTP": by_http, "DICOMweb": by_dicomweb, "C-STORE": by_c_store, "Review page": by_review_page}
    with tempfile.TemporaryDirectory() as scratch:
        folder, port = Path(scratch), free_port()
        zipfile.ZipFile(arguments.data / arguments.head).extractall(folder / "mr")
        (folder / "routes.toml").write_text(ROUTE.format(model=MODEL, port=port))
        settings = {"routes": folder / "routes.toml", "dicom_port": free_port(), "quiet_s": 0.5, "warm_models": MODEL}
        with Service(folder / "service", **settings) as service, storescp(folder / "tps", port):
            for name, door in doors.items():
                print(f"{name}: {measure(door, service, folder / 'mr', arguments.runs)}", flush=True)


if __name__ == "__main__":
    main()
