"""A model's error on pairs that it was not trained on, by patient."""

from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from mr2ct.bundle.manifest import TissueAccuracy
from mr2ct.evaluation import metrics
from mr2ct.imaging.hounsfield import AIR_HU, TISSUE_RANGES_HU, tissue_masks
from mr2ct.imaging.outline import SKIN_HU


class HuSamples(NamedTuple):
    """The real and the synthetic HU inside a pair's mask, as flat arrays."""

    patient: str
    real: np.ndarray
    synthetic: np.ndarray


class PatientScore(BaseModel):
    """One patient's error. `water_mae_hu` is that of calling all their tissue water, which any model should beat."""

    patient: str
    mae_hu: float
    water_mae_hu: float | None = None
    psnr_db: float | None
    ncc: float | None
    tissues: dict[str, TissueAccuracy]


class Scores(BaseModel):
    """The error over patients, each of whom counts once. `start` is that of the model which training started from."""

    mae_hu: float
    mae_sd_hu: float | None
    tissues: dict[str, TissueAccuracy]
    patients: list[PatientScore]
    start: "Scores | None" = None

    @classmethod
    def of(cls, patients: Sequence[PatientScore], start: "Scores | None" = None) -> "Scores":
        """The means of the patients' scores."""
        tissues = {}
        for name in TISSUE_RANGES_HU:
            if found := [patient.tissues[name] for patient in patients if name in patient.tissues]:
                tissues[name] = _tissue(fmean(each.mae_hu for each in found), fmean(each.bias_hu for each in found))
        errors = [patient.mae_hu for patient in patients]
        spread = stdev(errors) if len(errors) > 1 else None
        return cls(mae_hu=fmean(errors), mae_sd_hu=spread, tissues=tissues, patients=list(patients), start=start)

    @property
    def water_mae_hu(self) -> float:
        """The mean error of calling all tissue water."""
        return fmean(patient.water_mae_hu or 0 for patient in self.patients)

    @property
    def is_worse_than_start(self) -> bool:
        """Whether training raised the mean error, by as much as shows in the printed figures."""
        return bool(self.start and round(self.mae_hu, 1) > round(self.start.mae_hu, 1))

    def __str__(self) -> str:
        spread = "" if self.mae_sd_hu is None else f" ± {self.mae_sd_hu:.1f}"
        biases = ", ".join(f"{name} {tissue.bias_hu:+.0f}" for name, tissue in self.tissues.items())
        summary = f"MAE {self.mae_hu:.1f}{spread} HU; patients: {len(self.patients)}. Bias in HU: {biases}."
        return "\n".join([summary, *self.beside_start()])

    def beside_start(self) -> list[str]:
        """The lines of a table of each patient's error before and after training, and what it comes to."""
        if not self.start:
            return []
        before = {each.patient: each.mae_hu for each in self.start.patients}
        rows = [(each.patient, before[each.patient], each.mae_hu) for each in self.patients if each.patient in before]
        better = sum(new < old for _, old, new in rows)
        width = max(len(name) for name in ("MAE (HU)", *before))
        lines = [f"{'MAE (HU)':{width}}  Starting model  New model  Change"]
        for name, old, new in [*rows, ("Mean", self.start.mae_hu, self.mae_hu)]:
            lines.append(f"{name:{width}}  {old:14.1f}  {new:9.1f}  {new - old:+6.1f}")
        outcome = "WORSE than" if self.is_worse_than_start else "at least as good as"
        return [
            *lines,
            f"On average the new model is {outcome} the starting one. It is better in {better} of {len(rows)}.",
        ]


def score(samples: Iterable[HuSamples]) -> Scores:
    """Pools each patient's samples, and scores them."""
    by_patient: dict[str, list[HuSamples]] = {}
    for each in samples:
        by_patient.setdefault(each.patient, []).append(each)
    return Scores.of([_score_patient(patient, parts) for patient, parts in by_patient.items()])


def _score_patient(patient: str, parts: Sequence[HuSamples]) -> PatientScore:
    real = np.concatenate([part.real for part in parts])
    synthetic = np.concatenate([part.synthetic for part in parts])
    everywhere = np.ones(real.shape, bool)
    return PatientScore(
        patient=patient,
        mae_hu=metrics.mean_absolute_error(real, synthetic, everywhere),
        water_mae_hu=metrics.mean_absolute_error(real, np.where(real > SKIN_HU, 0, AIR_HU), everywhere),
        psnr_db=metrics.psnr_db(real, synthetic, everywhere),
        ncc=metrics.ncc(real, synthetic, everywhere),
        tissues={
            name: _tissue(metrics.mean_absolute_error(real, synthetic, mask), metrics.mean_error(real, synthetic, mask))
            for name, mask in tissue_masks(real, everywhere).items()
            if mask.any()
        },
    )


def _tissue(mae_hu: float, bias_hu: float) -> TissueAccuracy:
    return TissueAccuracy(mae_hu=round(mae_hu, 1), bias_hu=round(bias_hu, 1))
