"""Synthetic CT from MR for radiotherapy planning. Not a certified medical device."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from mr2ct.core.errors import DeviceError, InputError, LimitError, ModelError, Mr2ctError, UsageError, WithheldError
from mr2ct.core.version import __version__

if TYPE_CHECKING:
    from mr2ct.core.settings import Settings
    from mr2ct.io.series import Series, inspect, read_series
    from mr2ct.pipeline import Conversion, convert
    from mr2ct.result.release import release
    from mr2ct.synthesis.model import Model
    from mr2ct.synthesis.synthesize import Synthesis, synthesize

# The dose extra brings in a telemetry client that pydantic would otherwise load into every process.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "logfire-plugin")

__all__ = [
    "Conversion",
    "DeviceError",
    "InputError",
    "LimitError",
    "Model",
    "ModelError",
    "Mr2ctError",
    "Series",
    "Settings",
    "Synthesis",
    "UsageError",
    "WithheldError",
    "__version__",
    "convert",
    "inspect",
    "read_series",
    "release",
    "synthesize",
]

# Imported on first use: the command line and the gateway start without the imaging libraries.
_HOMES = {
    "Conversion": "pipeline",
    "Model": "synthesis.model",
    "Series": "io.series",
    "Settings": "core.settings",
    "Synthesis": "synthesis.synthesize",
    "convert": "pipeline",
    "inspect": "io.series",
    "read_series": "io.series",
    "release": "result.release",
    "synthesize": "synthesis.synthesize",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mr2ct' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mr2ct.{_HOMES[name]}"), name)
