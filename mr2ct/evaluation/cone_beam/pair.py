"""A synthetic CT laid over a cone-beam CT, and the region in which the two can be compared."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.core.errors import InputError
from mr2ct.evaluation.cone_beam.field import couch
from mr2ct.evaluation.cone_beam.tissue import SPACING_MM, ConeBeam, averaged
from mr2ct.imaging.grid import Grid, array_of
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.imaging.outline import fill_holes, outline_without_supports

_END_MM = 6.0
_THINNEST_TISSUE = 3  # voxels; a mask or the shell of a couch is thinner


@dataclass(frozen=True, eq=False)
class AlignedPair:
    """Both scans on the cone-beam CT's grid.

    `hu` and `body` are the synthetic CT's. `seen` marks the patient's tissue in the cone-beam CT, without couch and
    mask; `outline` is that with its cavities filled. `region` is where the cone-beam CT can be trusted and the
    synthetic CT has data. `above` is all that lies past the synthetic CT's upper end.
    """

    cone_beam: ConeBeam
    hu: np.ndarray
    body: np.ndarray
    seen: np.ndarray
    outline: np.ndarray
    region: np.ndarray
    couch: np.ndarray
    above: np.ndarray

    @property
    def grid(self) -> Grid:
        """The grid of all the arrays."""
        return self.cone_beam.grid


def overlay(
    cone_beam: ConeBeam, synthetic: sitk.Image, mr_field: Grid | None, transform: sitk.Transform, prone: bool
) -> AlignedPair:
    """Resamples the synthetic CT onto the cone-beam CT. `mr_field` is the MR's box, if the CT was padded beyond it."""
    grid = cone_beam.grid
    own = Grid.of(synthetic).respaced((SPACING_MM,) * 3)
    own_hu = np.maximum(averaged(synthetic, own, AIR_HU), AIR_HU)
    own_body = outline_without_supports(own_hu, own)
    if not own_body.any():
        raise InputError("The synthetic CT shows no body. Give the CT that `convert` wrote, in HU.")
    hu = grid.values(own.image(own_hu), AIR_HU, transform)
    body = grid.values(own.image(own_body), 0, transform) >= 0.5
    under_top_mm, over_bottom_mm = _distances_from_ends_mm(own_body, own, mr_field, grid, transform)
    region = cone_beam.field & (np.minimum(under_top_mm, over_bottom_mm) >= _END_MM)
    solid = cone_beam.solid
    outside_mm = array_of(sitk.SignedMaurerDistanceMap(grid.image(body), False, False, True)).clip(0)
    below = couch(solid, region, outside_mm, prone) & ~body
    thick = ndimage.maximum_filter(ndimage.minimum_filter(solid & ~below, _THINNEST_TISSUE), _THINNEST_TISSUE)
    seen = thick | (solid & body)
    return AlignedPair(cone_beam, hu, body, seen, fill_holes(seen), region, below, under_top_mm < -_END_MM)


def _distances_from_ends_mm(
    body: np.ndarray, own: Grid, mr_field: Grid | None, grid: Grid, transform: sitk.Transform
) -> tuple[np.ndarray, np.ndarray]:
    """How far each voxel of `grid` lies under the upper, and over the lower, cut through the synthetic CT's body.

    Only these two ends limit the comparison. A planning system takes all else that is not in the CT for air, as beside
    the body or over the top of a head, and so must this check.
    """
    origin = np.array(transform.TransformPoint(grid.origin))
    steps = np.array([transform.TransformVector(step.tolist(), grid.origin) for step in np.diag(grid.spacing)])
    z, y, x = np.ix_(*(np.arange(count, dtype=np.float32) for count in grid.shape))

    def height_mm(upwards: np.ndarray, start_mm: float) -> np.ndarray:
        rates = (steps @ upwards).tolist()
        return x * rates[0] + y * rates[1] + z * rates[2] + float(origin @ upwards - start_mm)

    areas = body.sum(axis=(1, 2))
    first, last = np.flatnonzero(areas)[[0, -1]]
    over_bottom_mm = height_mm(own.axes[:, 2], own.origin[2] + first * own.spacing[2])
    ends_in_a_cut = areas[max(last - 1, 0)] > 0.2 * areas.max()
    under_top_mm = ((last - first) * own.spacing[2] if ends_in_a_cut else np.inf) - over_bottom_mm
    if mr_field:  # an oblique MR cuts the body at a slant
        upwards = mr_field.axes[:, np.abs(mr_field.axes[2]).argmax()]
        upwards = upwards * np.sign(upwards[2])
        over_bottom_mm = np.minimum(over_bottom_mm, height_mm(upwards, (mr_field.corners() @ upwards).min()))
    return under_top_mm, over_bottom_mm
