"""Ways in which a synthetic CT can be wrong. Each takes a CT and returns another."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.imaging.grid import Grid, array_of
from mr2ct.imaging.outline import outline_without_supports


def _parts(ct, pad=16):
    """The grid, the HU with room around them, the body, and each voxel's (x, y, z) from the middle of the body."""
    source = Grid.of(ct)
    origin = source.points(np.array([-pad, -pad, 0]))
    hu = np.pad(array_of(ct), ((0, 0), (pad, pad), (pad, pad)), constant_values=-1000)
    grid = Grid(hu.shape[::-1], source.spacing, tuple(origin))
    body = outline_without_supports(hu, grid)
    middle = np.argwhere(body).mean(axis=0)
    z, y, x = (
        (axis - mid) * step
        for axis, mid, step in zip(np.ogrid[tuple(map(slice, hu.shape))], middle, grid.spacing[::-1], strict=True)
    )
    return grid, hu, body, (x, y, z)


def _within(place, centre_mm, radius_mm):
    return sum((axis - mid) ** 2 for axis, mid in zip(place, centre_mm, strict=True)) <= radius_mm**2


def more_skin(ct, mm, centre_mm=(0, 0, 0), radius_mm=1000):
    """Less, if `mm` is negative. With a radius, only there, as a bolus would add it."""
    grid, hu, body, place = _parts(ct)
    here = _within(place, centre_mm, radius_mm)
    if mm > 0:
        outside_mm = ndimage.distance_transform_edt(~body, grid.spacing[::-1])
        skin = ndimage.binary_dilation(~body, iterations=2)
        hu[here & skin & (outside_mm <= mm) & (hu < -50)] = -50
    else:
        hu[here & (ndimage.distance_transform_edt(body, grid.spacing[::-1]) <= -mm)] = -1000
    return grid.image(hu)


def without_bone(ct, centre_mm=(0, 0, 0), radius_mm=1000):
    grid, hu, _, place = _parts(ct)
    hu[_within(place, centre_mm, radius_mm) & (hu > 100)] = 40
    return grid.image(hu)


def without_spine(ct):
    grid, hu, _, (x, y, _) = _parts(ct)
    hu[(np.abs(x) < 50) & (y > 0) & (hu > 100)] = 40
    return grid.image(hu)


def with_ball(ct, value_hu, centre_mm, radius_mm):
    grid, hu, body, place = _parts(ct)
    hu[body & _within(place, centre_mm, radius_mm)] = value_hu
    return grid.image(hu)


def without_side(ct, beyond_mm):
    grid, hu, _, (x, _, _) = _parts(ct)
    return grid.image(np.where(x > beyond_mm, np.float32(-1000), hu))


def with_offset(ct, offset_hu):
    hu = array_of(ct)
    return Grid.of(ct).image(np.where(hu > -500, hu + offset_hu, hu))


def with_bone_scaled(ct, factor):
    hu = array_of(ct)
    return Grid.of(ct).image(np.where(hu > 100, 100 + (hu - 100) * factor, hu))


def mirrored(ct):
    return Grid.of(ct).image(array_of(ct)[..., ::-1].copy())


def stretched(ct, factor):
    grid = Grid.of(ct)
    return Grid(grid.size, tuple(np.multiply(grid.spacing, factor)), grid.origin).image(array_of(ct))


def without_top(ct, mm):
    grid, hu, body, (_, _, z) = _parts(ct)
    top_mm = z.ravel()[body.any(axis=(1, 2))].max()
    return grid.image(np.where(z > top_mm - mm, np.float32(-1000), hu))


def with_object(ct, centre_mm, radius_mm):
    """A ball of water in the air, as a ghost of the MR would leave."""
    grid, hu, _, place = _parts(ct, pad=100)
    hu[_within(place, centre_mm, radius_mm)] = 0
    return grid.image(hu)


def moved(image, degrees, shift_mm):
    """The same voxels in another frame of reference, which is no fault."""
    grid = Grid.of(image)
    move = sitk.Euler3DTransform(grid.corners().mean(axis=0).tolist(), *np.radians(degrees), [*map(float, shift_mm)])
    return grid.moved(move).image(array_of(image))


OF_A_TRUNK = {
    "no spine": without_spine,
    "one vertebra missing": lambda ct: without_bone(ct, (0, 40, -60), 25),
    "8 mm more skin": lambda ct: more_skin(ct, 8),
    "8 mm less skin": lambda ct: more_skin(ct, -8),
    "30 mm more skin": lambda ct: more_skin(ct, 30),
    "false bone, 14 ml": lambda ct: with_ball(ct, 600, (-40, -20, -50), 15),
    "false gas, 110 ml": lambda ct: with_ball(ct, -1000, (-40, -10, -45), 30),
    "100 HU too dense": lambda ct: with_offset(ct, 100),
    "mirrored": mirrored,
    "6 % too large": lambda ct: stretched(ct, 1.06),
    "all water": lambda ct: with_ball(ct, 0, (0, 0, 0), 1000),
}
OF_A_HEAD = {
    "8 mm more skin": lambda ct: more_skin(ct, 8),
    "5 mm more skin": lambda ct: more_skin(ct, 5),
    "6 mm less skin": lambda ct: more_skin(ct, -6),
    "10 mm of false bolus": lambda ct: more_skin(ct, 10, (75, 0, 15), 45),
    "a false object beside the head": lambda ct: with_object(ct, (85, -60, 0), 22),
    "no skull": without_bone,
    "a hole in the skull": lambda ct: without_bone(ct, (65, 0, 20), 32),
    "false bone in the brain, 4 ml": lambda ct: with_ball(ct, 700, (20, 10, 25), 10),
    "false air in the brain, 14 ml": lambda ct: with_ball(ct, -1000, (20, 10, 25), 15),
    "100 HU too dense": lambda ct: with_offset(ct, 100),
    "bone at a third of its HU": lambda ct: with_bone_scaled(ct, 0.33),
    "mirrored": mirrored,
    "4 % too large": lambda ct: stretched(ct, 1.04),
    "one side cut off": lambda ct: without_side(ct, 58),
    "the top 70 mm cut off": lambda ct: without_top(ct, 70),
}
