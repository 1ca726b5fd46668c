"""A model bundle, ready to run."""

import logging
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from mr2ct.bundle.manifest import Precision, read_manifest
from mr2ct.core.settings import Device

if TYPE_CHECKING:
    import SimpleITK as sitk

    from mr2ct.synthesis.session import Session

logger = logging.getLogger(__name__)


class Model:
    """A bundle's folder. Loading reads only the manifest. The session opens on first use and stays warm."""

    def __init__(self, folder: Path, device: Device = "auto", precision: Precision | None = None) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self._device = device
        self._precision = precision
        self._session: Session | None = None
        self._nhwc = True
        self._opening = threading.Lock()

    @property
    def name(self) -> str:
        """The name in the manifest."""
        return self.manifest.name

    @property
    def sha256(self) -> str:
        """The model's hash. It changes with anything in the bundle that shapes the CT."""
        return self.manifest.sha256

    def was_trained_on(self, image: "sitk.Image", modality: str = "MR") -> bool | None:
        """Whether this MR or CT, as acquired, is one of the model's training scans. None if the bundle cannot tell."""
        from mr2ct.bundle.training_scans import matching, read_training_scans

        fingerprints = read_training_scans(self.folder)
        return None if fingerprints is None else bool(matching(image, modality, fingerprints).any())

    def open(self) -> "Session":
        """The session on the fastest device and precision that gives the bundle's known answer."""
        from mr2ct.synthesis.session import open_session  # the gateway lists models without ONNX Runtime

        with self._opening:
            if self._session is None:
                self._session = open_session(self.folder, self.manifest, self._device, self._precision, self._nhwc)
            return self._session

    def give_up_nhwc(self) -> bool:
        """Makes the next session use the GPU's plain memory layout. Returns False if this one does so already."""
        with self._opening:
            if not (self._session and self._session.nhwc):
                return False
            logger.warning("Model %s failed in the NHWC layout, and is opened again without it", self.name)
            self._session, self._nhwc = None, False
            return True
