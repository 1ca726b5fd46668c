"""A job's life as a state machine: no CT leaves that should not, and the audit record says what did.

The machine keeps its own account of what may leave, from the steps alone. Decisions and downloads go through the
HTTP app, and sending through the code that C-STORE uses.
"""

import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from fastapi.testclient import TestClient
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from mr2ct_service.app import create_app
from mr2ct_service.backup import back_up, restore
from mr2ct_service.gateway import Gateway
from mr2ct_service.settings import ServiceSettings
from mr2ct_workers.routing.deliveries import DeliveryError
from tests.service.servers import KEY
from tests.workers.clinic import FILES, Clinic

VERDICTS = st.sampled_from(["pass", "review", "fail"])
RECENT = st.integers(0, 2)
DECISIONS = ["approve", "reject", "erase", "correct", "add_slice", "other_patient"]
ACTIONS = st.sampled_from([*DECISIONS, "new_series", "lose_a_slice", "back_up", "restore", "approve", "new_series"])
EVENTS = st.one_of(st.sampled_from([None, "no round", "down", "crash"]), st.sampled_from(DECISIONS))
MEMORY_DISK = "/dev/shm" if Path("/dev/shm").is_dir() else None  # most of the time would go on flushing


class Crash(BaseException):
    pass


@dataclass
class Account:
    """What the steps so far say of one job."""

    series: str
    patient: str
    slices: int
    other_pixels: bool
    verdict: str
    approved: bool = False
    held: bool = False
    rejected: bool = False
    superseded: bool = False
    erased: bool = False
    damaged: bool = False
    downloads: int = 0
    delivered: bool = False
    sent: Counter = field(default_factory=Counter)

    @property
    def withdrawn(self):
        return self.rejected or self.superseded or self.erased

    @property
    def cleared(self):
        return not (self.withdrawn or self.held) and (self.verdict == "pass" or self.approved)

    def may_leave(self, unattended):
        awaits_review = self.verdict == "review" and not (self.withdrawn or self.held)
        return not self.damaged and (self.cleared or (awaits_review and not unattended))


