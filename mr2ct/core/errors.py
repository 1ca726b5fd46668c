"""Errors whose messages are written for the user. A refusal may quote a series description, so it is not logged."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class Mr2ctError(Exception):
    """The base of every error that mr2ct raises on purpose. The command exits with its `exit_status`."""

    exit_status = 1


class UsageError(Mr2ctError):
    """The request itself is wrong: an unknown model, a bad setting, an output that exists."""

    exit_status = 2


class InputError(Mr2ctError):
    """The input is refused. The message names the cause and the way out."""

    exit_status = 3


class LimitError(InputError):
    """The input is past a stated limit of size."""


class WithheldError(Mr2ctError):
    """A check failed, so the QA file and the report were written but the CT was not."""

    exit_status = 4


class ModelError(Mr2ctError):
    """A bundle is damaged, or its network gave something that cannot be a CT."""


class DeviceError(Mr2ctError):
    """The device that was asked for does not work."""


class DeviceLostError(DeviceError):
    """The GPU failed in a way that only a new process recovers from. The job itself may be sound."""


def describe(error: "ValidationError", prefix: str = "") -> str:
    """One line that names each wrong field. It leaves the values out, since a setting may be a secret."""
    return "; ".join(f"{prefix}{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
