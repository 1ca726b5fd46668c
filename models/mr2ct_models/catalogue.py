"""Finds bundles: the shipped ones, and a site's own in `MR2CT_MODELS_DIR`."""

from os import PathLike
from pathlib import Path

from mr2ct.bundle.manifest import MANIFEST_FILE, Precision
from mr2ct.core.errors import UsageError
from mr2ct.core.settings import Device, Settings
from mr2ct.synthesis.model import Model

SHIPPED = Path(__file__).parent / "shipped"


def names(settings: Settings | None = None) -> list[str]:
    """The names of the shipped models and of the site's own."""
    return sorted(_folders(settings or Settings()))


def load(
    model: str | PathLike[str],
    device: Device | None = None,
    precision: Precision | None = None,
    settings: Settings | None = None,
) -> Model:
    """The model of this name, or in this folder. Without `precision`, the fastest that passes its test is used."""
    settings = settings or Settings()
    folders = _folders(settings)
    folder = folders.get(model, Path(model)) if isinstance(model, str) else Path(model)
    if not (folder / MANIFEST_FILE).is_file():
        raise UsageError(
            f"There is no model {str(model)!r}. Give one of {', '.join(sorted(folders))}, or a bundle's folder."
        )
    return Model(folder, Settings(device=device).device if device else settings.device, precision)


def _folders(settings: Settings) -> dict[str, Path]:
    """A site's bundle hides a shipped one of the same name, so that an upgrade cannot swap a commissioned model."""
    roots = [SHIPPED, settings.models_dir] if settings.models_dir else [SHIPPED]
    return {manifest.parent.name: manifest.parent for root in roots for manifest in root.glob(f"[!.]*/{MANIFEST_FILE}")}
