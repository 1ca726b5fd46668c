"""Builds a recipe's networks, and fills a generator from an earlier model."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

import mr2ct_models
from mr2ct.core.errors import UsageError
from mr2ct_models.bundle import WEIGHTS_FILE
from mr2ct_models.training import networks
from mr2ct_models.training.recipe import Generator, Recipe


def build_generator(settings: Generator) -> nn.Module:
    if settings.dimensions == 2:
        return (networks.UNet if settings.kind == "unet" else networks.ResidualUNet)(settings.widths)
    block = networks.DenseBlock if settings.kind == "dense" else networks.PlainBlock
    return networks.VolumeGenerator(settings.widths[0], [block(settings.widths[0]) for _ in range(settings.blocks)])


def build_discriminator(recipe: Recipe) -> nn.Module:
    if recipe.discriminator == "patch":
        return networks.PatchDiscriminator(1, recipe.generator.dimensions)
    rows, columns = next(iter(recipe.stages.values())).patch
    return networks.ClassifierDiscriminator(2, rows, columns)


def weights_file(source: str | Path) -> Path:
    """The weights of a model's name, a bundle's or a run's folder, or a safetensors file."""
    path = mr2ct_models.load(str(source)).folder if source in mr2ct_models.names() else Path(source)
    return path / WEIGHTS_FILE if path.is_dir() else path


def load_weights(generator: nn.Module, source: str | Path) -> nn.Module:
    """Fills a generator with the weights of an earlier model, and returns it."""
    try:
        weights = load_file(weights_file(source))
    except (OSError, SafetensorError):
        raise UsageError(
            f"There are no weights to be read at {str(source)!r}. Give a folder with {WEIGHTS_FILE}, "
            f"or one of: {', '.join(mr2ct_models.names())}."
        ) from None
    try:
        generator.load_state_dict(weights)
    except RuntimeError:
        raise UsageError(f"The weights of {str(source)!r} are for another kind or width of generator.") from None
    return generator
