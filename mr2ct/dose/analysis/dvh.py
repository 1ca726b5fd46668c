"""Dose-volume histograms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from mr2ct.core.strict_model import StrictModel
from mr2ct.dose.structures.structure import Structure
from mr2ct.imaging.grids import resample, values


class DvhPoints(StrictModel):
    dmin_gy: float
    d98_gy: float
    d95_gy: float
    d50_gy: float
    d10_gy: float
    d5_gy: float
    d2_gy: float
    dmean_gy: float
    dmax_gy: float
    v15_cc: float
    v20_cc: float


@dataclass(frozen=True)
class Dvh:
    doses_gy: np.ndarray
    """Of each voxel of the structure, in rising order."""
    voxel_cc: float

    @classmethod
    def of(cls, dose: sitk.Image, structure: Structure) -> "Dvh":
        return cls.of_each([dose], structure)[0]

    @classmethod
    def of_each(cls, doses: Sequence[sitk.Image], structure: Structure) -> list["Dvh"]:
        """Of the part of the structure that all of the doses cover."""
        inside = values(structure.mask) > 0
        doses_gy = np.array([resample(dose, structure.mask, np.nan)[inside] for dose in doses])
        covered = np.isfinite(doses_gy).all(axis=0)
        return [cls(np.sort(each[covered]), structure.voxel_cc) for each in doses_gy]

    @property
    def volume_cc(self) -> float:
        return len(self.doses_gy) * self.voxel_cc

    def dose_gy(self, volume_percent: float) -> float:
        """The least dose in the hottest `volume_percent` of the structure."""
        return float(self.doses_gy[round((1 - volume_percent / 100) * (len(self.doses_gy) - 1))])

    def percent_receiving(self, dose_gy: np.ndarray | float) -> np.ndarray:
        return 100 * (1 - np.searchsorted(self.doses_gy, dose_gy) / len(self.doses_gy))

    def points(self) -> DvhPoints:
        return DvhPoints(
            dmin_gy=self.dose_gy(100),
            dmean_gy=float(self.doses_gy.mean(dtype=np.float64)),
            dmax_gy=self.dose_gy(0),
            **{f"d{percent}_gy": self.dose_gy(percent) for percent in (98, 95, 50, 10, 5, 2)},
            **{f"v{gy}_cc": float(self.percent_receiving(gy)) / 100 * self.volume_cc for gy in (15, 20)},
        )
