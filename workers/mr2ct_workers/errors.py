"""Refusals of the job system, in the manner of the library's errors."""

import errno
import re

from sqlalchemy import exc as sql

from mr2ct.core.errors import InputError, Mr2ctError


class NotFoundError(Mr2ctError):
    """No such job, batch or key."""


class ConflictError(Mr2ctError):
    """The job is not in a state that allows this."""


class BusyError(Mr2ctError):
    """The same request will be taken later."""

    def __init__(self, message: str, retry_after_s: int) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


DISK_FULL = "The server's storage is full. Erase old jobs or add space, then submit again."
MEMORY_ADVICE = "Give the worker more memory, or lower MR2CT_TILE_MEMORY_MB."

# ITK, ONNX Runtime, CUDA and Python's threads report a lack of memory as plain errors, each in its own words.
_OUT_OF_MEMORY = re.compile(
    r"bad[_ ]alloc|(failed|unable|not possible) to allocate|cannot allocate|out of memory|alloc_failed"
    r"|can't start new thread|pthread_create failed|resource temporarily unavailable|failed to map segment",
    re.IGNORECASE,
)


def is_disk_full(error: BaseException) -> bool:
    """Whether a file or SQLite could not be written for want of space."""
    if isinstance(error, sql.OperationalError):
        return getattr(error.orig, "sqlite_errorname", None) == "SQLITE_FULL"
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def is_database_unreachable(error: BaseException) -> bool:
    """Whether the error is the database server's absence, which passes."""
    return isinstance(error, sql.OperationalError | sql.InterfaceError | sql.TimeoutError)


def is_out_of_memory(error: BaseException) -> bool:
    """Whether the error, or one that caused it, is a lack of memory."""
    if isinstance(error, MemoryError) or (not isinstance(error, InputError) and _OUT_OF_MEMORY.search(str(error))):
        return True
    return error.__cause__ is not None and is_out_of_memory(error.__cause__)
