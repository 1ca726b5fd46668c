"""Turns data sets into the bytes of a file, element by element, so that what slices share is encoded only once."""

from collections.abc import Mapping
from pathlib import Path

from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element, write_file_meta_info
from pydicom.uid import UID

from mr2ct import __version__

_IMPLEMENTATION_CLASS_UID = UID("2.25.194316238725817493627011938405526197341")


def encode_elements(dataset: Dataset, syntax: UID) -> dict[int, bytes]:
    """Raw elements are written as they are, where `dcmwrite` would decode and encode them again."""
    encoded, character_set = {}, dataset.get("SpecificCharacterSet")
    for element in dataset.elements():
        buffer = DicomBytesIO()
        buffer.is_little_endian, buffer.is_implicit_VR = True, syntax.is_implicit_VR
        write_data_element(buffer, element, character_set)
        encoded[int(element.tag)] = buffer.getvalue()
    return encoded


def write_file(path: Path, sop_class: str, sop_instance: str, syntax: UID, elements: Mapping[int, bytes]) -> None:
    meta = FileMetaDataset()
    meta.MediaStorageSOPClassUID = UID(sop_class)
    meta.MediaStorageSOPInstanceUID = UID(sop_instance)
    meta.TransferSyntaxUID = syntax
    meta.ImplementationClassUID = _IMPLEMENTATION_CLASS_UID
    meta.ImplementationVersionName = f"MR2CT {__version__}"
    head = DicomBytesIO()
    write_file_meta_info(head, meta)
    with path.open("xb") as file:
        file.write(b"".join([bytes(128), b"DICM", head.getvalue(), *(elements[tag] for tag in sorted(elements))]))