def test_no_ct_leaves_that_should_not_and_the_audit_record_says_what_did(phantom, template):
    app, seen = create_app(None), Counter()

    class Life(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.folder, self.jobs, self.backup, self.patients = Path(tempfile.mkdtemp(dir=MEMORY_DISK)), {}, None, 0
            self.client = TestClient(app, headers={"Authorization": f"Bearer {KEY}"})
            self.start(self.folder / "data")

        def start(self, data_dir):
            app.state.gateway = Gateway(ServiceSettings(data_dir=data_dir, api_key=KEY))
            self.store = app.state.gateway.store
            self.clinic = Clinic(self.store, phantom, template, self.folder)

        def teardown(self):
            self.store.database.close()
            shutil.rmtree(self.folder)

        def recent(self, back):
            return list(self.jobs)[::-1][back % len(self.jobs)]

        def new_patient(self):
            self.patients += 1
            return f"P{self.patients}"

        def arrive(self, series, patient, slices, other_pixels, verdict):
            new = Account(series, patient, slices, other_pixels, verdict)
            own = [old for old in self.jobs.values() if (old.series, old.patient) == (series, patient)]
            new.held = bool(own) and (own[-1].rejected or (own[-1].held and not own[-1].erased))
            for old in self.jobs.values():
                if old.series == series and not (old.erased or old.superseded):
                    if old.other_pixels != other_pixels:
                        old.held = new.held = True
                    else:
                        old.superseded = True
            self.clinic.job(range(slices), other_pixels=other_pixels, SeriesInstanceUID=series, PatientID=patient)
            self.jobs[self.clinic.convert(verdict).id] = new

        def decide(self, decision, job_id, verdict="pass"):
            job, path = self.jobs[job_id], f"/v1/jobs/{job_id}"
            most_slices = max(one.slices for one in self.jobs.values() if one.series == job.series)
            if decision == "approve":
                answer = self.client.post(f"{path}/approve", json={"checks": ["distortion"], "reason": "fine"})
                refused = job.withdrawn or (job.damaged and not job.cleared)
                assert answer.status_code == (409 if refused else 200), answer.text
                job.approved, job.held = (job.approved, job.held) if refused else (True, False)
            elif decision == "reject":
                answer = self.client.post(f"{path}/reject", json={"reason": "not fine"})
                job.rejected |= not job.withdrawn
                assert answer.status_code == (200 if job.rejected else 409)
            elif decision == "erase":
                self.client.delete(path).raise_for_status()
                job.erased = True
            elif decision == "add_slice":
                self.arrive(job.series, job.patient, most_slices + 1, job.other_pixels, verdict)
            else:
                other_pixels = job.other_pixels != (decision == "other_patient")
                self.arrive(job.series, self.new_patient(), most_slices, other_pixels, verdict)

        @initialize(verdict=VERDICTS)
        def first_series(self, verdict):
            self.new_series(verdict)
            self.make_backup()

        @rule(action=ACTIONS, back=RECENT, verdict=VERDICTS, event=EVENTS, after=st.integers(1, 2 * FILES))
        def act_and_send(self, action, back, verdict, event, after):
            """One rule for all, since Hypothesis switches separate rules off at random."""
            if action == "new_series":
                self.new_series(verdict)
            elif action == "lose_a_slice":
                self.lose_a_slice(self.recent(back))
            elif action == "back_up":
                self.make_backup()
            elif action == "restore":
                self.restore_backup()
            else:
                self.decide(action, self.recent(back), verdict)
            if event != "no round":
                self.send(event, after)

        def new_series(self, verdict):
            self.arrive(f"1.{len(self.jobs)}", self.new_patient(), 2, False, verdict)

        def lose_a_slice(self, job_id):
            if slices := list(self.store.storage.job(job_id).path.rglob("ct/*")):
                slices[0].unlink()
                self.jobs[job_id].damaged = True

        def send(self, event, after):
            files = []

            def on_file(title, job_id):
                assert self.jobs[job_id].may_leave(unattended=True)
                files.append((title, job_id))
                self.jobs[job_id].sent[title] = max(self.jobs[job_id].sent[title], files.count((title, job_id)))
                if event and len(files) == after:
                    seen["interrupted"] += 1
                    if event in ("down", "crash"):
                        raise Crash if event == "crash" else DeliveryError("It is down.")
                    self.decide(event, job_id)

            with suppress(Crash):
                self.clinic.deliver(on_file=on_file)
            for job_id, job in self.jobs.items():
                job.delivered = bool(self.store.job(job_id).delivered_at)
                assert not job.delivered or job.sent == {"A": FILES, "B": FILES}
                assert job.delivered or event or not job.may_leave(unattended=True), "a cleared CT was left behind"
                seen["delivered"] += job.delivered

        def make_backup(self):
            back_up(self.store, folder := Path(tempfile.mkdtemp(dir=self.folder)))
            self.backup = (folder, deepcopy(self.jobs))

        def restore_backup(self):
            self.store.database.close()
            data_dir = Path(tempfile.mkdtemp(dir=self.folder))
            restored = restore(self.backup[0], ServiceSettings(data_dir=data_dir))
            self.jobs = deepcopy(self.backup[1])
            unsent = {key for key, job in self.jobs.items() if not (job.withdrawn or (job.delivered and job.cleared))}
            assert set(restored.held) == unsent
            for job_id in unsent:
                self.jobs[job_id].held = True
            seen["restored"] += len(unsent)
            self.start(data_dir)

        @invariant()
        def every_door_agrees_and_the_record_is_true(self):
            for job_id, job in list(self.jobs.items())[-3:]:
                view = self.client.get(f"/v1/jobs/{job_id}").json()
                assert view["cleared"] == job.cleared
                wado = f"/dicom-web/brain-t1/studies/{view['study_uid']}/series/{view['series_uid']}"
                for url in (f"/v1/jobs/{job_id}/ct.zip", f"/v1/jobs/{job_id}/rtstruct.dcm", wado):
                    status = self.client.get(url).status_code
                    assert status in ((200,) if job.may_leave(unattended=url == wado) else (404, 409)), url
                    job.downloads += status == 200

                entries = self.clinic.audit(job_id)
                assert sum(entry.action == "download" for entry in entries) == job.downloads
                assert {entry.detail["destination"][0] for entry in entries if entry.action == "send-start"} == set(
                    job.sent
                )
                holds = "; ".join(
                    f"{title}@127.0.0.1:104 holds {n} of {FILES} files" for title, n in sorted(job.sent.items())
                )
                assert view["destinations_hold"] == (holds or None)
                if job.withdrawn:
                    last = [entry for entry in entries if entry.action in ("reject", "erase", "supersede")][-1]
                    assert last.detail.get("destinations_hold") == view["destinations_hold"]
                unfinished = not (job.withdrawn or job.cleared)
                unwanted = job.sent and (job.rejected or job.superseded or (job.erased and not job.delivered))
                assert (view["attention"] in ("approval", "withheld", "recall")) == bool(unfinished or unwanted)

    run_state_machine_as_test(Life, settings=settings(max_examples=10, stateful_step_count=15, phases=[Phase.generate]))
    assert all(seen[event] for event in ("interrupted", "delivered", "restored")), seen
