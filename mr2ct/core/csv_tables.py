"""CSV files as spreadsheets save them."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from mr2ct.core.atomic_files import replace_text
from mr2ct.core.errors import InputError, LimitError

MAX_TABLE_BYTES = 2**20


def read_rows(path: Path, what: str) -> list[tuple[int, list[str]]]:
    """Reads each row that holds something, with its line number. Cells are stripped, and empty last cells dropped."""
    if not path.is_file():
        raise InputError(f"The {what} is not a file.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise LimitError(f"The {what} is over {MAX_TABLE_BYTES // 2**20} MiB.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        reader = csv.reader(io.StringIO(text), delimiter=_delimiter(text), skipinitialspace=True, strict=True)
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except UnicodeDecodeError:
        raise InputError(f"The {what} is not UTF-8 text. Save it as “CSV UTF-8”.") from None
    except csv.Error as error:
        raise InputError(f"The {what} is not valid CSV: {error}.") from None
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    return [(line, cells) for line, cells in rows if cells]


def _delimiter(text: str) -> str:
    """The mark that most lines hold. A comma loses ties, since it is also a decimal mark."""
    lines = text.splitlines()
    return max("\t;|,", key=lambda mark: sum(mark in line for line in lines))


def write_rows(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Writes a CSV file in which no text can run as a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_inert(cell) for cell in row] for row in rows)
    replace_text(path, text.getvalue())


def _inert(cell: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
