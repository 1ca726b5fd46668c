"""A CT with one HU for each class of tissue, for a second calculation. It is only ever written on request."""

from pathlib import Path

import SimpleITK as sitk
from pydicom.uid import generate_uid

from mr2ct.core.atomic_files import published_folder, require_free
from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import BULK_HU, bulk_hu
from mr2ct.io.dicom.read.parts import lenient_values
from mr2ct.io.dicom.write.ct import PlanningCt, write_ct
from mr2ct.io.dicom.write.label import Label
from mr2ct.io.nifti import save_nifti
from mr2ct.io.series import read_series

BULK_NIFTI = "bulk-density.nii.gz"
_WARNING = "BULK DENSITY, NOT FOR PLANNING"
_LABEL = Label(
    model_name=_WARNING,
    model_sha256="none",
    title=f"Synthetic CT {_WARNING}",
    derivation=f"Made from a synthetic CT by mr2ct: {', '.join(f'{name} {hu:g} HU' for name, hu in BULK_HU.items())}",
    comment=f"{_WARNING}. For a second calculation only. Not made by a certified medical device.",
)


def write_bulk_density(ct_path: Path, output: Path, settings: Settings | None = None) -> None:
    """Writes the bulk-density copy of a CT that `convert` wrote: a series of its own, or NIfTI for NIfTI."""
    require_free(output)
    settings = settings or Settings()
    ct = read_series(ct_path, modality="CT", settings=settings, option=None)
    hu, grid = bulk_hu(sitk.GetArrayViewFromImage(ct.image)), Grid.of(ct.image)
    if hu.min() > BULK_HU["air"]:
        raise InputError("The image holds no air, so it is no synthetic CT in HU. Give the CT that `convert` wrote.")
    with lenient_values(), published_folder(output) as folder:
        if ct.source:
            bulk = PlanningCt(hu, hu > BULK_HU["air"], grid)
            write_ct(folder / "bulk-density", bulk, ct.source, generate_uid(None), _LABEL, settings)
        else:
            save_nifti(folder / BULK_NIFTI, hu, grid, _WARNING)
