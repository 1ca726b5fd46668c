"""An approval changes the CT's headers, and so its hashes. No crash or damage may get in between."""

import pydicom
import pytest

from mr2ct.result import release
from mr2ct_workers.errors import ConflictError
from mr2ct_workers.jobs import decisions
from mr2ct_workers.jobs.clearance import DamagedResultError, may_leave
from mr2ct_workers.jobs.decisions import approve, hold
from mr2ct_workers.store.job_store import find_job
from tests.workers.clinic import FILES

pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


def converted(clinic, verdict):
    clinic.job()
    return clinic.convert(verdict)


def comments(store, job):
    with may_leave(store, job.id, unattended=False) as outgoing:
        return {pydicom.dcmread(path).ImageComments.partition(" UTC: ")[2] for path in outgoing.ct}


def put_on_hold(store, job):
    with store.database.write() as session:
        hold(session, find_job(session, job.id), "operator", "Check it.")


def test_a_crash_before_the_commit_leaves_no_trace_of_the_approval(store, clinic, monkeypatch):
    job = converted(clinic, "review")
    with monkeypatch.context() as crash, pytest.raises(ZeroDivisionError):
        crash.setattr(decisions, "audit_job", lambda *_, **__: 1 / 0)
        approve(store, job.id, "ann", [], "Never recorded")
    assert (comments(store, job), store.job(job.id).ct_sha256) == ({""}, job.ct_sha256)
    approve(store, job.id, "bo", [], "Recorded")
    assert comments(store, job) == {"Recorded"}


@pytest.mark.parametrize("verdict", ["review", "fail"])
def test_a_crash_after_the_commit_is_made_good_by_the_next_door(store, clinic, monkeypatch, verdict):
    job = converted(clinic, verdict)
    with monkeypatch.context() as crash, pytest.raises(ZeroDivisionError):
        crash.setattr(release, "install_draft", lambda _: 1 / 0)
        approve(store, job.id, "ann", ["distortion"], "Recorded")
    assert (clinic.deliver(), comments(store, job)) == (["A", "B"], {"Recorded"})
    [entry] = [entry.detail for entry in clinic.audit(job.id) if entry.action == "approve"]
    assert entry["earlier_ct_sha256"] == job.ct_sha256 != entry["ct_sha256"] == store.job(job.id).ct_sha256


@pytest.mark.parametrize("lost", ["CT0002.dcm", "rtstruct.dcm"])
def test_an_approval_does_not_vouch_for_damaged_files(store, clinic, lost):
    job = converted(clinic, "fail")
    next(store.storage.job(job.id).result.rglob(lost)).unlink()
    with pytest.raises(DamagedResultError):
        approve(store, job.id, "ann", ["distortion"], "It looked whole")
    assert not store.job(job.id).approved_by


def test_a_hold_that_its_approver_never_saw_is_not_lifted(store, clinic, monkeypatch):
    job = converted(clinic, "review")
    monkeypatch.setattr(
        decisions, "hashes_of", lambda home, of=decisions.hashes_of: put_on_hold(store, job) or of(home)
    )
    with pytest.raises(ConflictError, match="on hold just now"):
        approve(store, job.id, "ann", [], "Too early")
    assert approve(store, job.id, "ann", [], "Checked").cleared


def test_a_ct_that_is_approved_while_it_is_sent_goes_again_from_its_first_slice(store, clinic):
    job, sent = converted(clinic, "pass"), []

    def hold_and_approve(title, _job_id):
        sent.append(title)
        if len(sent) == 2:
            put_on_hold(store, job)
            approve(store, job.id, "ann", [], "Checked")

    for _ in range(2):
        clinic.deliver(on_file=hold_and_approve)
    assert sent == ["A"] * (2 + FILES) + ["B"] * FILES
