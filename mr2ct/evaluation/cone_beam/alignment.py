"""Registers a cone-beam CT rigidly to a synthetic CT, on bone alone."""

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from scipy import fft, ndimage, optimize

from mr2ct.evaluation.cone_beam.tissue import ConeBeam, averaged
from mr2ct.imaging.grid import Grid, array_of, box_around
from mr2ct.imaging.hounsfield import AIR_HU

_SEARCH_MM = 4.0
_STARTS = 4
_DISTINCT_MM = 10.0
_SAMPLES = 10_000
_UNIT_MOVE = np.array([0.08, 0.08, 0.08, 5, 5, 5])  # radians and mm, of about the same effect
_SOFT_TISSUE_HU = 40
_BONE_EXCESS_HU = (80, 700)  # above soft tissue; more is clipped, so that teeth and metal do not lead


@dataclass(frozen=True)
class Alignment:
    """How the cone-beam CT lies on the synthetic CT.

    `transform` maps a point of the cone-beam CT to the synthetic CT. `correlation` is that of their bone.
    The leads say by how much it beats the best at a clearly different position, and the best with the synthetic CT's
    left and right exchanged.
    """

    transform: sitk.Euler3DTransform
    correlation: float
    lead_over_rival: float
    lead_over_mirror: float


@dataclass(frozen=True, eq=False)
class _BonePair:
    """The bone of both scans at one resolution."""

    fixed: sitk.Image
    field: sitk.Image
    moving: sitk.Image

    def coarse(self) -> "_BonePair":
        fixed, moving = (_coarse(image) for image in (self.fixed, self.moving))
        return _BonePair(fixed, Grid.of(fixed).image(Grid.of(fixed).inside(self.field)), moving)

    def mirrored(self) -> "_BonePair":
        grid = Grid.of(self.moving)
        origin = (-grid.corners()[:, 0].max(), *grid.origin[1:])
        flipped = replace(grid, origin=origin).image(array_of(self.moving)[..., ::-1].copy())
        return replace(self, moving=flipped)

    def correlation(self, transform: sitk.Transform, beyond: float = 0.0) -> float:
        """How well the bone matches. Past the synthetic CT's ends it is `beyond`: none or, with NaN, left out."""
        field = array_of(self.field).view(bool)
        moved = Grid.of(self.fixed).values(self.moving, beyond, transform)[field]
        covered = np.isfinite(moved)
        first, second = array_of(self.fixed)[field][covered], moved[covered]
        if not covered.any() or np.ptp(first) == 0 or np.ptp(second) == 0:
            return 0.0
        return float(np.corrcoef(first, second)[0, 1])

    def refined(self, start: sitk.Euler3DTransform) -> sitk.Euler3DTransform:
        """The transform near a start at which the bone correlates best.

        It is found by least squares. Around a spine a turn and a shift nearly cancel, and gradient descent gets lost.
        """
        if self.correlation(start) <= 0:
            return start
        fixed_grid, moving_grid = Grid.of(self.fixed), Grid.of(self.moving)
        moving = array_of(self.moving)
        covered = fixed_grid.covered_by(moving_grid, start)
        voxels = np.argwhere(array_of(self.field).view(bool) & covered)
        samples = round(_SAMPLES * (_SEARCH_MM / fixed_grid.spacing[0]) ** 2)
        voxels = voxels[np.sort(np.random.default_rng(0).permutation(len(voxels))[:samples])]
        wanted = _standardised(array_of(self.fixed)[tuple(voxels.T)])
        offsets_mm = fixed_grid.points(voxels[:, ::-1]) - start.GetCenter()

        def moved_by(move: np.ndarray) -> sitk.Euler3DTransform:
            parameters = (start.GetParameters() + (move - 1) * _UNIT_MOVE).tolist()
            return sitk.Euler3DTransform(start.GetCenter(), *parameters[:3], parameters[3:])

        def residuals(move: np.ndarray) -> np.ndarray:
            transform = moved_by(move)
            points = offsets_mm @ np.reshape(transform.GetMatrix(), (3, 3)).T + transform.TransformPoint(
                start.GetCenter()
            )
            moved = ndimage.map_coordinates(moving, moving_grid.indices(points).T[::-1], order=1, mode="nearest")
            return _standardised(moved) - wanted

        # SciPy scales its first step and its differences by the size of the start, so "no move" is written as 1.
        return moved_by(optimize.least_squares(residuals, np.ones(6), diff_step=0.02, ftol=1e-3, max_nfev=15).x)


