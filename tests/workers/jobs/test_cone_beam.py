"""A cone-beam check in the queue: lost workers, limits, erasure, retention and backups."""

import pytest

from mr2ct_service.backup import back_up, restore
from mr2ct_workers.errors import BusyError, ConflictError
from mr2ct_workers.jobs import cone_beam
from mr2ct_workers.jobs.cone_beam import list_checks, submit_check
from mr2ct_workers.jobs.erasure import erase
from mr2ct_workers.jobs.submission import staging
from mr2ct_workers.jobs.sweep import Sweeper
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.job_store import JobStore, find_job
from mr2ct_workers.store.leases import claim_oldest, take_back
from mr2ct_workers.worker.runner import run_task


@pytest.fixture
def job(clinic):
    clinic.job()
    job = clinic.convert()
    clinic.deliver()
    return job


def submit(store, job, content):
    with staging(store) as upload:
        (upload.input / "0").write_bytes(content)
        return submit_check(store, job.id, upload, None, "therapist")


def test_a_check_takes_its_turn_and_outlasts_its_worker_and_a_restore(store, job, queue_job, tmp_path):
    check, later = submit(store, job, b"monday"), queue_job()
    assert claim_oldest(store, "worker").id == check.id
    take_back(store, "It died.", worker="worker")
    back_up(store, tmp_path / "backup")
    restore(tmp_path / "backup", settings := JobSettings(data_dir=tmp_path / "new"))
    for site in (store, JobStore.open(settings)):
        run_task(site, claim_oldest(site, "worker"), None)
        [ended] = list_checks(site, job.id)
        assert (ended.attempts, "The cone-beam CT is refused" in ended.error) == (2, True)
        assert claim_oldest(site, "worker").id == later.id
    site.database.close()


def test_erasing_the_job_stops_its_checks(store, job):
    submit(store, job, b"monday")
    submit(store, job, b"tuesday")
    running = claim_oldest(store, "worker")
    erase(store, job.id, "physicist")
    run_task(store, running, None)
    assert [check.state for check in list_checks(store, job.id)] == ["cancelled"] * 2
    assert (claim_oldest(store, "worker"), store.storage.job(job.id).path.exists()) == (None, False)
    with pytest.raises(ConflictError, match="erased"):
        submit(store, job, b"wednesday")


def test_checks_are_limited_and_keep_a_job_in_treatment_from_retention(store, job, monkeypatch):
    first = submit(store, job, b"monday")
    store.settings.max_queue_length = 1
    with pytest.raises(BusyError):
        submit(store, job, b"tuesday")
    monkeypatch.setattr(cone_beam, "MAX_CHECKS_PER_JOB", 1)
    with pytest.raises(ConflictError, match="takes 1 cone-beam"):
        submit(store, job, b"tuesday")
    assert submit(store, job, b"monday").id == first.id

    for column, erased in (("finished_at", False), ("cbct_at", True)):
        with store.database.write() as session:
            setattr(find_job(session, job.id), column, 1)
        Sweeper(store).apply_retention()
        assert bool(store.job(job.id).erased_at) == erased
