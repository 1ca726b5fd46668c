"""A scanner, a worker and destinations around a real store, all in this process, so that a test sets every moment.

The worker hands out one small, real result with the verdict that the test asks for, in place of converting.
"""

import shutil
from collections import defaultdict
from contextlib import contextmanager

import pydicom
from sqlalchemy import select

import mr2ct
import mr2ct_models
from mr2ct.io.dicom.read.transfer import identify
from mr2ct.result.files import companion_files
from mr2ct.result.reading import read_qa
from mr2ct_workers.jobs.labels import read_label
from mr2ct_workers.jobs.results import publish
from mr2ct_workers.routing.closing import close_now
from mr2ct_workers.routing.deliveries import deliver_due
from mr2ct_workers.routing.inbox import Origin, Transfer
from mr2ct_workers.routing.routes import Route
from mr2ct_workers.store.leases import Lease, claim_oldest
from mr2ct_workers.store.tables import AuditEntry, Work

DESTINATIONS = [{"ae_title": title, "host": "127.0.0.1", "port": 104} for title in ("A", "B")]
ROUTE = Route(ae_title="SCT", model="brain-t1", send_to=DESTINATIONS)
FILES = 4  # three slices and the outline


def result_template(mr, bundle, output):
    mr2ct.convert(mr, output, mr2ct_models.load(bundle), hold=True, report=False)
    mr2ct.release(output, [check.name for check in read_qa(output).checks])
    for path in sorted((output / "ct").iterdir())[FILES - 1 :]:
        path.unlink()
    return output


def broken_off(transfer):
    """An `end` for `Clinic.receive`."""


class Clinic:
    def __init__(self, store, phantom, template, scratch):
        self.store, self._template, self._scratch = store, template, scratch
        self._slices = sorted(phantom.iterdir())[18:]
        self.holdings = defaultdict(set)  # for each destination's title and job ID, the names of the files it has

    def receive(self, numbers=(0, 1, 2), end=Transfer.finish, route=ROUTE, other_pixels=False, **changes):
        transfer = Transfer(self.store, Origin(route=route, submitted_by="dicom:MR1"), 2**30)
        for number in numbers:
            instance, path = pydicom.dcmread(self._slices[number]), self._scratch / "instance"
            instance.update(changes)
            if other_pixels:
                instance.PixelData = instance.pixel_array[::-1].tobytes()
            instance.save_as(path)
            identity = identify(path)
            transfer.add(series := transfer.series_of(identity), [(path, identity)])
        end(transfer)
        return series

    def job(self, *numbers, **options):
        """Receives a series and closes it."""
        return close_now(self.store, self.receive(*numbers, **options))

    def convert(self, verdict="pass"):
        """Finishes the oldest waiting job, and returns it. Only `distortion` does not pass."""
        if not (job := claim_oldest(self.store, "worker")):
            return None
        output = shutil.copytree(self._template, self.store.storage.scratch(job.lease_id))
        qa = read_qa(output)
        levels = {"distortion": verdict}
        checks = [check.model_copy(update={"level": levels.get(check.name, "pass")}) for check in qa.checks]
        provenance = qa.provenance.model_copy(update={"ct_series_uid": f"2.25.{int(job.id, 16)}"})
        changes = {"checks": checks, "verdict": verdict, "withheld": verdict == "fail", "accepted": []}
        qa = qa.model_copy(update=changes | {"provenance": provenance})
        (output / "qa.json").write_text(qa.model_dump_json())
        if qa.withheld:
            (output / "withheld").mkdir()
            for path in (output / "ct", *companion_files(output)):
                path.rename(output / "withheld" / path.name)
        lease = Lease(self.store, job)
        publish(self.store, lease, output, qa, read_label(self.store.storage.job(job.id)))
        with lease.row() as row:
            row.work = Work.DONE
        return row

    def deliver(self, on_connection=lambda title: None, on_file=lambda title, job_id: None):
        """One round of sending. `on_file` is called once a destination has stored a file. Returns who was sent any."""
        reached = []

        @contextmanager
        def connect(route, destination):
            def send(path):
                job_id = path.relative_to(self.store.storage.jobs).parts[0]
                self.holdings[destination.ae_title, job_id].add(path.name)
                reached.append(destination.ae_title)
                on_file(destination.ae_title, job_id)

            on_connection(destination.ae_title)
            yield send

        deliver_due(self.store, ROUTE, connect, first_pause_s=0)
        return list(dict.fromkeys(reached))

    def audit(self, job_id):
        with self.store.database.read() as session:
            return session.scalars(select(AuditEntry).filter_by(job_id=job_id).order_by(AuditEntry.number)).all()
