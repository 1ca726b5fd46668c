"""Finds radiotherapy objects in a file, a folder or a ZIP."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pydicom
from pydicom import Dataset
from pydicom.dataelem import RawDataElement

from mr2ct.core.errors import InputError, Mr2ctError
from mr2ct.core.settings import Settings
from mr2ct.io.dicom.read.instances import UNDEFINED_LENGTH, looks_like_dicom, open_dicom, read_instance
from mr2ct.io.dicom.read.parts import lenient_values
from mr2ct.io.exports import File, open_export

_LISTED_FILES = 10


@contextmanager
def reading(modality: str) -> Iterator[None]:
    """Turns any error inside the block into a refusal of the file: pydicom parses lazily, and raises many classes."""
    try:
        with lenient_values():
            yield
    except Mr2ctError:
        raise
    except Exception as error:
        raise InputError(f"The {modality} file is truncated, damaged or incomplete. Export it again.") from error


def find_objects(path: Path, *modalities: str) -> list[Dataset]:
    """Every object of these modalities, each once, with its `filename`. The first modality names what is missing."""
    with open_export(path, Settings()) as files:
        found = [dataset for file in files if (dataset := _read_if(file, modalities))]
    if not found:
        raise InputError(f"No {modalities[0]} file was found in what was given for it.")
    return list({dataset.SOPInstanceUID: dataset for dataset in found}.values())


def only_one(found: Sequence[Dataset], what: str) -> Dataset:
    """The one object that was found. Several are refused, with their names to choose from."""
    if len(found) > 1:
        names = ", ".join(str(dataset.filename) for dataset in found[:_LISTED_FILES])
        raise InputError(f"There are {len(found)} {what} files ({names}). Give the path of the one to use.")
    return found[0]


def frame_of(dataset: Dataset) -> str | None:
    """The UID of the frame of reference that an object lies in, if it names one."""
    listed = [item.get("ReferencedFrameOfReferenceUID") for item in dataset.get("StructureSetROISequence") or []]
    return next((str(uid) for uid in (*listed, dataset.get("FrameOfReferenceUID")) if uid), None)


def in_frame(found: Sequence[Dataset], frame: str | None) -> list[Dataset]:
    """The objects that lie in this frame of reference, or all of them if none does."""
    return [dataset for dataset in found if frame and frame_of(dataset) == frame] or list(found)


def _read_if(file: File, modalities: Sequence[str]) -> Dataset | None:
    with file.open() as stream:
        if not looks_like_dicom(stream.read(132)):
            return None
    with open_dicom(file) as stream:
        start = pydicom.dcmread(stream, force=True, specific_tags=["Modality"], defer_size=256)
        if start.get("Modality") not in modalities:
            return None
        stream.seek(0)
        dataset = pydicom.dcmread(stream, force=True)
    # pydicom gives the first part of a cut file without complaint.
    last = dataset.get_item(max(dataset.keys()))
    if isinstance(last, RawDataElement) and last.length != UNDEFINED_LENGTH and len(last.value or b"") < last.length:
        raise EOFError
    dataset.file_meta.TransferSyntaxUID = read_instance(file).syntax
    dataset.filename = file.name.name
    return dataset
