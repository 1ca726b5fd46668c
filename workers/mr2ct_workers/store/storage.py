"""Where files live under the data folder.

staging/<token>/            an upload that is not a job yet; whoever fills it holds its lock
jobs/<id>/patient.json      the job's label
jobs/<id>/input/            the MR, under numbers in place of its file names
jobs/<id>/reference/        the real CT, if one was given
jobs/<id>/result/           what `convert` wrote, put here by one rename
jobs/<id>/cbct/<check>/     a cone-beam check: its `input` until it has finished, and its `result`
work/<lease>/               a worker's scratch
patients/                   a cache of the labels, for searching
inbox/                      series that are still arriving over DICOM
"""

import errno
import fcntl
import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

BACKUP_MARK = "backup.json"
# The key of a series in the inbox starts with this many digits, which stay the same when its patient is corrected.
UID_DIGITS = 20


@dataclass(frozen=True)
class JobFolder:
    """The files of one job, or of an upload that will become one."""

    path: Path

    @property
    def input(self) -> Path:
        """The MR."""
        return self.path / "input"

    @property
    def reference(self) -> Path:
        """The real CT, if one was given."""
        return self.path / "reference"

    @property
    def result(self) -> Path:
        """What `convert` wrote."""
        return self.path / "result"

    def cone_beam(self, check_id: str) -> "JobFolder":
        """The folder of one of the job's cone-beam checks."""
        return JobFolder(self.path / "cbct" / check_id)


class Storage:
    """The data folder."""

    def __init__(self, data_dir: Path) -> None:
        self.root = data_dir.resolve()
        self.staging = self.root / "staging"
        self.jobs = self.root / "jobs"
        self.work = self.root / "work"
        self.inbox = self.root / "inbox"
        self.patients = self.root / "patients"
        for folder in (self.root, self.staging, self.jobs, self.work, self.patients):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def job(self, job_id: str) -> JobFolder:
        """A job's folder."""
        return JobFolder(self.jobs / job_id)

    def arriving(self, series_key: str) -> list[Path]:
        """The inbox's folders with this series' door and UIDs, whoever their patient is."""
        return list((self.inbox / series_key[0]).glob(f"{series_key[:UID_DIGITS]}*"))

    def scratch(self, lease_id: str | None) -> Path:
        """The folder in which the holder of a lease works."""
        return self.work / str(lease_id)

    def free_bytes(self) -> int:
        """The room left for jobs."""
        return shutil.disk_usage(self.jobs).free


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[int]:
    """Locks a folder against other threads, processes and hosts. The lock ends with the process that holds it."""
    with (folder / "lock").open("w") as file:  # NFS locks only a file that is open for writing
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield file.fileno()


def remove_tree(folder: Path) -> None:
    """Removes a folder that another process may be removing too, or still writing to."""
    while folder.exists():
        try:
            shutil.rmtree(folder)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                raise


def file_sha256(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[Path]:
    """The files at any depth below a folder, sorted."""
    return sorted(path for path in folder.rglob("*") if path.is_file())


def content_sha256(folder: Path) -> str:
    """The SHA-256 of the folder's one file, or of the sorted hashes of its several."""
    hashes = [file_sha256(path) for path in files_in(folder)]
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(sorted(hashes)).encode()).hexdigest()
