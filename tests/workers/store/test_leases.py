from concurrent.futures import ThreadPoolExecutor

import pytest

from mr2ct_workers.store.leases import Lease, LeaseLostError, claim_oldest, take_back


def test_workers_that_race_claim_each_job_once(store, queue_job):
    ids = [queue_job().id for _ in range(12)]
    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda worker: claim_oldest(store, str(worker)), range(24)))
    assert sorted(job.id for job in claims if job) == sorted(ids)


def test_a_job_that_was_taken_back_goes_first_and_fails_after_three_attempts(store, queue_job):
    first, second = queue_job(), queue_job()
    for _ in range(3):
        assert claim_oldest(store, "worker").id == first.id
        take_back(store, "It died.", worker="worker")
    assert (store.job(first.id).state, store.job(first.id).error) == ("failed", "It died. It was tried 3 times.")
    assert claim_oldest(store, "worker").id == second.id


def test_stopping_the_service_costs_no_attempt_but_ends_the_lease(store, queue_job):
    queue_job()
    old = claim_oldest(store, "worker")
    take_back(store, "Stopped.", worker="worker", count_attempt=False)
    assert claim_oldest(store, "worker").attempts == 1
    with pytest.raises(LeaseLostError), Lease(store, old).row():
        pass
