"""Image measures of a synthetic CT against a real one: arrays of one shape, in HU, and boolean masks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mr2ct.imaging.hounsfield import BONE_FROM_HU

SSIM_RANGE_HU = 4095.0
SSIM_WINDOW = 7


def mean_absolute_error(real: np.ndarray, synthetic: np.ndarray, mask: np.ndarray) -> float:
    return float(np.abs(_errors(real, synthetic, mask)).mean())


def mean_error(real: np.ndarray, synthetic: np.ndarray, mask: np.ndarray) -> float:
    """Synthetic minus real: negative where the synthetic CT reads low."""
    return float(_errors(real, synthetic, mask).mean())


def psnr_db(real: np.ndarray, synthetic: np.ndarray, mask: np.ndarray, peak_hu: float | None = None) -> float | None:
    """The peak is the largest HU of either image in the mask, unless given. None for equal images or no peak."""
    peak = peak_hu if peak_hu is not None else float(max(real[mask].max(), synthetic[mask].max()))
    mean_square = np.square(_errors(real, synthetic, mask)).mean()
    return float(10 * np.log10(peak**2 / mean_square)) if mean_square > 1e-8 and peak > 0 else None


def ncc(real: np.ndarray, synthetic: np.ndarray, mask: np.ndarray) -> float | None:
    """Normalised cross-correlation; None where either image is uniform."""
    first, second = real[mask], synthetic[mask]
    if first.min() == first.max() or second.min() == second.max():
        return None
    return float(np.corrcoef(first, second)[0, 1])


def ssim_map(real: np.ndarray, synthetic: np.ndarray) -> np.ndarray:
    """Structural similarity (Wang et al. 2004) at each voxel, of HU + 1024, so that air is black."""
    first, second = real.astype(np.float32) + 1024, synthetic.astype(np.float32) + 1024
    window = [min(SSIM_WINDOW, length) for length in real.shape]
    unbiased = float(np.prod(window) / (np.prod(window) - 1))

    def local_mean(values: np.ndarray) -> np.ndarray:
        return ndimage.uniform_filter(values, window)

    mean_first, mean_second = local_mean(first), local_mean(second)
    product, squares = mean_first * mean_second, mean_first**2 + mean_second**2
    covariance = unbiased * (local_mean(first * second) - product)
    variances = unbiased * (local_mean(first**2 + second**2) - squares)
    c1, c2 = (0.01 * SSIM_RANGE_HU) ** 2, (0.03 * SSIM_RANGE_HU) ** 2
    return (2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2))


def dice(first: np.ndarray, second: np.ndarray) -> float | None:
    """None if both masks are empty."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(first & second) / total) if total else None


def bone_dice(real: np.ndarray, synthetic: np.ndarray, mask: np.ndarray) -> float | None:
    return dice(mask & (real >= BONE_FROM_HU), mask & (synthetic >= BONE_FROM_HU))


@dataclass(frozen=True)
class OutlineDistance:
    mean_mm: float
    p95_mm: float
    max_mm: float


def outline_distance(
    first: np.ndarray, second: np.ndarray, spacing_mm: Sequence[float], within: np.ndarray
) -> OutlineDistance | None:
    """Distances from each surface to the other, with `spacing_mm` in the arrays' axis order.

    Where the edge of `within` cuts a body, its face is not skin. Nor does a point count that is nearer to such a cut
    than to the other surface, which may go on beyond it. None if no point counts.
    """
    from scipy.spatial import KDTree  # slow to import, and the main job needs only the tissue classes

    surfaces = [
        np.argwhere(mask & within & ~ndimage.binary_erosion(mask | ~within, border_value=1)) * np.array(spacing_mm)
        for mask in (first, second)
    ]
    if not all(len(surface) for surface in surfaces):
        return None
    inner = ndimage.minimum_filter(within, [3 if length > 2 else 1 for length in within.shape], mode="constant")
    cuts = KDTree(np.argwhere((first | second) & within & ~inner) * np.array(spacing_mm))
    distances = np.concatenate([KDTree(to).query(start)[0] for start, to in (surfaces, surfaces[::-1])])
    # Searching only as far as each distance is many times as fast as finding the nearest cut.
    nearer_cuts = cuts.query_ball_point(np.concatenate(surfaces), distances * (1 - 1e-9), return_length=True)
    distances = distances[(nearer_cuts == 0) | (distances == 0)]
    if not len(distances):
        return None
    return OutlineDistance(float(distances.mean()), float(np.percentile(distances, 95)), float(distances.max()))


def _errors(real: np.ndarray, synthetic: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return synthetic[mask].astype(np.float64) - real[mask]
