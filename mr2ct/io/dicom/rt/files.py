"""Finds radiotherapy objects in a file, a folder or a ZIP."""

from collections.abc import Iterator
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


@contextmanager
def reading(modality: str) -> Iterator[None]:
    """pydicom parses lazily, and raises errors of many classes on damaged or missing values."""
    try:
        with lenient_values():
            yield
    except Mr2ctError:
        raise
    except Exception as error:
        raise InputError(f"The {modality} file is truncated, damaged or incomplete. Export it again.") from error


def find_objects(path: Path, modality: str) -> list[Dataset]:
    """Every object of this modality, each once. Call it inside `reading`."""
    with open_export(path, Settings()) as files:
        found = [dataset for file in files if (dataset := _read_if(file, modality))]
    if not found:
        raise InputError(f"No {modality} file was found in what was given for it.")
    return list({dataset.SOPInstanceUID: dataset for dataset in found}.values())


def find_one(path: Path, modality: str) -> Dataset:
    found = find_objects(path, modality)
    if len(found) > 1:
        raise InputError(f"There are {len(found)} {modality} files. Give the one to use.")
    return found[0]


def _read_if(file: File, modality: str) -> Dataset | None:
    with file.open() as stream:
        if not looks_like_dicom(stream.read(132)):
            return None
    with open_dicom(file) as stream:
        if pydicom.dcmread(stream, force=True, specific_tags=["Modality"], defer_size=256).get("Modality") != modality:
            return None
        stream.seek(0)
        dataset = pydicom.dcmread(stream, force=True)
    # pydicom gives the first part of a cut file without complaint.
    last = dataset.get_item(max(dataset.keys()))
    if isinstance(last, RawDataElement) and last.length != UNDEFINED_LENGTH and len(last.value or b"") < last.length:
        raise EOFError
    dataset.file_meta.TransferSyntaxUID = read_instance(file).syntax
    return dataset
