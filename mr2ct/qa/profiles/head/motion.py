"""Measures of motion and blur in the MR of a vault. They need no CT, so a model cannot paint over them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from mr2ct.imaging.grid import Grid
from mr2ct.qa.profiles.head.pose import Head
from mr2ct.qa.profiles.head.vault import height_in_vault_mm
from mr2ct.qa.scan import Scan, box_between, offsets_mm

_BELOW_CENTRE_MM, _ABOVE_CENTRE_MM = np.array([115, 130, 25]), np.array([115, 130, 125])
_FADED_SHARE = 0.125
# Nearer than this, a second image is blur. Further than `_FAR_MM`, anatomy itself leaves almost no echo.
_NEAR_MM, _FAR_MM = 4.2, 12.0
_FAT_CAPPED_AT = 1.2
_FULL_PLANE_SHARE = 0.45
# Sagittal planes change abruptly of themselves, between the hemispheres and where they enter the skull.
_EVEN_FROM_MM, _EVEN_TO_MM, _UNEVEN_EXCESS = 18.0, 52.0, 1.9
_SHARED_JUMP = 0.85


class Step(NamedTuple):
    """A break between two planes that cut the (z, y, x) axis `axis`."""

    size: float
    axis: int
    position_mm: float


_NO_STEP = Step(0.0, 0, 0.0)


@dataclass(frozen=True, eq=False)
class _PlaneFits:
    """For each pair of planes: where it lies, the shift between them, and the share of signal that still differs."""

    axis: int
    positions_mm: np.ndarray
    shifts_mm: np.ndarray
    misfits: np.ndarray

    def largest(self, sizes: np.ndarray) -> Step:
        return Step(float(sizes.max()), self.axis, float(self.positions_mm[sizes.argmax()]))


def _usual(values: np.ndarray) -> np.ndarray:
    """The median over each plane and its six nearest."""
    return ndimage.median_filter(values, 7, mode="nearest", axes=0)


@dataclass(frozen=True, eq=False)
class VaultImage:
    """The MR in a box around the vault, with the brain at 1. `in_vault` marks what lies above the skull base."""

    signal: np.ndarray
    grid: Grid
    in_vault: np.ndarray
    midline_mm: float

    @classmethod
    def of(cls, scan: Scan, head: Head, brain_level: float) -> "VaultImage":
        """Crops a scan."""
        box = box_between(scan.grid, head.centre_mm - _BELOW_CENTRE_MM, head.centre_mm + _ABOVE_CENTRE_MM)
        grid = scan.grid.cropped(box)
        in_vault = height_in_vault_mm(head, *offsets_mm(grid, head.centre_mm)) > 0
        return cls(scan.signal[box] / np.float32(brain_level), grid, in_vault, float(head.centre_mm[0]))

    def blur(self) -> float:
        """How much each voxel echoes its neighbour, along the worst axis."""
        cepstrum, _ = self._cepstrum
        return float(max(np.roll(cepstrum[:2, :2, :2], -1, axis)[0, 0, 0] for axis in range(3)))

    def double_image(self) -> float:
        """The strength of a second image a few millimetres from the first."""
        cepstrum, shift_mm = self._cepstrum
        return float(cepstrum.max(where=(shift_mm > _NEAR_MM) & (shift_mm < _FAR_MM), initial=0))

    def far_ghost(self) -> float:
        """The strength of a second image further away, which may add to the first or take from it."""
        cepstrum, shift_mm = self._cepstrum
        return float(np.abs(cepstrum).max(where=shift_mm >= _FAR_MM, initial=0))

    def slice_shift(self) -> Step:
        """The largest sideways step between two planes, in mm. A head is not straight, but its planes drift slowly."""
        steps = [fit.largest(np.hypot(*(fit.shifts_mm - _usual(fit.shifts_mm)).T)) for fit in self._fits]
        return max(steps, default=_NO_STEP)

    def slice_jump(self) -> Step:
        """The most that two planes differ after any shift, as a multiple of what the planes around them do."""
        steps = []
        for fit in self._fits:
            aside_mm = np.abs(fit.positions_mm - self.midline_mm)
            uneven = (fit.axis == 2) & ((aside_mm < _EVEN_FROM_MM) | (aside_mm > _EVEN_TO_MM))
            excess = fit.misfits / (_usual(fit.misfits) + 0.005) - 1
            # A break in the middle of a plane's cell shows on both sides of that plane, half as strongly.
            on_both_sides = _SHARED_JUMP * (excess + np.append(excess[1:], 0))
            steps.append(fit.largest(1 + np.maximum(excess, on_both_sides) / np.where(uneven, _UNEVEN_EXCESS, 1)))
        return max(steps, default=_NO_STEP)

    @cached_property
    def _fits(self) -> list[_PlaneFits]:
        return [self._fitted_planes(axis) for axis in range(3)] if min(self.signal.shape) > 1 else []

    def _fitted_planes(self, axis: int) -> _PlaneFits:
        """Fits each of the fuller planes to the next, by a small shift and a change of brightness."""
        planes = ndimage.uniform_filter(np.moveaxis(np.minimum(self.signal, _FAT_CAPPED_AT), axis, 0), (1, 3, 3))
        inside = np.moveaxis(self.in_vault, axis, 0)
        areas = ((planes > 0.3) & inside)[:-1].sum(axis=(1, 2))
        full = np.flatnonzero(areas >= _FULL_PLANE_SHARE * areas.max())
        first, second, inside = planes[full], planes[full + 1], inside[full] & inside[full + 1]
        mean = (first + second) / 2
        slopes = np.gradient(mean, *np.delete(self.grid.spacing[::-1], axis).astype(np.float32), axis=(1, 2))
        effects = np.stack([one * inside for one in (*slopes, mean)], axis=1).reshape(len(full), 3, -1)
        change = ((second - first) * inside).reshape(len(full), -1, 1)
        products, explained = effects @ effects.swapaxes(1, 2) + 1e-3 * np.eye(3), effects @ change
        fitted = np.linalg.solve(products, explained)
        left_over = np.square(change).sum(axis=(1, 2)) - (fitted * explained).sum(axis=(1, 2))
        positions_mm = self.grid.origin[2 - axis] + (full + 0.5) * self.grid.spacing[2 - axis]
        return _PlaneFits(axis, positions_mm, fitted[:, :2, 0], np.sqrt(left_over.clip(0) / products[:, 2, 2]))

    @cached_property
    def _cepstrum(self) -> tuple[np.ndarray, np.ndarray]:
        """The transform of the logarithm of the power spectrum, and the length of the shift that each voxel stands for.

        A copy of the image at some shift makes a peak there, about as high as the copy is bright.
        """
        faded = self.signal
        for axis, count in enumerate(faded.shape):
            from_edge = np.minimum(np.arange(count), np.arange(count)[::-1]) / (_FADED_SHARE * count)
            fade = np.sin(np.pi / 2 * np.minimum(from_edge, 1), dtype=np.float32) ** 2
            faded = faded * np.expand_dims(fade, [other for other in range(3) if other != axis])
        shape = [fft.next_fast_len(count, real=True) for count in faded.shape]
        power = np.square(np.abs(fft.rfftn(faded, shape)))
        cepstrum = fft.irfftn(np.log(power + 1e-3 * np.median(power[::2, ::2, ::2]) + 1e-12), shape)
        sizes_mm = np.multiply(shape, self.grid.spacing[::-1])
        shifts = (fft.fftfreq(count) * size_mm for count, size_mm in zip(shape, sizes_mm, strict=True))
        z, y, x = np.meshgrid(*(one.astype(np.float32) for one in shifts), indexing="ij", sparse=True)
        return cepstrum, np.sqrt(z**2 + y**2 + x**2)
