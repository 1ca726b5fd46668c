"""Writes a volume as one classic image file per slice."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian, generate_uid

from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.write.derived import decimal_string, decimal_strings, item
from mr2ct.io.dicom.write.encoding import encode_elements, pack, write_file


def write_slices(
    folder: Path, shared: Dataset, voxels: np.ndarray, grid: Grid, comments: Sequence[str] = ()
) -> list[str]:
    """Writes int16 `voxels` (slice, row, column), each slice with its comment, and returns the instance UIDs."""
    layout = item(
        ImageOrientationPatient=decimal_strings(grid.axes.T[:2].ravel()),
        PixelSpacing=decimal_strings(grid.spacing[1::-1]),
        SliceThickness=decimal_string(grid.spacing[2]),
        Rows=voxels.shape[1],
        Columns=voxels.shape[2],
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=16,
        BitsStored=16,
        HighBit=15,
        PixelRepresentation=1,
    )
    common = encode_elements(layout, ExplicitVRLittleEndian) | encode_elements(shared, ExplicitVRLittleEndian)
    folder.mkdir(parents=True, exist_ok=True)
    uids: list[str] = [generate_uid(None) for _ in voxels]
    for index, (pixels, uid) in enumerate(zip(voxels, uids, strict=True)):
        position = grid.points(np.array([0, 0, index]))
        elements = common | pack(
            implicit=False,
            SOPInstanceUID=uid,
            InstanceNumber=str(index + 1),
            ImagePositionPatient="\\".join(decimal_strings(position)),
            SliceLocation=decimal_string(position @ grid.axes[:, 2]),
            PixelData=pixels.astype("<i2", copy=False).tobytes(),
        )
        if comments:
            elements |= pack(implicit=False, ImageComments=comments[index])
        path = folder / f"{shared.Modality}{index + 1:04d}.dcm"
        write_file(path, shared.SOPClassUID, uid, ExplicitVRLittleEndian, elements)
    return uids
