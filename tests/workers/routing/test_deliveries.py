import pytest

from mr2ct_workers.errors import ConflictError
from mr2ct_workers.jobs.clearance import may_leave
from mr2ct_workers.jobs.decisions import dismiss, reject
from mr2ct_workers.jobs.erasure import erase
from mr2ct_workers.jobs.sweep import Sweeper
from mr2ct_workers.routing.deliveries import DeliveryError, FileRefusedError, flag_unrouted
from mr2ct_workers.store.job_store import find_job

A = "A@127.0.0.1:104"


@pytest.fixture
def passed(clinic):
    clinic.job()
    return clinic.convert()


def is_down(title):
    if title == "A":
        raise DeliveryError("It is down.")


def erased_by_retention(store, job):
    with store.database.write() as session:
        find_job(session, job.id).finished_at -= 31 * 86400
    Sweeper(store).apply_retention()
    return bool(store.job(job.id).erased_at)


def test_a_slice_that_comes_while_connecting_stops_the_sending(clinic, passed):
    assert clinic.deliver(lambda _: clinic.receive([3])) == []


@pytest.mark.parametrize(
    ("action", "withdraw"),
    [
        ("erase", lambda clinic, job_id: erase(clinic.store, job_id, "physicist")),
        ("reject", lambda clinic, job_id: reject(clinic.store, job_id, "physicist", "It moved.")),
        ("supersede", lambda clinic, _: clinic.job(PatientID="RIGHT")),
    ],
)
def test_withdrawing_stops_the_sending_and_says_what_the_destination_holds(store, clinic, passed, action, withdraw):
    clinic.deliver(on_file=lambda _, job_id: len(clinic.holdings["A", job_id]) == 2 and withdraw(clinic, job_id))
    job, holds = store.job(passed.id), f"{A} holds 2 of 4 files"
    assert [len(files) for files in clinic.holdings.values()] == [2]
    assert (job.delivery, job.attention, job.destinations_hold) == ("cancelled", "recall", holds)
    entries = [(entry.action, entry.detail.get("destinations_hold")) for entry in clinic.audit(job.id)]
    assert entries[1:] == [("send-start", None), (action, holds), ("send-stop", holds)]
    assert erased_by_retention(store, job) == (action == "erase")
    assert dismiss(store, job.id, "physicist").attention is None
    assert erased_by_retention(store, job)


def test_a_refused_file_is_not_counted_and_tries_that_add_nothing_are_not_audited(store, clinic, passed):
    def refuse_second(title, job_id):
        if (title, len(sent := sent_by_try[-1])) == ("A", 1):
            raise FileRefusedError("It is full.")
        sent.append(title)

    sent_by_try = []
    for _ in range(3):
        sent_by_try.append([])
        clinic.deliver(on_file=refuse_second)
    assert store.job(passed.id).sent_files[A] == [1, 4]
    assert [entry.action for entry in clinic.audit(passed.id) if entry.detail.get("destination") == A] == [
        "send-start",
        "send-stop",
    ]


def test_a_destination_that_is_down_holds_up_no_other_and_repeats_none(store, clinic, passed):
    assert (clinic.deliver(is_down), store.job(passed.id).delivery) == (["B"], "retrying")
    assert (clinic.deliver(), store.job(passed.id).delivery) == (["A"], "sent")
    assert clinic.deliver() == []


def test_a_ct_that_cannot_be_delivered_is_kept_and_shown_as_stuck(store, clinic, passed):
    clinic.deliver(is_down)
    assert (erased_by_retention(store, passed), store.job(passed.id).attention) == (False, "stuck")
    with pytest.raises(ConflictError):
        dismiss(store, passed.id, "physicist")
    clinic.deliver()
    assert (store.job(passed.id).attention, erased_by_retention(store, passed)) == (None, True)


def test_a_ct_whose_route_is_gone_is_shown_as_stuck(store, passed):
    flag_unrouted(store, ["SCT"])
    assert store.job(passed.id).attention is None
    flag_unrouted(store, [])
    assert (store.job(passed.id).attention, "no destination" in store.job(passed.id).delivery_error) == ("stuck", True)


def test_a_second_gateway_waits_its_turn(clinic, passed):
    by_second = []
    assert clinic.deliver(lambda _: by_second.extend(clinic.deliver())) == ["A", "B"]
    assert by_second == []


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"other")])
@pytest.mark.parametrize("pattern", ["ct/*", "rtstruct.dcm"])
def test_a_ct_that_changed_in_storage_leaves_by_no_door(store, clinic, passed, damage, pattern):
    damage(next(store.storage.job(passed.id).result.glob(pattern)))
    assert clinic.deliver() == []
    assert "missing or changed" in store.job(passed.id).delivery_error
    with pytest.raises(ConflictError, match="missing or changed"):
        may_leave(store, passed.id, unattended=False)
