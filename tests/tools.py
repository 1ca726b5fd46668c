import os
import shutil

import pytest


def tool(name):
    """The path of an outside program. Its absence skips a test, except in CI, which installs them all."""
    path = shutil.which(name)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path
