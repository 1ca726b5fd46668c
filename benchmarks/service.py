"""The service's figures. From the repository's root, with the `dev` extra:

    python -m benchmarks.service kills|polls|overhead|memory|stored [--cluster]

`--cluster` uses a real Redis and PostgreSQL in place of the embedded defaults.
"""

import argparse
import hashlib
import http.client
import itertools
import json
import random
import shutil
import statistics
import string
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
from sqlalchemy import insert

import mr2ct
import mr2ct_models
from mr2ct.phantom import write_head_phantom
from mr2ct_workers.jobs.labels import JobLabel
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.job_store import JobStore
from mr2ct_workers.store.tables import Job, new_id
from tests.bundles import stub_bundle
from tests.service.servers import KEY, Service, eventually, running_postgres, running_redis, zipped


def kills(folder, settings, arguments):
    """Clients submit, retry and download while the gateway or the worker is killed every few seconds."""
    body, killed, finished = zipped(write_head_phantom(folder / "mr", 4)), Counter(), threading.Event()

    def keep_killing(service):
        generator = random.Random(0)
        while not finished.wait(generator.uniform(0.5, 1.5) * arguments.kill_every_s):
            victim = generator.choice(["gateway", "worker"])
            if victim == "gateway":
                service.kill(service.gateway)
                service.start()
            else:
                for process in psutil.Process(service.gateway.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        if "mr2ct_workers.worker.process" in process.cmdline():
                            process.kill()
            killed[victim] += 1
            eventually(lambda: service.client.get("/readyz").is_success)

    def persist(method, path, **options):
        while True:
            with suppress(httpx.TransportError):
                if (response := service.client.request(method, path, **options)).status_code not in (429, 503):
                    return response
            time.sleep(0.3)

    def one_job(number):
        job = persist("POST", "/v1/jobs?model=tiny", content=body, headers={"Idempotency-Key": str(number)}).json()
        path = f"/v1/jobs/{job['id']}"
        while job["finished_at"] is None:
            job = persist("GET", f"{path}?wait=30").json()
        if job["verdict"]:
            checks = [check["name"] for check in persist("GET", f"{path}/qa.json").json()["checks"]]
            job = persist("POST", f"{path}/approve", json={"checks": checks, "reason": "benchmark"}).json()
            assert hashlib.sha256(persist("GET", f"{path}/ct.zip").content).hexdigest() == job["ct_sha256"]
        return job

    with Service(folder, **settings) as service, ThreadPoolExecutor(21) as pool:
        started, killer = time.perf_counter(), pool.submit(keep_killing, service)
        try:
            jobs = list(pool.map(one_job, range(arguments.jobs)))
        finally:
            finished.set()
        seconds = time.perf_counter() - started
        killer.result()
        eventually(lambda: not service.leftovers())
        rows = service.client.get("/v1/jobs?limit=1000").json()["jobs"]
        return {
            "submitted": arguments.jobs,
            "rows": len(rows),
            "states": Counter(job["state"] for job in jobs),
            "distinct_series": len({job["series_uid"] for job in rows} - {None}),
            "series_on_disk": len(list(service.data_dir.glob("jobs/**/ct"))),
            "attempts": Counter(job["attempts"] for job in rows),
            "kills": killed,
            "seconds": round(seconds),
        }


def polls(folder, settings, arguments):
    """One client polls while two others each upload a head twice a second, and a worker converts them."""
    body, finished = read_input(folder, arguments), threading.Event()

    def keep_uploading():
        count = 0
        while not finished.wait(0.5):
            service.submit(body)
            count += 1
        return count

    with Service(folder, **settings) as service, ThreadPoolExecutor(2) as pool:
        job_id = service.finish(service.submit(body))["id"]
        uploaders = [pool.submit(keep_uploading) for _ in range(2)]
        figures = latency_ms(service, f"/v1/jobs/{job_id}", count=2000, pause_s=0.005)
        finished.set()
        return {**figures, "uploads": sum(one.result() for one in uploaders), "upload_mb": round(len(body) / 1e6, 1)}


def overhead(folder, settings, arguments):
    """Warm, in turns: `convert` up to the CT, and the same from the first byte sent until the poll answers."""
    body = read_input(folder, arguments)
    model = mr2ct_models.load(arguments.model, settings=mr2ct.Settings(models_dir=settings["models_dir"]))
    (folder / "mr.zip").write_bytes(body)
    runs = []
    with Service(folder, **settings) as service:
        for _ in range(8):
            start = time.perf_counter()
            mr2ct.convert(folder / "mr.zip", folder / "out", model, hold=True, report=False)
            converted = time.perf_counter()
            job = service.finish(service.submit(body, arguments.model))
            served = time.perf_counter()
            service.client.get(f"/v1/jobs/{job['id']}/report.html").raise_for_status()
            shutil.rmtree(folder / "out")
            runs.append((converted - start, served - converted, served - 2 * converted + start))
    medians = (round(statistics.median(column), 3) for column in zip(*runs[1:], strict=True))
    return dict(zip(("library_s", "service_s", "added_s"), medians, strict=True))


def memory(folder, settings, _arguments):
    """The gateway's peak resident memory before and after 2 GB, as a raw body and as multipart."""
    piece = random.Random(0).randbytes(1_000_000)

    def peak_mb():
        status = Path(f"/proc/{service.gateway.pid}/status").read_text()
        return round(int(status.split("VmHWM:")[1].split()[0]) / 1024)

    def upload(pieces, content_type):
        service.client.delete(f"/v1/jobs/{service.submit(pieces, headers={'Content-Type': content_type})}")
        return peak_mb()

    with Service(folder, workers=0, **settings) as service:
        parts = itertools.chain(itertools.repeat(b"--edge\r\n\r\n" + piece + b"\r\n", 2000), [b"--edge--"])
        return {
            "after_1_mb": upload(piece, "application/zip"),
            "after_2_gb_raw": upload(itertools.repeat(piece, 2000), "application/zip"),
            "after_2_gb_multipart": upload(parts, "multipart/form-data; boundary=edge"),
        }


def stored(folder, settings, _arguments):
    """Polling, the worklist, search and paging with 100,000 finished jobs, each with a patient of its own.

    One in 200 needs a person, and one in 50 is a Smith. The gateway starts twice: first without the patient
    index's files, as after an upgrade, and then with them.
    """
    generator, count = random.Random(0), 100_000
    store = JobStore.open(JobSettings(data_dir=folder / "data", database_url=settings.get("database_url")))
    shared = {"model": "tiny", "submitted_by": "benchmark", "input_sha256": "0" * 64, "request_sha256": "0" * 64}
    shared |= {"state": "succeeded", "work": "done", "qa_json": " " * 5000}
    shared |= {"started_at": time.time(), "finished_at": time.time(), "changed_at": time.time() - 3600}
    rows = []
    for number in range(count):
        waits = number % 200 == 0
        rows.append(shared | {"id": new_id(), "series_uid": f"2.25.{number}", "verdict": "review" if waits else "pass"})
        rows[-1]["attention"] = "approval" if waits else None
        family, given = ("".join(generator.choices(string.ascii_lowercase, k=7)).title() for _ in range(2))
        label = JobLabel(id=f"{number:08}", name=f"{'Smith' if number % 50 == 0 else family}^{given}")
        (job_folder := store.storage.job(rows[-1]["id"]).path).mkdir()
        (job_folder / "patient.json").write_text(label.model_dump_json())
    with store.database.write() as session:
        session.execute(insert(Job), rows)
    store.database.close()

    paths = {
        "poll": f"/v1/jobs/{rows[0]['id']}",
        "first_page": "/v1/jobs",
        "last_page": "/v1/jobs?cursor=60",
        "needs_a_person": "/v1/jobs?attention=any",
        "none_is_stuck": "/v1/jobs?attention=stuck",
        "by_state": "/v1/jobs?state=cancelled",
        "by_series_uid": "/v1/jobs?series_uid=2.25.50",
        "metrics": "/metrics",
    }
    searches = {
        "by_id": {"patient": "00000050"},
        "by_name": {"patient": "smith"},
        "by_name_last_page": {"patient": "smith", "cursor": 3000},
        "by_one_letter": {"patient": "a"},
        "by_one_digit_and_attention": {"patient": "0", "attention": "any"},
        "by_name_and_state": {"patient": "smith", "state": "succeeded"},
        "nobody": {"patient": "no such patient"},
    }

    def first_search():
        start_cpu_s = round(sum(psutil.Process(service.gateway.pid).cpu_times()[:2]), 1)
        search = latency_ms(service, "/v1/jobs/search", 1, body=searches["by_id"])
        return {"start_cpu_s": start_cpu_s, "first_search_ms": search["p50_ms"]}

    with Service(folder, workers=0, **settings) as service:
        figures = {"without_index": first_search()}
        service.kill(service.gateway)
        service.start()
        figures["with_index"] = first_search()
        assert len(service.client.post("/v1/jobs/search", json=searches["by_id"]).json()["jobs"]) == 1
        figures |= {name: latency_ms(service, path, count=50) for name, path in paths.items()}
        return figures | {
            name: latency_ms(service, "/v1/jobs/search", 50, body=body) for name, body in searches.items()
        }


def read_input(folder, arguments):
    """The ZIP that `--input` names, or that of a generated head."""
    return arguments.input.read_bytes() if arguments.input else zipped(write_head_phantom(folder / "mr", 1))


def latency_ms(service, path, count, pause_s=0.0, body=None):
    """Percentiles of the time to an answer, and the gateway's mean CPU time for one."""
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    gateway = psutil.Process(service.gateway.pid)
    cpu_s = sum(gateway.cpu_times()[:2])
    connection, times = http.client.HTTPConnection("127.0.0.1", service.port), []
    for _ in range(count):
        start = time.perf_counter()
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        response = connection.getresponse()
        assert response.read() and response.status == 200
        times.append(1000 * (time.perf_counter() - start))
        time.sleep(pause_s)
    cpu_ms = round(1000 * (sum(gateway.cpu_times()[:2]) - cpu_s) / count, 1)
    return {f"p{level}_ms": round(np.percentile(times, level), 1) for level in (50, 99)} | {"cpu_ms": cpu_ms}


def main():
    """Runs one benchmark, and prints its figures as JSON."""
    benchmarks = {function.__name__: function for function in (kills, polls, overhead, memory, stored)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--cluster", action="store_true")
    parser.add_argument("--input", type=Path, help="a ZIP for polls and overhead (default: a generated 1 mm head)")
    parser.add_argument("--model", default="brain-t1", help="for overhead; the others use a near-instant stub, `tiny`")
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--kill-every-s", type=float, default=5, help="mean time from readiness to the next kill")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = {"models_dir": stub_bundle(folder / "models" / "tiny", spacing_mm=(4, 4, 4)).parent}
        if arguments.cluster:
            settings["broker_url"] = stack.enter_context(running_redis()).url
            settings["database_url"] = stack.enter_context(running_postgres()).new_database()
        print(json.dumps(benchmarks[arguments.benchmark](folder, settings, arguments), indent=2))


if __name__ == "__main__":
    main()
