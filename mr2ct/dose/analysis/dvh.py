"""Dose-volume histograms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.core.strict_model import StrictModel
from mr2ct.dose.structures.roi import Roi
from mr2ct.imaging.grid import Grid


class DvhPoints(StrictModel):
    """Dx is the least dose in the hottest x % of a structure, and Vx the volume that gets x Gy or more."""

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
    """A cumulative dose-volume histogram."""

    doses_gy: np.ndarray
    """At each of the structure's sample points, in rising order."""
    sample_cc: float

    @classmethod
    def of(cls, dose: sitk.Image, structure: Roi) -> "Dvh":
        """The histogram of the part of a structure that the dose covers."""
        return cls.of_each([dose], structure)[0]

    @classmethod
    def of_each(cls, doses: Sequence[sitk.Image], structure: Roi) -> list["Dvh"]:
        """Histograms of the part of a structure that the first dose covers. The others are 0 beyond their grids."""
        doses_gy = [_doses_at(dose, structure.sample_points_mm) for dose in doses]
        covered = np.isfinite(doses_gy[0])
        return [cls(np.sort(np.nan_to_num(each[covered])), structure.volume_cc / len(each)) for each in doses_gy]

    @property
    def volume_cc(self) -> float:
        """The volume that the histogram is of."""
        return len(self.doses_gy) * self.sample_cc

    def dose_gy(self, volume_percent: float) -> float:
        """The least dose in the hottest `volume_percent` of the structure."""
        return float(self.doses_gy[round((1 - volume_percent / 100) * (len(self.doses_gy) - 1))])

    def percent_receiving(self, dose_gy: np.ndarray | float) -> np.ndarray:
        """The percentage of the volume that gets each dose or more."""
        return 100 * (1 - np.searchsorted(self.doses_gy, dose_gy) / len(self.doses_gy))

    def points(self) -> DvhPoints:
        """The points that reports list."""
        return DvhPoints(
            dmin_gy=self.dose_gy(100),
            dmean_gy=float(self.doses_gy.mean(dtype=np.float64)),
            dmax_gy=self.dose_gy(0),
            **{f"d{percent}_gy": self.dose_gy(percent) for percent in (98, 95, 50, 10, 5, 2)},
            **{f"v{gy}_cc": float(self.percent_receiving(gy)) / 100 * self.volume_cc for gy in (15, 20)},
        )


def _doses_at(dose: sitk.Image, points_mm: np.ndarray) -> np.ndarray:
    """Linear, out to the edge of the dose's outermost voxels, and NaN beyond."""
    grid = Grid.of(dose)
    indices = grid.indices(points_mm).T
    doses_gy = ndimage.map_coordinates(sitk.GetArrayViewFromImage(dose), indices[::-1], order=1, mode="nearest")
    for along, count in zip(indices, grid.size, strict=True):
        doses_gy[(along < -0.501) | (along > count - 0.499)] = np.nan
    return doses_gy
