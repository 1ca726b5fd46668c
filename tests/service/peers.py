"""Real DICOM peers on loopback: Orthanc, and DCMTK's programs."""

import io
import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pydicom

from tests.service.servers import eventually, free_port
from tests.tools import tool

DICOMWEB_PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
_NO_DELAY = {**os.environ, "TCP_NODELAY": "1"}


class Orthanc:
    def __init__(self, folder):
        self._folder, self.dicom_port, self._http_port = folder, free_port(), free_port()
        self.client = httpx.Client(base_url=f"http://127.0.0.1:{self._http_port}", timeout=120, trust_env=False)

    @contextmanager
    def running(self):
        configuration = {
            "StorageDirectory": str(self._folder),
            "IndexDirectory": str(self._folder),
            "HttpPort": self._http_port,
            "DicomPort": self.dicom_port,
            "DicomAet": "ORTHANC",
            "DicomCheckCalledAet": True,
            "DicomAssociationCloseDelay": 1,
            "RemoteAccessAllowed": False,
            "SyncStorageArea": False,
            "Plugins": [str(DICOMWEB_PLUGIN)],
        }
        (self._folder / "orthanc.json").write_text(json.dumps(configuration))
        environment = {name: value for name, value in _NO_DELAY.items() if "proxy" not in name.lower()}
        command = [tool("Orthanc"), f"--logfile={self._folder / 'log'}", self._folder / "orthanc.json"]
        with subprocess.Popen(command, env=environment) as process, self.client:
            try:
                eventually(self._answers)
                yield self
            finally:
                process.kill()

    def load(self, folder):
        """Returns Orthanc's ID of the series."""
        answers = [self.post("/instances", content=path.read_bytes()) for path in sorted(folder.iterdir())]
        return answers[0]["ParentSeries"]

    def post(self, path, **body):
        response = self.client.post(path, **body)
        assert response.is_success, response.text
        return response.json()

    def instances(self, study_uid, modality):
        query = {"Level": "Instance", "Query": {"StudyInstanceUID": study_uid, "Modality": modality}}
        files = (self.client.get(f"/instances/{found}/file").content for found in self.post("/tools/find", json=query))
        return [pydicom.dcmread(io.BytesIO(file)) for file in files]

    def _answers(self):
        with suppress(httpx.TransportError):
            return self.client.get("/system").is_success


def dcmtk(name):
    """pynetdicom installs programs of the same names, so the one beside dcmdump is taken."""
    return Path(tool("dcmdump")).with_name(name)


def call(program, port, *arguments, calling="SCANNER", called):
    command = [dcmtk(program), "-aet", calling, "-aec", called, "127.0.0.1", str(port), *arguments]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", env=_NO_DELAY)


@contextmanager
def storescp(folder, port, *options):
    folder.mkdir(exist_ok=True)
    command = [dcmtk("storescp"), "-od", folder, *options, str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=_NO_DELAY) as process:
        try:
            eventually(lambda: _listens(port))
            yield
        finally:
            process.kill()


def _listens(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


def certificate(folder, name, alternative_name="IP:127.0.0.1"):
    """A new self-signed certificate, as the paths of its key and of itself."""
    key, pem = folder / f"{name}.key", folder / f"{name}.pem"
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName={alternative_name}"
    subprocess.run([tool("openssl"), *request.split(), "-out", pem, "-keyout", key], check=True, capture_output=True)
    return key, pem


def study_of(folder):
    return pydicom.dcmread(next(folder.iterdir()), stop_before_pixels=True).StudyInstanceUID


def jobs_of(service, folder):
    """The jobs made of this folder's study, oldest first."""
    return service.client.get("/v1/jobs", params={"study_uid": study_of(folder)}).json()["jobs"][::-1]


def wait_for_jobs(service, folder, count=1):
    eventually(lambda: len(jobs_of(service, folder)) >= count and not list(service.data_dir.glob("inbox/*/*/")))
    return [service.finish(job["id"]) for job in jobs_of(service, folder)]


def assert_same_ct(received, served):
    def content(slices):
        return {one.SOPInstanceUID: (one.PatientName, one.ImagePositionPatient, one.PixelData) for one in slices}

    assert served
    assert content(received) == content(served)
