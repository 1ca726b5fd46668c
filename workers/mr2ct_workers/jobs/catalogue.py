"""What the doors need to know of the model that a job names."""

import mr2ct_models
from mr2ct.bundle.channels import Channels
from mr2ct.core.errors import Mr2ctError, UsageError


def require_model(name: str) -> None:
    """Refuses anything but the name of a model in the catalogue."""
    if name not in (names := mr2ct_models.names()):
        raise UsageError(f"There is no such model. Choose one of: {', '.join(names)}.")


def channels_of(name: str) -> Channels:
    """A model's named input channels. One that is unknown or damaged has none here, and fails later with its cause."""
    try:
        require_model(name)
        return mr2ct_models.load(name).manifest.channels
    except Mr2ctError:
        return ()
