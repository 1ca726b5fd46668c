"""The libraries of the `dose` extra, imported so that they stay quiet and on this machine."""

import importlib
import os
from contextlib import AbstractContextManager
from importlib.util import find_spec
from types import ModuleType

from mr2ct.core.errors import UsageError

# pyRadPlan installs a telemetry client, which pydantic would otherwise load as a plugin.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
os.environ.setdefault("PYRADPLAN_XP_PREFER_GPU", "false")


def require_dose_extra() -> None:
    """Says how to install the libraries, if they are missing."""
    if not (all(map(find_spec, ("pyRadPlan", "pymedphys", "threadpoolctl")))):
        raise UsageError(
            "Dose calculation and gamma need the dose extra: in the project's folder, pip install '.[dose]'."
        )


def load(name: str) -> ModuleType:
    """Imports one of their modules."""
    require_dose_extra()
    return importlib.import_module(name)


def one_blas_thread() -> AbstractContextManager[object]:
    """Keeps matrix products on one thread. Those of dose work are many and tiny, so more only wait for each other."""
    return load("threadpoolctl").threadpool_limits(1, "blas")
