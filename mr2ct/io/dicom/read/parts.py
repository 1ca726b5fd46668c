"""Sorts the images of an export into parts: sets of frames that could be one volume."""

import hashlib
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

import pydicom
from pydicom import Dataset

from mr2ct.core.errors import InputError, LimitError
from mr2ct.io.dicom.read.frames import Frame, SliceHeaders, frames_of
from mr2ct.io.dicom.read.instances import Instance, native_length, read_instance
from mr2ct.io.dicom.read.stack import Stack, stack_frames
from mr2ct.io.exports import File

TRUNCATED = "A DICOM file of this series is truncated or damaged. Export or send the series again."
_SAME_GEOMETRY = 5e-4
_MAX_PARTS = 5000
_NOT_MAGNITUDE = {
    "a phase image": {"P", "PHASE", "PHASE MAP", "VELOCITY MAP"},
    "a real or imaginary image": {"R", "I", "REAL", "IMAGINARY"},
}


@dataclass(frozen=True)
class Kind:
    """What all frames of one volume share. `patient` is (ID, name); `echo` is (time in ms, number)."""

    patient: tuple[str, str]
    series_uid: str
    study_uid: str
    frame_of_reference_uid: str
    modality: str
    patient_position: str
    echo: tuple[float | None, str]
    image_type: tuple[str, ...]
    matrix: tuple[int, int]
    orientation: tuple[float, ...] = ()
    pixel_spacing: tuple[float, ...] = ()
    contrast: str = field(default="", repr=False)  # not in the repr, from which a part's ID is made


_DIFFERENCES = {
    "patient": "several patients",
    "series_uid": "several series",
    "study_uid": "several studies in one series",
    "frame_of_reference_uid": "several frames of reference in one series",
    "modality": "several modalities in one series",
    "patient_position": "several patient positions in one series",
    "echo": "a multi-echo series, with several echo times",
    "image_type": "several image types in one series, such as the parts of a Dixon scan",
    "contrast": "several contrasts in one series",
    "matrix": "mixed matrix sizes in one series",
    "orientation": "mixed orientations in one series, as in a localizer",
    "pixel_spacing": "mixed pixel spacings in one series",
}


@dataclass(frozen=True, eq=False)
class Part:
    """One series, or one echo, orientation or image type of a series. A NIfTI file is a part with no frames.

    `id` depends on the part alone, not on what else the export holds. `size` is columns, rows, slices.
    `problem` says why the part cannot be read, and otherwise `stack` holds its frames in order. `header` is the whole
    header of the first slice; of an Enhanced file it keeps only that frame's functional groups.
    """

    id: str
    description: str
    size: tuple[int, ...]
    files: list[File]
    problem: str | None = None
    kind: Kind | None = None
    frames: Sequence[Frame] = ()
    header: Dataset | None = None
    stack: Stack | None = None

    @property
    def series_uid(self) -> str:
        """The SeriesInstanceUID, or "" for NIfTI."""
        return self.kind.series_uid if self.kind else ""

    @property
    def modality(self) -> str:
        """The DICOM modality, or "NIfTI", which states none."""
        return self.kind.modality if self.kind else "NIfTI"

    def __str__(self) -> str:
        return f"{self.id} ({self.description}, {' × '.join(map(str, self.size))})"


@contextmanager
def lenient_values() -> Iterator[None]:
    """Turns off pydicom's validation. Real headers break the standard, and its warnings would quote them into logs."""
    with pydicom.config.disable_value_validation(), warnings.catch_warnings(action="ignore"):
        yield


def find_parts(files: Sequence[File], unreadable: Sequence[File]) -> list[Part]:
    """Sorts the images among these DICOM files into parts.

    A damaged or `unreadable` file may be an end slice, whose loss leaves no gap. So it spoils its series or, if that is
    unknown, every series in its folder.
    """
    headers = SliceHeaders()
    groups: dict[Kind, list[Frame]] = {}
    geometries: dict[Kind, list[Kind]] = {}
    damaged: set[str | PurePosixPath] = {file.name.parent for file in unreadable}
    for file in files:
        spoiled: str | PurePosixPath = file.name.parent
        try:
            instance = headers.read(file)
            if not _is_image(instance):
                continue
            if "Rows" in instance.header:  # the series' UID comes earlier, so it was not cut short
                spoiled = str(instance.header.SeriesInstanceUID)
            _require_pixels(instance)
            kind = _instance_kind(instance.header)
            for frame in frames_of(instance):
                groups.setdefault(_frame_kind(kind, frame, geometries), []).append(frame)
        except LimitError:
            raise
        except Exception:  # pydicom raises errors of many classes on damaged bytes
            damaged.add(spoiled)
        if len(groups) > _MAX_PARTS:
            raise LimitError(f"The input holds more than the limit of {_MAX_PARTS:,} series and parts of series.")
    if damaged and not groups:
        raise InputError(TRUNCATED)
    try:
        return [_part(kind, frames, damaged) for kind, frames in groups.items()]
    except Exception as error:
        raise InputError(TRUNCATED) from error


