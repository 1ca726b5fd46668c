"""Releases a CT that was withheld, once a person has accepted each failed check."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from mr2ct.core.atomic_files import replace_text
from mr2ct.core.errors import WithheldError
from mr2ct.qa.record import QaRecord, check_names, failures
from mr2ct.qa.report.banner import restamped
from mr2ct.result.files import (
    CT_FOLDER,
    CT_NIFTI,
    REPORT_FILE,
    WITHHELD_FOLDER,
)
from mr2ct.result.reading import read_qa
from mr2ct.result.writing import write_qa


def release(output: str | PathLike[str], accept: Iterable[str]) -> QaRecord:
    """Puts a CT that `convert(hold=True)` kept back in its place. It is safe to repeat, also after a crash."""
    folder = Path(output)
    names = check_names(accept)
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
    """Raises `WithheldError` if a check failed that is not among the accepted."""
    if failed := [check for check in qa.checks if check.level == "fail" and check.name not in accepted]:
        reasons = " ".join(f"[{check.name}] {check.message}" for check in failed)
        raise WithheldError(f"The CT is withheld. {reasons} To take it all the same, accept each failed check by name.")


def restamp_report(folder: Path, qa: QaRecord) -> None:
    """Brings the verdict box of the result's report, if it has one yet, in line with `qa`."""
    report = folder / REPORT_FILE
    if report.exists():
        replace_text(report, restamped(report.read_text("utf-8"), qa))
