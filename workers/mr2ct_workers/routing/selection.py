"""Which volumes of what was received a route converts, judged from the headers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mr2ct.bundle.channels import Channels
from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct_workers.jobs.catalogue import channels_of
from mr2ct_workers.jobs.labels import JobLabel, label_from_parts, label_from_sample, series_of_set
from mr2ct_workers.routing.routes import ONLY_MR, Route
from mr2ct_workers.store.storage import JobFolder

if TYPE_CHECKING:
    from mr2ct.io.dicom.read.parts import Part


@dataclass
class Selection:
    """The `series` to convert, or else the rule that passed it over, or why it is refused.

    `counted` is true if count tags show that it is whole. `lacks_channel` is true if that is why it is refused.
    """

    label: JobLabel
    study_uid: str | None
    series: str | None = None
    passed_over: str | None = None
    refusal: str | None = None
    lacks_channel: bool = False
    counted: bool = False


def select_volumes(folder: JobFolder, route: Route, settings: Settings) -> Selection:
    """Applies a route's rules, its model's channels and the count tags to what was received."""
    from mr2ct.io.channels import MissingChannelError
    from mr2ct.io.dicom.read.transfer import identify
    from mr2ct.io.series import inspect

    files = list(folder.input.iterdir())
    identity = identify(files[0])
    study_uid = "".join(filter(str.isprintable, identity.study_uid[:64])) or None
    try:
        parts = inspect(folder.input, settings)
    except InputError as error:
        label = label_from_sample(folder, settings)
        if identity.is_mr:
            return Selection(label, study_uid, refusal=str(error))
        return Selection(label, study_uid, passed_over=ONLY_MR)

    channels = channels_of(route.model)
    rules = [route.rule_against(part, channels) for part in parts]
    taken = [part for part, rule in zip(parts, rules, strict=True) if rule is None]
    if not taken:
        return Selection(label_from_parts(parts), study_uid, passed_over=" ".join(dict.fromkeys(map(str, rules))))
    label = label_from_parts(taken, channels=channels)
    try:
        chosen = _chosen(taken, channels)
    except InputError as error:
        return Selection(label, study_uid, refusal=str(error), lacks_channel=isinstance(error, MissingChannelError))

    selection = Selection(label, study_uid, series_of_set(chosen))
    counts = [_stated_counts(part, parts, len(files)) if route.check_count else [] for part in chosen]
    if short := [(received, stated) for tags in counts for received, stated in tags if received < stated]:
        selection.refusal = "The series is incomplete: {} of its {} images arrived. Send the rest, or all.".format(
            *short[0]
        )
    selection.counted = all(counts) and not short
    return selection


def _chosen(taken: Sequence["Part"], channels: Channels) -> Sequence["Part"]:
    from mr2ct.io.channels import choose_channels

    if channels:
        return choose_channels(taken, channels)
    if len(taken) > 1:
        raise InputError(
            "The series holds several volumes. Choose one, or let a route's image_type or echo_ms choose: "
            + "; ".join(map(str, taken[:20]))
        )
    return taken


def _stated_counts(part: "Part", parts: Sequence["Part"], file_count: int) -> list[tuple[int, int]]:
    """For each count tag of the part, how many images were received and how many it states."""
    from mr2ct.io.dicom.read.counts import stated_counts

    same_series = [other for other in parts if other.series_uid == part.series_uid]
    other_files = {file for other in parts if other not in same_series for file in other.files}
    with suppress(Exception):  # a damaged header is for the worker to refuse
        return stated_counts(part, same_series, file_count - len(other_files))
    return []
