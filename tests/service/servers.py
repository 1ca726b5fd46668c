"""Real `mr2ct serve` and `mr2ct worker` processes, Redis and PostgreSQL on loopback, for tests and benchmarks."""

import io
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from unittest.mock import patch

import httpx
import psutil
import pydicom

from mr2ct_service.cli import main

KEY = "test-key"
PATIENT_ID = "ID-73519046"
PATIENT_NAME = "Zwölfer^Quirin"
UNFINISHED = ("queued", "running")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, timeout_s=90):
    """The first true value of `condition`. The timeout only keeps a broken test from hanging."""
    deadline = time.monotonic() + timeout_s
    pause_s = 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause_s := min(1.5 * pause_s, 0.3))
    return value


def zipped(*folders):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, folder in enumerate(folders):
            for path in sorted(folder.rglob("*")):
                archive.write(path, f"export{number}/{path.relative_to(folder)}")
    return buffer.getvalue()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Service:
    """`settings` are MR2CT_* variables, in lower case and without the prefix. `client` sends the operator's key."""

    def __init__(self, folder, *, workers=1, arguments=(), environment=None, launcher=(), verify=True, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.data_dir, self.log_file, self.port = folder, folder / "data", folder / "log", free_port()
        self.url = f"{'https' if 'tls_certificate' in settings else 'http'}://127.0.0.1:{self.port}"
        settings = {"api_key": KEY, "data_dir": self.data_dir, "warm_models": ",", **settings}
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("MR2CT_")},
            "PYTHONDONTWRITEBYTECODE": "",  # or each of the many processes would compile the packages anew
            **{f"MR2CT_{name.upper()}": str(value) for name, value in settings.items()},
            **(environment or {}),
        }
        self.client = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {KEY}"}, timeout=120, trust_env=False, verify=verify
        )
        self._launcher = launcher
        self._arguments = ["serve", "--port", str(self.port), "--workers", str(workers), *arguments]
        self._processes = []

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_exception):
        self.client.close()
        for process in self._processes:
            self.kill(process)

    def start(self):
        self.gateway = self._spawn(self._arguments, self._launcher)
        eventually(self._answers)

    def start_worker(self):
        return self._spawn(["worker"])

    def kill(self, process):
        """`kill -9` of this one process. Whatever it had started must then end by itself."""
        if process.poll() is None:
            descendants = psutil.Process(process.pid).children(recursive=True)
            process.kill()
            process.wait()
            eventually(lambda: all(map(is_gone, descendants)))

    def command(self, *arguments):
        return subprocess.run(
            [sys.executable, "-m", "mr2ct_service", *arguments], env=self.environment, capture_output=True, text=True
        )

    def keys(self, *arguments):
        """Runs `mr2ct keys` in this process, which is quicker. Returns its exit status and what it printed."""
        with patch.dict(os.environ, self.environment), redirect_stdout(io.StringIO()) as printed:
            return main(["keys", *arguments]), printed.getvalue().strip()

    def submit(self, body, model="tiny", headers=None, **query):
        response = self.client.post("/v1/jobs", params={"model": model, **query}, content=body, headers=headers)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def job(self, job_id):
        return self.client.get(f"/v1/jobs/{job_id}").raise_for_status().json()

    def finish(self, job_id):
        def finished():
            response = self.client.get(f"/v1/jobs/{job_id}?wait=30")
            return response.is_success and response.json()["state"] not in UNFINISHED and response.json()

        return eventually(finished)

    def release(self, job_id, reason="a test"):
        """Wait for the job, and accept whichever checks a phantom has failed."""
        job = self.finish(job_id)
        assert job["verdict"], job
        checks = self.client.get(f"/v1/jobs/{job_id}/qa.json").json()["checks"]
        approval = {"checks": [check["name"] for check in checks if check["level"] == "fail"], "reason": reason}
        return self.client.post(f"/v1/jobs/{job_id}/approve", json=approval).raise_for_status().json()

    def ct_slices(self, job_id):
        response = self.client.get(f"/v1/jobs/{job_id}/ct.zip").raise_for_status()
        archive = zipfile.ZipFile(io.BytesIO(response.content))
        return [pydicom.dcmread(io.BytesIO(archive.read(name))) for name in archive.namelist()]

    def leftovers(self):
        return [path for name in ("staging", "work") for path in (self.data_dir / name).iterdir()]

    def _spawn(self, arguments, launcher=()):
        with self.log_file.open("a") as log:
            command = [*launcher, sys.executable, "-m", "mr2ct_service", *arguments]
            self._processes.append(subprocess.Popen(command, env=self.environment, stdout=log, stderr=log))
        return self._processes[-1]

    def _answers(self):
        assert self.gateway.poll() is None, self.log_file.read_text()
        with suppress(httpx.TransportError):
            return self.client.get("/healthz").is_success


class Faults:
    """Steers the workers of a service that has this `environment`: see faults/sitecustomize.py."""

    def __init__(self, folder):
        self._folder = folder
        paths = filter(None, [str(Path(__file__).parent / "faults"), os.environ.get("PYTHONPATH")])
        self.environment = {"FAULTS_FOLDER": str(folder), "PYTHONPATH": os.pathsep.join(paths)}

    def set(self, name):
        (self._folder / name).touch()

    def lift(self, name):
        (self._folder / name).unlink()

    def arrivals(self, point):
        """The process ID of each worker that has reached this point."""
        path = self._folder / f"reached-{point}"
        return [int(line) for line in path.read_text().split()] if path.exists() else []

    def reset(self):
        for path in self._folder.iterdir():
            path.unlink()


class Redis:
    program = shutil.which("redis-server")

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self._process = subprocess.Popen([self.program, *options], stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def stop(self):
        """Nothing is saved, so this also wipes it."""
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Postgres:
    program = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)

    def __init__(self, folder):
        self._folder, self.port = folder, free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=mr2ct", "--encoding=UTF8")
        self._databases = 0

    def start(self):
        """Without fsync, which guards only against a power cut, and can make a restart outlast any lease."""
        self._run("pg_ctl", "start", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {self.port} -k ''")

    def stop(self):
        """As in a crash: with no checkpoint, and no word to its clients."""
        self._run("pg_ctl", "stop", "-m", "immediate")

    def new_database(self):
        self._databases += 1
        name = f"test{self._databases}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "mr2ct", name)
        return f"postgresql://mr2ct@127.0.0.1:{self.port}/{name}"

    def _run(self, name, *arguments):
        subprocess.run(
            [Path(self.program).resolve().with_name(name), *arguments],
            env={"PGDATA": str(self._folder / "data")},
            cwd=self._folder,
            user=self._user,
            stdout=subprocess.DEVNULL,
            check=True,
        )


@contextmanager
def running_redis():
    server = Redis()
    server.start()
    try:
        yield server
    finally:
        server.stop()


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
