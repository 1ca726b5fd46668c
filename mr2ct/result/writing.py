"""Writes the files of a result."""

from pathlib import Path

import numpy as np

from mr2ct.core.atomic_files import replace_text
from mr2ct.core.settings import Settings
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.read.source import Source
from mr2ct.io.dicom.write.ct import PlanningCt, write_ct
from mr2ct.io.dicom.write.rtstruct import Structure, WrittenCt, write_rtstruct
from mr2ct.io.nifti import save_nifti
from mr2ct.io.series import Series
from mr2ct.qa.findings import ImageFindings
from mr2ct.qa.record import QaRecord
from mr2ct.qa.regions import COLOURS, NOT_VALIDATED
from mr2ct.qa.scan import Scan
from mr2ct.result.files import (
    BODY_NIFTI,
    CT_FOLDER,
    CT_NIFTI,
    QA_FILE,
    RTSTRUCT_FILE,
    UNCERTAINTY_FILE,
    WITHHELD_FOLDER,
    region_nifti,
)
from mr2ct.result.label import label_of
from mr2ct.synthesis.planning_grid import planning_ct
from mr2ct.synthesis.synthesize import Synthesis

BODY_COLOUR = (0, 200, 90)
_MARKER_COLOUR = (255, 90, 0)
_MOST_MARKERS = 30  # more are noise, and would bury the other structures


def write_planning_ct(
    output: Path, synthesis: Synthesis, mr: Series, image: ImageFindings, qa: QaRecord, settings: Settings
) -> None:
    """Writes the CT and its structures, as DICOM or NIfTI like the MR. A withheld CT goes into a folder apart."""
    folder = output / WITHHELD_FOLDER if qa.withheld else output
    ct = planning_ct(synthesis, Grid.of(mr.image), settings)
    masks = {region.name: region.on(ct.grid, ct.body) for region in image.regions}
    masks = {name: mask for name, mask in masks.items() if mask.any()}
    if mr.source and qa.provenance.ct_series_uid:
        _write_dicom(folder, ct, masks, mr.source, qa, settings)
    else:
        _write_nifti(folder, ct, masks, qa)


def write_uncertainty(folder: Path, scan: Scan) -> None:
    """Writes the model's spread as NIfTI. It is never DICOM, so that no planning system can import it as the CT."""
    spread_hu = scan.spread_hu.round().astype(np.uint16)
    save_nifti(folder / UNCERTAINTY_FILE, spread_hu, scan.grid, "NOT A CT: the model's spread in HU")


def write_qa(folder: Path, qa: QaRecord) -> None:
    """Writes `qa.json`."""
    replace_text(folder / QA_FILE, qa.model_dump_json(indent=2) + "\n")


def _write_dicom(
    folder: Path, ct: PlanningCt, masks: dict[str, np.ndarray], source: Source, qa: QaRecord, site: Settings
) -> None:
    uid = str(qa.provenance.ct_series_uid)
    label = label_of(qa)
    slice_uids = write_ct(folder / CT_FOLDER, ct, source, uid, label, site, masks.get(NOT_VALIDATED))
    structures = [Structure("BODY", "EXTERNAL", BODY_COLOUR, ct.body)]
    structures += [Structure(name, "CONTROL", COLOURS[name], mask) for name, mask in masks.items()]
    structures += [
        Structure(f"MARKER_{number}", "MARKER", _MARKER_COLOUR, tuple(marker.centre_lps_mm))
        for number, marker in enumerate(qa.detached_objects[:_MOST_MARKERS], 1)
    ]
    write_rtstruct(folder / RTSTRUCT_FILE, structures, WrittenCt(ct.grid, uid, slice_uids), source, label)


def _write_nifti(folder: Path, ct: PlanningCt, masks: dict[str, np.ndarray], qa: QaRecord) -> None:
    folder.mkdir(exist_ok=True)
    description = f"Synthetic CT, {qa.provenance.model_name}, QA verdict: {qa.verdict}"
    volumes = {CT_NIFTI: ct.hu, BODY_NIFTI: ct.body} | {region_nifti(name): mask for name, mask in masks.items()}
    for file, voxels in volumes.items():
        save_nifti(folder / file, voxels, ct.grid, description)
