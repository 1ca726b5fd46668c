"""Reads the header of one DICOM file, and finds its pixel data."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO

from pydicom import Dataset, uid
from pydicom.filereader import read_dataset, read_partial
from pydicom.tag import BaseTag

from mr2ct.core.errors import LimitError
from mr2ct.io.exports import File

PIXEL_DATA = 0x7FE00010
UNDEFINED_LENGTH = 0xFFFFFFFF
MAX_HEADER_BYTES = 256 * 2**20
MAX_INFLATED_BYTES = 2**30

# Most of a header's parsing time lies past this tag. Of what makes a classic volume, only GE's image kind lies there.
_TAIL = 0x00290000
_STARTS_WITHOUT_PREAMBLE = (b"\x02\x00", b"\x08\x00", b"\x00\x08")
_DEFLATED = uid.DeflatedExplicitVRLittleEndian.encode()
_PIXEL_DATA_TAG = b"\xe0\x7f\x10\x00"


@dataclass(frozen=True, eq=False)
class Instance:
    """One DICOM file and its header.

    `has_pixels` is false if the file ends before any. `parsed_offset` is where the value of PixelData begins, if the
    header was parsed that far.
    """

    file: File
    header: Dataset
    syntax: uid.UID
    has_pixels: bool
    parsed_offset: int | None = None

    @cached_property
    def pixel_offset(self) -> int | None:
        """Where the value of PixelData begins, or None if the file has none. This may parse the rest of the header."""
        return self.parsed_offset or read_instance(self.file, whole=True).parsed_offset

    def pixel_data(self) -> memoryview:
        """Returns the file from the value of PixelData on. All of it is read, so that a ZIP's checksum is verified."""
        with open_dicom(self.file) as stream:
            content = memoryview(stream.read())
        offset = self.parsed_offset or _offset_of_final_pixels(content, native_length(self.header)) or self.pixel_offset
        return content[offset or len(content) :]


def looks_like_dicom(head: bytes) -> bool:
    """Whether a file's first bytes are those of DICOM, with or without a preamble."""
    return head[128:132] == b"DICM" or (head[:2] in _STARTS_WITHOUT_PREAMBLE and head[3:4] == b"\x00")


@contextmanager
def open_dicom(file: File) -> Iterator[BinaryIO]:
    """Opens a DICOM file. A deflated data set is inflated here, since pydicom would do so without a bound."""
    with file.open() as stream:
        head = stream.read(1024)
        stream.seek(0)
        if _DEFLATED not in head or head[128:132] != b"DICM":
            yield stream
            return
        meta = stream.read(144 + struct.unpack_from("<I", head, 140)[0])
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        body = inflater.decompress(stream.read(), MAX_INFLATED_BYTES)
        if inflater.unconsumed_tail:
            raise LimitError(f"A deflated DICOM file inflates to more than the limit of {MAX_INFLATED_BYTES:,} bytes.")
        plain = uid.ExplicitVRLittleEndian.encode().ljust(len(_DEFLATED), b"\0")
        yield io.BytesIO(meta.replace(_DEFLATED, plain) + body)


def read_instance(file: File, *, whole: bool = False, only: list[BaseTag | int] | None = None) -> Instance:
    """Reads a file's header. Unless `whole` is set, that of a classic image may stop after the image pixel module.

    With `only`, other attributes up to that point are left out.
    """
    with open_dicom(file) as stream:
        stop = _StopAt(PIXEL_DATA if whole else _TAIL)
        header = read_partial(stream, stop, force=True, specific_tags=only)
        implicit, little = map(bool, header.original_encoding)
        syntax = header.file_meta.get("TransferSyntaxUID") or _native_syntax(implicit, little)
        if stop.tag not in (None, PIXEL_DATA):
            if _tail_can_wait(header, file.size - stream.tell()):
                return Instance(file, header, syntax, has_pixels=True)
            stop = _StopAt(PIXEL_DATA)
            tail = read_dataset(stream, implicit, little, stop_when=stop, parent_encoding=header.original_character_set)
            for element in tail.elements():
                header[element.tag] = element
        if stop.tag != PIXEL_DATA:
            return Instance(file, header, syntax, has_pixels=False)
        offset = stream.tell() + (12 if stop.has_vr else 8)
        return Instance(file, header, syntax, has_pixels=True, parsed_offset=offset)


def native_length(header: Dataset) -> int:
    """Returns the number of bytes that the pixels take uncompressed."""
    frames = int(header.get("NumberOfFrames") or 1)
    return header.Rows * header.Columns * frames * header.get("SamplesPerPixel", 1) * header.BitsAllocated // 8


class _StopAt:
    """Tells pydicom where to stop parsing, and remembers the element at which it did."""

    def __init__(self, first_unwanted: int) -> None:
        self.first_unwanted = first_unwanted
        self.tag: int | None = None
        self.has_vr = False

    def __call__(self, tag: int, vr: str | None, length: int) -> bool:
        if int.__ge__(tag, self.first_unwanted):  # pydicom's own comparison of tags is many times slower
            self.tag = int(tag)
            self.has_vr = vr is not None
            return True
        if MAX_HEADER_BYTES < length < UNDEFINED_LENGTH:
            raise ValueError("an element is longer than any real header")
        return False


def _tail_can_wait(header: Dataset, bytes_left: int) -> bool:
    """Whether this is a classic image, not from GE, with room for its pixels in the rest of the file."""
    if "NumberOfFrames" in header or str(header.get("Manufacturer")).upper().startswith("GE"):
        return False
    sized = all(header.get(keyword) for keyword in ("Rows", "Columns", "BitsAllocated"))
    return sized and native_length(header) < bytes_left


def _offset_of_final_pixels(content: memoryview, length: int) -> int | None:
    """Where uncompressed pixels begin if they are the file's last element, as they nearly always are."""
    offset = len(content) - length
    element = bytes(content[max(offset - 12, 0) : offset])
    stated = struct.pack("<I", length)
    is_pixel_data = element == _PIXEL_DATA_TAG + b"OW\0\0" + stated or element.endswith(_PIXEL_DATA_TAG + stated)
    return offset if is_pixel_data else None


def _native_syntax(implicit: bool, little: bool) -> uid.UID:
    if implicit:
        return uid.ImplicitVRLittleEndian
    return uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
