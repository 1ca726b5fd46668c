"""The inbox and the closing of a series, at the moments that no real peer can be made to hit."""

import pytest

from mr2ct.core.errors import LimitError
from mr2ct_workers.errors import BusyError
from mr2ct_workers.jobs.decisions import approve, reject
from mr2ct_workers.jobs.erasure import erase
from mr2ct_workers.jobs.labels import read_label
from mr2ct_workers.jobs.submission import JobRequest, staging, submit
from mr2ct_workers.routing import closing
from mr2ct_workers.routing.closing import close_now
from mr2ct_workers.routing.inbox import open_series
from mr2ct_workers.routing.routes import Route
from mr2ct_workers.store.tables import State
from tests.workers.clinic import broken_off

# tests/service/test_dicom_node.py runs the same code on PostgreSQL.
pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


@pytest.fixture
def passed(clinic):
    clinic.job()
    return clinic.convert()


def test_a_crash_after_the_new_job_was_made_makes_no_other(store, clinic, passed, monkeypatch):
    series = clinic.receive([3])
    with monkeypatch.context() as crash, pytest.raises(ZeroDivisionError):
        crash.setattr(closing, "enqueue", lambda *job, enqueue=closing.enqueue: enqueue(*job) and 1 / 0)
        close_now(store, series)
    second = close_now(store, series)
    assert (store.job(passed.id).superseded_by, second.number) == (second.id, passed.number + 1)
    assert clinic.deliver() == []


@pytest.mark.parametrize("correction", [{"PatientID": "RIGHT"}, {"PatientName": "Right^Name"}])
def test_a_corrected_patient_supersedes_the_wrong_one_and_can_be_taken_back(store, clinic, passed, correction):
    corrected = clinic.job(**correction)
    assert (store.job(passed.id).superseded_by, corrected.hold) == (corrected.id, None)
    assert clinic.deliver() == []
    again = clinic.job()
    assert (store.job(corrected.id).superseded_by, store.job(again.id).superseded_by) == (again.id, None)


def test_a_correction_comes_last_even_if_it_is_closed_first(store, clinic):
    clinic.receive(PatientID="WRONG")
    right = clinic.job(PatientID="RIGHT")
    assert (open_series(store), right.number, store.job(right.id).superseded_by) == ([], 2, None)


def test_a_correction_of_only_some_slices_waits_for_a_person(store, clinic, passed):
    corrected = clinic.job([0, 1], PatientID="RIGHT")
    assert (store.job(passed.id).superseded_by, "Only some" in corrected.hold) == (corrected.id, True)


def test_a_correction_by_another_door_holds_the_wrong_ct(store, clinic, passed):
    other_route = Route(ae_title="OTHER", model="brain-t1")
    assert (clinic.job(route=other_route).hold, store.job(passed.id).hold) == (None, None)
    corrected = clinic.receive(route=other_route, PatientID="RIGHT")
    with staging(store) as upload:
        for path in corrected.instances():
            path.rename(upload.input / path.name)
        assert submit(store, upload, JobRequest("brain-t1", "script")).hold is None
    assert "another patient ID" in store.job(passed.id).hold
    assert clinic.deliver() == []


@pytest.mark.parametrize("other", [{"PatientID": "OTHER"}, {"PatientName": "Other^Patient"}])
@pytest.mark.parametrize("numbers", [(0, 1, 2), (3, 4, 5)])
def test_two_patients_with_the_same_uids_both_wait_for_a_person(store, clinic, passed, other, numbers):
    clinic.job(numbers, other_pixels=True, **other)
    jobs = [store.job(job.id) for job in (passed, clinic.convert())]
    assert [(job.attention, job.superseded_by, job.cleared) for job in jobs] == [("approval", None, False)] * 2
    assert clinic.deliver() == []
    approve(store, passed.id, "physicist", [], "It is hers.")
    clinic.deliver()
    assert {job_id for _, job_id in clinic.holdings} == {passed.id}


@pytest.mark.parametrize("closed_between", [True, False])
@pytest.mark.parametrize(("again", "doubted"), [([3], True), ([2], True), ([3, 4], True), (range(5), False)])
def test_a_broken_transfer_stays_in_doubt_until_all_is_sent_again(store, clinic, closed_between, again, doubted):
    series = clinic.receive(end=broken_off)
    if closed_between:
        assert "broke off" in close_now(store, series).error
    clinic.job(again)
    assert clinic.convert().cleared != doubted


def test_a_doubt_outlasts_later_slices_and_ends_with_the_whole_series(clinic):
    clinic.receive(end=broken_off)
    assert clinic.job([3]).hold
    assert clinic.job([4]).hold
    assert not clinic.job(range(5)).hold


def test_a_count_tag_ends_the_doubt(clinic):
    clinic.receive(end=broken_off, ImagesInAcquisition=4)
    assert clinic.job([3], ImagesInAcquisition=4).hold is None


def test_sending_a_rejected_series_again_does_not_get_round_the_rejection(store, clinic, passed):
    reject(store, passed.id, "physicist", "It moved.")
    assert clinic.job().id == passed.id
    clinic.job([3])
    assert (clinic.convert().attention, clinic.deliver()) == ("approval", [])


def test_nor_does_sending_it_after_the_rejected_job_was_erased(store, clinic, passed):
    reject(store, passed.id, "physicist", "It moved.")
    erase(store, passed.id, "retention")
    assert "rejected an earlier CT" in clinic.job().hold


def test_a_series_that_is_no_mr_is_listed_without_its_images(store, clinic):
    job = clinic.job(Modality="CT", PatientID="SEEN")
    folder = store.storage.job(job.id)
    assert (job.attention, job.error, job.delivery) == ("passed-over", "Only MR images are converted.", None)
    assert (read_label(folder).id, folder.input.exists()) == ("SEEN", False)


def test_a_series_waits_in_the_inbox_while_the_queue_is_full(store, clinic, queue_job):
    store.settings.max_queue_length = 1
    series, _ = clinic.receive([0, 1]), queue_job()
    with pytest.raises(BusyError):
        close_now(store, series)
    store.settings.max_queue_length = 2
    assert len(list(store.storage.job(close_now(store, series).id).input.iterdir())) == 2


def test_the_limit_on_files_spans_transfers_and_counts_no_repeat(store, clinic):
    store.settings.max_files = 3
    clinic.receive([0, 1])
    clinic.receive([1, 2])
    with pytest.raises(LimitError):
        clinic.receive([3])


def test_a_sender_that_stays_connected_is_done_with_a_series_it_has_left(clinic):
    job = clinic.job([0, 1], end=lambda transfer: transfer.keep_open(longest_s=0))
    assert (job.state, job.hold) == (State.QUEUED, None)