def align(cone_beam: ConeBeam, synthetic: sitk.Image) -> Alignment:
    """Tries every shift, then refines the best few. The frames of reference need have nothing in common."""
    box = box_around(cone_beam.bone_field)
    fixed_grid = cone_beam.grid.cropped(box)
    # In-plane, what lies beyond the synthetic CT is air to a planning system, and bone that falls there is a mismatch.
    margin_mm = np.array([[-40, -40, 0], [40, 40, 0]])
    corners = Grid.of(synthetic).outer_corners()
    moving_grid = Grid.around(np.array([corners.min(axis=0), corners.max(axis=0)]) + margin_mm, fixed_grid.spacing)
    fine = _BonePair(
        fixed_grid.image(_bone(cone_beam.excess_hu[box]) * cone_beam.bone_field[box]),
        fixed_grid.image(cone_beam.bone_field[box]),
        moving_grid.image(_bone(averaged(synthetic, moving_grid, AIR_HU) - _SOFT_TISSUE_HU)),
    )
    centre_mm = cone_beam.centre_mm
    if not array_of(fine.moving).any():  # with no bone to go by, the middles of the scans are laid on each other
        shift_mm = corners.mean(axis=0) - centre_mm
        return Alignment(sitk.Euler3DTransform(centre_mm.tolist(), 0, 0, 0, shift_mm.tolist()), 0.0, 0.0, 0.0)
    coarse = fine.coarse()
    found = [coarse.refined(start) for start in _starts(coarse, centre_mm, _STARTS)]
    scored = [(fine.correlation(candidate), candidate) for candidate in found]
    transform = fine.refined(max(scored, key=lambda pair: pair[0])[1])
    best = fine.correlation(transform)
    rivals = [score for score, other in scored if _distance_mm(other, transform) > _DISTINCT_MM]
    mirror_image = coarse.mirrored()
    mirrored = mirror_image.refined(_starts(mirror_image, centre_mm, 1)[0])
    return Alignment(
        transform,
        correlation=fine.correlation(transform, beyond=np.nan),
        lead_over_rival=best - max(rivals, default=0.0),
        lead_over_mirror=best - fine.mirrored().correlation(mirrored),
    )


def _bone(excess_hu: np.ndarray) -> np.ndarray:
    low, high = _BONE_EXCESS_HU
    return ndimage.gaussian_filter(np.clip(excess_hu, low, high) - np.float32(low), 0.6)


def _standardised(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(dtype=np.float64)
    return centred / (np.linalg.norm(centred) or 1)


def _coarse(image: sitk.Image) -> sitk.Image:
    grid = Grid.of(image).respaced((_SEARCH_MM,) * 3)
    return grid.image(ndimage.gaussian_filter(averaged(image, grid, 0), 0.7))


def _distance_mm(first: sitk.Euler3DTransform, second: sitk.Euler3DTransform) -> float:
    return float(np.linalg.norm(np.subtract(first.GetTranslation(), second.GetTranslation())))


def _starts(pair: _BonePair, centre_mm: np.ndarray, count: int) -> list[sitk.Euler3DTransform]:
    """The shifts at which the bone correlates best, from the correlation at every shift by Fourier transforms."""
    field = array_of(pair.field).astype(np.float32)
    fixed = array_of(pair.fixed) * field
    moving = array_of(pair.moving)
    shape = [
        fft.next_fast_len(one + other - 1, real=True) for one, other in zip(fixed.shape, moving.shape, strict=True)
    ]

    def sums(of_fixed: np.ndarray, of_moving: np.ndarray) -> np.ndarray:
        return fft.irfftn(fft.rfftn(of_fixed[::-1, ::-1, ::-1], shape) * fft.rfftn(of_moving, shape), shape)

    voxels = max(field.sum(), 1)
    fixed = (fixed - fixed.sum() / voxels) * field
    spread = sums(field, moving**2) - sums(field, moving) ** 2 / voxels
    floor = 0.01 * spread.max() + 1  # keeps a few specks of bone from correlating by chance
    score = sums(fixed, moving) / np.sqrt(np.maximum(spread, floor))
    starts = []
    reach = round(1.5 * _DISTINCT_MM / _SEARCH_MM)
    for _ in range(count):
        peak = np.array(np.unravel_index(score.argmax(), score.shape))
        score[tuple(slice(max(index - reach, 0), index + reach + 1) for index in peak)] = -np.inf
        shift_mm = Grid.of(pair.moving).points((peak + 1 - fixed.shape)[::-1]) - pair.fixed.GetOrigin()
        starts.append(sitk.Euler3DTransform(centre_mm.tolist(), 0, 0, 0, shift_mm.tolist()))
    return starts
