"""Reads the rigid registration that a planning system exports."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset

from mr2ct.core.errors import InputError
from mr2ct.io.dicom.rt.files import find_objects, only_one, reading


def read_registration(path: Path, from_frame: str | None, to_frame: str | None) -> tuple[sitk.Transform, Dataset]:
    """The transform from a point of one frame of reference to the other, and the object that gives it."""
    with reading("REG"):
        rigid = [each for each in find_objects(path, "REG") if "RegistrationSequence" in each]
        if not rigid:
            raise InputError("The registration is deformable. Export the rigid one that the plan was copied with.")
        joining = [each for each in rigid if {from_frame, to_frame} <= _matrices(each).keys()]
        if not joining or not (from_frame and to_frame):
            raise InputError("The registration does not join the real and the synthetic CT's frames of reference.")
        dataset = only_one(joining, "REG")
        to_common = _matrices(dataset)
        matrix = np.linalg.inv(to_common[to_frame]) @ to_common[from_frame]
    turn = matrix[:3, :3]
    if not np.allclose(turn @ turn.T, np.eye(3), atol=1e-3) or np.linalg.det(turn) < 0:
        raise InputError("The registration scales, shears or mirrors. Export a rigid one.")
    return sitk.AffineTransform(turn.ravel().tolist(), matrix[:3, 3].tolist()), dataset


def _matrices(dataset: Dataset) -> dict[str, np.ndarray]:
    """For each frame of reference, the matrix that takes its points to the object's own."""
    to_common = {dataset.FrameOfReferenceUID: np.eye(4)}
    for item in dataset.RegistrationSequence:
        matrix = np.eye(4)
        for step in item.MatrixRegistrationSequence[0].MatrixSequence:
            matrix = np.array(step.FrameOfReferenceTransformationMatrix, float).reshape(4, 4) @ matrix
        to_common[item.get("FrameOfReferenceUID")] = matrix
    return to_common
