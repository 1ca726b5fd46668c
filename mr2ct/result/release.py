"""Releases a CT that was withheld, and writes a person's approval into its headers.

It takes two steps, so that a crash leaves either the old result or one that the next call completes. The new files
are first drafted in a hidden folder. Then they take the place of the old ones, `qa.json` last.
"""

import shutil
from collections.abc import Iterable
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from mr2ct.core.atomic_files import flush, flush_tree, published_folder, replace_text
from mr2ct.core.errors import InputError, UsageError, WithheldError
from mr2ct.io.dicom.read.parts import lenient_values
from mr2ct.io.dicom.write.label import relabel
from mr2ct.qa.record import Approval, QaRecord, check_names, failures
from mr2ct.qa.report.banner import restamped
from mr2ct.result.files import (
    CT_FOLDER,
    CT_NIFTI,
    DRAFT_FOLDER,
    QA_FILE,
    REPORT_FILE,
    SLICE_PATTERN,
    WITHHELD_FOLDER,
    companion_files,
    ct_files,
    ct_home,
)
from mr2ct.result.label import label_of
from mr2ct.result.reading import read_qa
from mr2ct.result.writing import write_qa

_LONGEST_NAME, _LONGEST_REASON = 200, 2000


def release(
    output: str | PathLike[str], accept: Iterable[str] = (), *, by: str | None = None, reason: str | None = None
) -> QaRecord:
    """Puts a CT that `convert(hold=True)` kept back in its place, if `accept` names each check that failed.

    With `by` and `reason`, it also records an approval in `qa.json`, the report and the DICOM headers, whatever the
    verdict. It is safe to repeat, also after a crash.
    """
    folder = Path(output)
    names = check_names(accept)
    approval = None if by is None and reason is None else new_approval(by, reason)
    install_draft(folder)
    try:
        stored = read_qa(folder)
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        raise InputError(f"{folder} holds no readable qa.json. Name the output folder of `convert`.") from None
    require_accepted(stored, names | set(stored.accepted))
    qa = released(stored, approval)
    if qa != stored:
        write_draft(folder, qa)
        install_draft(folder)
    return qa


def new_approval(by: str | None, reason: str | None) -> Approval:
    """An approval as of now."""
    by, reason = (by or "").strip(), (reason or "").strip()
    if not (0 < len(by) <= _LONGEST_NAME and 0 < len(reason) <= _LONGEST_REASON):
        raise UsageError(
            f"An approval needs a name of up to {_LONGEST_NAME} characters, and a reason of up to {_LONGEST_REASON:,}."
        )
    return Approval(by=by, at=datetime.now(UTC), reason=reason)


def require_accepted(qa: QaRecord, accepted: set[str]) -> None:
    """Raises `WithheldError` if a check failed that is not among the accepted."""
    if failed := [check for check in qa.checks if check.level == "fail" and check.name not in accepted]:
        reasons = " ".join(f"[{check.name}] {check.message}" for check in failed)
        raise WithheldError(f"The CT is withheld. {reasons} To take it all the same, accept each failed check by name.")


def released(qa: QaRecord, approval: Approval | None) -> QaRecord:
    """The record with its failures accepted and the approval added, unless that only repeats the last one."""
    approvals = list(qa.approvals)
    if approval and (approval.by, approval.reason) not in [(last.by, last.reason) for last in approvals[-1:]]:
        approvals.append(approval)
    return qa.model_copy(update={"withheld": False, "accepted": failures(qa.checks), "approvals": approvals})


def write_draft(folder: Path, qa: QaRecord) -> Path:
    """Drafts the CT, its companions and `qa.json` as they are to be, and returns the draft's folder."""
    home = ct_home(folder)
    if not ct_files(home):
        raise WithheldError("This result kept no CT to release. Convert the series again with --accept.")
    for unfinished in folder.glob(f"*{DRAFT_FOLDER}*"):
        shutil.rmtree(unfinished)
    label = label_of(qa)
    with lenient_values(), published_folder(folder / DRAFT_FOLDER) as draft:
        if (home / CT_FOLDER).exists():  # with whatever else its user has put there
            shutil.copytree(home / CT_FOLDER, draft / CT_FOLDER, ignore=shutil.ignore_patterns(SLICE_PATTERN))
        for path in (*ct_files(home), *companion_files(home)):
            new_path = draft / path.relative_to(home)
            if path.suffix == ".dcm":
                relabel(path, new_path, label)
            else:
                shutil.copyfile(path, new_path)
        write_qa(draft, qa)
        flush_tree(draft)
    flush(folder)
    return folder / DRAFT_FOLDER


def install_draft(folder: Path) -> None:
    """Moves a draft into place, if there is one, or goes on where a crash stopped that."""
    draft = folder / DRAFT_FOLDER
    if (draft / QA_FILE).exists():
        qa = read_qa(draft)
        for path in (*companion_files(draft), *draft.glob(CT_NIFTI)):
            path.replace(folder / path.name)
        if (draft / CT_FOLDER).exists():  # by whole folders, so that nobody finds a series that is short or mixed
            if (folder / CT_FOLDER).exists():
                (folder / CT_FOLDER).rename(draft / "replaced")
            (draft / CT_FOLDER).rename(folder / CT_FOLDER)
        if (folder / WITHHELD_FOLDER).exists():
            (folder / WITHHELD_FOLDER).rename(draft / WITHHELD_FOLDER)
        restamp_report(folder, qa)
        (draft / QA_FILE).replace(folder / QA_FILE)
        restamp_report(folder, qa)  # again, for a report that was being drawn meanwhile
        flush(folder)
    shutil.rmtree(draft, ignore_errors=True)


def restamp_report(folder: Path, qa: QaRecord) -> None:
    """Brings the verdict box of the result's report, if it has one yet, in line with `qa`."""
    report = folder / REPORT_FILE
    if report.exists():
        replace_text(report, restamped(report.read_text("utf-8"), qa))
