import os
import sys
import zipfile
from pathlib import Path

import pytest


@pytest.fixture
def unzip(data, tmp_path):
    def extract(name):
        folder = tmp_path / Path(name).stem
        with zipfile.ZipFile(data / "rt" / name) as archive:
            archive.extractall(folder)
        return folder

    return extract


@pytest.fixture
def mcsquare(monkeypatch):
    program = Path(os.environ.get("MR2CT_MCSQUARE") or Path(sys.prefix, "mcsquare/MCsquare_linux"))
    if not program.exists():
        pytest.skip("MCsquare is not unpacked: make mcsquare")
    monkeypatch.setenv("MR2CT_MCSQUARE", str(program))
