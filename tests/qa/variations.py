"""Changes to a real MR, some harmless and some not. Each takes and gives a SimpleITK image."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from mr2ct.imaging.grid import Grid
from mr2ct.imaging.outline import fill_holes
from mr2ct.imaging.signal import foreground_level
from mr2ct.synthesis.preprocess import to_model_grid


class Subject:
    """An upright head on a 1 mm grid. `x`, `y` and `z` are millimetres from the middle of its vault."""

    def __init__(self, image):
        self.original = image
        self.image = to_model_grid(image, (1, 1, 1))
        self.grid, self.voxels = Grid.of(self.image), sitk.GetArrayFromImage(self.image)
        self.level = foreground_level(self.voxels, 50)
        tissue = ndimage.uniform_filter(self.voxels, 3) > 0.3 * self.level
        self.inside = fill_holes(tissue)
        top = np.flatnonzero(tissue.sum(axis=(1, 2)) > 800).max()
        rows, columns = np.nonzero(self.inside[top - 60])
        self.middle = np.array([columns.mean(), rows.mean(), top - 75])
        self.z, self.y, self.x = (
            (index - middle).astype(np.float32)
            for index, middle in zip(np.indices(tissue.shape, sparse=True), self.middle[::-1], strict=True)
        )

    def made(self, voxels):
        return self.grid.image(np.ascontiguousarray(voxels, np.float32))

    def distance(self, point):
        return np.sqrt((self.x - point[0]) ** 2 + (self.y - point[1]) ** 2 + (self.z - point[2]) ** 2)

    def under_skin(self, direction, depth_mm):
        unit = np.array(direction) / np.linalg.norm(direction)
        ray = self.middle + np.arange(130)[:, None] * unit
        return unit * (np.flatnonzero(ndimage.map_coordinates(self.inside, ray.T[::-1], order=0)).max() - depth_mm)

    def depth_mm(self):
        coarse = ndimage.distance_transform_edt(np.pad(self.inside[::2, ::2, ::2], 1), 2)[1:-1, 1:-1, 1:-1]
        return coarse.repeat(2, 0).repeat(2, 1).repeat(2, 2)[tuple(map(slice, self.voxels.shape))]


def tumour(head, radius_mm=25, core=0.45):
    """A ring that takes up contrast agent, around a dull core."""
    distance = head.distance((28, -10, 15))
    lesion = np.where(distance > radius_mm - 4, 1.9, core) * head.level
    return head.made(np.where(distance < radius_mm, lesion, head.voxels))


def craniotomy(head):
    """A bone flap 70 mm wide replaced by soft tissue, over a cavity of fluid."""
    direction = (1, -0.3, 0.8)
    flap = (head.distance(head.under_skin(direction, 5)) < 35) & (head.depth_mm() > 3)
    voxels = np.where(flap, np.maximum(head.voxels, 0.7 * head.level), head.voxels)
    return head.made(np.where(head.distance(head.under_skin(direction, 32)) < 18, 0.25 * head.level, voxels))


def contrast_agent(head):
    """Vessels and meninges light up: a share of the dim voxels inside the skull."""
    field = ndimage.uniform_filter(np.random.default_rng(1).standard_normal(head.voxels.shape, np.float32), 4)
    dim = (head.voxels > 0.2 * head.level) & (head.voxels < 0.7 * head.level) & (head.depth_mm() > 12)
    return head.made(np.where(dim & (field > 0.1), 2 * head.level, head.voxels))


def shading(head, direction=(0.5, 1, 0.5), ratio=3.0):
    """One end of the head is `ratio` times as bright as the other."""
    along = (head.x * direction[0] + head.y * direction[1] + head.z * direction[2]) / np.linalg.norm(direction)
    return head.made(head.voxels * ratio ** (along / 180))


def noisy(head, share=0.12):
    real, imaginary = share * head.level * np.random.default_rng(2).standard_normal((2, *head.voxels.shape), np.float32)
    return head.made(np.hypot(head.voxels + real, imaginary))


def turned(image, matrix):
    """The same voxels under a header that says they lie otherwise."""
    grid, matrix = Grid.of(image), np.array(matrix, float)
    centre = grid.corners().mean(axis=0)
    origin, direction = centre + matrix @ (grid.origin - centre), matrix @ grid.axes
    moved = Grid(grid.size, grid.spacing, tuple(origin), tuple(direction.ravel()))
    return moved.image(sitk.GetArrayFromImage(image))


def tilted(head, pitch=0, roll=0, yaw=0):
    return turned(head.original, Rotation.from_euler("xyz", (pitch, roll, yaw), degrees=True).as_matrix())


def thick_slices(head, step_mm=5):
    return sitk.BinShrink(head.image, (1, 1, step_mm))


def with_shoulders(head):
    """The lowest slice drawn out into a neck, above a trunk 400 mm wide."""
    voxels = np.pad(head.voxels[4:], ((130, 0), (0, 0), (0, 0)), "edge")
    margin = (400 - voxels.shape[2]) // 2
    voxels = np.pad(voxels, ((0, 0), (0, 0), (margin, margin)))
    z, y, x = np.indices((100, *voxels.shape[1:]), sparse=True)
    trunk = ((x - 200) / 230) ** 2 + ((y - head.middle[1] - 30) / 105) ** 2 + (z / 100) ** 4
    voxels[:100] = np.where(trunk < 1, np.where(trunk > 0.8, 1.8, 0.7) * head.level, voxels[:100])
    return head.made(voxels)


def defaced(head):
    return head.made(head.voxels * ((head.y > -50) | (head.z > -15)))


def inverted(head, background_too=False):
    flipped = np.maximum(np.percentile(head.voxels, 99.5) - head.voxels, 0)
    return head.made(flipped if background_too else flipped * head.inside)


def bright_fluid(head):
    """The order of the brain's tissues reversed, as in T2, inside a skull that stays dark."""
    brain = _brain(head)
    white = np.percentile(head.voxels[brain], 85)
    return head.made(np.where(brain, np.maximum(1.6 * white - head.voxels, 0.3 * white), head.voxels))


