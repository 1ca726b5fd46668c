"""Reads the rigid registration that a planning system exports."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from mr2ct.core.errors import InputError
from mr2ct.io.dicom.rt.files import find_one, reading


def read_registration(path: Path, from_frame: str | None, to_frame: str | None) -> sitk.Transform:
    """Maps a point of one frame of reference to the other."""
    with reading("REG"):
        dataset = find_one(path, "REG")
        if "RegistrationSequence" not in dataset:
            raise InputError("The registration is deformable. Export the rigid one that the plan was copied with.")
        to_common = {dataset.FrameOfReferenceUID: np.eye(4)}
        for item in dataset.RegistrationSequence:
            matrix = np.eye(4)
            for step in item.MatrixRegistrationSequence[0].MatrixSequence:
                matrix = np.array(step.FrameOfReferenceTransformationMatrix, float).reshape(4, 4) @ matrix
            if not np.allclose(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3), atol=1e-3):
                raise InputError("The registration scales or shears. Export a rigid one.")
            to_common[item.get("FrameOfReferenceUID")] = matrix
    if not {from_frame, to_frame} <= to_common.keys():
        raise InputError("The registration does not join the frames of reference of the two doses.")
    matrix = np.linalg.inv(to_common[to_frame]) @ to_common[from_frame]
    return sitk.AffineTransform(matrix[:3, :3].ravel().tolist(), matrix[:3, 3].tolist())
