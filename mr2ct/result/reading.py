"""Reads a result's folder: its `qa.json`, and its CT for a comparison."""

from pathlib import Path

from pydantic import ValidationError

from mr2ct.core.errors import InputError
from mr2ct.evaluation.input_ct import InputCt
from mr2ct.io.series import read_series
from mr2ct.qa.record import QaRecord
from mr2ct.result.files import CT_FOLDER, CT_NIFTI, QA_FILE


def read_qa(folder: Path) -> QaRecord:
    """Reads a result's `qa.json`."""
    return QaRecord.model_validate_json((folder / QA_FILE).read_bytes())


def read_ct(path: Path, series: str | None = None, option: str | None = "--series") -> InputCt:
    """Reads a CT from DICOM (folder, ZIP or file), NIfTI, or the output folder of `convert`."""
    qa = conversion_record(path)
    if (path / QA_FILE).is_file():
        found = [path / name for name in (CT_FOLDER, CT_NIFTI) if (path / name).exists()]
        if not found:
            raise InputError("That conversion holds no CT, because QA withheld it. Convert again with --accept CHECK.")
        path = found[0]
    return InputCt.of(read_series(path, series, "CT", option=option), qa.provenance.source_grid if qa else None)


def conversion_record(path: Path) -> QaRecord | None:
    """The `qa.json` of `convert`, given its output folder or the CT inside that."""
    folder = path.parent if path.name in (CT_FOLDER, CT_NIFTI) else path
    try:
        return read_qa(folder) if (folder / QA_FILE).is_file() else None
    except ValidationError:
        raise InputError("The qa.json beside the synthetic CT is damaged. Convert again, or move the CT.") from None