def skull_stripped(head):
    return head.made(head.voxels * _brain(head))


def cut(head, direction, depth_mm, blank=False):
    """The box ends this far under the skin. With `blank` it keeps its size, and zeros take the tissue's place."""
    axis = int(np.abs(direction).argmax())
    index = round(head.middle[axis] + head.under_skin(direction, depth_mm)[axis])
    kept = [slice(None)] * 3
    kept[axis] = slice(None, index) if direction[axis] > 0 else slice(index, None)
    if not blank:
        return head.image[tuple(kept)]
    voxels = np.zeros_like(head.voxels)
    voxels[tuple(kept[::-1])] = head.voxels[tuple(kept[::-1])]
    return head.made(voxels)


def void(head, radius_mm=25, direction=(1, 0, 0.6), depth_mm=10):
    return head.made(head.voxels * (head.distance(head.under_skin(direction, depth_mm)) > radius_mm))


def noise_volume(smooth_mm=0):
    voxels = np.random.default_rng(3).standard_normal((80, 100, 80), np.float32)
    voxels = ndimage.gaussian_filter(voxels, smooth_mm / 2)
    return Grid((80, 100, 80), (2.0, 2.0, 2.0), (0.0, 0.0, 0.0)).image(np.abs(300 * voxels / voxels.std()))


def ball(radii_mm=(75, 95, 85)):
    z, y, x = np.mgrid[-100:100:2, -110:110:2, -100:100:2]
    inside = (x / radii_mm[0]) ** 2 + (y / radii_mm[1]) ** 2 + (z / radii_mm[2]) ** 2 < 1
    voxels = np.abs(500 * inside + 10 * np.random.default_rng(4).standard_normal(inside.shape))
    return Grid(inside.shape[::-1], (2.0, 2.0, 2.0), (0.0, 0.0, 0.0)).image(voxels.astype(np.float32))


def _brain(head):
    return (head.depth_mm() > 16) & (head.z + 0.35 * head.y > -35) & (head.z > -65)
