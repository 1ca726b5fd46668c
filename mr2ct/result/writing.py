"""The files of a result, and the release of one that was held back."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mr2ct.core.atomic_files import replace_text
from mr2ct.core.settings import Settings
from mr2ct.io.dicom.read.source import Source
from mr2ct.io.dicom.write.ct import Label, PlanningCt, write_ct
from mr2ct.io.dicom.write.rtstruct import Structure, WrittenCt, write_rtstruct
from mr2ct.io.nifti import save_nifti
from mr2ct.qa.record import VOID_STRUCTURE, QaRecord
from mr2ct.qa.report.banner import restamped
from mr2ct.result.files import (
    BODY_NIFTI,
    CT_FOLDER,
    CT_NIFTI,
    QA_FILE,
    REPORT_FILE,
    RTSTRUCT_FILE,
    UNCERTAINTY_FILE,
    VOID_NIFTI,
)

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
