"""Small generated patients: a limb with fat, muscle and a bone, in MR and in CT."""

import numpy as np
import pydicom
import SimpleITK as sitk

from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.write.mr import write_mr_series

GRID = Grid((32, 28, 12), (3.0, 3.0, 4.0), (-46.5, -40.5, -22.0))
#                  air   fat  muscle cortex marrow
SIGNAL = np.array([5.0, 1000, 400, 60, 800])
HU = np.array([-1000.0, -100, 45, 1000, 150])


def limb(seed):
    """MR, CT and mask."""
    random = np.random.default_rng(seed)
    z, y, x = np.indices(GRID.size[::-1])
    across = np.hypot((x - 15.5) / random.uniform(11, 13), (y - 13.5) / random.uniform(9, 11)) * (1 + 0.015 * z)
    from_bone = np.hypot(x - random.uniform(12, 15) - 0.3 * z, y - random.uniform(12, 15))
    labels = np.select([from_bone < 2, from_bone < 4, across < 0.75, across < 1], [4, 3, 2, 1])
    mr = np.abs(SIGNAL[labels] + random.normal(0, 8, labels.shape))
    return GRID.image(mr.astype(np.float32)), GRID.image(HU[labels].astype(np.float32)), GRID.image(labels > 0)


def write_patient(folder, seed, names=("mr", "ct", "mask"), suffix=".nii.gz"):
    folder.mkdir(parents=True, exist_ok=True)
    for name, image in zip(("mr", "ct", "mask"), limb(seed), strict=True):
        if name in names:
            sitk.WriteImage(image, folder / f"{name}{suffix}")
    return folder


def write_cohort(folder):
    """As `mr2ct prepare` leaves it: three pairs and two lone scans to train on, and two pairs to validate on."""
    for seed, patient in enumerate(("train/anna", "train/bert", "train/cleo", "val/dora", "val/emil")):
        write_patient(folder / patient, seed)
    write_patient(folder / "train/only-mr", 5, ["mr"])
    write_patient(folder / "train/only-ct", 6, ["ct"])
    return folder


def write_dicom(image, folder, **tags):
    """An MR series with these tags set in each of its files."""
    write_mr_series(image, folder)
    for path in folder.iterdir():
        header = pydicom.dcmread(path)
        header.update(tags)
        header.save_as(path)
    return folder
