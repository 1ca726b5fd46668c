"""Image measures of a synthetic CT against a real one: arrays of one shape, in HU, and boolean masks."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from mr2ct.evaluation.record import OutlineDistance
from mr2ct.imaging.hounsfield import BONE_FROM_HU

SSIM_RANGE_HU = 4095.0
SSIM_WINDOW = 7


def mean_absolute_error(real: np.ndarray, synthetic: np.ndarray, mask: np.ndarray) -> float:
    """The mean size of the difference inside the mask."""
    return float(np.abs(_errors(real, synthetic, mask)).mean())


def mean_error(real: np.ndarray, synthetic: np.ndarray, mask: np.ndarray) -> float:
    """The mean of synthetic minus real: negative where the synthetic CT reads low."""
    return float(_errors(real, synthetic, mask).mean())


def psnr_db(real: np.ndarray, synthetic: np.ndarray, mask: np.ndarray, peak_hu: float | None = None) -> float | None:
    """Peak signal-to-noise ratio; None for equal images or no peak.

    The peak, unless given, is the real CT's largest HU in the mask: a false spike must not raise it.
    """
    peak = peak_hu if peak_hu is not None else float(real[mask].max())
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
    from skimage.metrics import structural_similarity  # slow to import, and training needs only the other measures

    # scikit-image wants room for a whole window along every axis.
    padding = [(0, max(SSIM_WINDOW - length, 0)) for length in real.shape]
    first, second = (np.pad(hu.astype(np.float32) + 1024, padding, "symmetric") for hu in (real, synthetic))
    _, similarity = structural_similarity(first, second, win_size=SSIM_WINDOW, data_range=SSIM_RANGE_HU, full=True)
    return similarity[tuple(map(slice, real.shape))]


def dice(first: np.ndarray, second: np.ndarray) -> float | None:
    """The Dice overlap of two masks; None if both are empty."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(first & second) / total) if total else None


def bone_dice(real: np.ndarray, synthetic: np.ndarray, mask: np.ndarray) -> float | None:
    """The Dice overlap of the two CTs' bone inside the mask."""
    return dice(mask & (real >= BONE_FROM_HU), mask & (synthetic >= BONE_FROM_HU))


def outline_distance(
    first: np.ndarray, second: np.ndarray, spacing_mm: Sequence[float], within: np.ndarray
) -> OutlineDistance | None:
    """Distances from each surface to the other, with `spacing_mm` in the arrays' axis order.

    Where the edge of `within` cuts a body, its face is not skin. The other surface may go on beyond such a cut, so no
    distance counts for more than the way to the cut, and points right beside it do not count. None if no point does.
    """
    from scipy.spatial import KDTree  # slow to import

    surfaces = [np.argwhere(mask & within & _beside(within & ~mask)) * np.array(spacing_mm) for mask in (first, second)]
    if not all(len(surface) for surface in surfaces):
        return None
    inner = ndimage.minimum_filter(within, [3 if length > 2 else 1 for length in within.shape], mode="constant")
    cuts = KDTree(np.argwhere((first | second) & within & ~inner) * np.array(spacing_mm))
    distances = np.concatenate([KDTree(to).query(start)[0] for start, to in (surfaces, surfaces[::-1])])
    # Searching only as far as each distance is many times as fast as finding the nearest cut.
    points = np.concatenate(surfaces)
    capped = (distances > 0) & (cuts.query_ball_point(points, distances * (1 - 1e-9), return_length=True) > 0)
    distances[capped] = cuts.query(points[capped])[0]
    distances = distances[~capped | (distances > max(spacing_mm))]
    if not len(distances):
        return None
    return OutlineDistance(mean_mm=distances.mean(), p95_mm=np.percentile(distances, 95), max_mm=distances.max())


def _beside(mask: np.ndarray) -> np.ndarray:
    """The voxels that share a face with one of the mask's. Shifting is several times as fast as scipy's dilation."""
    beside = np.zeros_like(mask)
    for axis in range(mask.ndim):
        source, result = np.moveaxis(mask, axis, 0), np.moveaxis(beside, axis, 0)
        result[1:] |= source[:-1]
        result[:-1] |= source[1:]
    return beside


def _errors(real: np.ndarray, synthetic: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return synthetic[mask].astype(np.float64) - real[mask]
