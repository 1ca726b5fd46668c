import os
import time

from sqlalchemy import select

from mr2ct_workers.jobs.submission import staging
from mr2ct_workers.jobs.sweep import Sweeper
from mr2ct_workers.store.job_store import find_job
from mr2ct_workers.store.tables import AuditEntry, State

DAY_S = 86400


def stored_ids(store):
    return {folder.name for folder in store.storage.jobs.iterdir()}


def test_retention_erases_only_jobs_that_finished_long_enough_ago(store, queue_job):
    old, recent, still_queued = queue_job(), queue_job(), queue_job()
    with store.database.write() as session:
        find_job(session, still_queued.id).created_at -= 100 * DAY_S
        for job, age_days in ((old, 30.1), (recent, 29.9)):
            row = find_job(session, job.id)
            row.finish(State.FAILED, "a test")
            row.finished_at -= age_days * DAY_S

    store.settings.retention_days = 0
    Sweeper(store).apply_retention()
    assert len(stored_ids(store)) == 3
    store.settings.retention_days = 30
    Sweeper(store).apply_retention()
    assert stored_ids(store) == {recent.id, still_queued.id}
    with store.database.read() as session:
        entry = session.scalars(select(AuditEntry).filter_by(action="erase")).one()
    assert (entry.actor, entry.job_id) == ("retention", old.id)


def test_an_erasure_that_a_crash_cut_short_is_finished(store, queue_job):
    job = queue_job()
    with store.database.write() as session:
        find_job(session, job.id).erased_at = time.time()
    Sweeper(store).apply_retention()
    assert stored_ids(store) == set()


def test_what_a_crash_left_of_a_submission_goes_but_a_slow_upload_and_a_committed_job_stay(store, queue_job):
    committed, crashed = queue_job(), store.storage.staging / "crashed"
    crashed.mkdir()
    store.storage.job("neverinserted").input.mkdir(parents=True)
    for job_id in (committed.id, "neverinserted"):
        (crashed / f"{job_id}.moved").touch()
    with staging(store) as slow:
        for folder in (crashed, slow.staging_folder):
            os.utime(folder, (0, 0))
        Sweeper(store).remove_leftovers()
        assert list(store.storage.staging.iterdir()) == [slow.staging_folder]
    assert stored_ids(store) == {committed.id}


def test_the_broker_gets_one_message_for_each_waiting_job_however_often_it_is_swept(store, queue_job):
    for _ in range(3):
        queue_job()
    for _ in range(2):
        Sweeper(store).dispatch()
    assert len(list((store.storage.root / "queue").glob("*.msg"))) == 3
