"""A worker's open models."""

import mr2ct_models
from mr2ct.core.settings import Device
from mr2ct.synthesis.model import Model
from mr2ct_workers.jobs.catalogue import require_model


class WarmModels:
    """Keeps sessions open between jobs. A bundle that was replaced on disk is opened anew."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._models: dict[str, Model] = {}

    def get(self, name: str) -> Model:
        """The model of this name, as it is on disk now."""
        require_model(name)
        current = mr2ct_models.load(name, self._device)
        if name not in self._models or self._models[name].manifest != current.manifest:
            self._models[name] = current
        return self._models[name]
