"""From an export to one volume: list what it holds, choose a part, read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import SimpleITK as sitk
from pydicom import Dataset

from mr2ct.core.errors import InputError
from mr2ct.core.settings import Settings
from mr2ct.imaging.grid import check_voxel_count
from mr2ct.io.dicom.read.instances import looks_like_dicom
from mr2ct.io.dicom.read.parts import Part, difference, find_parts, lenient_values
from mr2ct.io.dicom.read.pixels import read_voxels
from mr2ct.io.dicom.read.source import Source, read_source
from mr2ct.io.exports import File, open_export
from mr2ct.io.masked import without_nan
from mr2ct.io.nifti import looks_like_nifti, nifti_geometry, nifti_part, nifti_voxels

SERIES_OPTION = "--series"
_LISTED_PARTS = 20
_IN_MEMORY_BYTES = 2**28


@dataclass(frozen=True)
class Series:
    """One volume. `image` holds rescaled values as float32, in LPS millimetres. `source` is None for NIfTI."""

    image: sitk.Image
    source: Source | None = None
    description: str = "NIfTI volume"

    @property
    def header(self) -> Dataset | None:
        """The first slice's header, if the volume is DICOM."""
        return self.source.header if self.source else None

    @property
    def frame_of_reference_uid(self) -> str | None:
        """The FrameOfReferenceUID, if the volume has one."""
        return self.source.frame_of_reference_uid if self.source else None


def inspect(path: str | PathLike[str], settings: Settings | None = None) -> list[Part]:
    """Returns the parts that a folder, ZIP or file holds. Reads headers only."""
    settings = settings or Settings()
    with open_export(Path(path), settings) as files, lenient_values():
        return list_parts(files)


def read_series(
    path: str | PathLike[str],
    series: str | None = None,
    modality: str = "MR",
    settings: Settings | None = None,
    *,
    option: str | None = SERIES_OPTION,
) -> Series:
    """Reads the one volume of this modality, or the one named by an ID from `inspect`, a series number or a UID.

    `option` is how the caller's user gives `series`, for the refusal of several to name. With None it names none.
    """
    settings = settings or Settings()
    with open_export(Path(path), settings) as files, lenient_values():
        if sum(file.size for file in files) <= _IN_MEMORY_BYTES:
            files = [file.in_memory() for file in files]  # each is opened three times, and inflating is slow
        parts = list_parts(files)
        part = choose_part(parts, series, modality, option=option)
        check_voxel_count(part.size, settings)
        geometry = part.stack.geometry if part.stack else nifti_geometry(part.files[0], modality)
        grid = geometry.grid(*part.size[:2])
        check_voxel_count(grid.size, settings)
        if part.stack is None or part.header is None:
            return Series(geometry.image(without_nan(nifti_voxels(part.files[0]), grid.spacing, modality)))
        same_series = [other for other in parts if other.series_uid == part.series_uid]
        source = read_source(part.stack, part.header, part, same_series)
        return Series(geometry.image(read_voxels(part.stack)), source, str(part))


def list_parts(files: Sequence[File]) -> list[Part]:
    """Returns the DICOM parts and NIfTI volumes among the files of an open export. Other files are passed over."""
    dicom, nifti, unreadable = [], [], []
    nested_zip = False
    for file in files:
        with file.open() as stream:
            head = stream.read(4096)
        if looks_like_dicom(head):
            dicom.append(file)
        elif looks_like_nifti(head):
            nifti.append(file)
        elif _may_be_a_damaged_image(file, head):
            unreadable.append(file)
        nested_zip |= head.startswith(b"PK\x03\x04")
    parts = find_parts(dicom, unreadable) + [nifti_part(file) for file in nifti]
    if not parts:
        way_out = "It holds a ZIP inside a ZIP: send the inner one." if nested_zip else "Export the images as DICOM."
        raise InputError(f"The input holds no DICOM images and no NIfTI volume. {way_out}")
    return parts


def choose_part(
    parts: Sequence[Part], series: str | None, modality: str, *, option: str | None = SERIES_OPTION
) -> Part:
    """Returns the one readable part that `read_series` would read, or refuses with the parts to choose from."""
    if series is not None:
        named = [part for part in parts if str(series) in (part.id, part.series_uid, part.id.split("-")[0])]
        if not named:
            raise InputError(f"The input holds no series with that ID. It holds: {_listing(parts)}")
        parts = named
    fitting = [part for part in parts if part.modality == modality] or [part for part in parts if not part.frames]
    if not fitting:
        found = ", ".join(sorted({part.modality[:16] or "no modality" for part in parts}))
        raise InputError(f"The images are not {modality} (found: {found}). Export the {modality} series.")
    fitting = [part for part in fitting if not _is_screenshot_or_scout(part)] or fitting
    if len(fitting) > 1:
        raise InputError(f"The input holds {difference(fitting)}. {_how_to_choose(option)}: {_listing(fitting)}")
    if fitting[0].problem:
        raise InputError(fitting[0].problem)
    return fitting[0]


def _is_screenshot_or_scout(part: Part) -> bool:
    """Whether the part has no position, as a screenshot, or calls itself a localizer, as a CT's scout view."""
    return any(not frame.position or "LOCALIZER" in frame.image_type for frame in part.frames[:1])


def _how_to_choose(option: str | None) -> str:
    if option is None:
        return "Export just one of these"
    over_http = " (over HTTP, series=)" if option == SERIES_OPTION else ""
    return f"Choose one by its ID with {option}{over_http}"


def _may_be_a_damaged_image(file: File, head: bytes) -> bool:
    """Whether a file that is not DICOM is named like one, or is a numbered file with nothing in it."""
    numbered = any(map(str.isdigit, file.name.name)) and not file.name.suffix[1:].isalpha()
    return file.name.suffix.lower() in (".dcm", ".ima") or (numbered and not head.strip(b"\0"))


def _listing(parts: Sequence[Part]) -> str:
    more = f"; and {len(parts) - _LISTED_PARTS} more" if len(parts) > _LISTED_PARTS else ""
    return "; ".join(map(str, parts[:_LISTED_PARTS])) + more
