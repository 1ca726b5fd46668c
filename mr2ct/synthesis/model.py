"""A model bundle, ready to run."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from mr2ct.bundle.manifest import Precision, read_manifest
from mr2ct.core.settings import Device

if TYPE_CHECKING:
    from mr2ct.synthesis.session import Session


class Model:
    """Loading reads only the manifest. The session opens on first use and stays warm."""

    def __init__(self, folder: Path, device: Device = "auto", precision: Precision | None = None) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self._device = device
        self._precision = precision
        self._session: Session | None = None
        self._opening = threading.Lock()

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def sha256(self) -> str:
        """That of the fp32 graph, which the other precisions are made from."""
        return self.manifest.graphs["fp32"].sha256

    def open(self) -> "Session":
        from mr2ct.synthesis.session import open_session  # the gateway lists models without ONNX Runtime

        with self._opening:
            if self._session is None:
                self._session = open_session(self.folder, self.manifest, self._device, self._precision)
            return self._session
