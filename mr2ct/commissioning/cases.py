"""The table that lists a cohort's patients."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from mr2ct.core.csv_tables import read_rows
from mr2ct.core.errors import InputError, LimitError, describe
from mr2ct.dose.inputs import PatientFiles
from mr2ct.result.files import CT_FOLDER, CT_NIFTI, QA_FILE

MAX_CASES = 2000
PATH_COLUMNS = ("real", "synthetic", "mr", "mask", "structures", "plan", "real_dose", "synthetic_dose", "registration")
_CHOICES = ("series", "real_series", "synthetic_series", "target", "prescription_gy")
COLUMNS = ("case", *PATH_COLUMNS, *_CHOICES, "register", "deformable", "fill", "ids_differ")
_FREE_TEXT = ("notes", "remarks", "comments")
_FIELDS = {"case": "name", "register": "register_scans"}


class CohortCase(PatientFiles):
    """One row of the table: one plan of one patient. With `mr` and no `synthetic`, the cohort converts the MR."""

    name: str = Field(max_length=100)
    ids_differ: bool = False

    def fingerprint(self, *settings: str) -> str:
        """A short hash that changes with any input or setting, but not with where the files are kept."""
        choices = self.model_dump_json(exclude={*PATH_COLUMNS, "ids_differ"})
        digest = hashlib.sha256("\0".join([choices, *settings]).encode())
        for column in PATH_COLUMNS:
            digest.update(column.encode())
            for file in _files(getattr(self, column)):
                if column == "structures":  # a mask's file name is its structure's name
                    digest.update(os.fsencode(file.name))
                with file.open("rb") as stream:
                    digest.update(hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()[:16]


def _files(path: Path | None) -> list[Path]:
    """The files at a path, with the `qa.json` that lies beside a CT of `convert`."""
    if path is None:
        return []
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    if path.name in (CT_FOLDER, CT_NIFTI):
        found.append(path.with_name(QA_FILE))
    return [file for file in found if file.is_file()]


def read_cases(path: Path) -> list[CohortCase]:
    """Reads the table, and checks every row before any work starts. Paths are relative to the table."""
    rows = read_rows(path, "table of cases")
    while rows and "case" not in map(_column, rows[0][1]):
        del rows[0]
    if len(rows) < 2:
        raise InputError(f"The table needs a header with a column `case`, and a row for each patient. {_known()}")
    if len(rows) > MAX_CASES + 1:
        raise LimitError(f"The table has more than the limit of {MAX_CASES} cases.")
    header = [_column(cell) for cell in rows[0][1]]
    for column in filter(None, header):
        if column not in (*COLUMNS, *_FREE_TEXT) or header.count(column) > 1:
            raise InputError(f"The table's column {column[:40]!r} is unknown or repeated. {_known()}")
    cases = [_case(line, header, cells, path.parent) for line, cells in rows[1:]]
    for what, keys in (
        ("name", [case.name.casefold() for case in cases]),
        ("files", [case.model_copy(update={"name": ""}) for case in cases]),
    ):
        for index, key in enumerate(keys):
            if key in keys[:index]:
                raise InputError(
                    f"Line {rows[index + 1][0]} repeats the {what} of an earlier case. List each plan once."
                )
    return cases


def _known() -> str:
    return f"The columns are: {', '.join(COLUMNS)}, notes."


def _column(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.casefold())


def _case(line: int, header: list[str], cells: list[str], folder: Path) -> CohortCase:
    if any(cell and (index >= len(header) or not header[index]) for index, cell in enumerate(cells)):
        raise InputError(f"Line {line} has a value under no column. Put quotes round a value that holds the separator.")
    row: dict[str, Any] = {
        column: cell for column, cell in zip(header, cells, strict=False) if cell and column not in _FREE_TEXT
    }
    for column in row.keys() & PATH_COLUMNS:
        row[column] = (folder / Path(row[column].replace("\\", "/")).expanduser()).resolve()
        if not row[column].exists():
            raise InputError(f"Line {line}: the path in column `{column}` does not exist.")
    if "prescription_gy" in row:
        row["prescription_gy"] = row["prescription_gy"].replace(",", ".")
    try:
        case = CohortCase.model_validate({_FIELDS.get(column, column): cell for column, cell in row.items()})
    except ValidationError as error:
        raise InputError(f"Line {line}: {describe(error)}.") from None
    if bool(case.real_dose) != bool(case.synthetic_dose):
        raise InputError(f"Line {line}: give both `real_dose` and `synthetic_dose`, or neither.")
    if case.real_dose and case.mr and not case.synthetic:
        raise InputError(f"Line {line}: name the `synthetic` CT that `synthetic_dose` was calculated on.")
    if not (case.real and (case.synthetic or case.mr)) and (case.real or not case.real_dose):
        raise InputError(f"Line {line}: give `real` with `mr` or `synthetic`, or the two doses.")
    return case
