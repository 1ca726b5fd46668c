"""From an export to one volume: list what it holds, choose a part, read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset

from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.imaging.grid import Grid, check_voxel_count
from mr2ct.io.dicom.read.instances import looks_like_dicom
from mr2ct.io.dicom.read.parts import Part, difference, find_parts, lenient_values
from mr2ct.io.dicom.read.pixels import read_voxels
from mr2ct.io.dicom.read.source import Source, read_source
from mr2ct.io.exports import File, open_export
from mr2ct.io.nifti import looks_like_nifti, nifti_part, read_nifti

_LISTED_PARTS = 20


@dataclass(frozen=True)
class Series:
    """`image` holds rescaled values as float32, in LPS millimetres. `source` is None for NIfTI."""

    image: sitk.Image
    source: Source | None = None
    description: str = "NIfTI volume"

    @property
    def header(self) -> Dataset | None:
        return self.source.header if self.source else None

    @property
    def frame_of_reference_uid(self) -> str | None:
        return self.source.frame_of_reference_uid if self.source else None


def inspect(path: str | PathLike[str], settings: Settings | None = None) -> list[Part]:
    """What a folder, ZIP or file holds. Reads headers only."""
    settings = settings or Settings()
    with open_export(Path(path), settings) as files, lenient_values():
        return list_parts(files)


def read_series(
    path: str | PathLike[str], series: str | None = None, modality: str = "MR", settings: Settings | None = None
) -> Series:
    """Reads the one volume of this modality, or the one named by an ID from `inspect`, a series number or a UID."""
    settings = settings or Settings()
    with open_export(Path(path), settings) as files, lenient_values():
        parts = list_parts(files)
        part = choose_part(parts, series, modality)
        check_voxel_count(part.size, settings)
        return _read_dicom(part, parts) if part.frames else _read_nifti(part)


def list_parts(files: Sequence[File]) -> list[Part]:
    dicom, nifti, unreadable, nested_zip = [], [], [], False
    for file in files:
        with file.open() as stream:
            head = stream.read(4096)
        if looks_like_dicom(head):
            dicom.append(file)
        elif looks_like_nifti(head):
            nifti.append(file)
        elif _may_be_a_lost_slice(file, head):
            unreadable.append(file)
        nested_zip |= head.startswith(b"PK\x03\x04")
    parts = find_parts(dicom, unreadable) + [nifti_part(file) for file in nifti]
    if not parts:
        way_out = "It holds a ZIP inside a ZIP: send the inner one." if nested_zip else "Export the images as DICOM."
        raise InputError(f"The input holds no DICOM images and no NIfTI volume. {way_out}")
    return parts


def choose_part(parts: Sequence[Part], series: str | None, modality: str) -> Part:
    if series is not None:
        named = [part for part in parts if str(series) in (part.id, part.series_uid, part.id.split("-")[0])]
        if not named:
            raise InputError(f"The input holds no series with that ID. It holds: {_listing(parts)}")
        parts = named
    fitting = [part for part in parts if part.modality == modality] or [part for part in parts if not part.frames]
    if not fitting:
        found = ", ".join(sorted({part.modality[:16] or "no modality" for part in parts}))
        raise InputError(f"The images are not {modality} (found: {found}). Export the {modality} series.")
    # Screenshots travel with many exports and have no position.
    fitting = [part for part in fitting if not part.frames or part.frames[0].position] or fitting
    if len(fitting) > 1:
        raise InputError(
            f"The input holds {difference(fitting)}. Choose one by its ID with --series (over HTTP, series=): "
            f"{_listing(fitting)}"
        )
    if fitting[0].problem:
        raise InputError(fitting[0].problem)
    return fitting[0]


def _may_be_a_lost_slice(file: File, head: bytes) -> bool:
    numbered = any(map(str.isdigit, file.name.name)) and not file.name.suffix[1:].isalpha()
    return file.name.suffix.lower() in (".dcm", ".ima") or (numbered and not head.strip(b"\0"))


def _listing(parts: Sequence[Part]) -> str:
    more = f"; and {len(parts) - _LISTED_PARTS} more" if len(parts) > _LISTED_PARTS else ""
    return "; ".join(map(str, parts[:_LISTED_PARTS])) + more


def _read_dicom(part: Part, parts: Sequence[Part]) -> Series:
    stack, header = part.stack, part.header
    assert stack and header
    grid = Grid(part.size, stack.spacing, stack.origin, stack.direction)
    source = read_source(stack, header, part, [other for other in parts if other.series_uid == part.series_uid])
    return Series(grid.image(read_voxels(stack)), source, str(part))


def _read_nifti(part: Part) -> Series:
    voxels, affine = read_nifti(part.files[0])
    spacing = np.linalg.norm(affine[:, :3], axis=0)
    grid = Grid(part.size, tuple(spacing), tuple(affine[:, 3]), tuple((affine[:, :3] / spacing).ravel()))
    return Series(grid.image(voxels))
