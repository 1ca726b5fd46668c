"""The inbox, the closing of a series and its delivery, at the moments that no real peer can be made to hit."""

import shutil
from contextlib import contextmanager

import pytest

from mr2ct.core.errors import LimitError
from mr2ct.io.dicom.read.transfer import identify
from mr2ct_workers.errors import BusyError
from mr2ct_workers.jobs.archive import zip_sha256
from mr2ct_workers.routing import closing
from mr2ct_workers.routing.closing import close_now
from mr2ct_workers.routing.deliveries import DeliveryError, deliver_due
from mr2ct_workers.routing.inbox import Origin, Transfer
from mr2ct_workers.routing.routes import Route
from mr2ct_workers.store.job_store import find_job
from mr2ct_workers.store.tables import State
from tests.io.dicom.series import edit

DESTINATIONS = [{"ae_title": title, "host": "127.0.0.1", "port": 104} for title in ("A", "B")]
ROUTE = Route(ae_title="SCT", model="brain-t1", send_to=DESTINATIONS)


@pytest.fixture
def receive(store, phantom, tmp_path):
    def receive(numbers, end=Transfer.finish, **changes):
        transfer = Transfer(store, Origin(route=ROUTE, submitted_by="dicom:MR1"), 2**30)
        for number in numbers:
            edit([shutil.copy(sorted(phantom.iterdir())[number], tmp_path / "instance")], **changes)
            identity = identify(tmp_path / "instance")
            transfer.add(series := transfer.series_of(identity), [(tmp_path / "instance", identity)])
        end(transfer)
        return series

    return receive


@pytest.fixture
def passed(store, receive):
    job = close_now(store, receive([0, 1, 2]))
    ct = store.storage.job(job.id).result / "ct"
    ct.mkdir(parents=True)
    (ct / "1").write_bytes(b"slice")
    with store.database.write() as session:
        row = find_job(session, job.id)
        row.state, row.verdict, row.ct_sha256 = State.SUCCEEDED, "pass", zip_sha256([ct / "1"])
    return job


def deliver(store, on_connection=lambda destination: None):
    reached = []

    @contextmanager
    def connect(route, destination):
        on_connection(destination)
        yield lambda path: reached.append(destination.ae_title)

    deliver_due(store, ROUTE, connect, first_pause_s=0)
    return list(dict.fromkeys(reached))


def test_a_slice_that_comes_while_connecting_stops_the_sending(store, passed, receive):
    assert deliver(store, lambda _: receive([3])) == []


def test_a_crash_between_the_new_job_and_the_superseding_sends_nothing(store, passed, receive, monkeypatch):
    series = receive([3])
    with monkeypatch.context() as crash, pytest.raises(ZeroDivisionError):
        crash.setattr(closing, "_supersede_earlier", lambda *_: 1 / 0)
        close_now(store, series)
    assert deliver(store) == []
    second = close_now(store, series)
    assert (store.job(passed.id).superseded_by, second.number) == (second.id, passed.number + 1)
    assert deliver(store) == []


def test_a_corrected_patient_id_supersedes_the_wrong_one_and_can_be_taken_back(store, passed, receive):
    corrected = close_now(store, receive([0, 1, 2], PatientID="RIGHT"))
    assert store.job(passed.id).superseded_by == corrected.id
    assert deliver(store) == []
    again = close_now(store, receive([0, 1, 2]))
    assert (store.job(corrected.id).superseded_by, store.job(again.id).superseded_by) == (again.id, None)


def test_a_destination_that_is_down_holds_up_no_other_and_repeats_none(store, passed):
    def first_is_down(destination):
        if destination.ae_title == "A":
            raise DeliveryError("down")

    assert (deliver(store, first_is_down), store.job(passed.id).delivery) == (["B"], "retrying")
    assert (deliver(store), store.job(passed.id).delivery) == (["A"], "sent")
    assert deliver(store) == []


def test_a_second_gateway_waits_its_turn(store, passed):
    by_second = []
    assert deliver(store, lambda _: by_second.extend(deliver(store))) == ["A", "B"]
    assert by_second == []


def test_a_ct_that_changed_in_storage_is_not_sent(store, passed):
    (store.storage.job(passed.id).result / "ct" / "1").write_bytes(b"other")
    assert deliver(store) == []
    assert "missing or changed" in store.job(passed.id).delivery_error


def test_a_series_waits_in_the_inbox_while_the_queue_is_full(store, receive, queue_job):
    store.settings.max_queue_length = 1
    series, _ = receive([0, 1]), queue_job()
    with pytest.raises(BusyError):
        close_now(store, series)
    store.settings.max_queue_length = 2
    assert len(list(store.storage.job(close_now(store, series).id).input.iterdir())) == 2


def test_the_limit_on_files_spans_transfers_and_counts_no_repeat(store, receive):
    store.settings.max_files = 3
    receive([0, 1])
    receive([1, 2])
    with pytest.raises(LimitError):
        receive([3])


def test_a_sender_that_stays_connected_is_done_with_a_series_it_has_left(store, receive):
    series = receive([0, 1], end=lambda transfer: transfer.keep_open(longest_s=0))
    assert close_now(store, series).state == State.QUEUED
