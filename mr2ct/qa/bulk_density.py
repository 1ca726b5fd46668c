"""A CT with one HU for each class of tissue, for a second calculation. It is only ever written on request."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom.uid import generate_uid

from mr2ct.calibration import Curve
from mr2ct.dicom.ct import Label, write_ct
from mr2ct.dicom.parts import lenient_values
from mr2ct.errors import InputError
from mr2ct.evaluation.baselines import BULK_HU
from mr2ct.evaluation.metrics import TISSUE_RANGES_HU
from mr2ct.geometry import Grid
from mr2ct.nifti import save_nifti
from mr2ct.path_length import path_lengths_mm, towards_source
from mr2ct.planning_ct import PlanningCt
from mr2ct.publish import published_folder, require_free
from mr2ct.qa.record import PathLength, PathLengths
from mr2ct.qa.scan import Scan
from mr2ct.series import read_series
from mr2ct.settings import Settings

BULK_NIFTI = "bulk-density.nii.gz"
_GANTRY_DEG = np.arange(0, 360, 30)
_INSIDE = Curve("inside the body", (0, 1), (0, 1))
_WARNING = "BULK DENSITY, NOT FOR PLANNING"


class _BulkLabel(Label):
    @property
    def derivation(self) -> str:
        return f"Made from a synthetic CT by mr2ct: {', '.join(f'{name} {hu:g} HU' for name, hu in BULK_HU.items())}"

    @property
    def comment(self) -> str:
        return f"{_WARNING}. For a second calculation only. Not made by a certified medical device."


def bulk_hu(hu: np.ndarray) -> np.ndarray:
    bulk = np.empty(hu.shape, np.int16)
    for name, (low, high) in TISSUE_RANGES_HU.items():
        bulk[(hu >= low) & (hu < high)] = BULK_HU[name]
    return bulk


def path_lengths(scan: Scan, point_mm: np.ndarray) -> PathLengths:
    box = (scan.box_around(point_mm, 2 * scan.grid.spacing[2])[0], *(slice(0, count) for count in scan.hu.shape[1:]))
    grid, directions = scan.grid.cropped(box), towards_source(_GANTRY_DEG)
    lengths_mm = [
        path_lengths_mm(grid.image(scan.body[box]), point_mm, directions, _INSIDE).clip(0),
        *(path_lengths_mm(grid.image(hu), point_mm, directions) for hu in (scan.hu[box], bulk_hu(scan.hu[box]))),
    ]
    beams = [
        PathLength(gantry_deg=gantry, depth_mm=depth, synthetic_mm=synthetic, bulk_density_mm=bulk)
        for gantry, depth, synthetic, bulk in np.column_stack([_GANTRY_DEG, *lengths_mm]).round(1)
    ]
    return PathLengths(point_lps_mm=tuple(point_mm.round(1).tolist()), beams=beams)


def write_bulk_density(ct_path: Path, output: Path, settings: Settings | None = None) -> None:
    """From a synthetic CT as `convert` wrote it: a series of its own on the same grid, or NIfTI for NIfTI."""
    require_free(output)
    settings = settings or Settings()
    ct = read_series(ct_path, modality="CT", settings=settings)
    hu, grid = bulk_hu(sitk.GetArrayViewFromImage(ct.image)), Grid.of(ct.image)
    if hu.min() > BULK_HU["air"]:
        raise InputError("The image holds no air, so it is no synthetic CT in HU. Give the CT that `convert` wrote.")
    with lenient_values(), published_folder(output) as folder:
        if ct.source:
            bulk, label = PlanningCt(hu, hu > BULK_HU["air"], grid), _BulkLabel(_WARNING, "none", "", ())
            write_ct(folder / "bulk-density", bulk, ct.source, generate_uid(None), label, settings)
        else:
            save_nifti(folder / BULK_NIFTI, hu, grid, _WARNING)
