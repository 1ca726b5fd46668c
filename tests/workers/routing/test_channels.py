"""A study's series become one job of a model with channels, in whatever order they come."""

import itertools
import os
import shutil
import time

import pytest

from mr2ct.io.dicom.read.transfer import identify
from mr2ct_workers.jobs.series_choice import choose_series, series_choices
from mr2ct_workers.jobs.worklist import JobFilter, Worklist
from mr2ct_workers.routing.closing import close_if_quiet
from mr2ct_workers.routing.inbox import Origin, Transfer, open_series
from mr2ct_workers.routing.routes import Route
from tests.io.two_channels import WATER
from tests.models.cohorts import write_dicom
from tests.models.dixon import ONE_STUDY

pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)
ROUTE = Route(ae_title="SCT", model="dixon", quiet_s=10)


@pytest.fixture
def send(store, models_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("MR2CT_MODELS_DIR", str(models_dir))
    numbers = itertools.count(1)

    def send(word, end=Transfer.finish, **tags):
        number = next(numbers)
        tags = ONE_STUDY | {"ImageType": ["DERIVED", "PRIMARY", word], "SeriesNumber": number} | tags
        transfer = Transfer(store, Origin(route=ROUTE, submitted_by="dicom:MR1"), 2**30)
        for path in sorted(write_dicom(WATER[:, :, :3] + number, tmp_path / "out", **tags).iterdir()):
            transfer.add(transfer.series_of(identity := identify(path)), [(path, identity)])
        end(transfer)
        shutil.rmtree(tmp_path / "out")

    return send


def after(store, seconds):
    """Lets the time pass, and returns the jobs that were not passed over, newest first."""
    for series in open_series(store):
        os.utime(series.origin_file, (then := series.origin_file.stat().st_mtime - seconds, then))
    for series in open_series(store) * 2:
        close_if_quiet(store, series, default_quiet_s=10, listening_since=time.time() - 10**6)
    return Worklist(store).find(JobFilter(), 9, None)


@pytest.mark.parametrize("words", [("WATER", "IN_PHASE", "FAT"), ("FAT", "WATER", "IN_PHASE")])
def test_channels_that_come_minutes_apart_make_one_job_and_other_series_none(store, send, words):
    for word in words:
        send(word)
        jobs = after(store, 240)
    [job] = jobs
    assert (job.state, job.hold, open_series(store)) == ("queued", None, [])
    assert [int(part[0]) for part in job.series.split(",")] == [words.index(word) + 1 for word in ("WATER", "FAT")]
    [skipped] = Worklist(store).find(JobFilter(attention="passed-over"), 9, None)
    assert "none of the model's channels: 'water'" in skipped.error


def test_a_missing_channel_waits_is_refused_by_name_and_may_still_come(store, send):
    send("WATER")
    assert after(store, 290) == []
    [refused] = after(store, 20)
    assert (refused.attention, "lacks the channel 'fat'" in refused.error) == ("refused", True)
    send("FAT")
    job, refused = after(store, 10)
    assert (job.state, refused.superseded_by, refused.attention) == ("queued", job.id, None)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"PatientID": "OTHER"}, "lacks the channel"),
        ({"StudyInstanceUID": "1.9"}, "lacks the channel"),
        ({"FrameOfReferenceUID": "1.9"}, "frame of reference"),
        ({"AcquisitionTime": "120500"}, "of two scans"),
        ({"ImagesInAcquisition": 4}, "3 of its 4 images"),
        ({"end": lambda transfer: None}, "broke off"),
    ],
)
def test_a_channel_that_does_not_belong_or_is_short_gives_no_ct(store, send, other, cause):
    send("WATER", AcquisitionTime="120000")
    send("FAT", **other)
    jobs = after(store, 400)
    assert jobs
    assert all(job.state == "rejected" and cause in job.error for job in jobs)


def test_a_repeated_scan_withdraws_the_first_ct_until_a_person_chooses(store, send):
    for time_of_day in ("120000", "120500"):
        for word in ("WATER", "FAT"):
            send(word, AcquisitionTime=time_of_day)
        jobs = after(store, 10)
    refused, first = jobs
    assert first.superseded_by == refused.id
    choices = sorted(choice.series for choice in series_choices(store, refused))
    assert [[part[0] for part in choice.split(",")] for choice in choices] == [["1", "2"], ["3", "4"]]
    assert choose_series(store, refused, choices[1], "physicist").route == "SCT"
