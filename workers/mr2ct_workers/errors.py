"""Refusals of the job system, in the manner of the library's errors."""

import errno

from sqlalchemy import exc as sql

from mr2ct.core.errors import Mr2ctError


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


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, sql.OperationalError):
        return getattr(error.orig, "sqlite_errorname", None) == "SQLITE_FULL"
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def is_database_away(error: BaseException) -> bool:
    return isinstance(error, sql.OperationalError | sql.InterfaceError | sql.TimeoutError)
