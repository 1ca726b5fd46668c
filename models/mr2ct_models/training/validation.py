"""The error of a generator on pairs that it was not trained on."""

from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
import torch
from pydantic import BaseModel
from torch import nn
from torch.nn import functional

from mr2ct.bundle.manifest import TissueAccuracy
from mr2ct.evaluation import metrics
from mr2ct.imaging.hounsfield import TISSUE_RANGES_HU, tissue_masks
from mr2ct_models.training.networks import HU_PER_UNIT
from mr2ct_models.training.recipe import Recipe
from mr2ct_models.training.volumes import Volume

PLANES_AT_ONCE = 8


class Comparison(NamedTuple):
    """HU inside the mask, as flat arrays."""

    patient: str
    real: np.ndarray
    made: np.ndarray


class Score(BaseModel):
    patient: str
    mae_hu: float
    psnr_db: float | None
    ncc: float | None
    tissues: dict[str, TissueAccuracy]


class Scores(BaseModel):
    """Each patient counts once, however many voxels or planes they have."""

    mae_hu: float
    mae_sd_hu: float | None
    tissues: dict[str, TissueAccuracy]
    patients: list[Score]

    @classmethod
    def of(cls, patients: Sequence[Score]) -> "Scores":
        errors, tissues = [patient.mae_hu for patient in patients], {}
        for name in TISSUE_RANGES_HU:
            if found := [patient.tissues[name] for patient in patients if name in patient.tissues]:
                tissues[name] = _tissue(fmean(each.mae_hu for each in found), fmean(each.bias_hu for each in found))
        spread = stdev(errors) if len(errors) > 1 else None
        return cls(mae_hu=fmean(errors), mae_sd_hu=spread, tissues=tissues, patients=list(patients))

    def __str__(self) -> str:
        spread = "" if self.mae_sd_hu is None else f" ± {self.mae_sd_hu:.1f}"
        biases = ", ".join(f"{name} {tissue.bias_hu:+.0f}" for name, tissue in self.tissues.items())
        return f"MAE {self.mae_hu:.1f}{spread} HU; patients: {len(self.patients)}. Bias in HU: {biases}."


def score(comparisons: Iterable[Comparison]) -> Scores:
    by_patient: dict[str, list[Comparison]] = {}
    for comparison in comparisons:
        by_patient.setdefault(comparison.patient, []).append(comparison)
    return Scores.of([_score_patient(patient, parts) for patient, parts in by_patient.items()])


def validate(generator: nn.Module, volumes: Sequence[Volume], recipe: Recipe) -> Scores:
    def compare(volume: Volume) -> Comparison:
        made = np.mean([predict_hu(generator, volume.mr, axis, recipe) for axis in volume.view_axes], axis=0)
        mask = volume.weight == 1
        return Comparison(volume.patient, volume.ct[mask] * HU_PER_UNIT, made[mask])

    return score(map(compare, volumes))


@torch.no_grad()
def predict_hu(generator: nn.Module, mr: np.ndarray, axis: int, recipe: Recipe) -> np.ndarray:
    planes = torch.from_numpy(mr).to(next(generator.parameters()).device).movedim(axis, 0)
    _, rows, columns = planes.shape
    multiple = recipe.generator.size_multiple
    planes = functional.pad(planes, (0, -columns % multiple, 0, -rows % multiple))
    if recipe.generator.dimensions == 3:
        made = generator(planes[None, None])[0, 0]
    else:
        made = torch.cat([generator(some[:, None])[:, 0] for some in planes.split(PLANES_AT_ONCE)])
    hu = made[:, :rows, :columns].movedim(0, axis) * HU_PER_UNIT
    return hu.clamp(*recipe.model.network.hu_range).cpu().numpy()


def _score_patient(patient: str, parts: Sequence[Comparison]) -> Score:
    real, made = np.concatenate([part.real for part in parts]), np.concatenate([part.made for part in parts])
    everywhere = np.ones(real.shape, bool)
    return Score(
        patient=patient,
        mae_hu=metrics.mean_absolute_error(real, made, everywhere),
        psnr_db=metrics.psnr_db(real, made, everywhere),
        ncc=metrics.ncc(real, made, everywhere),
        tissues={
            name: _tissue(metrics.mean_absolute_error(real, made, mask), metrics.mean_error(real, made, mask))
            for name, mask in tissue_masks(real, everywhere).items()
            if mask.any()
        },
    )


def _tissue(mae_hu: float, bias_hu: float) -> TissueAccuracy:
    return TissueAccuracy(mae_hu=round(mae_hu, 1), bias_hu=round(bias_hu, 1))
