"""Reads a model's input channels from an export: parts of one series, or separate series of one study."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset

from mr2ct.bundle.channels import Channel, Selector
from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.signal import foreground_level
from mr2ct.io.dicom.read.acquisition import read_acquisition
from mr2ct.io.dicom.read.parts import Part, lenient_values
from mr2ct.io.dicom.read.tags import Tags
from mr2ct.io.dicom.read.transfer import series_description
from mr2ct.io.series import Series, inspect, read_series

_LISTED_PARTS = 20
_MOST_UNCOVERED_TISSUE = 0.001
_MOST_WAYS = 100
_ONE_SCAN_S = 10  # a breath-hold is not repeated sooner
_SHARED_TAGS = {"patient": "patient", "study_uid": "study", "frame_of_reference_uid": "frame of reference"}


class MissingChannelError(InputError):
    """An export lacks some of a model's channels, which may yet arrive."""


def read_channels(
    path: str | PathLike[str], channels: Sequence[Channel], series: str | None = None, settings: Settings | None = None
) -> tuple[Series, list[sitk.Image]]:
    """The MR as the checks and the CT's tags need it, and one image for each channel.

    That MR is as `joined` makes it. Without channels, it is `read_series`.
    """
    if not channels:
        mr = read_series(path, series, settings=settings)
        return mr, [mr.image]
    with lenient_values():
        parts = choose_channels(inspect(path, settings), channels, series)
    return joined([read_series(path, part.id, settings=settings) for part in parts], channels)


def joined(scans: Sequence[Series], channels: Sequence[Channel]) -> tuple[Series, list[sitk.Image]]:
    """The sum of a model's channels on the first one's grid, and each channel's image.

    The sum has the tags of the first channel that is no Dixon fat or opposed-phase image, which `sequence` would doubt.
    """
    images = [scan.image for scan in scans]
    require_matching(images, channels)
    grid = Grid.of(images[0])
    total = sum((grid.resample(image) for image in images[1:]), images[0])
    with lenient_values():
        source = next((scan for scan in scans if not _is_fat_or_opposed_phase(scan)), scans[0]).source
    if source:
        sources = [scan.source for scan in scans if scan.source]
        instances = tuple(dict.fromkeys(instance for one in sources for instance in one.instances))
        short_count = next((one.short_count for one in sources if one.short_count), None)
        source = replace(source, instances=instances, short_count=short_count)
    return Series(total, source, " + ".join(scan.description for scan in scans)), images


def _is_fat_or_opposed_phase(scan: Series) -> bool:
    return "Dixon" in (read_acquisition(scan.header).special_image or "")


def selects(selector: Selector, part: Part) -> bool:
    """Whether a part of a DICOM export is an MR with the selector's tags."""
    if part.kind is None or part.modality != "MR":
        return False
    return selector.fits(series_description(part), part.kind.image_type, part.kind.echo[0])


def fits(channel: Channel, part: Part) -> bool:
    """Whether a part could be this channel: DICOM by its tags, and NIfTI by its file's name."""
    return selects(channel, part) if part.frames else file_prefix(channel, part.files[0].name.name) is not None


def why_no_channel(channels: Sequence[Channel], part: Part) -> str | None:
    """Why a model with these channels has no use for the part, or None if it has one."""
    if any(fits(channel, part) for channel in channels):
        return None
    return f"It is none of the model's channels: {', '.join(map(_wanted, channels))}."


def file_prefix(channel: Channel, file_name: str) -> str | None:
    """What comes before the channel's name in `water.nii.gz` or `P01_water.nii`. None for a file of another name."""
    words = re.escape(channel.name).replace(r"\-", "[-_ ]?")
    match = re.fullmatch(rf"(.*[-_ .]|){words}\.(nii|nii\.gz)", file_name, re.IGNORECASE)
    return match[1] if match else None


def choose_channels(parts: Sequence[Part], channels: Sequence[Channel], series: str | None = None) -> list[Part]:
    """The one part for each channel. To choose among several, `series` holds IDs or UIDs, with commas between."""
    named = _named(parts, series, channels) if series else []
    candidates = [_candidates(parts, channel, named) for channel in channels]
    if missing := [_wanted(channel) for channel, found in zip(channels, candidates, strict=True) if not found]:
        raise MissingChannelError(f"The input lacks the channel {' and '.join(missing)}. It holds: {_listing(parts)}")
    for channel, found in zip(channels, candidates, strict=True):
        if len(found) > 1:
            raise InputError(
                f"Several series fit the channel {channel.name!r}. Choose with --series (over HTTP, series=), "
                f"which takes IDs with commas between: {_listing(found)}"
            )
    chosen = [found[0] for found in candidates]
    if fault := _why_no_set(chosen, channels):
        raise InputError(fault)
    return chosen


