"""Small MR series to read, and ways to change their files."""

import json
import zipfile

import numpy as np
import pydicom
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.imaging.grid import IDENTITY, Grid
from mr2ct.io.dicom.write.mr import write_mr_series


def noise_image(direction=IDENTITY, size=(7, 6, 5)):
    voxels = np.random.default_rng(1).integers(1, 4000, size[::-1]).astype(np.float32)
    return Grid(size, (0.8, 1.3, 2.5), (-11.5, 20.25, 7.0), direction).image(voxels)


def small_series(folder, **attributes):
    return write_mr_series(noise_image(), folder, **attributes)


def edit(files, **attributes):
    """None deletes an attribute."""
    for file in files:
        dataset = pydicom.dcmread(file)
        for keyword, value in attributes.items():
            if value is not None:
                setattr(dataset, keyword, value)
            elif keyword in dataset:
                delattr(dataset, keyword)
        dataset.save_as(file)


def unpacked(data, name, folder):
    zipfile.ZipFile(data / "vendor-series" / f"{name}.zip").extractall(folder)
    return sorted(file for file in folder.rglob("*") if file.is_file())


def expected(data, name):
    return json.loads((data / "vendor-series" / "expected.json").read_text())[name]


def centroid_mm(image, floor=0.0):
    weights = sitk.GetArrayFromImage(image).astype(float) - floor
    return np.array(image.TransformContinuousIndexToPhysicalPoint(ndimage.center_of_mass(weights)[::-1]))


def assert_same_volume(first, second):
    np.testing.assert_array_equal(sitk.GetArrayViewFromImage(first), sitk.GetArrayViewFromImage(second))
    np.testing.assert_allclose(Grid.of(first).corners(), Grid.of(second).corners(), atol=1e-3)
