"""Reads a model's input channels from an export: parts of one series, or separate series of one study."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

import numpy as np
import SimpleITK as sitk

from mr2ct.bundle.channels import Channel, Selector
from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.signal import foreground_level
from mr2ct.io.dicom.read.parts import Part
from mr2ct.io.dicom.read.transfer import series_description
from mr2ct.io.series import Series, inspect, read_series

_LISTED_PARTS = 20
_MOST_UNCOVERED_TISSUE = 0.001
_SHARED_TAGS = {"patient": "patient", "study_uid": "study", "frame_of_reference_uid": "frame of reference"}


class MissingChannelError(InputError):
    """An export lacks some of a model's channels, which may yet arrive."""


def read_channels(
    path: str | PathLike[str], channels: Sequence[Channel], series: str | None = None, settings: Settings | None = None
) -> tuple[Series, list[sitk.Image]]:
    """The MR as the checks and the CT's tags need it, and one image for each channel.

    That MR is the sum of the channels, with the grid and tags of the first. Without channels, it is `read_series`.
    """
    if not channels:
        mr = read_series(path, series, settings=settings)
        return mr, [mr.image]
    parts = choose_channels(inspect(path, settings), channels, series)
    return joined([read_series(path, part.id, settings=settings) for part in parts], channels)


def joined(scans: Sequence[Series], channels: Sequence[Channel]) -> tuple[Series, list[sitk.Image]]:
    """The sum of a model's channels with the first one's tags, and each channel's image."""
    images = [scan.image for scan in scans]
    require_matching(images, channels)
    first, grid = scans[0], Grid.of(images[0])
    total = sum((grid.resample(image) for image in images[1:]), images[0])
    short_counts = [scan.source.short_count for scan in scans if scan.source and scan.source.short_count]
    source = replace(first.source, short_count=short_counts[0]) if first.source and short_counts else first.source
    return replace(first, image=total, source=source), images


def selects(selector: Selector, part: Part) -> bool:
    """Whether a part of a DICOM export is an MR with the selector's tags."""
    if part.kind is None or part.modality != "MR":
        return False
    return selector.fits(series_description(part), part.kind.image_type, part.kind.echo[0])


def choose_channels(parts: Sequence[Part], channels: Sequence[Channel], series: str | None = None) -> list[Part]:
    """The one part for each channel. To choose among several, `series` holds IDs or UIDs, with commas between."""
    named = _named(parts, series, channels) if series else []
    chosen, missing = [], []
    for channel in channels:
        fitting = [part for part in parts if _fits(channel, part)]
        fitting = [part for part in fitting if part in named] or fitting
        fitting = [part for part in fitting if named and not _difference([named[0], part])] or fitting
        fitting = [part for part in fitting if not part.problem] or fitting
        if len(fitting) > 1:
            raise InputError(
                f"Several series fit the channel {channel.name!r}. Choose with --series (over HTTP, series=), "
                f"which takes IDs with commas between: {_listing(fitting)}"
            )
        chosen += fitting
        missing += [] if fitting else [_wanted(channel)]
    if missing:
        raise MissingChannelError(f"The input lacks the channel {' and '.join(missing)}. It holds: {_listing(parts)}")
    if len({part.id for part in chosen}) < len(chosen):
        raise InputError("One series fits several of the model's channels, and each needs its own. Export them all.")
    if difference := _difference(chosen):
        raise InputError(f"The channels do not share one {difference}. Export them all from one examination.")
    return chosen


def require_matching(images: Sequence[sitk.Image], channels: Sequence[Channel]) -> None:
    """Refuses a channel that is a copy of another, or that does not cover the tissue of the first."""
    if len(images) < 2:
        return
    if len({sitk.Hash(image) for image in images}) < len(images):
        raise InputError("Two channels hold the same image. Export each of them again.")
    signal, grid = sitk.GetArrayViewFromImage(images[0]), Grid.of(images[0])
    tissue = signal > 0.25 * foreground_level(signal, 50)
    for image, channel in zip(images, channels, strict=True):
        if Grid.of(image) != grid and np.mean(~grid.covered_by(Grid.of(image))[tissue]) > _MOST_UNCOVERED_TISSUE:
            raise InputError(
                f"The channel {channel.name!r} does not cover all of {channels[0].name!r}: "
                "it lacks slices, or lies elsewhere. Export the whole of each."
            )


def is_file_of(channel: Channel, file_name: str) -> bool:
    """Whether a volume's file is named after a channel, as `water.nii.gz` or `P01_mr_water.nii` are."""
    words = re.escape(channel.name).replace(r"\-", "[-_ ]?")
    return bool(re.fullmatch(rf"(.*[-_ .])?{words}\.(nii|nii\.gz)", file_name, re.IGNORECASE))


def _fits(channel: Channel, part: Part) -> bool:
    return selects(channel, part) if part.frames else is_file_of(channel, part.files[0].name.name)


def _named(parts: Sequence[Part], series: str, channels: Sequence[Channel]) -> list[Part]:
    named = []
    for name in map(str.strip, str(series).split(",")):
        found = [part for part in parts if name in (part.id, part.series_uid, part.id.split("-")[0])]
        found = [part for part in found if any(_fits(channel, part) for channel in channels)]
        if not found:
            raise InputError(f"No series with that ID fits a channel of the model. The input holds: {_listing(parts)}")
        named += found
    return named


def _difference(parts: Sequence[Part]) -> str | None:
    """What the parts must share and do not."""
    if len({part.kind is None for part in parts}) > 1:
        return "file format"
    differing = (what for tag, what in _SHARED_TAGS.items() if len({getattr(one.kind, tag, "") for one in parts}) > 1)
    return next(differing, None)


def _wanted(channel: Channel) -> str:
    tags = channel.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
    ways = [", ".join(f"{key} {value}" for key, value in tags.items()), f"a file {channel.name}.nii.gz"]
    return f"{channel.name!r} ({'; or '.join(filter(None, ways))})"


def _listing(parts: Sequence[Part]) -> str:
    return "; ".join(map(str, parts[:_LISTED_PARTS]))
