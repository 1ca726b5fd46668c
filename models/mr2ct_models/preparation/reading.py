"""Reads the scans of a prepared case."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from mr2ct.bundle.manifest import Description
from mr2ct.bundle.training_scans import Fingerprints, fingerprint_of
from mr2ct.core.errors import InputError
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.io.series import read_series
from mr2ct_models.preparation.cases import Case, channel_file
from mr2ct_models.preparation.masks import check_hounsfield, pair_mask


def read_scan(path: Path, modality: str) -> sitk.Image:
    """Reads one MR or CT. An error names the file."""
    try:
        image = read_series(path, modality=modality, option=None).image
        if modality == "CT":
            check_hounsfield(image)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return image


def read_mr(case: Case, model: Description) -> list[sitk.Image]:
    """A case's MR as acquired, or one image for each of the model's channels."""
    assert case.mr
    if not model.channels:
        return [read_scan(case.mr, "MR")]
    paths = {channel.name: channel_file(case.mr.parent, channel.name) for channel in model.channels}
    if missing := [name for name, path in paths.items() if not path.is_file()]:
        raise InputError(
            f"{case.mr.parent} lacks the channel {', '.join(missing)}. Run `mr2ct prepare --for` this model."
        )
    return [read_scan(path, "MR") for path in paths.values()]


def reference_on(grid: Grid, case: Case, mr: sitk.Image) -> tuple[np.ndarray, np.ndarray]:
    """A pair's HU on a grid, and the mask in which they count."""
    assert case.ct
    ct = grid.resample(read_scan(case.ct, "CT"), outside=np.nan)
    hu = sitk.GetArrayFromImage(ct)
    if case.mask:
        mask = sitk.GetArrayFromImage(grid.resample(read_scan(case.mask, "MR"), 0, sitk.sitkNearestNeighbor)) > 0
        mask &= np.isfinite(hu)
    else:
        mask = pair_mask(grid.resample(mr), ct)
    if not mask.any():
        raise InputError(f"The MR, CT and mask in {case.ct.parent} do not overlap. Run `mr2ct prepare` first.")
    return np.nan_to_num(hu, nan=AIR_HU), mask


def fingerprints_of(cases: Iterable[Case]) -> list[Fingerprints]:
    """The fingerprint of each MR and each CT."""
    return [fingerprint_of(read_scan(path, modality), modality) for case in cases for modality, path in case.scans]
