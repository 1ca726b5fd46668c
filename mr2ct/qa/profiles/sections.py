"""Measures of any body part, from a few axial sections of the MR."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mr2ct.imaging.outline import fill_holes
from mr2ct.qa.scan import Scan

_SECTIONS = 7
_RIM_MM, _CORE_MM, _LAG_MM = 9.0, 12.0, 3.0
_FEWEST_VOXELS = 40


@dataclass(frozen=True, eq=False)
class Sections:
    """Axial sections of the MR. `signal` has bright tissue at 1. `depth_mm` is from the skin, not the box's edge."""

    signal: np.ndarray
    depth_mm: np.ndarray
    pixel_mm: tuple[float, ...]

    @classmethod
    def of(cls, scan: Scan) -> "Sections":
        """Takes a few sections from where the body is fullest."""
        filled = (scan.signal[:, ::2, ::2] > 0.3).sum(axis=(1, 2))
        full = np.flatnonzero(filled >= 0.5 * filled.max())
        signal = scan.signal[np.unique(full[((np.arange(_SECTIONS) + 0.5) * len(full) / _SECTIONS).astype(int)])]
        signal = signal / max(float(np.percentile(signal[signal >= min(0.3, signal.max())], 90)), 1e-6)
        pixel_mm = scan.grid.spacing[1::-1]
        depths = [
            np.full(one.shape, np.inf) if one.all() else ndimage.distance_transform_edt(one, pixel_mm)
            for one in fill_holes(signal > 0.1)
        ]
        return cls(signal, np.array(depths), pixel_mm)

    @property
    def core(self) -> np.ndarray:
        """What lies well under the skin."""
        deep = self.depth_mm > _CORE_MM
        return deep if deep.sum() >= _FEWEST_VOXELS else self.depth_mm > 0

    def coherence(self) -> float:
        """The correlation of neighbours deep in the body. Anatomy has it; noise and a uniform liquid do not."""
        first, second = self._neighbours()
        if len(first) < 2 or not first.std() > 1e-4 < second.std():
            return 0.0
        return float(np.corrcoef(first, second)[0, 1])

    def texture(self) -> float:
        """The median step between neighbours, in per cent of their signal. A phantom's liquid has almost none."""
        first, second = self._neighbours()
        step = float(np.median(np.abs(first - second) / (first + second + 0.02))) * 200 if len(first) else 0.0
        return step * _LAG_MM / float(np.mean(np.multiply(self._lags, self.pixel_mm)))

    def detail(self) -> float:
        """The share of the core that stands out from its surroundings. Shading gives a liquid slopes, but no detail."""
        around = ndimage.uniform_filter(self.signal, [1, *(2 * lag + 3 for lag in self._lags)])
        return float((np.abs(self.signal - around) > 0.08 * around)[self.core].mean()) if self.core.any() else 0.0

    def fat_to_muscle(self) -> float:
        """How far fat outshines the rest: that under the skin or, in a box with no skin, that between the muscles."""
        rim = self.signal[(self.depth_mm > 0) & (self.depth_mm <= _RIM_MM)]
        deep = self.signal[self.core & (self.signal > 0.1)]
        if not len(deep):
            return 0.0
        dull, typical, bright = np.percentile(deep, [20, 50, 97])
        return float(max(bright / typical, np.percentile(rim, 80) / dull if len(rim) >= _FEWEST_VOXELS else 0))

    def thickness_mm(self) -> float:
        """The diameter of the largest circle in any section."""
        sections = np.pad(self.depth_mm > 0, ((0, 0), (1, 1), (1, 1)))
        return 2 * float(ndimage.distance_transform_edt(max(sections, key=np.sum), self.pixel_mm).max())

    @property
    def _lags(self) -> list[int]:
        return [int(np.ceil(_LAG_MM / step)) for step in self.pixel_mm]

    def _neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        down, across = self._lags
        core, signal = self.core, self.signal
        both = core[:, down:, across:] & core[:, :-down, :-across]
        return signal[:, down:, across:][both], signal[:, :-down, :-across][both]
