"""Sorts a batch's upload into one folder for each job. Run as a program, it prints a `Split` as JSON."""

import errno
import itertools
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel

import mr2ct_models
from mr2ct.bundle.channels import Channels
from mr2ct.core.errors import InputError, LimitError
from mr2ct.io.exports import open_export
from mr2ct_workers.errors import DISK_FULL, is_disk_full
from mr2ct_workers.jobs.channel_files import ChannelFileNames
from mr2ct_workers.jobs.labels import JobLabel, label_from_all_headers, label_of_set, series_of_set
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.storage import JobFolder, remove_tree

if TYPE_CHECKING:
    from mr2ct.bundle.manifest import Manifest
    from mr2ct.io.dicom.read.parts import Part


class SplitSeries(BaseModel):
    """One series of the upload, or one set of channels. It is in `folder`, unless there is a reason to skip it."""

    id: str
    series: str | None  # as the job takes it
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


@dataclass(frozen=True)
class _Group:
    """The parts of one job. `clear` is false if they could fill the model's channels in several ways."""

    parts: Sequence["Part"]
    skip_reason: str | None
    clear: bool = True


def split_export(export: Path, output: Path, model: str, settings: JobSettings) -> Split:
    """Copies each series or set of channels that fits the model into a numbered folder below `output`."""
    from mr2ct.io.dicom.read.parts import lenient_values
    from mr2ct.io.series import list_parts

    manifest = mr2ct_models.load(model).manifest
    split = Split()
    with open_export(export, settings) as files, lenient_values():
        groups = list(_groups(list_parts(files), manifest, settings))
        if sum(not group.skip_reason for group in groups) > settings.max_queue_length:
            raise LimitError(f"A batch holds at most {settings.max_queue_length} series (MR2CT_MAX_QUEUE_LENGTH).")
        for number, group in enumerate(groups):
            folder = JobFolder(output / str(number))
            first = group.parts[0]
            split.series.append(
                SplitSeries(
                    id=first.id,
                    # A NIfTI file's ID follows from its name, which the copy changes.
                    series=series_of_set(group.parts) if group.clear and first.frames else None,
                    series_uid=first.series_uid,
                    description=first.description,
                    folder=folder.path.name,
                    skip_reason=group.skip_reason or _copy(group.parts, folder, manifest.channels),
                    label=label_of_set(group.parts)
                    if group.clear
                    else label_from_all_headers(folder, model, None, settings),
                )
            )
    return split


def _groups(parts: Sequence["Part"], manifest: "Manifest", settings: JobSettings) -> Iterator[_Group]:
    from mr2ct.io.channels import channel_sets

    reasons = {part: _why_unusable(part, settings) for part in parts}
    if not manifest.channels:
        yield from (_Group([part], reasons[part] or _other_contrast([part], manifest)) for part in parts)
        return
    sets = channel_sets([part for part in parts if not reasons[part]], manifest.channels)
    for ways in _overlapping(sets):
        joined = list(dict.fromkeys(itertools.chain(*ways)))
        yield _Group(joined, _other_contrast(joined, manifest), clear=len(ways) == 1)
    used = set(itertools.chain(*sets))
    for part in parts:
        if part not in used:
            yield _Group([part], reasons[part] or _why_in_no_set(part, manifest.channels))


def _overlapping(sets: Sequence[list["Part"]]) -> list[list[list["Part"]]]:
    """Groups the sets that share parts."""
    groups: list[list[list[Part]]] = []
    for parts in sets:
        linked = [group for group in groups if any(set(parts) & set(other) for other in group)]
        groups = [group for group in groups if group not in linked]
        groups.append([*itertools.chain(*linked), parts])
    return groups


def _why_unusable(part: "Part", settings: JobSettings) -> str | None:
    """Why the headers show that no model can convert this series, if they do."""
    from mr2ct.imaging.grid import check_voxel_count

    if part.frames and part.modality != "MR":
        return "It is not an MR series."
    if part.problem:
        return part.problem
    try:
        check_voxel_count(part.size, settings)
    except LimitError as error:
        return str(error)
    return "It is a single slice, as in a localizer." if part.size[2] == 1 else None


def _other_contrast(parts: Sequence["Part"], manifest: "Manifest") -> str | None:
    """Why the scan is not one for this model. Of a Dixon scan the fat image alone never is, so all must say so."""
    from mr2ct.qa.checks.sequence import other_contrast

    reasons = [other_contrast(part.header, manifest) if part.header else None for part in parts]
    return reasons[0] if all(reasons) else None


def _why_in_no_set(part: "Part", channels: Channels) -> str:
    from mr2ct.io.channels import fits, why_no_channel

    others = [repr(channel.name) for channel in channels if not fits(channel, part)]
    lacking = " or ".join(others) or "for the model's other images"
    return why_no_channel(channels, part) or f"The upload lacks the channel {lacking} of this scan."


def _copy(parts: Sequence["Part"], folder: JobFolder, channels: Channels) -> str | None:
    """Returns why the series could not be unpacked, if it could not."""
    folder.input.mkdir(parents=True)
    names = ChannelFileNames(channels)
    try:
        for number, file in enumerate(dict.fromkeys(file for part in parts for file in part.files)):
            path = folder.input / (names.stored_name(file.name) or f"{number:06}")
            with file.open() as source, path.open("xb") as copy:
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
