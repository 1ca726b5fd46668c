"""Reads and writes NIfTI files. One whose header does not settle where the voxels lie is refused."""

import gzip
import hashlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mr2ct.core.errors import InputError, Mr2ctError
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.read.parts import Part
from mr2ct.io.exports import File
from mr2ct.io.slice_geometry import SliceGeometry

_GZIP_MAGIC = b"\x1f\x8b"
_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0])
_MM_PER_UNIT_CODE = {1: 1000.0, 3: 0.001}  # metres and microns
_QUATERNION = ("quatern_b", "quatern_c", "quatern_d")
_COSINE_TOLERANCE = 2e-3
_SHEARED = "The NIfTI volume is sheared. Resample it to perpendicular axes."


def looks_like_nifti(head: bytes) -> bool:
    """Whether a file's first bytes are those of NIfTI-1 or NIfTI-2, compressed or not."""
    return _version(head) is not None


def nifti_part(file: File) -> Part:
    """Returns the file as a part of an export, with the reason if it cannot be read."""
    identifier = f"nifti-{hashlib.sha256(file.name.name.encode(errors='replace')).hexdigest()[:6]}"
    try:
        with _open(file) as (header, _):
            _geometry(header)
            return Part(identifier, "NIfTI volume", _size(header), [file])
    except InputError as error:
        return Part(identifier, "NIfTI volume", (0, 0, 0), [file], str(error))


def nifti_geometry(file: File, modality: str) -> SliceGeometry:
    """Returns where the slices lie. Only a CT may be sheared, as converters write one with gantry tilt."""
    with _open(file) as (header, _):
        geometry = _geometry(header)
    if geometry.is_sheared and modality != "CT":
        raise InputError(_SHEARED)
    return geometry


def nifti_voxels(file: File) -> np.ndarray:
    """Returns the rescaled voxels as float32, indexed (k, j, i). They may hold NaN."""
    from nibabel.arrayproxy import ArrayProxy

    with _open(file) as (header, stream):
        voxels = np.asarray(ArrayProxy(stream, header, mmap=False), np.float32)
        return voxels.reshape(_size(header), order="F").T


def save_nifti(path: Path, voxels: np.ndarray, grid: Grid, description: str) -> None:
    """Writes voxels indexed (z, y, x). nibabel's light compression is several times as fast as ITK's."""
    import nibabel

    affine = np.eye(4)
    affine[:3] = _RAS_TO_LPS @ np.column_stack([grid.axes * grid.spacing, grid.origin])
    image = nibabel.Nifti1Image((voxels.view(np.uint8) if voxels.dtype == bool else voxels).T, None)
    image.set_qform(affine, "scanner")
    image.set_sform(affine, "scanner")
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = description[:79]
    nibabel.save(image, path)


def _version(head: bytes) -> int | None:
    if head.startswith(_GZIP_MAGIC):
        try:
            head = zlib.decompressobj(wbits=31).decompress(head, 348)
        except zlib.error:
            return None
    if head[344:348] == b"n+1\0":
        return 1
    return 2 if head[4:8] == b"n+2\0" else None


@contextmanager
def _open(file: File) -> Iterator[tuple[Any, Any]]:
    """Yields nibabel's header and the uncompressed stream."""
    import nibabel  # a tenth of a second that DICOM jobs need not spend

    with file.open() as stream:
        head = stream.read(4096)
        stream.seek(0)
        header_class = nibabel.Nifti1Header if _version(head) == 1 else nibabel.Nifti2Header
        source: Any = gzip.GzipFile(fileobj=stream) if head.startswith(_GZIP_MAGIC) else stream
        try:
            yield header_class.from_fileobj(source), source
        except Mr2ctError:
            raise
        except Exception as error:
            raise InputError("The NIfTI file is truncated or damaged. Export it again.") from error


def _size(header: Any) -> tuple[int, ...]:
    shape = header.get_data_shape()
    if header.get_data_dtype().kind not in "iuf":
        raise InputError("The NIfTI volume is in colour or complex. Export the grey-scale magnitude volume.")
    if np.prod(shape[3:]) != 1 or min(shape) < 1:
        raise InputError("The NIfTI file holds several volumes, as in a time series, or none. Export a single volume.")
    return (*map(int, shape), 1, 1)[:3]


def _geometry(header: Any) -> SliceGeometry:
    sform = header.get_sform(coded=True)[0]
    qform = _qform(header)
    scale = _MM_PER_UNIT_CODE.get(int(header["xyzt_units"]) % 8, 1.0)
    affines = [scale * _RAS_TO_LPS @ form[:3] for form in (sform, qform) if form is not None]
    if not affines:
        raise InputError(
            "The NIfTI header gives no orientation (qform and sform are unset or invalid), so left and right are "
            "unknown. Convert it again from DICOM."
        )
    steps, origin = affines[0][:, :3].T, affines[0][:, 3]
    spacing = np.linalg.norm(steps, axis=1)
    if not (np.isfinite(affines[0]).all() and 0.01 <= spacing.min() <= spacing.max() <= 100):
        raise InputError("The NIfTI header gives an impossible voxel size. Convert it again from DICOM.")
    axes = steps / spacing[:, None]
    cosines = np.abs(axes @ axes.T - np.eye(3))
    perpendicular = cosines.max() <= _COSINE_TOLERANCE
    if not perpendicular:
        normal = np.cross(axes[0], axes[1])
        axes[2] = normal if normal @ axes[2] > 0 else -normal
    positions = origin + np.arange(_size(header)[2])[:, None] * steps[2]
    geometry = SliceGeometry(positions, axes, (float(spacing[0]), float(spacing[1])), float(spacing[2]))
    if not perpendicular and (cosines[0, 1] > _COSINE_TOLERANCE or not geometry.is_gantry_tilt):
        raise InputError(_SHEARED)
    # A qform cannot hold a shear. Near a half turn, its float32 quaternion is good to a few thousandths of a radian.
    difference = np.abs(affines[0] - affines[-1])
    if perpendicular and (difference[:, 3].max() > 1.0 or (difference[:, :3] / spacing).max() > 3e-3):
        raise InputError(
            "The NIfTI header's qform and sform place the volume differently. Keep the right one and unset the other."
        )
    return geometry


def _qform(header: Any) -> np.ndarray | None:
    """The qform, if it is set and is a rotation. Rounding may leave its quaternion a little longer than 1."""
    length = float(np.linalg.norm([float(header[name]) for name in _QUATERNION]))
    if not length <= 1.001:
        return None
    for name in _QUATERNION:
        header[name] = float(header[name]) / max(length, 1)
    return header.get_qform(coded=True)[0]
