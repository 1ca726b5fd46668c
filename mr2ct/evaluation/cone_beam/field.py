"""The part of a cone-beam image that can be trusted: inside its cylinder, and above the couch."""

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull, QhullError

from mr2ct.imaging.grid import Grid

_END_MM = 5.0
_CONE_SLOPE = 0.12  # the field gets shorter away from its axis
_WALL_MM = 2.0
_SHORTEST_WALL_MM = 50.0
_RADII_MM = (40.0, 300.0)
_CLEAR_OF_SKIN_MM = 15.0


def depth_in_field_mm(measured: np.ndarray, grid: Grid) -> np.ndarray:
    """Returns how far each voxel lies inside the field's cylinder; beyond its ends, 0. The grid is axial and isotropic.

    `measured` marks the voxels that are surely not padding. Where air looks like padding, the cylinder shows only where
    it cuts the patient or the couch. If it cuts nothing, it does not matter.
    """
    step_mm = grid.spacing[0]
    first, last = np.flatnonzero(measured.any(axis=(1, 2)))[[0, -1]]
    circle = _cutting_circle(measured[first : last + 1], step_mm)
    centre, radius = circle or (np.argwhere(measured.any(axis=0)).mean(axis=0), np.inf)
    pixels = np.moveaxis(np.indices(measured.shape[1:]), 0, -1)
    from_axis_mm = np.linalg.norm(pixels - centre, axis=-1).astype(np.float32) * step_mm
    slices = np.arange(len(measured))[:, None, None]
    from_end_mm = np.minimum(slices - first, last - slices) * step_mm
    return np.where(from_end_mm >= _END_MM + _CONE_SLOPE * from_axis_mm, radius * step_mm - from_axis_mm, 0)


def couch(solid: np.ndarray, field: np.ndarray, outside_mm: np.ndarray, prone: bool) -> np.ndarray:
    """Returns a mask of the rows from the couch top down, or an empty one if no couch shows.

    `outside_mm` is the distance from the planned skin. A couch is solid along most of a row that is clear of the skin.
    """
    clear = field & (outside_mm > _CLEAR_OF_SKIN_MM)
    counts = clear.sum(axis=(0, 2))
    is_couch = ((solid & clear).sum(axis=(0, 2)) > 0.5 * counts) & (counts > 0.05 * field.sum(axis=(0, 2)).max())
    rows = np.arange(solid.shape[1])
    middle = np.average(rows, weights=(outside_mm == 0).sum(axis=(0, 2)) + 1e-9)
    downwards = slice(None, None, -1 if prone else 1)
    below = rows < middle if prone else rows > middle
    from_top = np.logical_or.accumulate((is_couch & below)[downwards])[downwards]
    return np.broadcast_to(from_top[:, None], solid.shape)


def _cutting_circle(measured: np.ndarray, step_mm: float) -> tuple[np.ndarray, float] | None:
    """The centre and radius in pixels of the circle that holds everything and runs along the longest upright wall."""
    shadow = measured.any(axis=0)
    outline = np.argwhere(shadow & ~ndimage.binary_erosion(shadow))
    try:
        corners = outline[ConvexHull(outline).vertices]
    except QhullError:
        return None
    reach = 2 * round(_WALL_MM / step_mm) + 1
    heights = ndimage.maximum_filter(measured.mean(axis=0), reach)
    wall = outline[heights[tuple(outline.T)] >= 0.5]
    if len(wall) * step_mm < _SHORTEST_WALL_MM:
        return None
    triples = wall[np.random.default_rng(0).integers(len(wall), size=(3000, 3))].astype(float)
    # The centre is as far from the first point as from each of the others.
    sides = 2 * (triples[:, 1:] - triples[:, :1])
    squares = np.square(triples).sum(axis=-1)
    solvable = np.abs(np.linalg.det(sides)) > 1
    centres = np.linalg.solve(sides[solvable], (squares[:, 1:] - squares[:, :1])[solvable, :, None])[..., 0]
    radii = np.linalg.norm(centres - triples[solvable, 0], axis=-1)
    holds_all = np.linalg.norm(corners - centres[:, None], axis=-1).max(axis=1) <= radii + 2 * _WALL_MM / step_mm
    plausible = holds_all & (radii * step_mm >= _RADII_MM[0]) & (radii * step_mm <= _RADII_MM[1])
    centres, radii = centres[plausible], radii[plausible]
    on_circle = (np.abs(np.linalg.norm(wall - centres[:, None], axis=-1) - radii[:, None]) < 1).sum(axis=1)
    if on_circle.max(initial=0) * step_mm < _SHORTEST_WALL_MM:
        return None
    return centres[on_circle.argmax()], float(radii[on_circle.argmax()])
