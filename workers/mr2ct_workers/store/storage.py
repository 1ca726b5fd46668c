"""Where files live under the data folder.

staging/<token>/            an upload that is not a job yet; whoever fills it holds its lock
jobs/<id>/input/            the MR, under numbers in place of its file names
jobs/<id>/reference/        the real CT, if one was given
jobs/<id>/result/           what `convert` wrote, put here by one rename
work/<lease>/               a worker's scratch
"""

import errno
import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class JobFolder:
    """The files of one job, or of an upload that will become one."""

    path: Path

    @property
    def input(self) -> Path:
        return self.path / "input"

    @property
    def reference(self) -> Path:
        return self.path / "reference"

    @property
    def result(self) -> Path:
        return self.path / "result"


class Storage:
    def __init__(self, data_dir: Path) -> None:
        self.root = data_dir.resolve()
        self.staging, self.jobs, self.work = self.root / "staging", self.root / "jobs", self.root / "work"
        for folder in (self.root, self.staging, self.jobs, self.work):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def job(self, job_id: str) -> JobFolder:
        return JobFolder(self.jobs / job_id)

    def scratch(self, lease_id: str | None) -> Path:
        return self.work / str(lease_id)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.jobs).free


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[int]:
    """Hold a folder against other threads, processes and hosts. The lock ends with the process that holds it."""
    with (folder / "lock").open("w") as file:  # NFS locks only a file that is open for writing
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield file.fileno()


def flush(path: Path) -> None:
    with _opened(path) as descriptor:
        os.fsync(descriptor)


def flush_tree(folder: Path) -> None:
    """Make a folder outlast a power cut. Flushing its files side by side lets the disk commit them together."""
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(flush, [folder, *folder.rglob("*")]))


def remove_tree(folder: Path) -> None:
    """Remove a folder that another process may be removing too, or still writing to."""
    while folder.exists():
        try:
            shutil.rmtree(folder)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                raise


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def content_sha256(folder: Path) -> str:
    """The SHA-256 of the folder's one file, or of the sorted hashes of its several."""
    hashes = []
    for path in files_in(folder):
        with path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(sorted(hashes)).encode()).hexdigest()
