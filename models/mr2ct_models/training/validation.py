"""The error of a generator on pairs that it was not trained on, beside that of the model which it started from."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from mr2ct.bundle.manifest import MANIFEST_FILE, read_manifest
from mr2ct.bundle.training_scans import matching, read_training_scans
from mr2ct_models.preparation.cases import Case
from mr2ct_models.preparation.reading import read_scan
from mr2ct_models.scores import HuSamples, Scores, score
from mr2ct_models.training.dataset import load_all
from mr2ct_models.training.networks import HU_PER_UNIT
from mr2ct_models.training.recipe import Recipe
from mr2ct_models.training.volumes import Volume, load_pair
from mr2ct_models.training.weights import build_generator, load_weights, weights_file

logger = logging.getLogger(__name__)

PLANES_AT_ONCE = 8


def validate(generator: nn.Module, volumes: Sequence[Volume], recipe: Recipe) -> Scores:
    """Scores a generator on whole volumes, with its views averaged."""

    def compare(volume: Volume) -> HuSamples:
        synthetic = np.mean([predict_hu(generator, volume.mr, axis, recipe) for axis in volume.view_axes], axis=0)
        mask = volume.weight == 1
        return HuSamples(volume.patient, volume.ct[mask] * HU_PER_UNIT, synthetic[mask])

    return score(map(compare, volumes))


def validate_starting_model(recipe: Recipe, cases: Sequence[Case], device: torch.device) -> Scores | None:
    """Scores the model that a recipe starts from, if any. A bundle keeps its own grid and scaling."""
    if not (start := recipe.generator.start_from):
        return None
    folder = weights_file(start).parent
    if (folder / MANIFEST_FILE).is_file() and (manifest := read_manifest(folder)).channels == recipe.model.channels:
        recipe = recipe.model_copy(update={"model": manifest})
    _warn_if_trained_on(folder, cases)
    volumes = load_all(load_pair, cases, recipe.model)
    generator = load_weights(build_generator(recipe.generator, recipe.model.channel_count), start)
    return validate(generator.eval().to(device), volumes, recipe) if volumes else None


def _warn_if_trained_on(bundle: Path, cases: Sequence[Case]) -> None:
    if (fingerprints := read_training_scans(bundle)) is None:
        return
    first_scans = {case.patient: case.mr for case in reversed(cases) if case.mr}
    seen = [name for name, mr in first_scans.items() if matching(read_scan(mr, "MR"), "MR", fingerprints).any()]
    if seen:
        logger.warning("The starting model was trained on %d validation patients, so both errors read low.", len(seen))


@torch.no_grad()
def predict_hu(generator: nn.Module, mr: np.ndarray, axis: int, recipe: Recipe) -> np.ndarray:
    """HU indexed (z, y, x), from the planes across one axis of an MR that is indexed (channel, z, y, x)."""
    planes = torch.from_numpy(mr).to(next(generator.parameters()).device).movedim(axis + 1, 1)
    rows, columns = planes.shape[-2:]
    multiple = recipe.generator.size_multiple
    planes = functional.pad(planes, (0, -columns % multiple, 0, -rows % multiple))
    if recipe.generator.dimensions == 3:
        synthetic = generator(planes[None])[0, 0]
    else:
        synthetic = torch.cat([generator(some)[:, 0] for some in planes.transpose(0, 1).split(PLANES_AT_ONCE)])
    hu = synthetic[:, :rows, :columns].movedim(0, axis) * HU_PER_UNIT
    return hu.clamp(*recipe.model.network.hu_range).cpu().numpy()
