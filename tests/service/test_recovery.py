"""No accepted job is lost and none yields two series, on the embedded defaults and on Redis with PostgreSQL."""

import os
import signal
import socket

import psutil
import pytest

from mr2ct_workers.jobs.broker import celery_app, top_up
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.job_store import JobStore
from tests.service.servers import KEY, Faults, eventually, is_gone

LEASE_S = 4


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return Faults(tmp_path_factory.mktemp("faults"))


@pytest.fixture(scope="module", params=["embedded", "redis"])
def backend(request):
    if request.param == "embedded":
        return dict
    redis, postgres = request.getfixturevalue("redis"), request.getfixturevalue("postgres")
    return lambda: {"broker_url": redis.url, "database_url": postgres.new_database()}


@pytest.fixture(scope="module")
def shared_site(new_service, backend, faults):
    with new_service(
        environment=faults.environment, lease_s=LEASE_S, sweep_interval_s=0.3, max_attempts=2, **backend()
    ) as service:
        yield service


@pytest.fixture
def site(shared_site, faults):
    """After each test nothing is left behind, and each stored folder belongs to a job."""
    faults.reset()
    if shared_site.environment.pop("MR2CT_JOB_TIME_LIMIT_S", None):
        shared_site.kill(shared_site.gateway)
        shared_site.start()
    yield shared_site
    faults.reset()
    eventually(lambda: not shared_site.leftovers())
    jobs = shared_site.client.get("/v1/jobs?limit=1000").json()["jobs"]
    stored = {folder.name for folder in (shared_site.data_dir / "jobs").iterdir()}
    assert stored == {job["id"] for job in jobs if not job["erased_at"]}


@pytest.fixture
def cluster(site):
    if "MR2CT_BROKER_URL" not in site.environment:
        pytest.skip("needs Redis and PostgreSQL")
    return site


@pytest.fixture
def embedded(site):
    """For what happens within one worker and its supervisor. Their leases are tested on both databases elsewhere."""
    if "MR2CT_BROKER_URL" in site.environment:
        pytest.skip("does not depend on the broker")


def submit_and_hold(site, faults, body, point):
    faults.set(f"hold-{point}")
    job_id = site.submit(body)
    return job_id, eventually(lambda: faults.arrivals(point))[0]


def assert_one_whole_series(site, job_id, attempts):
    job = site.release(job_id)
    slices = site.ct_slices(job_id)
    assert job["attempts"] == attempts
    assert {one.SeriesInstanceUID for one in slices} == {job["series_uid"]}
    assert [one.InstanceNumber for one in slices] == list(range(1, len(slices) + 1))
    assert len(list(site.data_dir.glob(f"jobs/{job_id}/**/ct"))) == 1
    assert site.client.get(f"/v1/jobs/{job_id}/qa.json").json()["provenance"]["ct_series_uid"] == job["series_uid"]


def start_upload(site):
    connection = socket.create_connection(("127.0.0.1", site.port))
    head = f"POST /v1/jobs?model=tiny HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\nContent-Length: 9000000"
    connection.sendall(head.encode() + b"\r\n\r\n" + bytes(3_000_000))
    eventually(lambda: any(path.stat().st_size for path in site.data_dir.glob("staging/*/upload/input/*")))
    return connection


def test_a_killed_gateway_takes_its_worker_along_and_loses_no_job(site, faults, mr_zip):
    running, child = submit_and_hold(site, faults, mr_zip, "written")
    queued, child = site.submit(mr_zip), psutil.Process(child)
    assert site.client.get(f"/v1/jobs/{running}/ct.zip").status_code == 409
    eventually(lambda: (site.job(running)["state"], site.job(running)["progress"]) == ("running", 99))
    with start_upload(site):
        site.kill(site.gateway)
    assert is_gone(child)
    faults.lift("hold-written")
    site.start()
    assert_one_whole_series(site, running, attempts=2)
    assert_one_whole_series(site, queued, attempts=1)


def test_a_worker_killed_mid_job_is_replaced(site, faults, mr_zip):
    job_id, child = submit_and_hold(site, faults, mr_zip, "written")
    psutil.Process(child).kill()
    eventually(lambda: site.job(job_id)["state"] == "queued")
    faults.lift("hold-written")
    assert_one_whole_series(site, job_id, attempts=2)


@pytest.mark.usefixtures("embedded")
def test_a_report_that_its_worker_did_not_live_to_draw_is_drawn_by_the_next(site, faults, mr_zip):
    job_id, child = submit_and_hold(site, faults, mr_zip, "report")
    job = site.release(job_id)
    os.kill(child, signal.SIGKILL)
    faults.lift("hold-report")
    assert job["series_uid"] in site.client.get(f"/v1/jobs/{job_id}/report.html").text
    assert site.job(job_id) == job | {"attempts": 2}


@pytest.mark.usefixtures("embedded")
def test_a_job_that_always_kills_its_worker_fails_and_the_next_runs(site, faults, mr_zip):
    faults.set("crash-start")
    job = site.finish(site.submit(mr_zip))
    assert (job["state"], len(faults.arrivals("start"))) == ("failed", 2)
    assert "worker stopped" in job["error"]
    assert site.client.get(f"/v1/jobs/{job['id']}/ct.zip").status_code == 409
    faults.lift("crash-start")
    assert_one_whole_series(site, site.submit(mr_zip), attempts=1)


