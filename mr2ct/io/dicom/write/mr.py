"""Writes a generated volume as a classic MR series."""

from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset
from pydicom.uid import MRImageStorage, generate_uid

from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.write.derived import derived_dataset, item
from mr2ct.io.dicom.write.slices import write_slices

_T1_HEAD = {
    "SpecificCharacterSet": "ISO_IR 192",
    "PatientName": "Phantom^Generated",
    "PatientID": "PHANTOM",
    "PatientAge": "040Y",
    "PatientPosition": "HFS",
    "BodyPartExamined": "BRAIN",
    "SeriesNumber": 1,
    "SeriesDescription": "T1 generated phantom",
    "ImageType": ["ORIGINAL", "PRIMARY", "M", "DIS3D"],
    "ScanningSequence": "GR",
    "SequenceVariant": "SP",
    "ScanOptions": None,
    "MRAcquisitionType": "3D",
    "RepetitionTime": 8,
    "EchoTime": 3,
    "EchoTrainLength": 1,
    "FlipAngle": 12,
    "MagneticFieldStrength": 1.5,
    "PixelBandwidth": 400,
}


def write_mr_series(image: sitk.Image, folder: Path, **attributes: Any) -> Path:
    """Writes an image, rounded, as a distortion-corrected T1 head. `attributes` replace tags by keyword."""
    shared = derived_dataset(Dataset(), MRImageStorage, "MR", generate_uid(None))
    shared.update(item(**_T1_HEAD | attributes))
    voxels = sitk.GetArrayViewFromImage(image).round().astype(np.int16)
    write_slices(folder, shared, voxels, Grid.of(image))
    return folder