def difference(parts: Sequence[Part]) -> str:
    """Returns why these parts are not one volume, in words such as "several series"."""
    kinds = [part.kind for part in parts if part.kind]
    names = (name for name in _DIFFERENCES if len({getattr(kind, name) for kind in kinds}) > 1)
    return _DIFFERENCES.get(next(names, ""), "several volumes")


def _is_image(instance: Instance) -> bool:
    header = instance.header
    sop_class = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    if not sop_class:
        raise ValueError("the file ends before it says what it is")
    is_unknown_class = sop_class.name == sop_class
    if is_unknown_class:
        return instance.has_pixels or len(header) == 0
    return "Image Storage" in sop_class.name


def _require_pixels(instance: Instance) -> None:
    if not instance.has_pixels or native_length(instance.header) <= 0:
        raise ValueError("the file ends before its pixels")


def _instance_kind(header: Dataset) -> Kind:
    def text(keyword: str) -> str:
        return str(header.get(keyword) or "").strip()

    return Kind(
        patient=(text("PatientID"), text("PatientName")),
        series_uid=text("SeriesInstanceUID"),
        study_uid=text("StudyInstanceUID"),
        frame_of_reference_uid=text("FrameOfReferenceUID"),
        modality=text("Modality"),
        patient_position=text("PatientPosition"),
        echo=(None, text("EchoNumbers")),
        image_type=(),
        matrix=(int(header.Columns), int(header.Rows)),
    )


def _frame_kind(shared: Kind, frame: Frame, geometries: dict[Kind, list[Kind]]) -> Kind:
    """Scanners round each slice's cosines on their own, so a near match with an earlier frame counts as equal."""
    exact = replace(shared, echo=(frame.echo_ms, shared.echo[1]), image_type=frame.image_type, contrast=frame.contrast)
    known = geometries.setdefault(exact, [])
    numbers = frame.orientation + frame.pixel_spacing
    for kind in reversed(known):
        others = kind.orientation + kind.pixel_spacing
        if len(others) == len(numbers) and all(
            abs(one - other) <= _SAME_GEOMETRY for one, other in zip(numbers, others, strict=True)
        ):
            return kind
    known.append(replace(exact, orientation=frame.orientation, pixel_spacing=frame.pixel_spacing))
    return known[-1]


def _part(kind: Kind, frames: list[Frame], damaged: set[str | PurePosixPath]) -> Part:
    files = list(dict.fromkeys(frame.instance.file for frame in frames))
    stack = None
    problem = _why_unreadable(frames)
    if kind.series_uid in damaged or any(file.name.parent in damaged for file in files):
        problem = TRUNCATED
    if not problem:
        try:
            stack = stack_frames(frames, kind.modality)
        except InputError as error:
            problem = str(error)
    header = _own_header(stack.slices[0][0] if stack else frames[0])
    size = (*kind.matrix, len(stack.slices if stack else frames))
    identifier = _identifier(kind, frames, header)
    return Part(identifier, _description(kind, header), size, files, problem, kind, frames, header, stack)


def _identifier(kind: Kind, frames: Sequence[Frame], header: Dataset) -> str:
    """The series number and a short hash. Stored jobs hold these, so the same part must always get the same one."""
    first = min((str(frame.instance.header.get("SOPInstanceUID")), frame.index) for frame in frames)
    digest = hashlib.sha256(repr((replace(kind, orientation=(), pixel_spacing=()), first)).encode())
    number = "".join(filter(str.isdecimal, str(header.get("SeriesNumber") or 0)))
    return f"{number}-{digest.hexdigest()[:6]}"


def _description(kind: Kind, header: Dataset) -> str:
    words = [str(header.get("SeriesDescription") or "no description"), "/".join(kind.image_type[2:])]
    if echo_ms := kind.echo[0]:
        words.append(f"TE {echo_ms:g} ms")
    return "".join(filter(str.isprintable, ", ".join(filter(None, words))))[:200]


def _own_header(frame: Frame) -> Dataset:
    """The whole header of a frame's file, less the functional groups of other frames, which may be another part's."""
    header = read_instance(frame.instance.file, whole=True).header
    if groups := header.get("PerFrameFunctionalGroupsSequence"):
        header.PerFrameFunctionalGroupsSequence = [groups[frame.index]]
    return header


def _why_unreadable(frames: Sequence[Frame]) -> str | None:
    words = set(frames[0].image_type[2:])
    for instance in dict.fromkeys(frame.instance for frame in frames):
        header = instance.header
        if header.get("SamplesPerPixel", 1) != 1 or "MONOCHROME" not in str(header.get("PhotometricInterpretation")):
            return "The images are in colour. Export the grey-scale magnitude series."
        if int(header.get("NumberOfFrames") or 1) != len(header.get("PerFrameFunctionalGroupsSequence") or [None]):
            return "A multi-frame image does not give the position of each frame. Export classic or Enhanced images."
    if "MOSAIC" in words:
        return "The images are mosaics, with many slices tiled in each. Export an anatomical series of single slices."
    for name, marks in _NOT_MAGNITUDE.items():
        if words & marks:
            return f"The series is {name}. Export the magnitude series."
    return None
