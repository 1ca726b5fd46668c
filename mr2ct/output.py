"""The files of a result, and the release of one that was held back."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mr2ct.dicom.ct import Label, write_ct
from mr2ct.dicom.rtstruct import Structure, WrittenCt, write_rtstruct
from mr2ct.dicom.source import Source
from mr2ct.errors import WithheldError
from mr2ct.nifti import save_nifti
from mr2ct.planning_ct import PlanningCt
from mr2ct.publish import replace_text
from mr2ct.qa.banner import restamped
from mr2ct.qa.record import VOID_STRUCTURE, QaRecord, check_names, failures
from mr2ct.result_files import (
    BODY_NIFTI,
    CT_FOLDER,
    CT_NIFTI,
    QA_FILE,
    REPORT_FILE,
    RTSTRUCT_FILE,
    UNCERTAINTY_FILE,
    VOID_NIFTI,
    WITHHELD_FOLDER,
)
from mr2ct.settings import Settings

if TYPE_CHECKING:
    from mr2ct.qa.scan import Scan


_BODY_COLOUR, _VOID_COLOUR = (0, 200, 90), (255, 60, 200)


def write_dicom(
    folder: Path, ct: PlanningCt, voids: np.ndarray | None, source: Source, uid: str, label: Label, site: Settings
) -> None:
    slice_uids = write_ct(folder / CT_FOLDER, ct, source, uid, label, site)
    structures = [Structure("BODY", "EXTERNAL", _BODY_COLOUR, ct.body)]
    if voids is not None:
        structures.append(Structure(VOID_STRUCTURE, "CONTROL", _VOID_COLOUR, voids))
    write_rtstruct(folder / RTSTRUCT_FILE, structures, WrittenCt(ct.grid, uid, slice_uids), source, label)


def write_nifti(folder: Path, ct: PlanningCt, voids: np.ndarray | None, label: Label) -> None:
    folder.mkdir(exist_ok=True)
    description = f"Synthetic CT, {label.model_name}, QA verdict: {label.verdict}"
    for name, voxels in ((CT_NIFTI, ct.hu), (BODY_NIFTI, ct.body), (VOID_NIFTI, voids)):
        if voxels is not None:
            save_nifti(folder / name, voxels, ct.grid, description)


def write_uncertainty(folder: Path, scan: "Scan") -> None:
    """Never DICOM, so that no planning system can import it as the CT."""
    spread_hu = scan.spread_hu.round().astype(np.uint16)
    save_nifti(folder / UNCERTAINTY_FILE, spread_hu, scan.grid, "NOT A CT: the model's spread in HU")


def restamp_report(folder: Path, qa: QaRecord) -> None:
    if (report := folder / REPORT_FILE).exists():
        replace_text(report, restamped(report.read_text("utf-8"), qa))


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
    restamp_report(folder, qa)  # before qa.json, whose change ends the work
    write_qa(folder, qa)
    restamp_report(folder, qa)  # and after it, for a report that was being drawn meanwhile
    return qa


def require_accepted(qa: QaRecord, accepted: set[str]) -> None:
    if failed := [check for check in qa.checks if check.level == "fail" and check.name not in accepted]:
        reasons = " ".join(f"[{check.name}] {check.message}" for check in failed)
        raise WithheldError(f"The CT is withheld. {reasons} To take it all the same, accept each failed check by name.")
