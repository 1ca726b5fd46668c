"""Rigid and deformable registration of two scans of one patient, by mutual information.

It serves MR to CT and CT to CT alike, and assumes nothing about the two frames of reference but that the
patient lies roughly the same way round in both.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU

SEARCH_VOXELS = 15_000
SEARCH_STEP_VOXELS = 3
SEARCH_STARTS = 6
FINE_SPACING_MM = 2.0
CONTROL_SPACING_MM = 50.0
MAX_CONTROL_CELLS = 8
# Under 0.4 of the control spacing, a cubic B-spline cannot fold.
MAX_SHIFT_PER_CONTROL_SPACING = 0.3
SAMPLES = 20_000
BINS = 32
SEED = 1


@dataclass(frozen=True)
class Registration:
    """How one scan lies on another, and how well they then agree."""

    transform: sitk.Transform
    """Maps a point of the fixed image to the moving image, as `sitk.Resample` wants it."""
    similarity: float
    """Normalised mutual information where both have data: 0 for unrelated images, 1 for equal ones."""
    overlap: float
    """The share of the smaller field of view that both scans cover."""

    def resample(self, moving: sitk.Image, onto: sitk.Image, outside: float = AIR_HU) -> sitk.Image:
        """`moving` on the grid of `onto`."""
        return sitk.Resample(moving, onto, self.transform, sitk.sitkLinear, outside, sitk.sitkFloat32)

    def covered(self, moving: sitk.Image, onto: sitk.Image) -> sitk.Image:
        """1 at the voxels of `onto` for which `moving` has data."""
        grid = Grid.of(onto)
        return grid.image(grid.covered_by(Grid.of(moving), self.transform))


def register(fixed: sitk.Image, moving: sitk.Image, *, deformable: bool = False) -> Registration:
    """Aligns `moving` to `fixed` rigidly and then, if asked, with a smooth B-spline."""
    fine = _reduce(fixed, FINE_SPACING_MM), _reduce(moving, FINE_SPACING_MM)
    search_mm = (min(_extent_mm(fixed).prod(), _extent_mm(moving).prod()) / SEARCH_VOXELS) ** (1 / 3)
    coarse = _reduce(fine[0], search_mm), _reduce(fine[1], search_mm)
    tried = (_score(*coarse, start) for start in _starts(*coarse, SEARCH_STEP_VOXELS * search_mm))
    starts = sorted(tried, key=_merit, reverse=True)
    found = max((_refine_rigidly(*coarse, start.transform) for start in starts[:SEARCH_STARTS]), key=_merit)
    rigid = _refine_rigidly(*fine, found.transform)
    if rigid.similarity == 0:
        raise InputError("The two scans could not be registered: no position makes them overlap.")
    return max(rigid, _deform(*fine, rigid.transform), key=_merit) if deformable else rigid


def deform(fixed: sitk.Image, moving: sitk.Image) -> Registration:
    """Aligns scans that already agree rigidly with a smooth B-spline, or leaves them if that does not help."""
    fine = _reduce(fixed, FINE_SPACING_MM), _reduce(moving, FINE_SPACING_MM)
    return max(_score(*fine, sitk.Transform()), _deform(*fine, sitk.Transform()), key=_merit)


def as_they_lie(fixed: sitk.Image, moving: sitk.Image) -> Registration:
    """The similarity and overlap of scans that are aligned already."""
    return _score(_reduce(fixed, FINE_SPACING_MM), _reduce(moving, FINE_SPACING_MM), sitk.Transform())


def _reduce(image: sitk.Image, spacing_mm: float) -> sitk.Image:
    """Averages whole voxels to about this spacing, and clips the extremes that would take up the histogram."""
    if min(image.GetSize()) < 4:
        raise InputError("Registration needs volumes of at least 4 slices.")
    factors = [
        int(np.clip(round(spacing_mm / spacing), 1, size // 4))
        for spacing, size in zip(image.GetSpacing(), image.GetSize(), strict=True)
    ]
    reduced = sitk.BinShrink(sitk.Cast(image, sitk.sitkFloat32), factors)
    low, high = np.percentile(sitk.GetArrayViewFromImage(reduced), [0.5, 99.5])
    if not low < high:
        raise InputError("A scan that is blank, or holds values that are not numbers, cannot be registered.")
    # Scanners pad a CT with values far below air.
    return sitk.Clamp(reduced, sitk.sitkFloat32, float(max(low, AIR_HU)), float(high))


def _box_centre(image: sitk.Image) -> np.ndarray:
    return Grid.of(image).corners().mean(axis=0)


def _body_centre(image: sitk.Image) -> np.ndarray:
    values = sitk.GetArrayViewFromImage(image)
    centre_zyx = np.argwhere(values > values.mean()).mean(axis=0)
    return Grid.of(image).points(centre_zyx[::-1])


def _extent_mm(image: sitk.Image) -> np.ndarray:
    return np.multiply(image.GetSize(), image.GetSpacing())


def _starts(fixed: sitk.Image, moving: sitk.Image, step_mm: float) -> list[sitk.Transform]:
    """No shift, box on box, and a lattice about body on body that spans the longer scan's height."""
    length_mm = max((np.abs(Grid.of(each).axes) @ _extent_mm(each))[2] for each in (fixed, moving))
    heights = min(int(length_mm / 2 / step_mm), 40)
    centre = _body_centre(fixed)
    lattice = step_mm * np.array(list(product(range(-2, 3), range(-2, 3), range(-heights, heights + 1))))
    shifts = [np.zeros(3), _box_centre(moving) - _box_centre(fixed), *(_body_centre(moving) - centre + lattice)]
    return [sitk.Euler3DTransform(centre.tolist(), 0, 0, 0, shift.tolist()) for shift in shifts]