@pytest.mark.usefixtures("embedded")
def test_a_lost_gpu_ends_the_workers_process_and_the_job_is_tried_again(site, faults, mr_zip):
    faults.set("gpu-start")
    assert_one_whole_series(site, site.submit(mr_zip), attempts=2)
    first, second = faults.arrivals("start")
    assert first != second
    assert not psutil.pid_exists(first)


def test_a_worker_killed_while_idle_does_not_block_its_successor(site, faults, mr_zip):
    site.client.get(f"/v1/jobs/{site.finish(site.submit(mr_zip))['id']}/report.html")
    child = psutil.Process(faults.arrivals("start")[0])
    eventually(lambda: child.cpu_percent(0.3) == 0 and child.status() == psutil.STATUS_SLEEPING)
    child.kill()
    assert_one_whole_series(site, site.submit(mr_zip), attempts=1)


def test_cancelling_stops_a_running_job_and_a_queued_one(site, faults, mr_zip):
    running, _ = submit_and_hold(site, faults, mr_zip, "written")
    queued = site.submit(mr_zip)
    assert site.client.get(f"/v1/jobs/{queued}?wait=0.2").json()["state"] == "queued"
    assert [site.client.delete(f"/v1/jobs/{id}").json()["state"] for id in (running, queued)] == ["cancelled"] * 2
    faults.lift("hold-written")
    assert_one_whole_series(site, site.submit(mr_zip), attempts=1)
    assert len(faults.arrivals("start")) == 2
    assert (site.job(running)["state"], site.job(running)["verdict"]) == ("cancelled", None)


@pytest.mark.usefixtures("embedded")
def test_a_client_that_hangs_up_leaves_no_job(site):
    before = site.client.get("/v1/jobs?limit=1").json()["jobs"]
    start_upload(site).close()
    eventually(lambda: not site.leftovers())
    assert site.client.get("/v1/jobs?limit=1").json()["jobs"] == before


def test_with_two_workers_neither_repeated_messages_nor_a_frozen_worker_give_two_series(site, faults, mr_zip):
    job_id, frozen = submit_and_hold(site, faults, mr_zip, "written")
    second_worker = site.start_worker()
    eventually(lambda: "mr2ct_workers 2.0" in site.client.get("/metrics").text)
    urls = {name: site.environment.get(f"MR2CT_{name.upper()}") for name in ("broker_url", "database_url")}
    store = JobStore(JobSettings(data_dir=site.data_dir, **urls))
    app = celery_app(store.settings)
    top_up(app, 5)
    other = site.submit(b"no image")  # its message comes after the repeated ones
    assert site.finish(other)["state"] == "rejected"
    assert (site.job(job_id)["attempts"], faults.arrivals("written")) == (1, [frozen])

    with store.database.write():  # so that it is not frozen with SQLite's lock in hand
        os.kill(frozen, signal.SIGSTOP)
    store.database.engine.dispose()
    faults.lift("hold-written")
    series_uid = site.finish(job_id)["series_uid"]
    second_worker.terminate()
    assert second_worker.wait() == 0
    assert site.client.get(f"/v1/jobs/{job_id}/report.html").status_code == 200
    os.kill(frozen, signal.SIGCONT)
    assert_one_whole_series(site, site.submit(mr_zip), attempts=1)
    assert_one_whole_series(site, job_id, attempts=2)
    assert site.job(job_id)["series_uid"] == series_uid


def test_a_wiped_broker_loses_no_job(site, faults, mr_zip, request):
    running, _ = submit_and_hold(site, faults, mr_zip, "start")
    queued = [site.submit(mr_zip)]
    if "MR2CT_BROKER_URL" in site.environment:
        redis = request.getfixturevalue("redis")
        redis.stop()
        queued.append(site.submit(mr_zip))
        eventually(lambda: "broker" in site.client.get("/readyz").text)
        redis.start()
    else:
        for message in eventually(lambda: list(site.data_dir.glob("queue/*.msg"))):
            message.write_text("")
    faults.lift("hold-start")
    for job_id in (running, *queued):
        assert_one_whole_series(site, job_id, attempts=1)


def test_a_restart_of_the_database_loses_no_job(cluster, faults, mr_zip, postgres):
    running, _ = submit_and_hold(cluster, faults, mr_zip, "written")
    queued = cluster.submit(mr_zip)
    postgres.stop()
    try:
        faults.lift("hold-written")
        assert cluster.client.get("/healthz").status_code == 200
        assert cluster.client.get("/readyz").status_code == 503
        assert cluster.client.post("/v1/jobs?model=tiny", content=mr_zip).status_code == 503
    finally:
        postgres.start()
    # A worker waits only so long for the database, so a slow restart costs the running job a try.
    assert_one_whole_series(cluster, running, attempts=cluster.finish(running)["attempts"])
    assert_one_whole_series(cluster, queued, attempts=1)


@pytest.mark.usefixtures("embedded")
def test_a_job_past_its_time_limit_fails_and_the_next_runs(site, faults, mr_zip):
    site.kill(site.gateway)
    site.environment["MR2CT_JOB_TIME_LIMIT_S"] = "5"
    site.start()
    job = site.finish(submit_and_hold(site, faults, mr_zip, "written")[0])
    assert (job["state"], job["attempts"]) == ("failed", 1)
    assert "time limit of 5 s" in job["error"]
    assert site.finish(site.submit(b"no image"))["state"] == "rejected"
