"""Sizes a recipe from the prepared pairs: its grid, views, depth, patch, batch and length."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from mr2ct.bundle.manifest import VIEWS
from mr2ct.core.errors import InputError
from mr2ct_models.descriptions import Table
from mr2ct_models.preparation.cases import find_cases, patients_of

FINEST_SPACING_MM = 1.0
MEMORY_BYTES = 8 * 2**30  # for the scans, which stay on the device
# Beyond this ratio of slice spacing to pixel size, only the acquired plane is sharp enough to learn from.
MOST_ANISOTROPY = 1.5
WIDTHS = (16, 32, 64, 128, 192, 256)
LARGEST_PATCH = 192
STEPS_PER_PATIENT, FEWEST_STEPS, MOST_STEPS = 400, 4000, 60_000


def sized_table(data: Path, channels: int, stated_spacing_mm: Sequence[float] | None) -> Table:
    """The keys of a recipe that suit the pairs under `train/`. They depend on nothing else, so a run can resume."""
    pairs = [case for case in find_cases(data / "train") if case.paired]
    if not pairs:
        raise InputError(f"{data} has no pairs of MR and CT under train/. Run `mr2ct prepare` first.")
    spacings_mm, extents_mm = np.swapaxes([_spacing_and_extent_mm(case.ct) for case in pairs if case.ct], 0, 1)
    spacing_mm = np.array(stated_spacing_mm or _spacing_mm(spacings_mm, extents_mm, channels))
    isotropic = spacing_mm.max() <= MOST_ANISOTROPY * spacing_mm.min()
    across = [2, 1, 0] if isotropic else [int(spacing_mm.argmax())]
    in_plane = [axis for axis in range(3) if isotropic or axis not in across]
    side = int(np.clip((np.median(extents_mm, axis=0) / spacing_mm)[in_plane].min(), 16, LARGEST_PATCH))
    levels = min(len(WIDTHS), side.bit_length() - 2)  # the coarsest level keeps four voxels across
    side -= side % 2 ** (levels - 1)
    return {
        "model": {
            "preprocessing": {"spacing_mm": spacing_mm.tolist()},
            "network": {"views": [VIEWS[2 - axis] for axis in across]},
        },
        "generator": {"widths": WIDTHS[:levels]},
        "training": {
            "patch": [side, side],
            "batch": min(64, round(16 * (LARGEST_PATCH / side) ** 2)),
            "steps": int(np.clip(STEPS_PER_PATIENT * len(patients_of(pairs)), FEWEST_STEPS, MOST_STEPS)),
        },
    }


def _spacing_mm(spacings_mm: np.ndarray, extents_mm: np.ndarray, channels: int) -> list[float]:
    """The median spacing, with its finest axes made coarser until all scans fit the memory."""
    spacing_mm = np.maximum(np.median(spacings_mm, axis=0), FINEST_SPACING_MM)
    bytes_per_voxel = 2 * (2 + channels)
    while np.ceil(extents_mm / spacing_mm).prod(axis=1).sum() * bytes_per_voxel > MEMORY_BYTES:
        spacing_mm = np.maximum(spacing_mm, spacing_mm.min() + 0.1)
    return spacing_mm.round(2).tolist()


def _spacing_and_extent_mm(path: Path) -> np.ndarray:
    """Both along x, y and z, from the file's header alone."""
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        nearest = np.abs(np.reshape(reader.GetDirection(), (3, 3))).argmax(axis=1)
    except (RuntimeError, ValueError):
        raise InputError(f"{path} is not a sound 3D image. Run `mr2ct prepare` again.") from None
    return np.array([reader.GetSpacing(), np.multiply(reader.GetSpacing(), reader.GetSize())])[:, nearest]
