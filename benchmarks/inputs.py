"""Benchmark inputs made from the real series: other encodings, orientations and sizes."""

import subprocess
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.uid import EnhancedMRImageStorage
from scipy.spatial.transform import Rotation

import mr2ct
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.write.derived import item
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.synthesis.preprocess import to_model_grid

Maker = Callable[[Path, Path], Path]

HEAD = "head/philips-mprage.zip"
OTHER_HEAD = "head/siemens-t1-2d.zip"


def given(name: str) -> Maker:
    """A maker that returns this file of the test data as it is."""
    return lambda data, _: data / name


def compressed(data: Path, folder: Path) -> Path:
    """The head in JPEG lossless, by DCMTK."""
    zipfile.ZipFile(data / HEAD).extractall(folder)
    for file in folder.rglob("*.dcm"):
        subprocess.run(["dcmcjpeg", file, file], check=True)
    return folder


def enhanced(data: Path, folder: Path) -> Path:
    """The head as one Enhanced MR file."""
    files = sorted(write_mr_series(mr2ct.read_series(data / HEAD).image, folder).iterdir())
    slices = [pydicom.dcmread(file) for file in files]
    whole = slices[0]
    whole.SOPClassUID = whole.file_meta.MediaStorageSOPClassUID = EnhancedMRImageStorage
    whole.NumberOfFrames, whole.PixelData = len(slices), b"".join(one.PixelData for one in slices)
    whole.SharedFunctionalGroupsSequence = [
        item(
            PixelMeasuresSequence=[item(PixelSpacing=whole.PixelSpacing, SliceThickness=whole.SliceThickness)],
            PlaneOrientationSequence=[item(ImageOrientationPatient=whole.ImageOrientationPatient)],
        )
    ]
    whole.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=[item(ImagePositionPatient=one.ImagePositionPatient)]) for one in slices
    ]
    for file in files:
        file.unlink()
    whole.save_as(folder / "enhanced.dcm")
    return folder


def head_on(size: tuple[int, int, int], spacing_mm: tuple[float, ...], degrees: tuple[int, ...] = (0, 0, 0)) -> Maker:
    """A maker of the head on another grid, turned by these angles about x, y and z."""

    def make(data: Path, folder: Path) -> Path:
        return write_mr_series(_regridded(mr2ct.read_series(data / HEAD).image, size, spacing_mm, degrees), folder)

    return make


def whole_thigh(data: Path, folder: Path) -> Path:
    """The largest training crop with the air of a 400 mm field of view around it, since no whole limb is at hand."""
    crops = (sitk.ReadImage(path, sitk.sitkFloat32) for path in sorted(data.glob("limb-pairs/train/*/mr.nii.gz")))
    largest = max(crops, key=sitk.Image.GetNumberOfPixels)
    size = (400, 400, largest.GetSize()[2])
    return write_mr_series(_regridded(largest, size, (1, 1, 3.27), (0, 0, 0)), folder, BodyPartExamined="THIGH")


def repeated_thigh(data: Path, folder: Path) -> Path:
    """The whole thigh, ten times over along the table."""
    thigh = to_model_grid(mr2ct.read_series(whole_thigh(data, folder / "one")).image, (1.5, 1.5, 3.27))
    voxels = sitk.GetArrayFromImage(thigh)
    voxels = np.concatenate([voxels, voxels[::-1]] * 5)
    return write_mr_series(replace(Grid.of(thigh), size=voxels.shape[::-1]).image(voxels), folder / "ten")


def _regridded(
    image: sitk.Image, size: tuple[int, ...], spacing_mm: tuple[float, ...], degrees: tuple[int, ...]
) -> sitk.Image:
    axes = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    origin = Grid.of(image).corners().mean(axis=0) - axes @ ((np.array(size) - 1) * spacing_mm / 2)
    return Grid(size, spacing_mm, tuple(origin), tuple(axes.ravel())).resample(image)
