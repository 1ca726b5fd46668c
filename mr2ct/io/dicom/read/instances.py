"""Reads the header of one DICOM file and notes where its pixels begin."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from pydicom import Dataset, uid
from pydicom.filereader import read_dataset, read_partial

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


@dataclass(frozen=True, eq=False)
class Instance:
    """`pixel_offset` is that of the PixelData value, or None if the file ends before one."""

    file: File
    header: Dataset
    syntax: uid.UID
    pixel_offset: int | None


def looks_like_dicom(head: bytes) -> bool:
    return head[128:132] == b"DICM" or (head[:2] in _STARTS_WITHOUT_PREAMBLE and head[3:4] == b"\x00")


@contextmanager
def open_dicom(file: File) -> Iterator[BinaryIO]:
    """The file's bytes. A deflated data set is inflated here, since pydicom would do so without a bound."""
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


def read_instance(file: File, *, whole: bool = False) -> Instance:
    """Unless `whole` is set, the header of an uncompressed classic image may lack its tail."""
    with open_dicom(file) as stream:
        stop = _StopAt(PIXEL_DATA if whole else _TAIL)
        header = read_partial(stream, stop, force=True)
        implicit, little = map(bool, header.original_encoding)
        syntax = header.file_meta.get("TransferSyntaxUID") or _native_syntax(implicit, little)
        if stop.tag not in (None, PIXEL_DATA):
            if not is_from_ge(header) and (offset := _pixels_at_end(stream, file.size, header)):
                return Instance(file, header, syntax, offset)
            stop = _StopAt(PIXEL_DATA)
            tail = read_dataset(stream, implicit, little, stop_when=stop, parent_encoding=header.original_character_set)
            for element in tail.elements():
                header[element.tag] = element
        offset = stream.tell() + (12 if stop.has_vr else 8) if stop.tag == PIXEL_DATA else None
        return Instance(file, header, syntax, offset)


def is_from_ge(header: Dataset) -> bool:
    return str(header.get("Manufacturer")).upper().startswith("GE")


def native_length(header: Dataset) -> int:
    """Bytes that the pixels take uncompressed."""
    frames = int(header.get("NumberOfFrames") or 1)
    return header.Rows * header.Columns * frames * header.get("SamplesPerPixel", 1) * header.BitsAllocated // 8


class _StopAt:
    def __init__(self, first_unwanted: int) -> None:
        self.first_unwanted = first_unwanted
        self.tag: int | None = None
        self.has_vr = False

    def __call__(self, tag: int, vr: str | None, length: int) -> bool:
        if int.__ge__(tag, self.first_unwanted):  # pydicom's own comparison of tags is many times slower
            self.tag, self.has_vr = int(tag), vr is not None
            return True
        if MAX_HEADER_BYTES < length < UNDEFINED_LENGTH:
            raise ValueError("an element is longer than any real header")
        return False


def _pixels_at_end(stream: BinaryIO, size: int, header: Dataset) -> int | None:
    """The offset of uncompressed single-frame pixels, if they are the last element of the file."""
    if "NumberOfFrames" in header or not all(header.get(name) for name in ("Rows", "Columns", "BitsAllocated")):
        return None
    length, resume = native_length(header), stream.tell()
    offset = size - length
    if offset - 12 < resume:
        return None
    stream.seek(offset - 12)
    element = stream.read(12)
    tag, stated = b"\xe0\x7f\x10\x00", struct.pack("<I", length)
    if element == tag + b"OW\0\0" + stated or element.endswith(tag + stated):
        return offset
    stream.seek(resume)
    return None


def _native_syntax(implicit: bool, little: bool) -> uid.UID:
    if implicit:
        return uid.ImplicitVRLittleEndian
    return uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
