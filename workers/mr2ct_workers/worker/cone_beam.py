"""Runs one claimed cone-beam check."""

import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

from mr2ct.core.atomic_files import flush, flush_tree
from mr2ct.evaluation.cone_beam.record import ConeBeamRecord
from mr2ct.result.files import CONE_BEAM_FILE, CT_FOLDER, QA_FILE
from mr2ct_workers.jobs.clearance import may_leave
from mr2ct_workers.store.job_store import JobStore, audit_job, find_job
from mr2ct_workers.store.leases import Lease
from mr2ct_workers.store.storage import locked, remove_tree
from mr2ct_workers.store.tables import ConeBeamCheck, State


def check_against_cbct(store: JobStore, check: ConeBeamCheck, lease: Lease[ConeBeamCheck], scratch: Path) -> None:
    """Compares the job's CT with the check's cone-beam CT, and records the verdict on both."""
    folder = store.storage.job(check.job_id).cone_beam(check.id)
    if check.finished:  # its worker was lost just after that
        return
    if not folder.result.exists():  # else an earlier attempt got this far
        output = _compare(store, check, scratch)
        flush_tree(output)
        with lease.row():
            output.rename(folder.result)
            flush(folder.path)
    record = ConeBeamRecord.model_validate_json((folder.result / CONE_BEAM_FILE).read_bytes())
    with store.database.write() as session:
        job = find_job(session, check.job_id, lock=True)
        row = lease.row_in(session)
        row.verdict = record.verdict
        row.reasons = "\n".join(f"{one.name}: {one.message}" for one in record.checks if one.level != "pass") or None
        row.finish(State.SUCCEEDED)
        if row.verdict != "pass":
            job.cbct_alert = True
        job.cbct_verdict = row.verdict
        audit_job(session, job, row.submitted_by, "cbct-verdict", check=row.id, verdict=row.verdict)


def remove_cbct(store: JobStore, check: ConeBeamCheck) -> None:
    """Removes a finished check's cone-beam CT, which is large and which the treatment machine keeps."""
    job_folder = store.storage.job(check.job_id)
    with suppress(FileNotFoundError), locked(job_folder.path):
        remove_tree(job_folder.cone_beam(check.id).input)


def _compare(store: JobStore, check: ConeBeamCheck, scratch: Path) -> Path:
    """Works on a copy of the CT, which an approval cannot change meanwhile. The report names the copy's folder."""
    from mr2ct.result.cone_beam import check_cbct  # few sites need the registration that it loads

    job_folder = store.storage.job(check.job_id)
    synthetic = scratch / f"job {check.job_id}"
    with may_leave(store, check.job_id, unattended=False) as outgoing, zipfile.ZipFile(outgoing.ct_zip) as archive:
        archive.extractall(synthetic / CT_FOLDER)
    shutil.copyfile(job_folder.result / QA_FILE, synthetic / QA_FILE)
    cbct = job_folder.cone_beam(check.id).input
    check_cbct(synthetic, cbct, scratch / "result", series=check.series, settings=store.settings)
    return scratch / "result"
