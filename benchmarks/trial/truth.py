"""Says whether a spoiled head's CT is materially wrong, against the CT of the same head unspoiled.

It shares no code with the checks that it tries.
"""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.imaging.calibration import GENERIC_CURVE
from mr2ct.imaging.grid import Grid

RAYS = 1500


@dataclass(frozen=True)
class Errors:
    bone_in_brain_ml: float
    lost_skull_ml: float
    false_body_ml: float
    wrong_rays_percent: float

    @property
    def worst(self):
        """The largest error as a multiple of its limit."""
        shares = (
            self.bone_in_brain_ml / 3,
            self.lost_skull_ml / 10,
            self.false_body_ml / 10,
            self.wrong_rays_percent / 2,
        )
        return max(shares)

    @property
    def material(self):
        return self.worst > 1


class Truth:
    """The vault is all above a plane through the brain's middle less 15 mm, which falls 15° towards the back."""

    def __init__(self, ct):
        self.grid, self.hu = Grid.of(ct), sitk.GetArrayFromImage(ct)
        assert self.grid.spacing == (1, 1, 1)
        body = self.hu > -600
        self.body = np.stack([ndimage.binary_fill_holes(plane) for plane in body])
        self.beyond_skin = ~_within(self.body, 3)
        self.brain = _brain(self.hu, self.body)
        self.middle = np.array(ndimage.center_of_mass(self.brain))
        z, y, _ = (
            index - middle for index, middle in zip(np.indices(body.shape, sparse=True), self.middle, strict=True)
        )
        self.vault = np.broadcast_to(z + 0.27 * y > -15, body.shape)
        self.directions = _upper_directions()
        self.paths_mm = self._paths_mm(self.hu)

    def errors(self, ct):
        hu = sitk.GetArrayFromImage(self.grid.resample(ct, -1000))
        return Errors(
            bone_in_brain_ml=np.count_nonzero(self.vault & self.brain & (hu > 200)) / 1000,
            lost_skull_ml=np.count_nonzero(self.vault & (self.hu > 400) & (hu < 150)) / 1000,
            false_body_ml=np.count_nonzero(self.vault & self.beyond_skin & (hu > -600)) / 1000,
            wrong_rays_percent=100 * float(np.mean(np.abs(self._paths_mm(hu) - self.paths_mm) > 3)),
        )

    def _paths_mm(self, hu):
        points = self.middle[:, None, None] + self.directions[:, :, None] * np.arange(0.25, 170, 0.5)
        return GENERIC_CURVE(ndimage.map_coordinates(hu, points, order=1, cval=-1000)).sum(axis=1) * 0.5


def _within(mask, distance_mm):
    image = sitk.GetImageFromArray(mask.view(np.uint8))
    squares = sitk.SignedMaurerDistanceMap(image, squaredDistance=True)
    return sitk.GetArrayFromImage(squares) <= distance_mm**2


def _brain(hu, body):
    """The largest mass of soft tissue in the top 150 mm of the head, up to 2 mm from the skull."""
    soft = np.abs(ndimage.uniform_filter(hu, 3) - 40) < 80
    soft[: max(0, np.flatnonzero(body.sum(axis=(1, 2)) > 300).max() - 150)] = False
    cores, _ = ndimage.label(~_within(~soft, 9))
    core = cores == np.bincount(cores[cores > 0]).argmax()
    return _within(core, 9) & ~_within(~soft | (hu > 150), 2)


def _upper_directions():
    """Unit vectors (z, y, x), spread evenly over the vault."""
    height, turn = 1 - (2 * np.arange(2 * RAYS) + 1) / (2 * RAYS), np.arange(2 * RAYS) * 2.399963
    ring = np.sqrt(1 - height**2)
    directions = np.array([height, ring * np.sin(turn), ring * np.cos(turn)])
    return directions[:, directions[0] + 0.27 * directions[1] > 0]
