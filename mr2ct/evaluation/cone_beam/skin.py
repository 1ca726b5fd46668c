"""Measures how far the synthetic CT's skin lies from the skin in the cone-beam CT."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mr2ct.evaluation.cone_beam.pair import AlignedPair
from mr2ct.imaging.grid import sample

REACH_MM = 24.0
_STEP_MM = 1.0
_THINNEST_MM = 6.0  # a mask or the shell of a couch is thinner than this, and no patient is
_SMALLEST_DROP = 0.25  # of the signal of soft tissue; the field's rim fades more gently than skin does
_STEEPEST_UNDERSIDE = -0.7  # the z of the normal: such a face is mostly where a scan was cut off


@dataclass(frozen=True, eq=False)
class SkinDistances:
    """The synthetic CT's skin at each of its voxels (z, y, x) that can be compared. Positive is too far out."""

    voxels: np.ndarray
    distances_mm: np.ndarray
    areas_cm2: np.ndarray


def skin_distances(pair: AlignedPair) -> SkinDistances:
    """Follows each normal of the synthetic skin to the nearest edge of thick tissue in the cone-beam CT."""
    grid = pair.grid
    voxels, normals = _skin_voxels(pair.body)
    offsets_mm = np.arange(-REACH_MM - _THINNEST_MM, REACH_MM + _THINNEST_MM + _STEP_MM, _STEP_MM)
    points = grid.points(voxels[:, ::-1])[:, None] + normals[:, None] * offsets_mm[:, None]
    nearest = tuple(
        np.moveaxis(grid.indices(points).round().astype(int).clip(0, np.subtract(grid.size, 1)), -1, 0)[::-1]
    )
    trusted = pair.region[nearest]
    is_tissue = pair.seen[nearest] & trusted
    is_thick = ndimage.grey_opening(is_tissue, (1, round(_THINNEST_MM / _STEP_MM) - 1))
    planned = sample(grid.image(1 + pair.hu / 1000), points)
    planned_mm = _nearest_edge_mm(planned, np.ones_like(trusted), offsets_mm)
    # An edge under the synthetic skin is no skin if more tissue follows it, or if it is that of a known cavity.
    is_deep = offsets_mm < -_THINNEST_MM / 2
    covered = np.logical_or.accumulate(((is_thick | (planned < 0.5)) & is_deep)[:, ::-1], axis=1)[:, ::-1]
    # Beyond skin there must be air that is clear of the field's rim.
    may_be_skin = trusted & _further_out(trusted, _THINNEST_MM / 2) & ~_further_out(covered, _THINNEST_MM / 2)
    signal = sample(pair.cone_beam.fine_signal, points) * ~pair.couch[nearest]
    seen_mm = _nearest_edge_mm(signal, may_be_skin, offsets_mm)
    distances_mm = planned_mm - seen_mm
    # The rim can also fade steeply, a little way into the field, where the true skin lies far outside it.
    edge = np.searchsorted(offsets_mm, np.nan_to_num(seen_mm))
    near_rim = ~pair.cone_beam.bone_field[nearest][np.arange(len(edge)), edge]
    distances_mm[near_rim & (distances_mm > REACH_MM / 2)] = np.nan
    # With no edge in reach, the skin is further off than that, if the whole way there can be trusted.
    only_air = (trusted & ~is_thick)[:, offsets_mm <= 0].all(axis=1)
    only_tissue = (is_tissue & ~pair.body[nearest])[:, offsets_mm >= _THINNEST_MM / 2].all(axis=1)
    distances_mm[np.isnan(seen_mm) & only_air] = REACH_MM
    distances_mm[np.isnan(seen_mm) & only_tissue] = -REACH_MM
    kept = np.isfinite(distances_mm) & (np.abs(planned_mm) <= 2 * grid.spacing[0])
    areas_cm2 = grid.spacing[0] ** 2 / 100 / np.abs(normals).max(axis=1)
    return SkinDistances(voxels[kept], distances_mm[kept], areas_cm2[kept])


def _skin_voxels(body: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (z, y, x) of the body's outermost voxels, and the outward normal (x, y, z) at each."""
    voxels = np.argwhere(body & ~ndimage.binary_erosion(body, border_value=1))
    smooth = np.pad(ndimage.gaussian_filter(body.astype(np.float32), 1.5), 1, "edge")
    slopes = [
        smooth[tuple((voxels + 1 - step).T)] - smooth[tuple((voxels + 1 + step).T)] for step in np.eye(3, dtype=int)
    ]
    normals = np.column_stack(slopes[::-1])
    lengths = np.linalg.norm(normals, axis=1)
    # An ear or a crease has no clear normal.
    kept = (lengths > 0.35) & (normals[:, 2] > _STEEPEST_UNDERSIDE * lengths)
    return voxels[kept], normals[kept] / lengths[kept, None]


def _further_out(profiles: np.ndarray, distance_mm: float) -> np.ndarray:
    """For each point of the profiles, the value that lies this much further out."""
    steps = round(distance_mm / _STEP_MM)
    return np.pad(profiles[:, steps:], ((0, 0), (0, steps)))


def _nearest_edge_mm(signal: np.ndarray, allowed: np.ndarray, offsets_mm: np.ndarray) -> np.ndarray:
    """The offset nearest to 0 at which each profile falls through half the signal of thick tissue, or else NaN."""
    width = round(_THINNEST_MM / _STEP_MM)
    inner = slice(width - 1, -width)
    shifted = [signal[:, start : start + signal.shape[1] - 2 * width + 1] for start in range(2 * width)]
    tissue = np.minimum.reduce(shifted[: width - 2]).clip(max=1)
    half = tissue / 2
    last, following = shifted[width - 1], shifted[width]
    crosses = (shifted[width - 2] >= half) & (last >= half) & (following < half)
    is_edge = crosses & allowed[:, inner] & (tissue - np.minimum.reduce(shifted[width : width + 3]) >= _SMALLEST_DROP)
    fraction = np.divide(last - half, last - following, out=np.full_like(last, np.nan), where=is_edge)
    edges_mm = offsets_mm[inner] + _STEP_MM * fraction
    return edges_mm[np.arange(len(signal)), np.nan_to_num(np.abs(edges_mm), nan=np.inf).argmin(axis=1)]