def channel_sets(parts: Sequence[Part], channels: Sequence[Channel]) -> list[list[Part]]:
    """Each way to fill the channels from an export of many scans. Sets share a part only where that is unclear.

    Parts of one series, of one acquisition time or with one file prefix belong together. Of the rest, any do that
    share an examination.
    """
    examinations = defaultdict(list)
    for part in parts:
        if not part.problem:
            examinations[_examination(part)].append(part)
    sets = []
    for rest in examinations.values():
        for mark in (_series_or_prefix, _acquisition_s, lambda *_: "any"):
            groups: defaultdict[object, list[list[Part]]] = defaultdict(lambda: [[] for _ in channels])
            for (index, channel), part in itertools.product(enumerate(channels), rest):
                if fits(channel, part) and (key := mark(part, channel)) is not None:
                    groups[key][index].append(part)
            ways = (way for group in groups.values() for way in itertools.islice(itertools.product(*group), _MOST_WAYS))
            found = [list(way) for way in ways if not _why_no_set(way, channels)]
            rest = [part for part in rest if not any(part in way for way in found)]
            sets += found
    return sets


def require_matching(images: Sequence[sitk.Image], channels: Sequence[Channel]) -> None:
    """Refuses a channel that is a copy of another, or that does not cover the tissue of the first.

    The images of a Dixon or multi-echo scan are acquired together, so there the first must cover the others too.
    """
    if len(images) < 2:
        return
    if len({sitk.Hash(image) for image in images}) < len(images):
        raise InputError("Two channels hold the same image. Export each of them again.")
    first, *others = zip(channels, images, strict=True)
    pairs = [(other, first) for other in others]
    pairs += [(first, other) for other in others if _acquired_together(first[0], other[0])]
    for (channel, image), (covered_channel, covered) in pairs:
        if not _covers(image, covered):
            raise InputError(
                f"The channel {channel.name!r} does not cover all of {covered_channel.name!r}: "
                "it lacks slices, or lies elsewhere. Export the whole of each."
            )


def _acquired_together(one: Channel, other: Channel) -> bool:
    return bool((one.tissue and other.tissue) or (one.echo_ms and other.echo_ms))


def _covers(image: sitk.Image, other: sitk.Image) -> bool:
    if Grid.of(image) == Grid.of(other):
        return True
    signal = sitk.GetArrayViewFromImage(other)
    tissue = signal > 0.25 * foreground_level(signal, 50)
    return not np.mean(~Grid.of(other).covered_by(Grid.of(image))[tissue]) > _MOST_UNCOVERED_TISSUE


def _named(parts: Sequence[Part], series: str, channels: Sequence[Channel]) -> list[Part]:
    named = []
    for name in map(str.strip, str(series).split(",")):
        found = [part for part in parts if name in (part.id, part.series_uid, part.id.split("-")[0])]
        found = [part for part in found if any(fits(channel, part) for channel in channels)]
        if not found:
            raise InputError(f"No series with that ID fits a channel of the model. The input holds: {_listing(parts)}")
        named += found
    return named


def _candidates(parts: Sequence[Part], channel: Channel, named: Sequence[Part]) -> list[Part]:
    """The parts that fit a channel. It prefers named ones, then those of their examination, then sound ones."""
    found = [part for part in parts if fits(channel, part)]
    found = [part for part in found if part in named] or found
    found = [part for part in found if named and _examination(part) == _examination(named[0])] or found
    return [part for part in found if not part.problem] or found


def _why_no_set(parts: Sequence[Part], channels: Sequence[Channel]) -> str | None:
    """Why these parts, one for each channel, do not belong together."""
    if len({part.id for part in parts}) < len(parts):
        return "One series fits several of the model's channels, and each needs its own. Export them all."
    if len({part.kind is None for part in parts}) > 1:
        return "The channels do not share one file format. Export them all from one examination."
    for field, what in _SHARED_TAGS.items():
        if len({getattr(part.kind, field, "") for part in parts}) > 1:
            return f"The channels do not share one {what}. Export them all from one examination."
    if len({read_acquisition(part.header).correction for part in parts}) > 1:
        return "The channels are not all corrected for distortion in the same way. Export the corrected one of each."
    dixon = [part for part, channel in zip(parts, channels, strict=True) if channel.tissue]
    times_s = [time_s for time_s in map(_acquisition_s, dixon) if time_s is not None]
    if len({part.series_uid for part in dixon}) > 1 and times_s and max(times_s) - min(times_s) > _ONE_SCAN_S:
        return "The water and fat images are of two scans, by their acquisition times. Export both from one scan."
    return None


def _examination(part: Part) -> object:
    """What a DICOM part shares with its other channels, or the folder of a NIfTI file."""
    return tuple(getattr(part.kind, field) for field in _SHARED_TAGS) if part.kind else part.files[0].name.parent


def _series_or_prefix(part: Part, channel: Channel) -> str | None:
    return part.series_uid if part.frames else file_prefix(channel, part.files[0].name.name)


def _acquisition_s(part: Part, _channel: Channel | None = None) -> int | None:
    """The time of day at which the part's first slice was acquired, in whole seconds, if its tags say."""
    tags = Tags((part.header or Dataset(),))
    match = re.match(r"(\d\d)(\d\d)(\d\d)", tags.text("AcquisitionTime") or tags.text("AcquisitionDateTime")[8:])
    return 3600 * int(match[1]) + 60 * int(match[2]) + int(match[3]) if match else None


def _wanted(channel: Channel) -> str:
    tags = channel.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
    ways = [", ".join(f"{key} {value}" for key, value in tags.items()), f"a file {channel.name}.nii.gz"]
    return f"{channel.name!r} ({'; or '.join(filter(None, ways))})"


def _listing(parts: Sequence[Part]) -> str:
    return "; ".join(map(str, parts[:_LISTED_PARTS]))
