"""Dixon water and fat images, simulated from a CT."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from mr2ct.bundle.channels import Channel
from mr2ct.imaging.grid import Grid
from tests.models.cohorts import write_dicom

WATER_AND_FAT = (Channel(name="water", image_type=("WATER",)), Channel(name="fat", image_type=("FAT",)))


def dixon_of(ct, fat_gain=2.0, seed=0):
    """Fat is a voxel's share between muscle's HU and fat's. Air and cortex are dark, and marrow is half fat."""
    hu = ndimage.gaussian_filter(sitk.GetArrayFromImage(ct).astype(np.float32), (0, 0.5, 0.5))
    protons = np.interp(hu, (-600, -150, 150, 700), (0, 1, 1, 0))
    fat = np.interp(hu, (-100, 30, 100, 200), (0.95, 0.05, 0.05, 0.5))
    # The skin is water, though its edge passes through the HU of fat.
    fat[ndimage.binary_dilation(hu < -600, np.ones((1, 3, 3)))] = 0.2
    noise = np.random.default_rng(seed).normal(0, 10, (2, 2, *hu.shape))
    images = [500 * protons * (1 - fat), 500 * fat_gain * protons * fat]
    return [
        Grid.of(ct).image(np.hypot(image + real, imaginary).round().astype(np.float32))
        for image, (real, imaginary) in zip(images, noise, strict=True)
    ]


ONE_STUDY = {"StudyInstanceUID": "1.2.3", "FrameOfReferenceUID": "1.2.4"}


def write_dixon(images, folder, one_series=False, **fat_tags):
    """Water and fat as DICOM: two series of one study, or two parts of one series."""
    for number, (image, word) in enumerate(zip(images, ("WATER", "FAT"), strict=False), 1):
        series = 1 if one_series else number
        tags = ONE_STUDY | {"SeriesInstanceUID": f"1.2.5.{series}", "SeriesNumber": series}
        tags |= {"ImageType": ["DERIVED", "PRIMARY", "DIXON", word], "SeriesDescription": "t1_vibe_dixon"}
        write_dicom(image, folder / word, **tags | (fat_tags if word == "FAT" else {}))
    return folder
