"""A generated T1 head: nested ellipsoids with texture and noise. It shows that an installation works, and no more."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.write.mr import write_mr_series

_EXTENT_MM = (184, 224, 180)
_FAT, _MUSCLE, _BONE, _MARROW, _FLUID, _GREY, _WHITE = 900, 330, 30, 420, 130, 400, 580


def head_phantom(spacing_mm: float = 1.5) -> sitk.Image:
    """The generated head, in cubic voxels of this size."""
    size = tuple(round(extent / spacing_mm) for extent in _EXTENT_MM)
    grid = Grid(size, (spacing_mm,) * 3, (-91.0, -114.0, -88.0))
    z, y, x = np.meshgrid(
        *(grid.origin[axis] + spacing_mm * np.arange(size[axis], dtype=np.float32) for axis in (2, 1, 0)),
        indexing="ij",
        sparse=True,
    )

    def depth_mm(centre: tuple[float, float, float], radii: tuple[float, float, float]) -> np.ndarray:
        """Roughly how far inside an ellipsoid each voxel lies."""
        squares = (((axis - mid) / radius) ** 2 for axis, mid, radius in zip((x, y, z), centre, radii, strict=True))
        return (1 - np.sqrt(sum(squares))) * min(radii)

    random = np.random.default_rng(0)

    def texture(scale_mm: float) -> np.ndarray:
        field = ndimage.gaussian_filter(random.standard_normal(size[::-1], np.float32), scale_mm / spacing_mm)
        return field / field.std()

    vault = depth_mm((0, 0, 5), (75, 95, 76))
    skin = np.maximum.reduce([vault, depth_mm((0, -35, -50), (60, 56, 70)), depth_mm((0, 18, -80), (56, 56, 95))])
    vault = np.minimum(vault, z + 52 + 0.4 * y)  # the skull base rises towards the brow
    folds, fine = texture(3.5), texture(2)
    mr = np.zeros(size[::-1], np.float32)
    mr[skin > 0] = _FAT
    mr[skin > 4] = np.where(folds > 0.9, _FAT * 0.8, _MUSCLE)[skin > 4]
    for inset_mm, signal in ((5.5, _BONE), (8, _MARROW), (10, _BONE), (12.5, _FLUID), (14, _GREY)):
        mr[vault > inset_mm] = signal
    mr[(vault > 14) & (vault < 30) & (np.abs(folds) < 0.16)] = _FLUID
    mr[(vault > 17) & (np.abs(folds) + (vault - 17) / 18 > 1)] = _WHITE
    mr[(vault > 14) & (np.abs(x) < 1.2) & (z > 25)] = _FLUID
    for side in (-1, 1):
        mr[depth_mm((side * 10, 0, 14), (6, 30, 9)) > 0] = _FLUID
        mr[depth_mm((side * 30, -64, -32), (16, 20, 15)) > 0] = _FAT
        mr[depth_mm((side * 30, -70, -32), (11, 11, 11)) > 0] = _FLUID
        mr[depth_mm((side * 24, -58, -64), (12, 15, 13)) > 0] = 0
    mr[depth_mm((0, -42, -42), (9, 42, 15)) > 0] = 0  # the nasal cavity and the sphenoid sinus
    mr = ndimage.gaussian_filter(mr * (1 + 0.04 * fine), 0.7 / spacing_mm)
    real, imaginary = 9 * random.standard_normal((2, *mr.shape), np.float32)
    return grid.image(np.hypot(mr + real, imaginary).round())


def write_head_phantom(folder: Path, spacing_mm: float = 1.5) -> Path:
    """Writes the generated head as a DICOM series, and returns its folder."""
    return write_mr_series(head_phantom(spacing_mm), folder)