def _score(fixed: sitk.Image, moving: sitk.Image, transform: sitk.Transform) -> Registration:
    moved = sitk.GetArrayFromImage(sitk.Resample(moving, fixed, transform, sitk.sitkLinear, np.nan))
    both = np.isfinite(moved)
    overlap = both.sum() * np.prod(fixed.GetSpacing()) / min(_extent_mm(fixed).prod(), _extent_mm(moving).prod())
    if overlap < 0.1:
        return Registration(transform, 0.0, float(overlap))
    cells = _bins(sitk.GetArrayViewFromImage(fixed)[both]) * BINS + _bins(moved[both])
    joint = np.bincount(cells, minlength=BINS**2).reshape(BINS, BINS) / len(cells)
    apart = _entropy(joint.sum(axis=0)) + _entropy(joint.sum(axis=1))
    similarity = 2 * (1 - _entropy(joint) / apart) if apart else 0.0
    return Registration(transform, similarity, min(float(overlap), 1.0))


def _bins(values: np.ndarray) -> np.ndarray:
    return ((values - values.min()) * ((BINS - 0.01) / (np.ptp(values) or 1))).astype(int)


def _entropy(probabilities: np.ndarray) -> float:
    present = probabilities[probabilities > 0]
    return float(-(present * np.log(present)).sum())


def _merit(registration: Registration) -> float:
    """A sliver of overlap can match well by chance, so less than half counts against a position."""
    return registration.similarity * min(1.0, 2 * registration.overlap)


def _method(fixed: sitk.Image) -> sitk.ImageRegistrationMethod:
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(BINS)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(1.0, SAMPLES / fixed.GetNumberOfPixels()), SEED)
    # Smoothed gradients disagree with the metric, and the line search then stops at once.
    method.SetMetricUseFixedImageGradientFilter(False)
    method.SetMetricUseMovingImageGradientFilter(False)
    method.SetInterpolator(sitk.sitkLinear)
    # With more, sums are added in an order that changes from run to run.
    method.SetNumberOfWorkUnits(1)
    return method


def _refine_rigidly(fixed: sitk.Image, moving: sitk.Image, start: sitk.Transform) -> Registration:
    transform = sitk.Euler3DTransform(start)
    method = _method(fixed)
    spacing_mm = min(fixed.GetSpacing())
    method.SetOptimizerAsRegularStepGradientDescent(spacing_mm, spacing_mm / 100, 100, 0.7, 1e-8)
    radius_mm = float(np.linalg.norm(_extent_mm(fixed))) / 4
    method.SetOptimizerScales([radius_mm] * 3 + [1.0] * 3)
    method.SetOptimizerWeights([1 / radius_mm] * 3 + [1.0] * 3)
    method.SetInitialTransform(transform, inPlace=True)
    try:
        method.Execute(fixed, moving)
    except RuntimeError:  # ITK gives up once the scans slide apart
        return Registration(start, 0.0, 0.0)
    return _score(fixed, moving, transform)


def _deform(fixed: sitk.Image, moving: sitk.Image, rigid: sitk.Transform) -> Registration:
    cells = np.clip(np.round(_extent_mm(fixed) / CONTROL_SPACING_MM), 2, MAX_CONTROL_CELLS)
    spline = sitk.BSplineTransformInitializer(fixed, cells.astype(int).tolist())
    bound_mm = MAX_SHIFT_PER_CONTROL_SPACING * min(CONTROL_SPACING_MM, float((_extent_mm(fixed) / cells).min()))
    method = _method(fixed)
    method.SetOptimizerAsLBFGSB(1e-7, 20, 5, 40, 1e7, -bound_mm, bound_mm)
    method.SetMovingInitialTransform(rigid)
    method.SetInitialTransform(spline, inPlace=True)
    method.Execute(fixed, moving)
    return _score(fixed, moving, sitk.CompositeTransform([rigid, spline]))
