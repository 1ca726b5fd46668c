"""The bytes of a DICOM file, element by element.

pydicom encodes what a series shares, once. The few plain values that differ per slice or contour are packed here,
which is ten times as fast as building a data set for each.
"""

import struct
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydicom import Dataset
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.tag import Tag
from pydicom.uid import UID

from mr2ct.core.version import __version__

Elements = dict[int, bytes]

_IMPLEMENTATION_CLASS_UID = "2.25.194316238725817493627011938405526197341"
_LONG_FORMS = {"OB": "OB", "OB or OW": "OW", "SQ": "SQ"}


def encode_elements(dataset: Dataset, syntax: UID) -> Elements:
    """Encodes a data set. Raw elements stay as they are, where `dcmwrite` would decode and encode them again."""
    encoded, character_set = {}, dataset.get("SpecificCharacterSet")
    for element in dataset.elements():
        buffer = DicomBytesIO()
        buffer.is_little_endian, buffer.is_implicit_VR = True, syntax.is_implicit_VR
        write_data_element(buffer, element, character_set)
        encoded[int(element.tag)] = buffer.getvalue()
    return encoded


def pack(*, implicit: bool, **values: str | bytes) -> Elements:
    """Little-endian elements from keywords, with ASCII text or bytes as values."""
    encoded = {}
    for keyword, value in values.items():
        tag = keyword_dict[keyword]
        vr = dictionary_VR(tag)
        body = value if isinstance(value, bytes) else value.encode("ascii")
        if len(body) % 2:
            body += b"\0" if vr == "UI" else b" "
        if implicit:
            length = struct.pack("<I", len(body))
        elif vr in _LONG_FORMS:
            length = struct.pack("<2sxxI", _LONG_FORMS[vr].encode(), len(body))
        else:
            length = struct.pack("<2sH", vr.encode(), len(body))
        encoded[tag] = struct.pack("<HH", tag >> 16, tag & 0xFFFF) + length + body
    return encoded


def pack_items(items: Iterable[Elements]) -> bytes:
    """The value of a sequence."""
    return b"".join(struct.pack("<HHI", 0xFFFE, 0xE000, len(body)) + body for body in map(_joined, items))


def with_packed_sequence(item: Dataset, keyword: str, value: bytes) -> Dataset:
    """Adds a sequence from `pack_items` to an item of an implicit VR data set."""
    tag = Tag(keyword)
    item[tag] = RawDataElement(tag, "SQ", len(value), value, 0, True, True)
    item.set_original_encoding(True, True, "iso8859")  # or pydicom would parse the bytes to write them
    return item


def write_file(path: Path, sop_class: str, sop_instance: str, syntax: UID, elements: Mapping[int, bytes]) -> None:
    """Writes a new DICOM file of these encoded elements."""
    with path.open("xb") as file:
        file.write(file_bytes(sop_class, sop_instance, syntax, elements))


def file_bytes(sop_class: str, sop_instance: str, syntax: UID, elements: Mapping[int, bytes]) -> bytes:
    """A DICOM file of these encoded elements."""
    meta = _joined(
        pack(
            implicit=False,
            FileMetaInformationVersion=b"\0\1",
            MediaStorageSOPClassUID=sop_class,
            MediaStorageSOPInstanceUID=sop_instance,
            TransferSyntaxUID=syntax,
            ImplementationClassUID=_IMPLEMENTATION_CLASS_UID,
            ImplementationVersionName=f"MR2CT {__version__}",
        )
    )
    meta_length = _joined(pack(implicit=False, FileMetaInformationGroupLength=struct.pack("<I", len(meta))))
    return b"".join([bytes(128), b"DICM", meta_length, meta, _joined(elements)])


def _joined(elements: Mapping[int, bytes]) -> bytes:
    return b"".join(elements[tag] for tag in sorted(elements))
