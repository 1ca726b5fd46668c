"""The files of a result, and the release of one that was held back."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from mr2ct.dicom.ct import Label, write_ct
from mr2ct.dicom.rtstruct import Structure, WrittenCt, write_rtstruct
from mr2ct.dicom.source import Source
from mr2ct.errors import WithheldError
from mr2ct.nifti import save_nifti
from mr2ct.planning_ct import PlanningCt
from mr2ct.publish import replace_text
from mr2ct.qa.record import QaRecord, check_names, failures
from mr2ct.settings import Settings

CT_FOLDER = "ct"
CT_NIFTI = "ct.nii.gz"
BODY_NIFTI = "body.nii.gz"
RTSTRUCT_FILE = "rtstruct.dcm"
QA_FILE = "qa.json"
REPORT_FILE = "report.html"
UNCERTAINTY_FILE = "uncertainty.nii.gz"
WITHHELD_FOLDER = "withheld"

_BODY_COLOUR = (0, 200, 90)


def write_dicom(folder: Path, ct: PlanningCt, source: Source, series_uid: str, label: Label, site: Settings) -> None:
    slice_uids = write_ct(folder / CT_FOLDER, ct, source, series_uid, label, site)
    structures = [Structure("BODY", "EXTERNAL", _BODY_COLOUR, ct.body)]
    write_rtstruct(folder / RTSTRUCT_FILE, structures, WrittenCt(ct.grid, series_uid, slice_uids), source, label)


def write_nifti(folder: Path, ct: PlanningCt, label: Label) -> None:
    folder.mkdir(exist_ok=True)
    for name, voxels in ((CT_NIFTI, ct.hu), (BODY_NIFTI, ct.body)):
        save_nifti(folder / name, voxels, ct.grid, f"Synthetic CT, {label.model_name}, QA verdict: {label.verdict}")


def write_qa(folder: Path, qa: QaRecord) -> None:
    replace_text(folder / QA_FILE, qa.model_dump_json(indent=2) + "\n")


def read_qa(folder: Path) -> QaRecord:
    return QaRecord.model_validate_json((folder / QA_FILE).read_bytes())


def release(output: str | PathLike[str], accept: Iterable[str]) -> QaRecord:
    """Puts a CT that `convert(hold=True)` kept back in its place. It is safe to repeat, also after a crash."""
    folder, names = Path(output), check_names(accept)
    qa = read_qa(folder)
    if not qa.withheld:
        return qa
    require_accepted(qa, names)
    held = folder / WITHHELD_FOLDER
    if not any(place.exists() for place in (held, folder / CT_FOLDER, folder / CT_NIFTI)):
        raise WithheldError("This result kept no CT to release. Convert the series again with --accept.")
    if held.exists():
        for entry in held.iterdir():
            entry.rename(folder / entry.name)
        held.rmdir()
    qa = qa.model_copy(update={"withheld": False, "accepted": failures(qa.checks)})
    write_qa(folder, qa)
    return qa


def require_accepted(qa: QaRecord, accepted: set[str]) -> None:
    if failed := [check for check in qa.checks if check.level == "fail" and check.name not in accepted]:
        reasons = " ".join(f"[{check.name}] {check.message}" for check in failed)
        raise WithheldError(f"The CT is withheld. {reasons} To take it all the same, accept each failed check by name.")
