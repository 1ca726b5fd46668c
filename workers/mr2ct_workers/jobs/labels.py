"""A job's label says whose MR it is. It is a file beside the images, so the database never names a patient."""

import itertools
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field, ValidationError

from mr2ct.bundle.channels import Channels
from mr2ct.core.atomic_files import replace_text
from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.io.exports import File, open_export
from mr2ct_workers.jobs.catalogue import channels_of
from mr2ct_workers.store.storage import JobFolder

if TYPE_CHECKING:
    from pydicom import Dataset

    from mr2ct.io.dicom.read.parts import Part

_LABEL_FILE = "patient.json"
_SAMPLED_HEADERS = 6
_SAMPLED_FILES = 500
_NAMED_PATIENTS = 20


class SeriesChoice(BaseModel):
    """One of an upload's several series or, for a model with several channels, one set of them."""

    series: str = Field(description="Its ID, as `series` takes it")
    description: str
    patient_id: str | None
    patient_name: str | None
    problem: str | None = Field(description="Why it cannot be converted, if its headers show that")


class JobLabel(BaseModel):
    """The patient and the series. Of an upload with several patients, `id` and `name` list them."""

    id: str | None = None
    name: str | None = None
    series_description: str | None = None
    series_uid: str | None = None
    choices: list[SeriesChoice] = []


def read_label(folder: JobFolder) -> JobLabel | None:
    """The label, unless the job was erased. Release 0.1.0 kept it in the result, and so only for a job that had one."""
    for place in (folder.path, folder.result):
        with suppress(FileNotFoundError, ValidationError):
            return JobLabel.model_validate_json((place / _LABEL_FILE).read_bytes())
    return None


def write_label(folder: JobFolder, label: JobLabel) -> None:
    """Stores the label in place of any earlier one."""
    replace_text(folder.path / _LABEL_FILE, label.model_dump_json(exclude_defaults=True))


def label_from_sample(folder: JobFolder, settings: Settings) -> JobLabel:
    """Labels an input from a few of its headers, which is quick. The worker corrects it once it has read them all."""
    with suppress(InputError), open_export(folder.input, settings) as files:
        sample = random.Random(0).sample(files, min(len(files), _SAMPLED_FILES))
        found = list(itertools.islice(_labels_of_files(sample), _SAMPLED_HEADERS))
        return _merged([label for is_mr, label in found if is_mr] or [label for _, label in found])
    return JobLabel()


def label_from_all_headers(folder: JobFolder, model: str, series: str | None, settings: Settings) -> JobLabel:
    """Labels an input by the series that it names, and lists the series to choose from if there are several."""
    from mr2ct.io.series import inspect

    try:
        return label_from_parts(inspect(folder.input, settings), series, channels_of(model))
    except InputError:
        return label_from_sample(folder, settings)


def label_from_parts(parts: Sequence["Part"], series: str | None = None, channels: Channels = ()) -> JobLabel:
    """The label of an input that holds these parts."""
    from mr2ct.io.channels import channel_sets, fits

    volumes = [part for part in parts if part.modality in ("MR", "NIfTI")]
    choices = [[part] for part in volumes]
    if channels:
        volumes = [part for part in volumes if any(fits(channel, part) for channel in channels)]
        choices = channel_sets(volumes, channels)
    names = {name.strip() for name in series.split(",")} if series else set()
    named = [part for part in parts if names & {part.id, part.series_uid, part.id.split("-")[0]}]
    meant = [choice for choice in choices if set(choice) == set(named or volumes)]
    label = label_of_set(meant[0]) if meant else _merged([label_of_set([one]) for one in named or volumes or parts])
    if len(volumes) > max(len(channels), 1) or (series and not named):
        label.choices = [
            SeriesChoice(
                series=series_of_set(choice),
                description=str(own.series_description),
                patient_id=own.id,
                patient_name=own.name,
                problem=choice[0].problem,
            )
            for choice, own in zip(choices, map(label_of_set, choices), strict=True)
        ]
    return label


def label_of_set(parts: Sequence["Part"]) -> JobLabel:
    """The label of one volume, or of one for each of a model's channels."""
    return label_from_header(parts[0].header, " + ".join(map(str, parts)))


def series_of_set(parts: Sequence["Part"]) -> str:
    """The `series` that chooses these parts."""
    return ",".join(part.id for part in parts)


def label_from_header(header: "Dataset | None", description: str | None = None) -> JobLabel:
    """The label of one series. A NIfTI volume has no header, and so no patient."""
    from mr2ct.io.dicom.read.patient import read_patient

    if header is None:
        return JobLabel(series_description=description)
    patient = read_patient(header)
    return JobLabel(
        id=patient.id,
        name=patient.dicom_name,
        series_description=description or patient.series_description[:200] or None,
        series_uid="".join(filter(str.isprintable, str(header.get("SeriesInstanceUID") or "")[:128])) or None,
    )


def _labels_of_files(files: Sequence[File]) -> Iterator[tuple[bool, JobLabel]]:
    """For each readable DICOM file that names a series: whether it is MR, and its label."""
    from mr2ct.io.dicom.read.instances import looks_like_dicom, read_instance

    for file in files:
        with suppress(Exception):  # a damaged file is for the worker to refuse
            with file.open() as stream:
                is_dicom = looks_like_dicom(stream.read(132))
            if is_dicom and "SeriesInstanceUID" in (header := read_instance(file).header):
                yield header.get("Modality") == "MR", label_from_header(header)


def _merged(labels: Sequence[JobLabel]) -> JobLabel:
    patients = list(dict.fromkeys((one.id or "", one.name or "") for one in labels if one.id is not None))
    series = {(one.series_uid, one.series_description) for one in labels}
    merged = JobLabel(series_description="Several series" if series else None)
    if len(series) == 1:
        merged.series_description = labels[0].series_description
    if len({one.series_uid for one in labels}) == 1:
        merged.series_uid = labels[0].series_uid
    if patients:
        merged.id, merged.name = ("; ".join(column) for column in zip(*patients[:_NAMED_PATIENTS], strict=True))
    return merged
