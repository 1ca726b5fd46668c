"""Reads a result's folder: its `qa.json`, and its CT for a comparison."""

from pathlib import Path

from pydantic import ValidationError

from mr2ct.core.errors import InputError
from mr2ct.evaluation.pair import Scan
from mr2ct.io.series import read_series
from mr2ct.qa.record import QaRecord
from mr2ct.result.files import CT_FOLDER, CT_NIFTI, QA_FILE


def read_qa(folder: Path) -> QaRecord:
    return QaRecord.model_validate_json((folder / QA_FILE).read_bytes())


def read_ct(path: Path) -> Scan:
    """DICOM (folder, ZIP or file), NIfTI, or the output folder of `convert`."""
    qa = conversion_record(path)
    if (path / QA_FILE).is_file():
        found = [path / name for name in (CT_FOLDER, CT_NIFTI) if (path / name).exists()]
        if not found:
            raise InputError("That conversion holds no CT, because QA withheld it. Convert again with --accept CHECK.")
        path = found[0]
    series = read_series(path, modality="CT")
    identity = series.source.inherited if series.source else None
    return Scan(series.image, series.frame_of_reference_uid, identity, qa.provenance.source_grid if qa else None)


def conversion_record(path: Path) -> QaRecord | None:
    """The `qa.json` of `convert`, given its output folder or the CT inside that."""
    folder = path.parent if path.name in (CT_FOLDER, CT_NIFTI) else path
    try:
        return read_qa(folder) if (folder / QA_FILE).is_file() else None
    except ValidationError:
        raise InputError("The qa.json beside the synthetic CT is damaged. Convert again, or move the CT.") from None
