"""Hashes that recognise an input again although it was packed, exported or labelled anew."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.io.exports import File, open_export

_EXPORT_STAMPS = ("InstanceCreationDate", "InstanceCreationTime", "InstanceCreatorUID")


def export_sha256(folder: Path, settings: Settings) -> str:
    """A hash of everything but the files' names, order and packing, and when and by what DICOM files were written."""
    with open_export(folder, settings) as files:
        return hashlib.sha256(b"".join(sorted(map(_file_hash, files)))).hexdigest()


def pixel_hashes(folder: Path, settings: Settings) -> set[bytes]:
    """A hash of the pixels of each readable DICOM image."""
    with suppress(InputError, FileNotFoundError), open_export(folder, settings) as files:
        return set(_pixel_hashes(files))
    return set()


def _file_hash(file: File) -> bytes:
    from pydicom import dcmread
    from pydicom.filebase import DicomBytesIO
    from pydicom.filewriter import write_dataset

    from mr2ct.io.dicom.read.instances import open_dicom

    with suppress(Exception), open_dicom(file) as stream:  # anything but sound DICOM is hashed as it is
        dataset = dcmread(stream)
        for keyword in _EXPORT_STAMPS:
            dataset.pop(keyword, None)
        encoded = DicomBytesIO()
        encoded.is_implicit_VR, encoded.is_little_endian = map(bool, dataset.original_encoding)
        write_dataset(encoded, dataset)
        return hashlib.sha256(encoded.getvalue()).digest()
    with file.open() as stream:
        return hashlib.file_digest(stream, "sha256").digest()  # type: ignore[call-overload]


def _pixel_hashes(files: list[File]) -> Iterator[bytes]:
    from pydicom import dcmread

    from mr2ct.io.dicom.read.instances import open_dicom

    for file in files:
        with suppress(Exception), open_dicom(file) as stream:  # pydicom raises errors of many classes
            pixels = dcmread(stream, force=True).PixelData
            if pixels != pixels[:2] * (len(pixels) // 2):  # blank slices are alike in any two patients
                yield hashlib.sha256(pixels).digest()
