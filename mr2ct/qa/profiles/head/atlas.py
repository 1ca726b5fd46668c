"""Builds the mean head of a model's training patients."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from mr2ct.bundle.limits import AtlasPlane
from mr2ct.qa.profiles.head.pose import RADII_MM, Head, Template, centre_under
from mr2ct.qa.scan import Voxels


def mean_plane(silhouettes: Sequence[Voxels], plane_mm: np.ndarray) -> AtlasPlane:
    """The mean of upright heads in one plane, after aligning them to that mean a few times over."""
    starts = heads = [Head(centre_under(volume), np.eye(3)) for volume in silhouettes]
    for _ in range(3):
        template = Template.of((plane_mm, _mean(silhouettes, heads, plane_mm)))
        heads = [template.fitted(volume, head, 4) for volume, head in zip(silhouettes, starts, strict=True)]
        # The mean must not drift in place or size, or the two planes would not fit one head.
        shift_mm = np.mean([head.centre_mm - start.centre_mm for head, start in zip(heads, starts, strict=True)], 0)
        size = float(np.mean([head.size for head in heads]))
        heads = [Head(head.centre_mm - shift_mm, head.axes, head.size / size) for head in heads]
    return _mean(silhouettes, heads, plane_mm)


def _mean(silhouettes: Sequence[Voxels], heads: Sequence[Head], plane_mm: np.ndarray) -> AtlasPlane:
    planes = np.array(
        [
            volume.at(head.points_mm(plane_mm * (side, 1, 1)))
            for volume, head in zip(silhouettes, heads, strict=True)
            for side in (1, -1)
        ]
    )
    mean, back_mm, up_mm = planes.mean(axis=0), plane_mm[..., 1], plane_mm[..., 2]
    # Each sample stands for an area. Face and neck, which scans cover differently, are left out, and so is far air.
    weight = np.minimum(RADII_MM, 50)[:, None] / np.maximum(planes.var(axis=0), 0.06)
    near_tissue = ndimage.maximum_filter1d(mean, 3, axis=0) > 0.2
    weight *= near_tissue & (up_mm > -70) & ((back_mm > -60) | (up_mm > -5))
    return AtlasPlane(mean=_digits(mean), weight=_digits(weight / (weight.max() or 1)))


def _digits(shares: np.ndarray) -> tuple[str, ...]:
    return tuple("".join(map(str, row)) for row in (9 * shares).round().astype(int))
