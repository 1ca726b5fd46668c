"""The names in a result's folder. The gateway imports these without the imaging libraries."""

CT_FOLDER = "ct"
CT_NIFTI = "ct.nii.gz"
BODY_NIFTI = "body.nii.gz"
RTSTRUCT_FILE = "rtstruct.dcm"
QA_FILE = "qa.json"
REPORT_FILE = "report.html"
UNCERTAINTY_FILE = "uncertainty.nii.gz"
CONE_BEAM_FILE = "cbct.json"
WITHHELD_FOLDER = "withheld"


def region_nifti(structure: str) -> str:
    """The file that holds a structure's mask beside a NIfTI CT: `signal-void.nii.gz` for `SIGNAL_VOID`."""
    return f"{structure.lower().replace('_', '-')}.nii.gz"
