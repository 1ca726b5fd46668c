# ruff: noqa: UP024, UP031, PTH110, PTH113, PTH118, PTH119, PTH123, PTH208
"""Upload an MR series to mr2ct, wait, and download the synthetic CT and its outline.

Only the standard library is used, in syntax that IronPython 2.7 and CPython 3 both read.
Set MR2CT_URL, MR2CT_API_KEY and MR2CT_MODEL, or fill in the three constants.

In RayStation, it converts the current examination and imports the result. Those calls are untested.
Anywhere else: python mr2ct_raystation.py MR_FOLDER OUTPUT_FOLDER

Run it again once a person has approved the CT: it finds its job. A job's ID can stand in for MR_FOLDER.
Never name this file raystation.py, which would hide RayStation's own package.
"""

import hashlib
import io
import json
import os
import re
import shutil
import sys
import tempfile
import time
import uuid
import zipfile

try:
    from http.client import HTTPException
    from urllib.parse import quote
    from urllib.request import HTTPError, ProxyHandler, Request, build_opener
except ImportError:
    from urllib import quote

    from httplib import HTTPException
    from urllib2 import HTTPError, ProxyHandler, Request, build_opener

URL = os.environ.get("MR2CT_URL", "http://127.0.0.1:8000").rstrip("/")
KEY = os.environ.get("MR2CT_API_KEY", "")
MODEL = os.environ.get("MR2CT_MODEL", "")

TRIES = 5


class Stop(Exception):
    """There is no CT to plan on. The message says why, in ASCII, which every console can show."""

    def __init__(self, message):
        Exception.__init__(self, str(message.encode("ascii", "backslashreplace").decode("ascii")))


def call(path, body=None):
    """Returns the answer's bytes. It tries again through a restart of the service, and still makes one job."""
    headers = {"Authorization": "Bearer " + KEY, "Content-Type": "application/zip", "Idempotency-Key": uuid.uuid4().hex}
    opener = build_opener(ProxyHandler({}))  # images stay off the hospital's web proxy
    for attempt in range(TRIES):
        time.sleep(2**attempt - 1)
        try:
            return opener.open(Request(str(URL + path), body, headers), timeout=300).read()
        except HTTPError as error:
            cause = "mr2ct answered %d: %s" % (error.code, error.read().decode("utf-8", "replace"))
            if error.code not in (429, 502, 503, 504):
                break
        except (EnvironmentError, HTTPException) as error:
            cause = "mr2ct cannot be reached at %s: %r" % (URL, error)
    raise Stop(cause)


def submit(mr_folder):
    """Returns the ID of the MR's job, new or earlier. Files are numbered, since their names may be the patient's."""
    if not MODEL:
        raise Stop("Name the model in MR2CT_MODEL, such as brain-t1.")
    paths = [os.path.join(folder, name) for folder, _, names in os.walk(mr_folder) for name in names]
    if not paths:
        raise Stop("The MR's folder is missing or empty.")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", allowZip64=True) as archive:
        for number, path in enumerate(sorted(paths)):
            if not os.path.basename(path).startswith("._"):
                with open(path, "rb") as file:
                    suffix = ".dcm" if path.lower().endswith((".dcm", ".ima")) else ""
                    archive.writestr("%06d%s" % (number, suffix), file.read())
    return json.loads(call("/v1/jobs?reuse=true&model=" + quote(MODEL), packed.getvalue()).decode("utf-8"))["id"]


def wait_until_cleared(job_id):
    """Stops unless the verdict is `pass`, or a person has approved the CT."""
    job = {"state": "queued"}
    while job["state"] in ("queued", "running"):
        job = json.loads(call("/v1/jobs/%s?wait=30" % job_id).decode("utf-8"))
    if not job["cleared"]:
        decision = job["error"] if job["rejected_by"] else job["hold"]
        reasons = decision or job["reasons"] or job["error"] or "The job was erased or superseded."
        raise Stop("No CT to plan on: %s.\n%s\nSee %s/#%s" % (job["verdict"] or job["state"], reasons, URL, job_id))
    return job


def download(job, output_folder):
    """Writes the CT and its outline, once all has arrived and the CT's hash is right."""
    ct = call("/v1/jobs/%s/ct.zip" % job["id"])
    if hashlib.sha256(ct).hexdigest() != job["ct_sha256"]:
        raise Stop("The CT was damaged on its way. Download it again.")
    outline = call("/v1/jobs/%s/rtstruct.dcm" % job["id"])
    zipfile.ZipFile(io.BytesIO(ct)).extractall(output_folder)
    with open(os.path.join(output_folder, "rtstruct.dcm"), "wb") as file:
        file.write(outline)


def convert(mr_folder_or_job_id, output_folder):
    """Returns the job, with its CT in the output folder."""
    if os.path.exists(output_folder) and (os.path.isfile(output_folder) or os.listdir(output_folder)):
        raise Stop("The output folder is not empty. Name a new one, so that two CTs cannot mix.")
    is_job_id = re.match(r"[0-9a-f]{32}$", mr_folder_or_job_id) and not os.path.exists(mr_folder_or_job_id)
    job = wait_until_cleared(mr_folder_or_job_id if is_job_id else submit(mr_folder_or_job_id))
    download(job, output_folder)
    return job


def export_examination(case, name, folder):
    """RayStation stops at a warning unless it is told to go on. An error stops the second try too."""
    try:
        case.ScriptableDicomExport(ExportFolderPath=folder, Examinations=[name], IgnorePreConditionWarnings=False)
    except Exception as warning:
        sys.stdout.write("RayStation warns about this export: %r\n" % (warning,))
        case.ScriptableDicomExport(ExportFolderPath=folder, Examinations=[name], IgnorePreConditionWarnings=True)


def find_raystation():
    """Returns RayStation's `get_current`, or None outside RayStation. Version 2025 renamed its package."""
    for package in ("raystation", "connect"):
        try:
            return __import__(package).get_current
        except (ImportError, AttributeError):
            pass
    return None


def run_in_raystation(get_current):
    """Converts the current examination, and imports the result into the open case."""
    patient, case = get_current("Patient"), get_current("Case")
    mr_folder, ct_folder = tempfile.mkdtemp(), tempfile.mkdtemp()
    try:
        patient.Save()
        export_examination(case, get_current("Examination").Name, mr_folder)
        job = convert(mr_folder, ct_folder)
        if job["patient_id"] != patient.PatientID:
            raise Stop("The CT's patient ID is not that of the open patient.")
        study = {"PatientID": job["patient_id"], "StudyInstanceUID": job["study_uid"]}
        ct_and_outline = get_current("PatientDB").QuerySeriesFromPath(Path=ct_folder, SearchCriterias=study)
        patient.ImportDataFromPath(Path=ct_folder, CaseName=case.CaseName, SeriesOrInstances=ct_and_outline)
    finally:
        shutil.rmtree(mr_folder)
        shutil.rmtree(ct_folder)


def main(arguments):
    """Converts a folder, and prints what a planning system's import call asks for."""
    if len(arguments) != 2:
        sys.exit(__doc__)
    try:
        job = convert(*arguments)
    except Stop as reason:
        sys.exit(str(reason))
    sys.stdout.write(json.dumps({name: job[name] for name in ("patient_id", "study_uid", "series_uid")}) + "\n")


if __name__ == "__main__":
    if find_raystation():
        run_in_raystation(find_raystation())
    else:
        main(sys.argv[1:])
