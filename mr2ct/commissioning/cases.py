"""The table that lists a cohort's patients."""

import hashlib
import re
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from mr2ct.core.csv_tables import read_rows
from mr2ct.core.errors import InputError, LimitError, describe
from mr2ct.dose.patient import PatientFiles

MAX_CASES = 2000
PATH_COLUMNS = ("real", "synthetic", "mr", "mask", "structures", "plan", "real_dose", "synthetic_dose", "registration")
COLUMNS = ("case", *PATH_COLUMNS, "series", "target", "prescription_gy", "register", "fill", "ids_differ")
_FREE_TEXT = ("notes", "remarks", "comments")
_FIELDS = {"case": "name", "register": "register_scans"}


class Case(PatientFiles):
    """With `mr` and no `synthetic`, the cohort converts the MR itself."""

    name: str = Field(max_length=100)
    mr: Path | None = None
    series: str | None = None
    ids_differ: bool = False

    def fingerprint(self, *settings: str) -> str:
        """Changes with the bytes of any input or with any setting, but not with where the files are kept."""
        digest = hashlib.sha256(
            "\0".join([self.model_dump_json(exclude={*PATH_COLUMNS, "ids_differ"}), *settings]).encode()
        )
        for column in PATH_COLUMNS:
            digest.update(column.encode())
            if path := getattr(self, column):
                for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                    if file.is_file():
                        with file.open("rb") as stream:
                            digest.update(hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()[:16]


def read_cases(path: Path) -> list[Case]:
    """Paths are relative to the table. Every row is checked before any work starts."""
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
        ("files", [(case.real, case.real_dose) for case in cases]),
    ):
        for index, key in enumerate(keys):
            if key in keys[:index]:
                raise InputError(
                    f"Line {rows[index + 1][0]} repeats the {what} of an earlier case. List a patient once."
                )
    return cases


def _known() -> str:
    return f"The columns are: {', '.join(COLUMNS)}, notes."


def _column(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.casefold())


def _case(line: int, header: list[str], cells: list[str], folder: Path) -> Case:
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
        case = Case.model_validate({_FIELDS.get(column, column): cell for column, cell in row.items()})
    except ValidationError as error:
        raise InputError(f"Line {line}: {describe(error)}.") from None
    if bool(case.real_dose) != bool(case.synthetic_dose):
        raise InputError(f"Line {line}: give both `real_dose` and `synthetic_dose`, or neither.")
    if case.real_dose and case.mr and not case.synthetic:
        raise InputError(f"Line {line}: name the `synthetic` CT that `synthetic_dose` was calculated on.")
    if not (case.real_dose or (case.real and (case.synthetic or case.mr))):
        raise InputError(f"Line {line}: give `real` with `mr` or `synthetic`, or the two doses.")
    return case
