"""Decodes the pixels of a stack.

Compressed pixels are decoded in child processes: a decoder can abort or hang on a damaged frame, and that must cost the
caller only an error.
"""

import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence

import numpy as np
from pydicom import uid
from pydicom.pixels import as_pixel_options, get_decoder

from mr2ct.core.errors import InputError, Mr2ctError
from mr2ct.core.threads import CORES, in_threads
from mr2ct.io.dicom.read import decoder
from mr2ct.io.dicom.read.frames import Frame
from mr2ct.io.dicom.read.instances import Instance, native_length
from mr2ct.io.dicom.read.parts import TRUNCATED
from mr2ct.io.dicom.read.stack import Stack

_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0\0\0\0\0"
_DECODER_FAILED = "The compressed pixel data is damaged and cannot be decoded. Export the series again, uncompressed."
_SLOWEST_BYTES_PER_SECOND = 500_000


def read_voxels(stack: Stack) -> np.ndarray:
    """Returns the rescaled values as float32, indexed (slice, row, column)."""
    places: dict[Instance, list[tuple[int, Frame]]] = {}
    for number, copies in enumerate(stack.slices):
        for frame in copies:
            places.setdefault(frame.instance, []).append((number, frame))
    header = stack.slices[0][0].instance.header
    voxels = np.empty((len(stack.slices), header.Rows, header.Columns), np.float32)
    filled = set()
    for instance, stored in _decode_all(list(places)):
        for number, frame in places[instance]:
            with np.errstate(all="ignore"):
                rescaled = np.multiply(stored[frame.index], frame.slope, dtype=np.float32)
                rescaled += frame.intercept
            if not np.isfinite(rescaled).all() or frame.slope == 0:
                raise InputError("An image's rescale slope or intercept is unusable. Export the series again.")
            if number in filled and not np.array_equal(voxels[number], rescaled):
                raise InputError(
                    "The series has repeated positions: two files with the same instance UID hold different pixels. "
                    "Export the series again into an empty folder."
                )
            voxels[number] = rescaled
            filled.add(number)
    return voxels


def _decode_all(instances: Sequence[Instance]) -> Iterator[tuple[Instance, np.ndarray]]:
    compressed = []
    for instance in instances:
        if not is_supported(instance.syntax):
            raise InputError(
                f"The transfer syntax cannot be decoded ({instance.syntax.name[:80]}). Export the series uncompressed."
            )
        if instance.syntax.is_compressed:
            compressed.append(instance)
            continue
        try:
            stored = decoder.decode(_encoded(instance))
        except Mr2ctError:
            raise
        except Exception as error:  # pydicom raises errors of many classes on damaged bytes
            raise InputError(TRUNCATED) from error
        yield instance, stored
    children = min(CORES, 8, 1 + len(compressed) // 16) if compressed else 0
    shares = [compressed[child::children] for child in range(children)]
    for share, decoded in zip(shares, in_threads(_decode_in_child, shares), strict=True):
        yield from zip(share, decoded, strict=True)


def is_supported(syntax: uid.UID) -> bool:
    """Whether a decoder for this transfer syntax is installed."""
    try:
        return get_decoder(syntax).is_available
    except NotImplementedError:
        return False


def _encoded(instance: Instance) -> decoder.Encoded:
    if instance.syntax.is_compressed:
        data = bytes(instance.pixel_data())
        if _END_OF_FRAGMENTS not in data:
            raise InputError(TRUNCATED)
    else:
        data = bytes(instance.pixel_data()[: native_length(instance.header)])
    return instance.syntax, data, as_pixel_options(instance.header, pixel_keyword="PixelData")


def _decode_in_child(instances: Sequence[Instance]) -> list[np.ndarray]:
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", decoder.__name__],
            input=pickle.dumps([_encoded(instance) for instance in instances]),
            capture_output=True,
            check=True,
            timeout=30 + sum(native_length(instance.header) for instance in instances) / _SLOWEST_BYTES_PER_SECOND,
        )
    except (subprocess.SubprocessError, ValueError, TypeError) as error:
        raise InputError(_DECODER_FAILED) from error
    # libjpeg reports damage on stderr and carries on with made-up pixels.
    if b"Corrupt JPEG" in child.stderr or b"Premature end" in child.stderr:
        raise InputError(_DECODER_FAILED)
    return pickle.loads(child.stdout)
