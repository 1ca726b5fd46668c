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


def build_generator(settings: Generator, channels: int = 1) -> nn.Module:
    """A generator with random weights, for this many input channels."""
    if settings.dimensions == 2:
        return (networks.UNet if settings.kind == "unet" else networks.ResidualUNet)(settings.widths, channels)
    block = networks.DenseBlock if settings.kind == "dense" else networks.PlainBlock
    (width,) = settings.widths
    return networks.VolumeGenerator(width, [block(width) for _ in range(settings.blocks)], channels)


def build_discriminator(recipe: Recipe) -> nn.Module:
    """A discriminator with random weights."""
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
    first_name, first = next(generator.named_parameters())
    if first_name in weights and weights[first_name].shape[1] == 1:  # a one-channel model gets the channels' mean
        weights[first_name] = weights[first_name].repeat_interleave(first.shape[1], dim=1) / first.shape[1]
    try:
        generator.load_state_dict(weights)
    except RuntimeError:
        raise UsageError(
            f"The weights of {str(source)!r} are for another kind or width of generator, or other channels."
        ) from None
    return generator
