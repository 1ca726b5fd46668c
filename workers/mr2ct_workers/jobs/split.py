"""Sorts a batch's upload into one folder for each series. Run as a program, it prints a `Split` as JSON."""

import errno
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel

import mr2ct_models
from mr2ct.core.errors import InputError, LimitError
from mr2ct.io.exports import open_export
from mr2ct_workers.errors import DISK_FULL, is_disk_full
from mr2ct_workers.jobs.labels import JobLabel, label_from_parts
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.storage import JobFolder, remove_tree

if TYPE_CHECKING:
    from mr2ct.bundle.manifest import Manifest
    from mr2ct.io.dicom.read.parts import Part


class SplitSeries(BaseModel):
    """One series of the upload. It is in `folder`, unless there is a reason to skip it."""

    id: str
    is_nifti: bool
    series_uid: str
    description: str
    folder: str
    label: JobLabel
    skip_reason: str | None


class Split(BaseModel):
    """The upload's series, or why it is refused as a whole."""

    series: list[SplitSeries] = []
    refusal: tuple[Literal["input", "limit", "disk"], str] | None = None

    def unless_refused(self) -> Self:
        """Returns itself, or raises the error that the other process met."""
        match self.refusal:
            case ("input", message):
                raise InputError(message)
            case ("limit", message):
                raise LimitError(message)
            case ("disk", message):
                raise OSError(errno.ENOSPC, message)
        return self


def split_export(export: Path, output: Path, model: str, settings: JobSettings) -> Split:
    """Copies each series that fits the model into a numbered folder below `output`."""
    from mr2ct.io.dicom.read.parts import lenient_values
    from mr2ct.io.series import list_parts

    manifest = mr2ct_models.load(model).manifest
    split = Split()
    with open_export(export, settings) as files, lenient_values():
        parts = list_parts(files)
        reasons = [_reason_to_skip(part, manifest, settings) for part in parts]
        if reasons.count(None) > settings.max_queue_length:
            raise LimitError(f"A batch holds at most {settings.max_queue_length} series (MR2CT_MAX_QUEUE_LENGTH).")
        for number, (part, reason) in enumerate(zip(parts, reasons, strict=True)):
            folder = JobFolder(output / str(number))
            split.series.append(
                SplitSeries(
                    id=part.id,
                    is_nifti=not part.frames,
                    series_uid=part.series_uid,
                    description=part.description,
                    folder=folder.path.name,
                    label=label_from_parts([part]),
                    skip_reason=reason or _copy(part, folder),
                )
            )
    return split


def _reason_to_skip(part: "Part", manifest: "Manifest", settings: JobSettings) -> str | None:
    """Why the headers show that this series is not one for this model, if they do."""
    from mr2ct.imaging.grid import check_voxel_count
    from mr2ct.qa.checks.sequence import other_contrast

    if part.frames and part.modality != "MR":
        return "It is not an MR series."
    if part.problem:
        return part.problem
    try:
        check_voxel_count(part.size, settings)
    except LimitError as error:
        return str(error)
    if part.size[2] == 1:
        return "It is a single slice, as in a localizer."
    return other_contrast(part.header, manifest) if part.header else None


def _copy(part: "Part", folder: JobFolder) -> str | None:
    """Returns why the series could not be unpacked, if it could not."""
    folder.input.mkdir(parents=True)
    try:
        for number, file in enumerate(part.files):
            with file.open() as source, (folder.input / f"{number:06}").open("xb") as copy:
                shutil.copyfileobj(source, copy)
    except InputError as error:
        remove_tree(folder.path)
        return str(error)
    return None


def main(export: str, output: str, model: str) -> Split:
    """Splits the export, and turns a refusal into part of the answer."""
    try:
        return split_export(Path(export), Path(output), model, JobSettings())
    except InputError as error:
        return Split(refusal=("limit" if isinstance(error, LimitError) else "input", str(error)))
    except OSError as error:
        if not is_disk_full(error):
            raise
        return Split(refusal=("disk", DISK_FULL))


if __name__ == "__main__":
    print(main(*sys.argv[1:]).model_dump_json())
