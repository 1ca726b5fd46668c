"""A healthy head, ready to be spoiled."""

from functools import cached_property

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from benchmarks.trial.truth import Truth
from mr2ct.imaging.grid import Grid
from mr2ct.synthesis.preprocess import to_model_grid


class Subject:
    """The MR in cubic voxels of about its own size, indexed (z, y, x), and its anatomy by the unspoiled CT.

    `x`, `y` and `z` are millimetres from the brain's middle. `white` is the signal of white matter.
    """

    def __init__(self, image, ct):
        self.step_mm = float(np.clip(round(min(image.GetSpacing())), 1, 2))
        self.image = to_model_grid(image, (self.step_mm,) * 3)
        self.grid, self.mr = Grid.of(self.image), sitk.GetArrayFromImage(self.image)
        self.truth = Truth(ct)
        self.hu, brain, body = (self._sampled(one) for one in (self.truth.hu, self.truth.brain, self.truth.body))
        self.brain, self.body = brain > 0.5, body > 0.5
        self.white = float(np.percentile(self.mr[self.brain], 80))
        self.middle = np.array(ndimage.center_of_mass(self.brain))
        self.z, self.y, self.x = (
            ((index - middle) * self.step_mm).astype(np.float32)
            for index, middle in zip(np.indices(self.mr.shape, sparse=True), self.middle, strict=True)
        )

    def along(self, axis):
        return (self.z, self.y, self.x)[axis]

    def distance_mm(self, point):
        return np.sqrt((self.z - point[0]) ** 2 + (self.y - point[1]) ** 2 + (self.x - point[2]) ** 2)

    def skin(self, direction, depth_mm=0):
        """The point (z, y, x) that lies this far under the skin, seen from the brain's middle."""
        unit = np.array(direction) / np.linalg.norm(direction)
        ray = self.middle[:, None] + unit[:, None] * np.arange(140) / self.step_mm
        return unit * (np.flatnonzero(ndimage.map_coordinates(self.body, ray, order=0)).max() - depth_mm)

    @cached_property
    def from_skin_mm(self):
        """Positive outside the body, and negative inside."""
        return self._distance(~self.body) - self._distance(self.body)

    @cached_property
    def under_skull_mm(self):
        """The depth under the inner table, and 0 outside it."""
        return self._distance((self._distance(~self.brain) < 3.5) & (self.hu < 200))

    @cached_property
    def scalp(self):
        return (self.from_skin_mm < 3) & (self._distance(~self.brain) > 5) & (self.hu < 200)

    def _distance(self, mask):
        return np.maximum(ndimage.distance_transform_edt(mask) - 0.5, 0).astype(np.float32) * self.step_mm

    def _sampled(self, voxels):
        return sitk.GetArrayFromImage(self.grid.resample(self.truth.grid.image(voxels.astype(np.float32))))
