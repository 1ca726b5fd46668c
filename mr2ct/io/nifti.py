"""NIfTI files. One whose header does not settle where the voxels lie is refused."""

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

_GZIP_MAGIC = b"\x1f\x8b"
_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0])
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def looks_like_nifti(head: bytes) -> bool:
    return _version(head) is not None


def nifti_part(file: File) -> Part:
    identifier = f"nifti-{hashlib.sha256(file.name.name.encode(errors='replace')).hexdigest()[:6]}"
    try:
        with _open(file) as image:
            _affine(image)
            return Part(identifier, "NIfTI volume", _size(image), [file])
    except InputError as error:
        return Part(identifier, "NIfTI volume", (0, 0, 0), [file], str(error))


def read_nifti(file: File) -> tuple[np.ndarray, np.ndarray]:
    """Voxels as float32 indexed (k, j, i), and the 3 × 4 map from (i, j, k, 1) to LPS millimetres."""
    with _open(file) as image:
        voxels = image.get_fdata(dtype=np.float32).reshape(_size(image), order="F").T
        affine = _affine(image)
    if not np.isfinite(voxels).all():
        raise InputError("The NIfTI volume holds values that are not finite (NaN or Inf). Export the unmasked scan.")
    return voxels, affine


def save_nifti(path: Path, voxels: np.ndarray, grid: Grid, description: str) -> None:
    """`voxels` are indexed (z, y, x). nibabel's light compression is several times as fast as ITK's."""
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
    return 1 if head[344:348] == b"n+1\0" else 2 if head[4:8] == b"n+2\0" else None


@contextmanager
def _open(file: File) -> Iterator[Any]:
    import nibabel  # a tenth of a second that DICOM jobs need not spend

    with file.open() as stream:
        head = stream.read(4096)
        stream.seek(0)
        kind: Any = nibabel.Nifti1Image if _version(head) == 1 else nibabel.Nifti2Image
        source: Any = gzip.GzipFile(fileobj=stream) if head.startswith(_GZIP_MAGIC) else stream
        try:
            yield kind.from_file_map(kind.make_file_map({"image": source}), mmap=False)
        except Mr2ctError:
            raise
        except Exception as error:
            raise InputError("The NIfTI file is truncated or damaged. Export it again.") from error


def _size(image: Any) -> tuple[int, ...]:
    if image.get_data_dtype().kind not in "iuf":
        raise InputError("The NIfTI volume is in colour or complex. Export the grey-scale magnitude volume.")
    if np.prod(image.shape[3:]) != 1 or min(image.shape) < 1:
        raise InputError("The NIfTI file holds several volumes, as in a time series, or none. Export a single volume.")
    return (*map(int, image.shape), 1, 1)[:3]


def _affine(image: Any) -> np.ndarray:
    header = image.header
    forms = [form for form, code in (header.get_sform(coded=True), header.get_qform(coded=True)) if code]
    if not forms:
        raise InputError(
            "The NIfTI header gives no orientation (qform and sform are unset), so left and right are unknown. "
            "Convert it again from DICOM."
        )
    scale = _MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0)
    affines = [scale * _RAS_TO_LPS @ form[:3] for form in forms]
    spacing = np.linalg.norm(affines[0][:, :3], axis=0)
    if not (np.isfinite(affines[0]).all() and 0.01 <= spacing.min() <= spacing.max() <= 100):
        raise InputError("The NIfTI header gives an impossible voxel size. Convert it again from DICOM.")
    axes = affines[0][:, :3] / spacing
    if np.abs(axes.T @ axes - np.eye(3)).max() > 2e-3:
        raise InputError("The NIfTI volume is sheared. Resample it to perpendicular axes.")
    # A quaternion stored as float32 is good to about a thousandth of a radian.
    if (np.abs(affines[0] - affines[-1]) @ (*_size(image), 1)).max() > 1.0:
        raise InputError(
            "The NIfTI header's qform and sform place the volume differently. Keep the right one and unset the other."
        )
    return affines[0]
