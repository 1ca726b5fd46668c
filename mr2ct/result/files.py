"""The names in a result's folder. The gateway imports these without the imaging libraries."""

from pathlib import Path

CT_FOLDER = "ct"
SLICE_PATTERN = "CT[0-9]*.dcm"
CT_NIFTI = "ct.nii.gz"
BODY_NIFTI = "body.nii.gz"
RTSTRUCT_FILE = "rtstruct.dcm"
QA_FILE = "qa.json"
REPORT_FILE = "report.html"
UNCERTAINTY_FILE = "uncertainty.nii.gz"
CONE_BEAM_FILE = "cbct.json"
CHECKS_DICOM = "checks.dcm"
REPORT_DICOM = "report.dcm"
WITHHELD_FOLDER = "withheld"
DRAFT_FOLDER = ".release"


def region_nifti(structure: str) -> str:
    """The file that holds a structure's mask beside a NIfTI CT: `signal-void.nii.gz` for `SIGNAL_VOID`."""
    return f"{structure.lower().replace('_', '-')}.nii.gz"


def ct_home(result: Path) -> Path:
    """The folder that holds a result's CT and its companions: the result's own, unless they are withheld."""
    return result / WITHHELD_FOLDER if (result / WITHHELD_FOLDER).exists() else result


def ct_files(folder: Path) -> list[Path]:
    """The CT's slices, or its one NIfTI file."""
    return sorted(folder.glob(f"{CT_FOLDER}/{SLICE_PATTERN}")) or list(folder.glob(CT_NIFTI))


def companion_files(folder: Path) -> list[Path]:
    """The files that leave with the CT and are withheld with it: its structure set, or its NIfTI masks."""
    masks = [path for path in folder.glob("*.nii.gz") if path.name not in (CT_NIFTI, UNCERTAINTY_FILE)]
    return [*folder.glob(RTSTRUCT_FILE), *sorted(masks)]
