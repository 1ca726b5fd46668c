"""Which volume of a received series a route converts, judged from the headers."""

from contextlib import suppress
from dataclasses import dataclass

from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct_workers.jobs.labels import JobLabel, label_from_parts, label_from_sample
from mr2ct_workers.routing.routes import ONLY_MR, Route
from mr2ct_workers.store.storage import JobFolder


@dataclass
class Selection:
    """The volume to convert, or else the rule that passed the series over, or why it is refused.

    `counted` is true if a count tag shows that the series is whole.
    """

    label: JobLabel
    study_uid: str | None
    part_id: str | None = None
    passed_over: str | None = None
    refusal: str | None = None
    counted: bool = False


def select_volume(folder: JobFolder, route: Route, settings: Settings) -> Selection:
    """Applies a route's rules and the count tags to one series."""
    from mr2ct.io.dicom.read.counts import stated_counts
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

    rules = [route.rule_against(part) for part in parts]
    taken = [part for part, rule in zip(parts, rules, strict=True) if rule is None]
    selection = Selection(label_from_parts(taken or parts), study_uid)
    if not taken:
        selection.passed_over = " ".join(dict.fromkeys(map(str, rules)))
        return selection
    if len(taken) > 1:
        selection.refusal = (
            "The series holds several volumes. Choose one, or let a route's image_type or echo_ms choose: "
            + "; ".join(map(str, taken[:20]))
        )
        return selection

    selection.part_id = taken[0].id
    counts = []
    if route.check_count:
        with suppress(Exception):  # a damaged header is for the worker to refuse
            counts = stated_counts(taken[0], parts, len(files))
    if short := [(received, stated) for received, stated in counts if received < stated]:
        selection.refusal = "The series is incomplete: {} of its {} images arrived. Send the rest, or all.".format(
            *short[0]
        )
    selection.counted = bool(counts) and not short
    return selection
